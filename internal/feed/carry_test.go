package feed

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/store"
)

func wave(factor float64) load {
	return func(at, _ time.Time) float64 { return factor * float64(100+10*at.Hour()) }
}

// retained is l as a source has it that keeps six hours.
func (l load) retained() load { return l.within(minute(-360), minute(9999)) }

func edited(workload, query string) string { return strings.Replace(workload, "query: q", query, 1) }

func TestAnEditKeepsTheHistoryThatAgrees(t *testing.T) {
	for name, c := range map[string]struct {
		query string
		now   load
		kept  bool
	}{
		"the same load":                    {"query: q2", wave(1).retained(), true},
		"2% less":                          {"query: q2", wave(0.98).retained(), true},
		"twice as much":                    {"query: q2", wave(2).retained(), false},
		"another shape":                    {"query: q2", steady(185).retained(), false},
		"empty_is_zero":                    {"query: q, empty_is_zero: true", wave(1).retained(), true},
		"empty_is_zero, with nothing left": {"query: q, empty_is_zero: true", steady(math.NaN()), true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, map[string]load{"": wave(1)}).start(single)
			old := r.stored("", minute(-2880), minute(-360))
			r.loads[""], r.now = c.now, minute(5)

			r.configure(edited(single, c.query))
			load, err := r.read(Options{Archive: NewArchive(r.store), Span: 3 * day}).Load("")
			require.NoError(t, err)
			assert.Equal(t, c.kept, slices.Equal(old, load.Slice(minute(-2880), minute(-360)).Values), "in a command")

			r.start(edited(single, c.query))
			assert.Equal(t, c.kept, slices.Equal(old, r.stored("", minute(-2880), minute(-360))))
			assert.NotContains(t, r.stored("", minute(-360), minute(-1)), 0.0)
			if notes := r.snapshot().Notes(""); c.kept {
				assert.Empty(t, notes)
			} else {
				assert.Contains(t, strings.Join(notes, ""), "floorcast export")
			}
			assert.Zero(t, r.start(edited(single, c.query)).snapshot().Member("").Revision, "nothing is carried twice")
		})
	}
}

func TestEachMemberOfAnEditedFleetIsJudgedAlone(t *testing.T) {
	r := newRig(t, map[string]load{"same": wave(1), "changed": wave(1)}).start(fleet)
	r.loads = map[string]load{"same": wave(1).retained(), "changed": wave(3).retained()}
	r.start(edited(fleet, "query: q2"))
	assert.Len(t, r.stored("same", minute(-2880), noon), 2879)
	assert.Len(t, r.stored("changed", minute(-2880), noon), 359)
}

func TestUnsettingEmptyIsZeroDropsTheZeros(t *testing.T) {
	r := newRig(t, map[string]load{"": func(at, _ time.Time) float64 {
		if at.Hour() == 3 {
			return math.NaN()
		}
		return 7
	}}).start(edited(single, "query: q, empty_is_zero: true"))
	r.loads[""] = r.loads[""].retained()
	r.start(single)
	load, err := r.store.Read(store.Key{Feed: r.spec().ID}, minute(-1440), noon)
	require.NoError(t, err)
	assert.Equal(t, []int{60}, load.Gaps())
}

func TestTheHoursOfExpiredSamplesFollowAnEdit(t *testing.T) {
	r := newRig(t, map[string]load{"": wave(1)}).start(single)
	require.NoError(t, r.store.Maintain(r.now, store.Retention{History: day, Load: r.set.Load}, time.Minute))
	r.loads[""] = wave(1).retained()
	r.start(edited(single, "query: q2"))
	hours, err := ReadHours(r.store, store.Key{Feed: r.spec().ID}, r.now)
	require.NoError(t, err)
	assert.InDelta(t, 130, hours.At(minute(-33*60)), 0)
	assert.Equal(t, minute(-1440), hours.End())
}
