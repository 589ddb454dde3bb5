package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

var (
	readable = []system{atomic, marksFirst}
	all      = []system{atomic, marksFirst, blind, absent}
	// fromTen is the way down from 10 to a baseline of 3, by the minute after the need has gone.
	fromTen = map[int]int{5: 8, 10: 6, 15: 5, 20: 4, 25: 3}
)

func TestRisesAtOnceAndFallsInSteps(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		assert.Equal(t, []int{10}, w.run(10, 1))
		assert.Equal(t, fromTen, changes(10, w.run(0, 40)))
	}, all...)
}

func TestWritesOnlyOnChange(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(2, 10)
		assert.Zero(t, w.writes, "a target that needs no raise is left alone")
		assert.False(t, w.ownership.Held)

		w.run(10, 2)
		state, ownership := w.state, w.ownership
		w.run(10, 60)
		assert.Equal(t, state, w.state)
		assert.Equal(t, ownership, w.ownership)
		w.run(9, 3) // a dip shorter than the hold
		w.run(10, 1)
		assert.Equal(t, 1, w.writes)
	}, readable...)
}

func TestShadowWritesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.intent = schedule.Shadow
		w.run(10, 3)
		assert.Equal(t, 10, w.last.Decision.Floor)
		assert.Equal(t, 3, w.last.Minimum)
		w.run(0, 6)
		assert.Equal(t, 8, w.last.Decision.Floor, "it shows the steps that it would take")
		assert.Zero(t, w.writes)
		assert.Zero(t, w.ownership)
	}, all...)
}

func TestRestartWithAnEmptyFolderFindsTheBaseline(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		w.wipe()
		assert.Equal(t, []int{12}, w.run(12, 1))
		w.wipe()
		assert.Equal(t, map[int]int{5: 9, 10: 7}, changes(12, w.run(0, 11)))
		w.wipe()
		w.command(schedule.ReleaseNow)
		assert.Equal(t, 3, w.target.Min)
		assert.True(t, w.last.Done)
	}, readable...)
}

func TestOnceFollowsTheSameRulesFromTheMarksAlone(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.once = true
		w.run(10, 60)
		assert.Equal(t, 1, w.writes)
		assert.Empty(t, changes(10, append(w.run(0, 4), w.run(10, 1)...)), "a dip is held through")
		assert.Equal(t, fromTen, changes(10, w.run(0, 40)))

		w.contract.Guards = []schedule.Guard{{Name: "deploy"}}
		w.run(10, 1)
		assert.Equal(t, map[int]int{359: 8}, changes(10, w.run(0, 362)), "an unreadable guard lapses after 6 hours")
	}, readable...)
}

func TestAKillAtAnyPointKeepsTheBaseline(t *testing.T) {
	for f := beforeStoring; f <= afterWriting; f++ {
		for _, wipe := range []bool{false, true} {
			onEach(t, func(t *testing.T, w *world) {
				for _, need := range []int{10, 14, 12} {
					w.inputs.Signals = needing(need)
					w.cycle(f)
					if wipe {
						w.wipe()
					}
				}
				w.run(12, 1)
				w.run(0, 60)
				assert.Equal(t, 3, w.target.Min)
				assert.NotContains(t, w.notices, schedule.NoticeBaselineChanged)
			}, readable...)
		}
	}
}

func TestAnotherWritersValueIsTheNewBaseline(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		w.setMin(5)
		assert.Equal(t, []int{10, 10}, w.run(10, 2))
		assert.Equal(t, []schedule.NoticeKind{schedule.NoticeBaselineChanged}, w.notices)
		assert.Equal(t, 5, w.run(0, 60)[59])

		w.setMin(20)
		assert.Empty(t, changes(20, w.run(10, 60)))
	}, readable...)
}

func TestADeclaredBaselineWins(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.target.Declared = new(4)
		assert.Equal(t, []int{4}, w.run(0, 1))
		w.setMin(10)
		assert.Equal(t, map[int]int{5: 8, 10: 6, 15: 5, 20: 4}, changes(10, w.run(0, 40)))
		assert.Equal(t, []schedule.NoticeKind{schedule.NoticeMinimumChanged}, w.notices)

		w.contract.Baseline = new(2)
		assert.Equal(t, 2, w.run(0, 20)[19], "the config outranks the annotation")
	}, readable...)
}

func TestAnOwnerMayChooseAnOldFloor(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		require.Equal(t, 8, w.run(0, 6)[5])
		w.setMin(10)
		assert.Empty(t, changes(10, w.run(0, 30)))
	}, readable...)

	onEach(t, func(t *testing.T, w *world) {
		w.once = true
		w.run(4, 1)
		require.Equal(t, 3, w.run(0, 10)[9])
		w.setMin(4)
		assert.Empty(t, changes(4, w.run(0, 30)), "even with no memory, once the floor is at rest")
	}, readable...)
}

func TestDeletedMarksAreRestored(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		w.deleteMarks()
		w.run(10, 2)
		require.NotNil(t, w.target.Marks)
		assert.Equal(t, 3, w.target.Marks.Baseline)
		assert.Equal(t, []schedule.NoticeKind{schedule.NoticeMarksLost}, w.notices)
		w.wipe()
		assert.Equal(t, fromTen, changes(10, w.run(0, 40)))
	}, readable...)
}

func TestAStaleObservationIsNoOtherWriter(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		before := w.observe()
		w.run(10, 1)
		sit := schedule.Situation{Instance: w.instance, Intent: w.intent, Ownership: w.ownership, Observation: before}
		r := schedule.Step(w.contract, w.state, w.inputs, sit, monday.Add(2*time.Second))
		assert.Nil(t, r.Write)
		assert.Empty(t, r.Notices)
		assert.Equal(t, 10, r.Minimum)
	}, readable...)
}

func TestASecondCopyTouchesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		w.wipe()
		w.intent = schedule.Shadow
		w.run(0, 30)
		assert.Equal(t, 3, w.last.Decision.Baseline, "the holder's floor is not taken for the baseline")

		w.instance, w.intent = "other", schedule.Enforce
		w.run(20, 2)
		assert.True(t, w.last.Decision.Alerting(schedule.AlertOtherWriter))
		w.command(schedule.ReleaseNow)
		assert.False(t, w.last.Done)
		assert.Equal(t, 1, w.writes)
	}, readable...)
}

func TestNewerMarksAreLeftAlone(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		w.target.Marks, w.target.Illegible = nil, "the marks have version 2; upgrade floorcast"
		w.run(20, 2)
		assert.True(t, w.last.Decision.Alerting(schedule.AlertTarget))
		w.command(schedule.ReleaseNow)
		assert.Equal(t, 1, w.writes)
		assert.True(t, w.ownership.Held)
	}, readable...)
}

func TestOneApplyOfAManifestIsUndone(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.contract.Windows = []schedule.Window{{From: 8 * time.Hour, To: 19 * time.Hour, Min: 10}}
		w.wait(1)
		for range 6 { // a deploy every hour is no fight
			w.setMin(3)
			assert.Empty(t, changes(10, w.wait(60)))
		}
		assert.NotContains(t, w.notices, schedule.NoticeBackingOff)
	}, readable...)
}

func TestDeploysInARowLoseNoFloor(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		w.override(schedule.Freeze, 0, time.Hour)
		for range 5 {
			w.setMin(3)
			assert.Equal(t, []int{10}, w.run(4, 1), "the frozen floor, not the present need")
		}
		assert.NotContains(t, w.notices, schedule.NoticeBackingOff)

		w.override(schedule.Pause, 0, time.Hour)
		w.setMin(3)
		assert.Equal(t, []int{3}, w.run(4, 1))
	}, readable...)
}

func TestNoFightWithGitOps(t *testing.T) {
	fight := func(t *testing.T, w *world, reset func()) {
		w.target.Manager = "Argo CD"
		var raises []int
		for minute := range 8 * 60 {
			if w.run(10, 1)[0] == 10 {
				raises = append(raises, minute)
			}
			reset()
		}
		assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 40, 101, 222, 463}, raises)
		assert.Contains(t, w.notices, schedule.NoticeBackingOff)
		assert.LessOrEqual(t, w.writes, 19)
		require.Len(t, w.last.Decision.Alerts(), 1)
		assert.Contains(t, w.last.Decision.Alerts()[0].String(), "Argo CD keeps resetting the minimum to 3")

		w.command(schedule.Resume)
		assert.Equal(t, []int{10}, w.run(10, 1), "a resume ends the back-off")
	}
	onEach(t, func(t *testing.T, w *world) { fight(t, w, func() { w.setMin(3) }) }, readable...)
	onEach(t, func(t *testing.T, w *world) { fight(t, w, func() { w.setMin(3); w.deleteMarks() }) }, readable...)
	onEach(t, func(t *testing.T, w *world) { w.once = true; fight(t, w, func() { w.setMin(3) }) }, atomic)
}

func TestLeavingEnforceGivesTheTargetBack(t *testing.T) {
	for _, left := range []bool{false, true} {
		onEach(t, func(t *testing.T, w *world) {
			w.run(10, 1)
			w.intent = schedule.Shadow
			if left {
				w.contract, w.inputs = nil, schedule.Inputs{}
			}
			assert.Equal(t, map[int]int{0: 8, 5: 6, 10: 5, 15: 4, 20: 3}, changes(10, w.wait(21)))
			if w.system == marksFirst {
				require.NotNil(t, w.target.Marks, "marks stay until the minimum is known to be home")
				w.wait(1)
			}
			assert.True(t, w.last.Done)
			assert.Nil(t, w.target.Marks)
			assert.Zero(t, w.ownership)
		}, all...)
	}
}

func TestAPersonTryingValuesIsNoFight(t *testing.T) {
	w := newWorld(t, atomic, 3)
	for _, n := range []int{4, 5, 6, 5, 4} {
		w.run(10, 2)
		w.setMin(n)
	}
	assert.Equal(t, []int{10}, w.run(10, 1))
}

func TestAClockThatWasAheadHoldsNothingUp(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.now = monday.AddDate(1, 0, 0)
		w.run(13, 1)
		require.Equal(t, 10, w.run(0, 6)[5])
		w.now = monday
		assert.Equal(t, fromTen, changes(10, w.run(0, 40)))
	}, all...)
}

func TestAMissingTargetIsForgottenOnlyWithItsWorkload(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.run(10, 1)
	r := schedule.Step(nil, w.state, schedule.Inputs{}, schedule.Situation{Ownership: w.ownership, Err: schedule.ErrTargetMissing}, w.now)
	assert.True(t, r.Done)
	assert.Zero(t, r.After)

	sit := schedule.Situation{Intent: schedule.Enforce, Ownership: w.ownership, Err: schedule.ErrTargetMissing}
	r = schedule.Step(w.contract, w.state, w.inputs, sit, w.now)
	assert.Equal(t, w.ownership, r.After)
	assert.True(t, r.Decision.Alerting(schedule.AlertTarget))
}

func TestReleaseHoldsUntilResume(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.contract.Guards = []schedule.Guard{{Name: "deploy"}}
		w.run(10, 1)
		w.inputs, w.state = schedule.Inputs{}, schedule.State{} // the command has no forecast and no guards
		w.command(schedule.Release)
		assert.Equal(t, 8, w.target.Min)
		assert.False(t, w.last.Done)

		w.once = w.system == atomic
		w.override(schedule.Pin, 30, 35*time.Minute)
		assert.Equal(t, map[int]int{4: 6, 9: 5, 14: 4, 19: 3}, changes(8, w.run(20, 40)))
		assert.True(t, w.last.Done)

		w.command(schedule.Resume)
		assert.Equal(t, 3, w.target.Min)
		assert.Equal(t, []int{20}, w.run(20, 1))
		assert.Equal(t, []schedule.NoticeKind{schedule.NoticeReleased, schedule.NoticeResumed}, w.notices)
	}, all...)
}

func TestARunningServiceObeysCommandsFromAnotherProcess(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		elsewhere := func(intent schedule.Intent) {
			state, ownership := w.state, w.ownership
			w.wipe()
			w.command(intent)
			w.state, w.ownership = state, ownership
		}
		w.run(10, 1)
		elsewhere(schedule.ReleaseNow)
		assert.Empty(t, changes(3, w.run(10, 5)))
		w.deleteMarks()
		assert.Empty(t, changes(3, w.run(10, 5)), "the release is restored with the marks")
		elsewhere(schedule.Resume)
		assert.Equal(t, []int{10}, w.run(10, 1))
	}, readable...)
}

func TestAReleaseOutlivesTheConfig(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.contract.Baseline = new(3)
		w.command(schedule.Release)
		w.setMin(7)
		assert.Empty(t, changes(7, w.run(10, 30)), "the owner has the last word")
		w.intent = schedule.Shadow
		w.run(10, 2)
		assert.True(t, w.target.Marks.Released)
		assert.Equal(t, 10, w.last.Decision.Floor, "shadow mode shows its floors again")
		assert.False(t, w.ownership.Held)
	}, readable...)
}

func TestTheTargetsBoundsAreKept(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.target.Max, w.target.Least, w.contract.Baseline = 12, 1, new(0)
		assert.Equal(t, []int{12}, w.run(20, 1))
		assert.Equal(t, schedule.ReasonTargetMax, w.last.Decision.Cause().Kind)
		w.target.Max = 6
		assert.Equal(t, []int{6}, w.run(20, 1))
		assert.Equal(t, 1, w.run(0, 60)[59])
	}, readable...)
}

func TestARefusedTargetIsNotRaised(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.target.Refusal = "the group has no scale-in policy"
		w.override(schedule.Pin, 30, time.Hour)
		w.run(10, 2)
		assert.Zero(t, w.writes)
		assert.True(t, w.last.Decision.Alerting(schedule.AlertTarget))
	}, readable...)
}

func TestAPartialTargetIsWrittenAgain(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.run(10, 2)
	w.target.Partial = true
	w.run(10, 1)
	assert.Equal(t, 2, w.writes)
	assert.Empty(t, w.notices)
}

func TestAWebhookIsToldUntilItAcknowledges(t *testing.T) {
	w := newWorld(t, blind, 3)
	w.wait(2)
	assert.Zero(t, w.writes, "with no forecast, the baseline would be a guess")
	w.run(0, 5)
	assert.Equal(t, 1, w.writes, "the receiver may be at an earlier process's floor")

	w.run(10, 1)
	w.run(0, 5)
	for range 60 {
		w.cycle(beforeWriting)
	}
	assert.Equal(t, map[int]int{0: 8, 5: 6}, changes(10, w.wait(9)), "the steps that it missed do not add up")
}

func TestPauseStopsEveryWrite(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.run(10, 1)
		w.override(schedule.Pause, 0, 30*time.Minute)
		w.run(20, 10)
		w.setMin(5)
		w.run(20, 20)
		assert.Equal(t, 1, w.writes)
		assert.Equal(t, []schedule.NoticeKind{schedule.NoticeBaselineChanged}, w.notices)
		assert.Equal(t, []int{20}, w.run(20, 1))
		assert.Equal(t, 5, w.target.Marks.Baseline)
	}, readable...)
}

func TestAFloorThatIsNotInEffectSaysSo(t *testing.T) {
	onEach(t, func(t *testing.T, w *world) {
		w.once = w.system == marksFirst
		alerting := func() bool { return w.last.Decision.Alerting(schedule.AlertNotInEffect) }
		var minimums []int
		for need := 4; need < 24; need++ { // a ramp that the replicas follow 3 minutes behind
			w.target.Ready = 3
			if n := len(minimums); n >= 3 {
				w.target.Ready = minimums[n-3]
			}
			minimums = append(minimums, w.run(need, 1)...)
			require.False(t, alerting())
		}
		w.run(23, 6)
		assert.True(t, alerting())
		w.target.Ready = 23
		w.run(23, 1)
		assert.False(t, alerting())
		w.target.Inert = "it is paused"
		w.run(23, 1)
		assert.True(t, alerting())
	}, readable...)
}

func TestStepIsAssessDecideAndReconcile(t *testing.T) {
	w := newWorld(t, atomic, 3)
	sit := schedule.Situation{Instance: "main", Intent: schedule.Enforce, Observation: w.observe()}
	in := schedule.Inputs{Signals: needing(10), Target: schedule.Assess(w.contract, sit, monday)}
	d, next := schedule.Decide(w.contract, w.state, in, monday)
	out := schedule.Reconcile(w.contract, sit, &d, w.state, next)
	require.NotNil(t, out.Write)
	assert.Equal(t, &schedule.Marks{Instance: "main", Baseline: 3, Previous: 3, Floor: 10, LastRise: monday}, out.Write.Marks)
	assert.Equal(t, out, schedule.Step(w.contract, w.state, in, sit, monday).Outcome)
}
