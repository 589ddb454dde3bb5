package feed

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// late is 1,400, but from noon to end a sample is partial until by after its step.
func late(partial float64, by time.Duration, end time.Time) load {
	return func(at, now time.Time) float64 {
		if !at.Before(noon) && at.Before(end) && now.Before(at.Add(time.Minute+by)) {
			return partial
		}
		return 1400
	}
}

func whole(n int) []float64 { return slices.Repeat([]float64{1400}, n) }

func TestHalfOfASumThatComesLateIsWaitedFor(t *testing.T) {
	r := newRig(t, map[string]load{"": late(700, 4*time.Minute, minute(90))}).start(single)
	r.asked = nil
	r.until(minute(6))
	revision := r.snapshot().Member("").Revision
	assert.Positive(t, revision, "trackers have learned the first halves")
	for r.now.Before(minute(80)) {
		r.until(r.now.Add(time.Minute))
		m := r.snapshot().Member("")
		require.Equal(t, 4*time.Minute, m.Settle)
		require.Equal(t, whole(60), m.Recent.Slice(m.Final.Add(-time.Hour), m.Final).Values)
		require.Equal(t, revision, m.Revision)
	}
	assert.Len(t, r.asked, 80, "one request a cycle")
	assert.Equal(t, whole(76), r.stored("", noon, r.now))
	assert.Contains(t, r.snapshot().Notes("")[0], "up to 4m late")

	r.start(single)
	assert.Equal(t, 4*time.Minute, r.snapshot().Member("").Settle, "after a restart")
	load, err := r.read(Options{Archive: NewArchive(r.store), Span: time.Hour}).Load("")
	require.NoError(t, err)
	assert.Equal(t, whole(57), load.Values, "in a command")

	r.until(minute(181))
	assert.Equal(t, 30*time.Second, r.snapshot().Member("").Settle, "once samples are on time again")
	assert.Equal(t, whole(180), r.stored("", noon, r.now))
}

func TestALateMemberIsStoredAndDelaysNoOther(t *testing.T) {
	for _, by := range []time.Duration{4 * time.Minute, 25 * time.Minute} {
		r := newRig(t, map[string]load{"prompt": steady(1400), "slow": late(math.NaN(), by, minute(999))}).start(fleet)
		r.until(minute(170))
		s := r.snapshot()
		assert.Equal(t, whole(170-int(by.Minutes())), r.stored("slow", noon, r.now))
		assert.Equal(t, by, s.Member("slow").Settle)
		assert.NoError(t, s.Fault("slow"))
		assert.Equal(t, minute(169), s.Member("prompt").Final)
		assert.Zero(t, s.Member("prompt").Revision)
	}
}

func TestABacklogThatComesOnceIsStoredAndIsNoDelay(t *testing.T) {
	backlog := func(at, now time.Time) float64 {
		if at.After(noon) && now.Before(minute(40)) {
			return math.NaN()
		}
		return 1400
	}
	r := newRig(t, map[string]load{"prompt": steady(1400), "slow": backlog}).start(fleet)
	r.until(minute(60))
	assert.Equal(t, whole(59), r.stored("slow", noon, r.now))
	assert.Empty(t, r.snapshot().Notes("slow"))
}

func TestASourceThatLosesItsDataErasesNothing(t *testing.T) {
	r := newRig(t, map[string]load{"": steady(1400)}).start(strings.Replace(single, "query: q", "query: q, empty_is_zero: true", 1))
	r.loads[""] = steady(1400).within(noon, minute(999))
	r.until(minute(20))
	assert.Equal(t, whole(119), r.stored("", minute(-120), minute(-1)))
}

func TestRereadingAFineStepIsOneRequest(t *testing.T) {
	r := newRig(t, map[string]load{"": late(700, 4*time.Minute, minute(999))}).start(single + ", step: 10s")
	r.asked = nil
	r.until(minute(40))
	assert.Len(t, r.asked, 40)
	assert.Equal(t, whole(6*30), r.stored("", noon, minute(30)))
}
