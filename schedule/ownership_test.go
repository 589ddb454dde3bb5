package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

// twin is a second copy under the same instance name, with its own memory.
func (w *world) twin(need int) (cycle func(), twin *world) {
	twin = newWorld(w.t, w.system, 3)
	twin.writer, twin.inputs.Signals = 1000, needing(need)
	return func() {
		twin.target, twin.version, twin.now = w.target, w.version, w.now.Add(-30*time.Second)
		twin.cycle(noFault)
		w.target, w.version = twin.target, twin.version
	}, twin
}

func TestTwoCopiesOfOneInstanceNoticeAndStopFighting(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		cycle, twin := w.twin(10)
		twin.contract.Max = 10
		var minimums []int
		for range 50 {
			w.run(26, 1)
			cycle()
			minimums = append(minimums, w.target.Min)
		}
		assert.Equal(t, map[int]int{0: 10, 1: 26}, changes(26, minimums), "the higher floor stands")
		assert.True(t, w.last.Decision.Alerting(schedule.AlertOtherWriter))
		assert.Contains(t, twin.last.Decision.Summary(), "another floorcast with the same instance name")

		assert.Equal(t, 3, slices.Min(w.run(1, 60)), "once the other has stopped")
		assert.Empty(t, w.last.Decision.Alerts())
	}, readable...)
}

func TestTwoCopiesThatAgreeNoticeToo(t *testing.T) {
	w := newWorld(t, atomic, 3)
	cycle, twin := w.twin(10)
	w.run(10, 1)
	cycle()
	w.inputs.Signals, twin.inputs.Signals = needing(20), needing(20)
	w.cycle(beforeWriting) // the other was a moment faster
	w.now = w.now.Add(-30 * time.Second)
	cycle()
	w.wait(1)
	require.True(t, w.last.Decision.Has(schedule.ReasonRival))

	w.command(schedule.Resume)
	w.wait(1)
	assert.Empty(t, w.last.Decision.Alerts())
}

func TestACommandFromElsewhereIsNoRival(t *testing.T) {
	w := newWorld(t, atomic, 3)
	cycle, command := w.twin(0)
	command.writer = 0
	w.run(26, 1)
	for _, command.intent = range []schedule.Intent{schedule.Release, schedule.Resume} {
		cycle()
	}
	assert.Equal(t, []int{26}, w.run(26, 1))
	assert.Empty(t, w.last.Decision.Alerts())
}

func TestMarksThatNobodyRemembersAreReportedAndLeft(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(26, 1)
		w.wipe()
		w.intent = schedule.Shadow
		assert.Equal(t, 26, slices.Min(w.run(5, 60)))
		assert.Equal(t, 1, w.writes)
		require.Len(t, w.last.Decision.Alerts(), 1)
		assert.Contains(t, w.last.Decision.Alerts()[0].String(), "at 26, with this instance's marks and a baseline of 3")

		w.command(schedule.ReleaseNow)
		w.wipe()
		assert.Equal(t, []int{3}, w.wait(1))
		assert.Empty(t, w.last.Decision.Alerts())
	}, readable...)
}

func TestARolloutThatNeverEndsOnlyDelaysFalls(t *testing.T) {
	for _, intent := range []schedule.Intent{schedule.Enforce, schedule.Shadow, schedule.Release} {
		for _, once := range []bool{false, true} {
			if once && intent == schedule.Shadow {
				continue // nothing is remembered, so nothing is given back
			}
			w := newWorld(t, atomic, 3)
			w.run(26, 1)
			w.intent, w.once, w.target.Rollout = intent, once, true
			minimums := w.run(1, 240)
			assert.Equal(t, 26, minimums[119], "intent %d, once %t", intent, once)
			assert.Equal(t, 3, minimums[239], "intent %d, once %t", intent, once)
		}
	}
}

func TestAGuardThatStaysTrueIsReported(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.contract.Guards, w.inputs.Guards = []schedule.Guard{{Name: "deploy"}}, []schedule.Truth{schedule.True}
	w.run(26, 1)
	w.run(1, 360)
	assert.Empty(t, w.last.Decision.Alerts())
	assert.Equal(t, []int{26}, w.wait(1))
	assert.True(t, w.last.Decision.Alerting(schedule.AlertStranded))
}

func TestACapDuringAPauseShowsNoMove(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.run(26, 1)
	w.override(schedule.Pause, 0, 10*time.Minute)
	w.override(schedule.Cap, 5, time.Hour)
	w.wait(1)
	assert.Contains(t, w.last.Decision.Summary(), "the floor stays at 26: writes are paused")
	assert.Equal(t, map[int]int{9: 5}, changes(26, w.wait(10)))
}

func TestAReleaseGoesOnDuringAPause(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(26, 1)
		w.override(schedule.Pause, 0, 2*time.Hour)
		w.command(schedule.Release)
		assert.Equal(t, 3, slices.Min(w.wait(60)))
	}, atomic, marksFirst, blind)
}

func TestACapForAllOnlyLowers(t *testing.T) {
	type order struct {
		workload string
		replicas int
	}
	for want, caps := range map[int][]order{ // oldest first, under a max of 15
		15: {{"", 20}},
		10: {{"", 10}},
		12: {{"", 10}, {"", 12}},
		30: {{"", 10}, {"shop", 30}},
		20: {{"shop", 30}, {"", 20}},
		8:  {{"shop", 8}, {"", 12}},
	} {
		w := newWorld(t, atomic, 3)
		w.contract.Max = 15
		for i, c := range caps {
			w.override(schedule.Cap, c.replicas, time.Hour)
			w.inputs.Overrides[i].Workload, w.now = c.workload, w.now.Add(time.Second)
		}
		assert.Equal(t, []int{want}, w.run(50, 1), "%v", caps)
	}
}

func TestTheBaselineOfAnUnreadTargetIsNotKnown(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.cycle(unreadable)
	assert.False(t, w.last.Decision.KnowsBaseline())
	assert.Contains(t, w.last.Decision.Explain()[1], "is not known")
	w.run(26, 1)
	w.cycle(unreadable)
	assert.True(t, w.last.Decision.KnowsBaseline(), "it is remembered")
}
