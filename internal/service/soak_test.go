//go:build e2e

package service_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// fillDisk makes every write to a file fail, until the returned function is called.
func fillDisk(t *testing.T) (free func()) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: limit.Max}))
	free = func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
	t.Cleanup(free)
	return free
}

func TestE2EFullDiskLeavesTheFloorsRunning(t *testing.T) {
	r := newRig(t, clock(7, 0))
	r.start(shop)
	free := fillDisk(t)
	for at := clock(7, 0); at.Before(clock(9, 0)); at = at.Add(5 * time.Minute) {
		r.now.Store(new(at))
		_ = r.Cycle(t.Context()) // asserted below, once the test can write its output again
	}
	failure := r.StoreError()
	free()
	require.Error(t, failure)
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)

	r.cycleAt(clock(9, 1)) // when the newest sample is final
	want := r.forecast()
	r.source.set("shop", failing(ingest.ErrUnreachable))
	r.restart()
	r.cycle()
	assert.Equal(t, want, r.forecast(), "all that waited in memory was stored")
	entries, err := r.Audit("shop", store.AuditQuery{Before: clock(8, 0), Limit: 10})
	require.NoError(t, err)
	assert.NotEmpty(t, entries)
}

// A soak is a fleet and a single workload, under one fault after another.
type soak struct {
	*rig
	random *rand.Rand
	truth  time.Time     // the world's time
	skew   time.Duration // of the service's clock
	names  []string
	falls  map[string]fall // the latest of each target

	due    map[string]time.Time // when each target that nobody wants raised must be at its baseline
	sudden bool                 // a person has asked for a fall in one step
}

// A fall is when a floor fell, by the world's clock and by the service's.
type fall struct{ truth, shown time.Time }

func (s *soak) healthySource() {
	past := func(t time.Time) float64 { return during(time.Time{}, s.truth)(t) }
	s.source.set("shop", loadOf(past))
	s.source.set("all", fleetOf(members{"a": past, "b": past, "c": past}))
}

func (s *soak) sourceFault(a answer) func() func() {
	return func() func() {
		s.source.set([]string{"shop", "all"}[s.random.IntN(2)], a)
		return s.healthySource
	}
}

func (s *soak) targetFault(observe, apply error) func() func() {
	return func() func() {
		h := s.targets.hpa(s.names[s.random.IntN(len(s.names))])
		h.edit(func(state *hpaState) { state.observeErr, state.applyErr = observe, apply })
		return func() { h.edit(func(state *hpaState) { state.observeErr, state.applyErr = nil, nil }) }
	}
}

// faults each begin something, and return what ends it.
func (s *soak) faults() []func() func() {
	nonsense := func(t time.Time) float64 {
		return []float64{-5, 1e300, 0, math.NaN(), ingest.NotFinite, 1e-300, 3e9}[t.Unix()/300%7]
	}
	return []func() func(){
		s.sourceFault(failing(ingest.ErrUnreachable)),
		s.sourceFault(failing(ingest.ErrBadReply)), // what a source makes of a reply that is cut off
		s.sourceFault(fleetOf(nil)),
		s.sourceFault(fleetOf(members{"a": nonsense})),
		s.sourceFault(func(ctx context.Context, _ series.Series) ([]ingest.Labelled, error) {
			time.Sleep(5 * time.Millisecond)
			return failing(ingest.ErrTimeout)(ctx, series.Series{})
		}),
		s.targetFault(nil, errors.New("throttled")),
		s.targetFault(nil, schedule.ErrConflict),
		s.targetFault(schedule.ErrTargetMissing, schedule.ErrTargetMissing),
		func() func() { return fillDisk(s.t) },
		func() func() {
			s.skew = time.Duration(s.random.IntN(240)-120) * time.Minute
			return func() { s.skew = 0 }
		},
		func() func() {
			require.Error(s.t, s.reload(s.text+"    max: -1"))
			return func() { require.NoError(s.t, s.reload(s.text)) }
		},
		func() func() { return s.restart },
	}
}

// step runs the next minute's cycle, and checks what it did to every target.
func (s *soak) step() {
	before := map[string]int{}
	for _, name := range s.names {
		before[name] = s.targets.hpa(name).get().min
	}
	s.truth = s.truth.Add(time.Minute)
	s.now.Store(new(s.truth.Add(s.skew)))
	_ = s.Cycle(s.t.Context()) // it fails while the disk is full
	for _, name := range s.names {
		h := s.targets.hpa(name).get()
		require.True(s.t, h.min >= baseline && h.min <= 40, "%s is at %d on %s", name, h.min, s.truth)
		require.True(s.t, h.marks == nil || h.marks.Baseline == baseline, "%s has lost its baseline on %s", name, s.truth)
		if due, ok := s.due[name]; ok && !s.truth.Before(due) {
			require.Equal(s.t, baseline, h.min, "%s is stranded on %s", name, s.truth)
		}
		if h.min < before[name] && !s.sudden && !s.spikeEnded(name) {
			require.GreaterOrEqual(s.t, h.min, before[name]-(before[name]+3)/4, "%s fell too far on %s", name, s.truth)
			// The service must believe a clock that jumps, and one that is put back shows the same time twice.
			last := s.falls[name]
			require.GreaterOrEqual(s.t, max(s.truth.Sub(last.truth), s.Now().Sub(last.shown).Abs()), 5*time.Minute, "%s fell too soon on %s", name, s.truth)
			s.falls[name] = fall{s.truth, s.Now()}
		}
	}
	s.checkHealth()
}

// spikeEnded reports whether a floor is dropping back from a spike, which it does in one step.
func (s *soak) spikeEnded(name string) bool {
	st, err := s.Status(name)
	return err == nil && st.Decision.Has(schedule.ReasonSpikeOver)
}

// checkHealth requires that health is ok only while the target has the floor that is shown.
func (s *soak) checkHealth() {
	for _, st := range s.Statuses() {
		if st.Health() != service.Healthy || st.TargetStatus.Standing == schedule.Unwritten {
			continue
		}
		name := "receiver"
		if object, ok := strings.CutPrefix(st.Target, "hpa test/"); ok {
			name = object
		}
		require.Equal(s.t, s.targets.hpa(name).get().min, st.Floor, "%s is ok on %s", st.Name, s.truth)
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestE2ESoakOfThirtyDays(t *testing.T) {
	s := &soak{
		rig: newRig(t, monday), random: rand.New(rand.NewPCG(30, 1)), truth: monday,
		names: []string{"shop", "a", "b", "c"}, falls: map[string]fall{},
	}
	s.healthySource()
	s.start(strings.ReplaceAll(shop+appFleet, "7d", "28d"))
	faults := s.faults()
	var goroutines []int
	var heaps []uint64
	for day := range 30 {
		if day == 2 {
			faults = faults[:len(faults)-1] // no more restarts, which would hide a leak
		}
		for i := range 6 {
			end, minutes := faults[(6*day+i)%len(faults)](), 5+s.random.IntN(150)
			for minute := range 4 * 60 {
				if minute == minutes {
					end()
				}
				s.step()
			}
			if hour := s.truth.Hour(); hour == 12 || hour == 16 {
				for _, name := range s.names {
					require.GreaterOrEqual(t, s.targets.hpa(name).get().min, dayFloor-2, "%s has not recovered on %s: %s", name, s.truth, s.problems(name))
				}
			}
		}
		goroutines, heaps = append(goroutines, runtime.NumGoroutine()), append(heaps, liveHeap())
	}
	t.Logf("goroutines by day: %v\nlive heap by day: %v", goroutines, heaps)
	assert.LessOrEqual(t, goroutines[29], goroutines[3]+2)
	assert.Less(t, heaps[29], heaps[3]+2<<20)
	for _, st := range s.Statuses() {
		assert.NotEqual(t, service.Failing, st.Health(), s.problems(st.Name))
	}
}
