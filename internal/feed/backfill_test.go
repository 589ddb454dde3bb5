package feed

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
)

const (
	largeFleet = 3 * ingest.CohortSize
	quarters   = fleet + ", step: 15m"
)

func app(n int) string { return fmt.Sprintf("app-%03d", n) }

// A narrowing source is a rig that can answer for a part of its fleet.
type narrowing struct {
	*rig
	failsFrom string  // the cohorts from this name on cannot be read; "" for none
	skew      float64 // is added to what a narrowed query gives
}

func newNarrowing(t *testing.T) *narrowing {
	loads := map[string]load{"app-100-gone": steady(7).within(time.Time{}, noon.Add(-day))}
	for n := range largeFleet {
		loads[app(n)] = steady(float64(n + 1))
	}
	return &narrowing{rig: newRig(t, loads)}
}

func (*narrowing) Narrow(_, _ string, names ingest.Names) (string, bool) {
	return names.From + "|" + names.To, true
}

func (n *narrowing) Read(ctx context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	all, err := n.rig.Read(ctx, query, from, to, step)
	first, end, narrowed := strings.Cut(query, "|")
	if n.failsFrom != "" && from.Before(noon.Add(-day)) && (!narrowed || first >= n.failsFrom) {
		return ingest.Result{}, ingest.Errorf(ingest.ErrDenied, "as the test asked")
	}
	if !narrowed {
		return all, err
	}
	var part ingest.Result
	for _, s := range all.Series {
		if (ingest.Names{From: first, To: end}).Has(s.Labels["app"]) {
			s.Values[0] += n.skew
			part.Series = append(part.Series, s)
		}
	}
	return part, err
}

// start is [rig.start], and calls each with every snapshot.
func (n *narrowing) start(workload string, each func(*Snapshot)) {
	n.configure(workload)
	n.config.Sources["main"] = config.Source{Custom: n}
	n.buffer = NewBuffer(n.store)
	n.set = NewSet(n.buffer, func() time.Time { return n.now }, func(_ *Feed, _, next *Snapshot) { each(next) })
	require.NoError(n.t, n.set.Follow(n.config, []*config.Workload{n.config.Workloads[0]}))
	n.cycle()
}

// loaded counts the members that a snapshot calls loaded, and demands that each has its whole history.
func (n *narrowing) loaded(s *Snapshot) (count int) {
	for i := range largeFleet {
		if s.LoadedFor(app(i)) {
			count++
			load, err := s.feed.History(app(i), noon.Add(-2*day), noon.Add(-time.Hour))
			assert.NoError(n.t, err)
			assert.Equal(n.t, 4*47, load.Measured(), app(i))
		}
	}
	return count
}

func TestALargeFleetIsLoadedCohortByCohort(t *testing.T) {
	n := newNarrowing(t)
	var counts []int
	n.start(quarters, func(s *Snapshot) {
		counts = append(counts, n.loaded(s))
		assert.Equal(t, len(counts) == 3, s.Known())
	})
	assert.Equal(t, []int{256, 512, 768}, counts)
	assert.Len(t, n.stored("app-100-gone", noon.Add(-2*day), noon), 96, "a member that was not there to be listed")
	assert.Zero(t, n.snapshot().Member(app(700)).Revision)
}

func TestLoadedCohortsStayFreshDuringABackfill(t *testing.T) {
	n := newNarrowing(t)
	var newest []time.Time
	n.start(quarters, func(s *Snapshot) {
		newest = append(newest, s.Member(app(0)).Last)
		n.now = n.now.Add(15 * time.Minute)
		n.set.Fetch(t.Context(), n.now, new(sync.WaitGroup))
	})
	assert.Equal(t, []time.Time{minute(-15), minute(0), minute(15)}, newest)
}

func TestABackfillGoesOnWhereARestartCutItOff(t *testing.T) {
	n := newNarrowing(t)
	n.failsFrom = app(256)
	for range 2 { // the second start finds recent samples of every member
		n.start(quarters, func(s *Snapshot) { assert.Equal(t, 256, n.loaded(s)) })
		assert.ErrorIs(t, n.snapshot().Err, ingest.ErrDenied)
	}

	n.failsFrom = ""
	load, err := n.read(Options{Archive: NewArchive(n.store), Span: 2 * day}).Load(app(700))
	require.NoError(t, err)
	assert.Equal(t, 4*48, load.Measured(), "a command reads what the service has not")

	var counts []int
	n.start(quarters, func(s *Snapshot) { counts = append(counts, n.loaded(s)) })
	n.asked = nil
	n.start(quarters, func(s *Snapshot) { counts = append(counts, n.loaded(s)) })
	assert.Equal(t, []int{512, 768, 768}, counts)
	assert.Len(t, n.asked, 1)
}

func TestAFleetIsReadWholeUnlessItsPartsAgreeWithIt(t *testing.T) {
	for workload, skew := range map[string]float64{
		quarters: 1,
		edited(quarters, "query: q, empty_is_zero: true"): 0,
	} {
		n := newNarrowing(t)
		n.skew = skew
		n.start(workload, func(s *Snapshot) { assert.Equal(t, largeFleet, n.loaded(s), workload) })
	}
}

func TestACohortTakesOverEarlierHistoryBeforeItIsLoaded(t *testing.T) {
	n := newNarrowing(t)
	n.start(quarters, func(*Snapshot) {})
	for name, l := range n.loads {
		n.loads[name] = l.within(noon.Add(-day), noon.Add(day))
	}
	var counts []int
	n.start(edited(quarters, "query: edited"), func(s *Snapshot) { counts = append(counts, n.loaded(s)) })
	assert.Equal(t, []int{256, 512, 768}, counts)
}
