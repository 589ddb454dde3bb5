//go:build e2e

package driver_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

const maximum = 20

// A system makes targets of one kind. Its functions bypass floorcast's own code.
type system struct {
	least   int
	blind   bool
	wire    *wire // between floorcast and the system
	options driver.Options
	create  func(t *testing.T, name string, minimum int) fixture
}

type fixture struct {
	ref   target.Ref
	state func() (minimum int, marked bool)
	rest  func() string     // all that floorcast must leave alone
	edit  func(minimum int) // as its owner would
}

// A wire counts requests, and can fail all from some write on, as if the process had been killed.
type wire struct {
	isWrite       func(*http.Request) bool
	reads, writes atomic.Int64
	cutAt         atomic.Int64 // the number of the first write that does not arrive; 0 for none
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (w *wire) cut() bool { return w.cutAt.Load() > 0 && w.writes.Load() >= w.cutAt.Load() }

func (w *wire) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTrip(func(r *http.Request) (*http.Response, error) {
		if w.isWrite(r) {
			w.writes.Add(1)
		} else {
			w.reads.Add(1)
		}
		if w.cut() {
			return nil, errors.New("killed")
		}
		return next.RoundTrip(r)
	})
}

// A process is one run of floorcast, with a stepped clock.
type process struct {
	t        *testing.T
	drivers  *driver.Drivers
	target   schedule.Target
	contract schedule.Contract
	sit      schedule.Situation
	state    schedule.State
	now      time.Time
}

func (s system) start(t *testing.T, ref target.Ref) *process {
	p := &process{t: t, drivers: driver.New(s.options), now: time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)}
	t.Cleanup(p.drivers.Close)
	var err error
	p.target, err = p.drivers.Open(ref, "web")
	require.NoError(t, err)
	p.contract, p.sit.Instance = schedule.Contract{Max: 100}, "test"
	if s.blind {
		p.contract.Baseline = new(3)
	}
	return p
}

// try runs one cycle, ten minutes after the last, in which the workload needs so many replicas.
func (p *process) try(intent schedule.Intent, need int) (schedule.Result, error) {
	p.now, p.contract.Min = p.now.Add(10*time.Minute), need
	o, err := p.target.Observe(p.t.Context())
	if err != nil {
		return schedule.Result{}, err
	}
	p.sit.Intent, p.sit.Observation = intent, &o
	r := schedule.Step(&p.contract, p.state, schedule.Inputs{}, p.sit, p.now)
	p.state, p.sit.Ownership = r.State, r.Before
	if r.Write != nil {
		if err := p.target.Apply(p.t.Context(), *r.Write); err != nil {
			return r, err
		}
	}
	p.sit.Ownership = r.After
	return r, nil
}

func (p *process) cycle(intent schedule.Intent, need int) schedule.Result {
	p.t.Helper()
	r, err := p.try(intent, need)
	require.NoError(p.t, err)
	return r
}

// finish cycles until a release or a return is done.
func (p *process) finish(intent schedule.Intent) {
	p.t.Helper()
	for range 20 {
		if p.cycle(intent, 0).Done {
			return
		}
	}
	require.FailNow(p.t, "the target was not given back")
}

// await waits until a change by someone else has reached the process.
func (p *process) await(seen func(schedule.Observation) bool) schedule.Observation {
	p.t.Helper()
	var o schedule.Observation
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		var err error
		o, err = p.target.Observe(p.t.Context())
		require.NoError(c, err)
		require.True(c, seen(o), "%+v", o)
	}, testbed.Patience/4, 20*time.Millisecond)
	return o
}

func (f fixture) require(t *testing.T, minimum int, marked bool) {
	t.Helper()
	gotMinimum, gotMarked := f.state()
	require.Equal(t, minimum, gotMinimum, "the minimum")
	require.True(t, f.rest == nil || marked == gotMarked, "marks are there: %t", gotMarked)
}

var fixtures atomic.Int64

func (s system) fresh(t *testing.T, minimum int) (fixture, *process) {
	f := s.create(t, fmt.Sprint("web", fixtures.Add(1)), minimum)
	return f, s.start(t, f.ref)
}

// testContract holds for every push target.
func testContract(t *testing.T, s system) {
	tests := map[string]func(*testing.T){
		"raises, steps down and gives back": s.lifecycle,
		"shadow mode writes nothing":        s.shadow,
		"survives a kill at any write":      s.kills,
	}
	if !s.blind {
		tests["stops at the target's maximum"] = s.bounds
		tests["takes another writer's minimum for the baseline"] = s.otherWriter
		tests["releases to the lowest minimum"] = s.lowest
		tests["leaves another instance's target alone"] = s.foreign
		tests["is found by its marks"] = s.search
		tests["names a missing target"] = s.missing
	}
	for name, test := range tests {
		t.Run(name, test)
	}
}

func (s system) lifecycle(t *testing.T) {
	f, p := s.fresh(t, 3)
	require.NoError(t, p.drivers.Check(t.Context(), f.ref))
	if f.rest != nil {
		before := f.rest()
		defer func() { assert.Equal(t, before, f.rest()) }()
	}
	p.cycle(schedule.Enforce, 12)
	f.require(t, 12, true)

	writes := s.wire.writes.Load()
	p.cycle(schedule.Enforce, 12)
	assert.Equal(t, writes, s.wire.writes.Load(), "writes in a cycle with no change")

	var steps []int
	for range 6 {
		p.cycle(schedule.Enforce, 5)
		minimum, _ := f.state()
		steps = append(steps, minimum)
	}
	assert.Equal(t, []int{12, 9, 7, 6, 5}, slices.Compact(steps))

	p.finish(schedule.ReleaseNow)
	p.cycle(schedule.Enforce, 12)
	f.require(t, 3, true)
	p.cycle(schedule.Resume, 12)
	p.cycle(schedule.Enforce, 12)
	f.require(t, 12, true)
	p.finish(schedule.Shadow)
	f.require(t, 3, false)
}

func (s system) shadow(t *testing.T) {
	f, p := s.fresh(t, 3)
	writes := s.wire.writes.Load()
	assert.Equal(t, 12, p.cycle(schedule.Shadow, 12).Decision.Floor)
	assert.Equal(t, writes, s.wire.writes.Load())
	f.require(t, 3, false)
}

func (s system) bounds(t *testing.T) {
	f, p := s.fresh(t, 3)
	o, err := p.target.Observe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int{s.least, 3, maximum}, []int{o.Least, o.Min, o.Max})
	require.ErrorContains(t, p.target.Apply(t.Context(), schedule.Write{Min: maximum + 1, From: 3, Version: o.Version}), "above the most")
	require.ErrorContains(t, p.target.Apply(t.Context(), schedule.Write{Min: s.least - 1, From: 3, Version: o.Version}), "below the least")
	p.cycle(schedule.Enforce, 50)
	f.require(t, maximum, true)
}

func (s system) otherWriter(t *testing.T) {
	f, p := s.fresh(t, 3)
	p.cycle(schedule.Enforce, 10)
	stale, err := p.target.Observe(t.Context())
	require.NoError(t, err)
	f.edit(5)
	require.ErrorIs(t, p.target.Apply(t.Context(), schedule.Write{Min: 11, From: 10, Marks: stale.Marks, Version: stale.Version}), schedule.ErrConflict)
	f.require(t, 5, true)

	r := p.cycle(schedule.Enforce, 10)
	assert.Equal(t, 5, r.Status.Baseline)
	assert.NotEmpty(t, r.Notices)
	f.require(t, 10, true)
	p.finish(schedule.ReleaseNow)
	f.require(t, 5, true)
}

func (s system) lowest(t *testing.T) {
	f, p := s.fresh(t, s.least)
	p.cycle(schedule.Enforce, 4)
	f.require(t, 4, true)
	s.start(t, f.ref).finish(schedule.ReleaseNow)
	f.require(t, s.least, true)
}

func (s system) foreign(t *testing.T) {
	f, p := s.fresh(t, 3)
	p.cycle(schedule.Enforce, 10)
	other := s.start(t, f.ref)
	other.sit.Instance = "other"
	assert.Equal(t, schedule.Foreign, other.cycle(schedule.Enforce, 15).Status.Standing)
	f.require(t, 10, true)
}

func (s system) missing(t *testing.T) {
	f, p := s.fresh(t, 3)
	absent := f.ref.Expand(strings.NewReplacer("web", "absent").Replace)
	err := p.drivers.Check(t.Context(), absent)
	require.ErrorIs(t, err, schedule.ErrTargetMissing)
	assert.ErrorContains(t, err, absent.String())
}

func (s system) search(t *testing.T) {
	mine, p := s.fresh(t, 3)
	p.sit.Instance = "sought-" + mine.ref.Kind()
	p.cycle(schedule.Enforce, 10)
	_, other := s.fresh(t, 3)
	other.cycle(schedule.Enforce, 10)
	unmarked, stranger := s.fresh(t, 3)

	writes := s.wire.writes.Load()
	result := stranger.drivers.Search(t.Context(), p.sit.Instance, []target.Ref{unmarked.ref})
	assert.Equal(t, []target.Marked{{Ref: mine.ref, Marks: p.sit.Ownership.Marks}}, result.Found)
	for _, gap := range result.Gaps {
		assert.True(t, gap.OutOfReach, gap.Error())
	}
	assert.Equal(t, writes, s.wire.writes.Load())
}

// kills cuts one life of a target short at each of its writes in turn. A new process, with the
// store of the old one or with none, must then end at the true baseline.
func (s system) kills(t *testing.T) {
	type step struct {
		intent schedule.Intent
		need   int
	}
	life := append([]step{{schedule.Enforce, 5}, {schedule.Enforce, 6}}, slices.Repeat([]step{{schedule.Shadow, 0}}, 6)...)
	defer s.wire.cutAt.Store(0)
	for write := int64(1); ; write++ {
		for _, remembers := range []bool{true, false} {
			f, p := s.fresh(t, 3)
			s.wire.cutAt.Store(s.wire.writes.Load() + write)
			for _, step := range life {
				_, err := p.try(step.intent, step.need)
				if s.wire.cut() {
					break
				}
				require.NoError(t, err)
			}
			killed := s.wire.cut()
			p.drivers.Close()
			s.wire.cutAt.Store(0)
			if !killed {
				f.require(t, 3, false)
				require.Greater(t, write, int64(4), "a life has several writes")
				t.Logf("killed at each of %d writes", write-1)
				return
			}

			next := s.start(t, f.ref)
			if next.now = p.now; remembers {
				next.sit.Ownership = p.sit.Ownership
			}
			require.Equal(t, 3, next.cycle(schedule.Enforce, 12).Status.Baseline, "killed at write %d, store kept: %t", write, remembers)
			next.finish(schedule.Shadow)
			f.require(t, 3, false)
			next.drivers.Close()
		}
	}
}
