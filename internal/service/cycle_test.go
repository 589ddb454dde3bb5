package service_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

func shopNamed(name string) string { return strings.ReplaceAll(shop, "shop", name) }

func TestFloorRisesBeforeTheRampAndFallsInSteps(t *testing.T) {
	r := started(t, clock(7, 30), shop)
	hpa := r.targets.hpa("shop")
	assert.Zero(t, hpa.get().writes, "the baseline is enough at night")

	r.pass(25 * time.Minute)
	assert.GreaterOrEqual(t, hpa.get().min, dayFloor)
	assert.Equal(t, baseline, hpa.get().marks.Baseline)
	assert.Equal(t, service.Healthy, r.status("shop").Health(), r.problems("shop"))
	past, err := r.Explain("shop", clock(7, 40))
	require.NoError(t, err)
	assert.Equal(t, baseline, past.Floor)

	writes := hpa.get().writes
	r.cycle()
	assert.Equal(t, writes, hpa.get().writes, "a write with no change")

	r.cycleAt(clock(19, 50))
	for range 18 {
		before := hpa.get().min
		r.pass(5 * time.Minute)
		assert.GreaterOrEqual(t, hpa.get().min, before-(before+3)/4)
	}
	assert.Equal(t, baseline, hpa.get().min)
}

func TestShadowModeWritesNothingAndServesTheBaseline(t *testing.T) {
	r := started(t, clock(12, 0), strings.Replace(shop, "enforce", "shadow", 1))
	assert.GreaterOrEqual(t, r.status("shop").Floor, dayFloor)
	assert.Equal(t, baseline, r.status("shop").Pulled)
	assert.Zero(t, r.targets.hpa("shop").get().writes)
}

func TestBadSourcesEachGiveTheirReasonAndHoldTheFloor(t *testing.T) {
	cases := map[string]struct {
		answer answer
		want   string
	}{
		"down":    {failing(ingest.ErrUnreachable), "as the test asked"},
		"empty":   {fleetOf(nil), "empty_is_zero"},
		"several": {fleetOf(map[string]func(time.Time) float64{"a": daily, "b": daily}), "for_each"},
		"inf":     {loadOf(func(time.Time) float64 { return ingest.NotFinite }), "NaN"},
		"counter": {loadOf(func(t time.Time) float64 { return t.Sub(clock(-999, 0)).Seconds() }), "raw counter"},
		"young":   {loadOf(during(clock(9, 0), clock(99, 0))), "too little history"},
	}
	workloads := []string{shop}
	for name := range cases {
		workloads = append(workloads, shopNamed(name))
	}
	r := started(t, clock(12, 0), strings.Join(workloads, ""))
	floors := map[string]int{}
	for name, c := range cases {
		r.source.set(name, c.answer)
		floors[name] = r.targets.hpa(name).get().min
	}
	r.restartEmpty()
	r.pass(time.Hour)

	for name, c := range cases {
		assert.Contains(t, r.problems(name), c.want, name)
		assert.Equal(t, service.Failing, r.status(name).Health(), name)
		assert.Equal(t, floors[name], r.targets.hpa(name).get().min, name)
		assert.GreaterOrEqual(t, floors[name], dayFloor)
	}
	assert.Equal(t, service.Healthy, r.status("shop").Health(), r.problems("shop"))
}

func TestSourceThatFailsFromTheStartIsOneProblem(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("shop", failing(ingest.ErrBadQuery))
	r.start(shop)
	r.cycle()
	assert.Len(t, r.status("shop").Problems, 1)
	assert.True(t, r.status("shop").Has(service.ProblemSource))
}

func TestHalfABackfillIsNoHistory(t *testing.T) {
	r := started(t, clock(12, 0), strings.Replace(shop, "7d", "28d", 1))
	floor := r.status("shop").Floor
	r.source.set("shop", func(ctx context.Context, span series.Series) ([]ingest.Labelled, error) {
		if len(span.Values) > 100 && span.End().After(monday.AddDate(0, 0, -12)) {
			return failing(ingest.ErrDenied)(ctx, span)
		}
		return loadOf(daily)(ctx, span)
	})
	r.restartEmpty()
	r.pass(time.Hour)
	assert.Equal(t, floor, r.targets.hpa("shop").get().min)
	assert.True(t, r.status("shop").Decision.Has(schedule.ReasonNoForecast))
}

func TestFailedSourceIsFollowedForAWeek(t *testing.T) {
	r := started(t, clock(12, 0), strings.Replace(shop, "7d", "28d", 1))
	r.source.set("shop", failing(ingest.ErrUnreachable))
	r.pass(5 * time.Minute)
	assert.Equal(t, service.Failing, r.status("shop").Health(), "it alerts from the start")

	r.cycleAt(clock(3*24+2, 0))
	r.pass(time.Hour)
	assert.Equal(t, baseline, r.status("shop").Floor)
	r.restart()
	r.cycleAt(clock(6*24+7, 55))
	assert.GreaterOrEqual(t, r.status("shop").Floor, dayFloor-1)
	r.cycleAt(clock(7*24+12, 30))
	r.pass(time.Hour)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
}

func TestSlowWorkloadDelaysNoOther(t *testing.T) {
	r := newRig(t, clock(12, 0))
	answered := make(chan struct{})
	r.source.set("slow", func(ctx context.Context, span series.Series) ([]ingest.Labelled, error) {
		select {
		case <-answered:
		case <-ctx.Done():
		}
		return loadOf(daily)(ctx, span)
	})
	r.start(shopNamed("slow") + shop)
	r.run()
	raised := func(name string) func() bool {
		return func() bool { return r.targets.hpa(name).get().min >= dayFloor }
	}
	require.Eventually(t, raised("shop"), time.Minute, time.Millisecond)
	assert.False(t, raised("slow")())
	close(answered)
	require.Eventually(t, raised("slow"), time.Minute, time.Millisecond)
}

func TestFailedPushIsShownAndRetried(t *testing.T) {
	r := newRig(t, clock(12, 0))
	hpa := r.targets.hpa("shop")
	hpa.edit(func(s *hpaState) { s.applyErr = errors.New("throttled") })
	r.start(shop)
	r.cycle()
	assert.Contains(t, r.problems("shop"), "throttled")
	require.NoError(t, testutil.GatherAndCompare(r.Metrics(), strings.NewReader(`
# HELP floorcast_problem 1 for each kind of problem that the workload has now.
# TYPE floorcast_problem gauge
floorcast_problem{kind="push_failing",workload="shop"} 1
`), "floorcast_problem"))

	hpa.edit(func(s *hpaState) { s.applyErr = nil })
	r.pass(5 * time.Minute)
	assert.GreaterOrEqual(t, hpa.get().min, dayFloor)
	assert.Equal(t, baseline, hpa.get().marks.Baseline)
	assert.Empty(t, r.status("shop").Problems)
	faults, err := testutil.GatherAndLint(r.Metrics())
	require.NoError(t, err)
	assert.Empty(t, faults)
}

func TestGuardStopsFalls(t *testing.T) {
	r := newRig(t, clock(19, 55))
	r.source.set("deploying", loadOf(func(time.Time) float64 { return 1 }))
	r.start(shop + "    guards: [{name: deploy, query: deploying}]")
	r.cycle()
	r.pass(time.Hour)
	assert.GreaterOrEqual(t, r.status("shop").Floor, dayFloor)

	r.source.set("deploying", failing(ingest.ErrBadQuery))
	r.pass(time.Hour)
	assert.GreaterOrEqual(t, r.status("shop").Floor, dayFloor)
	assert.Contains(t, r.problems("shop"), "guard_unreadable")

	r.source.set("deploying", fleetOf(nil))
	r.pass(time.Hour)
	assert.Equal(t, baseline, r.status("shop").Floor)
}

func TestAveragePerReplicaIsPointedOut(t *testing.T) {
	r := newRig(t, clock(2, 0))
	r.source.advice = []ingest.Advice{ingest.PerReplica("use sum")}
	r.start(shop)
	r.cycle()
	assert.Regexp(t, "wrong_query .*average per replica.*use sum", r.problems("shop"))
}

func TestBacklogAddsWorkers(t *testing.T) {
	r := newRig(t, clock(2, 0))
	r.source.set("waiting", loadOf(func(time.Time) float64 { return 3600 }))
	r.source.set("arrivals", loadOf(func(time.Time) float64 { return 0 }))
	r.start("\n  - {name: jobs, step: 5m, history: 2d, signals: [{query: arrivals, queue: {per_message: 0.5s, max_wait: 60s, backlog: waiting}}]}")
	r.cycle()
	assert.Equal(t, 30, r.status("jobs").Floor)
}

func TestCeilingAheadIsWarnedOfAtNight(t *testing.T) {
	r := started(t, clock(2, 0), shop+"    ceilings: [{name: database, per_replica: 50, limit: 500}]")
	st := r.status("shop")
	require.Len(t, st.Ceilings, 1)
	assert.WithinDuration(t, clock(7, 55), st.Ceilings[0].At, 15*time.Minute)
	assert.Equal(t, service.Warning, st.Health())
}
