package service_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

const keptShop = `
  - name: shop
    signals: [{query: shop, capacity: 100}]
    step: 5m
    history: 3d
    objective: 99.5%
    max: 50
    mode: enforce
    target: {hpa: {namespace: test, name: shop}}
`

// noisy is about 20 replicas of load, in which each five minutes differ by a tenth.
func noisy(t time.Time) float64 {
	return 2000 * (1 + 0.1*rand.New(rand.NewPCG(uint64(t.Unix()/300), 1)).NormFloat64())
}

// keeping starts a service on noisy load, under an HPA that aims at a share of the capacity.
func keeping(t *testing.T, at time.Time, workloads string, aim float64) *rig {
	t.Helper()
	r := newRig(t, at)
	r.source.set("shop", loadOf(noisy))
	r.aimAt(aim)
	r.start(workloads)
	r.cycle()
	return r
}

func (r *rig) aimAt(share float64) {
	r.targets.hpa("shop").edit(func(s *hpaState) {
		s.reaction = schedule.Reaction{Kind: schedule.HPA, Aims: []schedule.Aim{{Unit: schedule.Load, Value: 100 * share}}}
	})
}

func TestAnObjectiveSetsTheBacktestsFloorsThroughRestarts(t *testing.T) {
	t.Parallel()
	contract := keptShop + "    autoscaler: {target: 0.9, min: 3}\n"
	from, to := clock(0, 0), clock(9, 0) // longer than the time between tunings
	r := keeping(t, from, contract, 0.9)
	require.True(t, r.status("shop").Decision.Tuning.Tuned(), "in the first cycle")
	var floors []float64
	tunings := map[time.Time]float64{}
	for at := from; at.Before(to); at = at.Add(time.Minute) {
		if at.Equal(clock(4, 2)) {
			r.restart()
		}
		r.cycleAt(at)
		d := r.status("shop").Decision
		if tunings[d.Tuning.Through] = d.Margin; at.Minute()%5 == 0 {
			floors = append(floors, float64(r.targets.hpa("shop").get().min))
		}
	}
	require.Greater(t, len(tunings), 1)

	r.cycleAt(to.Add(time.Minute))
	w, err := r.History("shop")
	require.NoError(t, err)
	result, err := backtest.Run(t.Context(), w, backtest.Options{Options: evaluate.Options{From: from, To: to}})
	require.NoError(t, err)
	assert.Equal(t, result.Floors.Values, floors)

	margin := r.status("shop").Decision.Margin
	r.restartEmpty()
	r.cycle()
	assert.Equal(t, margin, r.status("shop").Decision.Margin, "with no store")
}

func TestTheMarginFollowsTheAutoscalersTargetAndTheObjective(t *testing.T) {
	t.Parallel()
	r := keeping(t, clock(12, 0), strings.Replace(keptShop, "99.5%", "90%", 1), 0.9)
	loose := r.status("shop").Decision

	require.NoError(t, r.reload(keptShop))
	r.cycle()
	hot := r.status("shop").Decision
	assert.Greater(t, hot.Margin, loose.Margin)
	assert.Equal(t, 0.9, hot.Tuning.Target)
	assert.Contains(t, strings.Join(hot.Explain(), "\n"), "under an autoscaler that aims at 90%")

	r.aimAt(0.6)
	r.pass(5 * time.Minute)
	cool := r.status("shop").Decision
	assert.Equal(t, 0.6, cool.Tuning.Target)
	assert.Less(t, cool.Margin, hot.Margin)
}

func TestAnUnreadableTargetKeepsTheMarginThroughARestart(t *testing.T) {
	t.Parallel()
	r := keeping(t, clock(12, 0), keptShop, 0.9)
	margin := r.status("shop").Decision.Margin
	require.NotEqual(t, schedule.DefaultMargin, margin)
	r.targets.hpa("shop").edit(func(s *hpaState) { s.observeErr = errors.New("the API server is down") })
	r.restart()
	r.pass(5 * time.Minute)
	assert.Equal(t, margin, r.status("shop").Decision.Margin)
}

func TestRealShortageSpendsTheBudgetAndRaisesTheMargin(t *testing.T) {
	t.Parallel()
	run := func(mode string, lost int) *service.Status {
		r := newRig(t, clock(0, 0))
		r.source.set("shop", loadOf(noisy))
		r.aimAt(0.9)
		r.targets.hpa("shop").edit(func(s *hpaState) { s.unready = lost })
		r.start(strings.Replace(keptShop, "enforce", mode, 1) + "cycle: '*/30 * * * *'\n")
		for at := clock(0, 0); at.Before(clock(72, 0)); at = at.Add(30 * time.Minute) {
			r.cycleAt(at)
		}
		return r.status("shop")
	}
	sound, failing, shadow := run("enforce", -10), run("enforce", 3), run("shadow", 3)
	assert.Positive(t, sound.Decision.Tuning.Budget.Counted)
	assert.Positive(t, sound.Decision.Tuning.Budget.Left())
	assert.False(t, sound.Has(service.ProblemKind(schedule.AlertObjective)))

	assert.Negative(t, failing.Decision.Tuning.Budget.Left())
	assert.True(t, failing.Has(service.ProblemKind(schedule.AlertObjective)), failing.Problems)
	assert.Greater(t, failing.Decision.Margin, 1.1*sound.Decision.Margin)

	assert.Zero(t, shadow.Decision.Tuning.Budget.Counted, "floors that are only shown cannot be blamed")
	assert.Equal(t, sound.Decision.Margin, shadow.Decision.Margin)
}
