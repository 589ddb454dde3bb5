package schedule_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

// A trial runs one world under random loads, faults, commands and other writers, and knows
// what the baseline truly is.
type trial struct {
	*world
	rand     *rand.Rand
	baseline int
	lastFall time.Time
	rollout  time.Time // when there last was none
	released bool
}

func TestInvariantsHoldWhateverHappens(t *testing.T) {
	for _, s := range all {
		for seed := range uint64(100) {
			t.Run(fmt.Sprint(s, "/", seed), func(t *testing.T) {
				tr := newTrial(t, s, rand.New(rand.NewPCG(seed, 1)))
				for range 500 {
					tr.disturb()
					tr.step()
				}
				tr.leave()
			})
		}
	}
}

func newTrial(t *testing.T, s system, r *rand.Rand) *trial {
	tr := &trial{rand: r, baseline: r.IntN(6)}
	tr.world = newWorld(t, s, tr.baseline)
	c := tr.contract
	c.Max, c.Min, c.Spare, c.Zones = 20+r.IntN(40), r.IntN(3), r.IntN(2), r.IntN(4)
	c.Ceilings = []schedule.Ceiling{{Name: "database", PerReplica: 20, Limit: float64(60 + r.IntN(1500))}}
	c.Guards = []schedule.Guard{{Name: "deploy"}, {Name: "database", Blocks: schedule.Rises}}
	c.Windows = []schedule.Window{{From: time.Duration(r.IntN(24)) * time.Hour, To: time.Duration(r.IntN(24)) * time.Hour, Min: 1 + r.IntN(10)}}
	c.Fall = schedule.Fall{Fraction: float64(r.IntN(5)) / 10, Interval: time.Duration(r.IntN(8)) * time.Minute}
	require.NoError(t, c.Validate())
	tr.inputs.Guards = []schedule.Truth{schedule.False, schedule.False}
	if tr.readable() {
		tr.target.Max = 30 + r.IntN(40)
		if tr.oneIn(3) {
			tr.target.ScaleUp = []schedule.RiseLimit{{Percent: 50, Period: time.Minute}}
		}
	}
	return tr
}

func (tr *trial) oneIn(n int) bool { return tr.rand.IntN(n) == 0 }

func (tr *trial) readable() bool { return tr.system == atomic || tr.system == marksFirst }

// remembered reports whether the store and the target agree, so that either can be lost.
func (tr *trial) remembered() bool {
	m := tr.target.Marks
	return m != nil && tr.ownership.Held && !tr.ownership.Pending && *m == tr.ownership.Marks && m.Floor == tr.target.Min
}

func (tr *trial) disturb() {
	r := tr.rand
	if tr.oneIn(12) {
		tr.inputs.Signals = needing(int(r.ExpFloat64() * 12))
		tr.inputs.Signals[0].Knowledge = []schedule.Knowledge{schedule.NoForecast, schedule.Expired, schedule.Forecasted}[min(2, r.IntN(8))]
	}
	if tr.oneIn(15) {
		tr.inputs.Guards[r.IntN(2)] = []schedule.Truth{schedule.Unreadable, schedule.True, schedule.False}[min(2, r.IntN(6))]
		tr.target.Rollout = tr.system != absent && tr.oneIn(6)
	}
	if tr.oneIn(60) {
		kind, replicas := []schedule.OverrideKind{schedule.Pin, schedule.Cap, schedule.Freeze, schedule.Pause}[r.IntN(4)], 0
		if kind == schedule.Pin || kind == schedule.Cap {
			replicas = 1 + r.IntN(80)
		}
		tr.override(kind, replicas, time.Duration(1+r.IntN(20))*time.Minute)
	}
	if tr.oneIn(150) {
		tr.intent = []schedule.Intent{schedule.Shadow, schedule.Enforce, schedule.Enforce}[r.IntN(3)]
	}
	if tr.oneIn(100) {
		tr.now = tr.now.Add(time.Duration(r.IntN(600)) * time.Minute)
	}
	if tr.oneIn(30) {
		tr.state = schedule.State{}
		tr.restart()
	}
	if tr.readable() {
		tr.meddle()
	}
}

// meddle does what others do to a target, short of what no record could tell from our own write:
// setting a recorded floor, or losing the marks and the store at once.
func (tr *trial) meddle() {
	m, k := tr.target.Marks, tr.ownership.Marks
	switch n := tr.rand.IntN(15); {
	case tr.oneIn(40) && (m == nil && !tr.ownership.Held || m != nil && m.Baseline == tr.baseline && m.Floor == tr.target.Min && m.Released == k.Released):
		tr.wipe()
	case tr.oneIn(40) && tr.remembered():
		tr.deleteMarks()
	case tr.oneIn(40) && n != tr.target.Min && (tr.remembered() && n != m.Previous || m == nil && !tr.ownership.Held):
		tr.setMin(n)
		tr.baseline = n
	}
}

func (tr *trial) step() {
	f, intent := noFault, tr.intent
	if tr.oneIn(5) {
		f = fault(tr.rand.IntN(int(unreadable) + 1))
	} else if tr.oneIn(120) {
		intent = []schedule.Intent{schedule.Release, schedule.ReleaseNow, schedule.Resume, schedule.Resume}[tr.rand.IntN(4)]
	}
	mode, from, now, writes, held := tr.intent, tr.target.Min, tr.now, tr.writes, tr.ownership.Held
	if !tr.target.Rollout && f == noFault {
		tr.rollout = now
	}
	tr.intent = intent
	tr.cycle(f)
	tr.intent = mode
	d, to := &tr.last.Decision, tr.target.Min
	check := func(ok bool, rule string) {
		if !ok {
			require.Fail(tr.t, rule, "%d to %d at %s with fault %d and intent %d; true baseline %d\n%+v\n%s", from, to, now, f, intent, tr.baseline, tr.last.Before, d.Summary())
		}
	}

	top := max(tr.limit(now), tr.baseline)
	check(to >= tr.baseline, "the minimum is never below the baseline")
	if f != unreadable {
		check(d.Baseline == tr.baseline, "the baseline is the owner's")
		check(d.Has(schedule.ReasonPause) || d.Floor >= tr.baseline && d.Floor <= top, "the floor is between the baseline and the caps")
		check(!d.Has(schedule.ReasonPause) || d.Floor == d.Previous, "a pause shows no move")
	}
	check(intent != schedule.Shadow || held || tr.writes == writes, "shadow mode writes only to what it holds")
	check(!d.Has(schedule.ReasonRival), "a copy never takes itself for a rival")
	check(intent >= schedule.Release || d.Has(schedule.ReasonReleased) || !tr.active(schedule.Pause, now) || tr.writes == writes && to == from, "a pause stops writes")
	check(!tr.released || intent == schedule.Resume || to <= from, "a released target is never raised")
	if intent >= schedule.Release {
		tr.released = intent != schedule.Resume
	}
	if to < from && to < top && intent != schedule.ReleaseNow {
		limits := tr.contract.Fall.WithDefaults()
		check(from-to <= max(1, int(float64(from)*limits.Fraction+1e-9)), "a step is no larger than allowed")
		check(now.Sub(tr.lastFall) >= limits.Interval, "steps are no closer than allowed")
		check(tr.inputs.Guards[0] != schedule.True && (!tr.target.Rollout || now.Sub(tr.rollout) >= schedule.RolloutPatience) && !tr.active(schedule.Freeze, now), "nothing falls while it is forbidden")
		tr.lastFall = now
	}
	if !tr.ownership.Held && tr.target.Marks == nil || tr.system == blind && !tr.ownership.Held {
		tr.lastFall = time.Time{} // given back, so the next loan starts afresh
	}
	if tr.oneIn(20) {
		_, err := json.Marshal(d)
		check(err == nil && d.Cause().Kind != "" && len(d.Explain()) > 1, "a decision can be stored and explained")
	}
}

func (tr *trial) active(kind schedule.OverrideKind, now time.Time) bool {
	for _, o := range tr.inputs.Overrides {
		if o.Kind == kind && o.Active(now) {
			return true
		}
	}
	return false
}

func (tr *trial) limit(now time.Time) int {
	limit := tr.contract.Max
	for _, o := range tr.inputs.Overrides {
		if o.Kind == schedule.Cap && o.Active(now) {
			limit = o.Replicas
		}
	}
	if tr.target.Max != schedule.Unbounded {
		limit = min(limit, tr.target.Max)
	}
	return min(limit, int(tr.contract.Ceilings[0].Limit/20))
}

// leave takes the workload out of the config, after which the target must be as its owner left it.
func (tr *trial) leave() {
	tr.inputs, tr.target.Rollout, tr.intent = schedule.Inputs{}, false, schedule.Enforce
	tr.command(schedule.Resume)
	tr.contract, tr.intent = nil, schedule.Shadow
	for i := 0; i < 120 && tr.ownership.Held; i++ {
		tr.wait(1)
	}
	require.Equal(tr.t, tr.baseline, tr.target.Min)
	require.Zero(tr.t, tr.ownership)
	if tr.readable() {
		require.Nil(tr.t, tr.target.Marks)
	}
}
