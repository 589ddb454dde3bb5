package service_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// database has room for 20 replicas.
const database = "ceilings: [{name: db, limit: 200}]\n"

// sharer is a workload like shop that draws on the database.
func sharer(name string, priority int) string {
	return strings.ReplaceAll(shop, "shop", name) + fmt.Sprintf("    ceilings: [{name: db, per_replica: 10, priority: %d}]\n", priority)
}

func (r *rig) minimums(names ...string) (all []int) {
	for _, name := range names {
		all = append(all, r.targets.hpa(name).get().min)
	}
	return all
}

func TestMembersShareACeilingFromTheFirstCycle(t *testing.T) {
	r := started(t, clock(12, 0), sharer("a", 0)+sharer("b", 0)+database)
	for range 6 {
		require.Equal(t, []int{10, 10}, r.minimums("a", "b"))
		r.pass(5 * time.Minute)
	}
	require.Contains(t, r.status("a").Decision.Summary(), "the rest goes to b (100 for 10 replicas)")
	r.restart()
	r.cycle()
	require.Equal(t, []int{10, 10}, r.minimums("a", "b"))
	require.Equal(t, 1, r.targets.hpa("a").get().writes)
}

func TestAHigherPriorityRisesOnlyAsTheOthersReplicasGo(t *testing.T) {
	r := started(t, clock(12, 0), sharer("a", 0)+sharer("b", 0)+database)
	r.targets.hpa("a").edit(func(s *hpaState) { s.replicas = 10 })
	require.NoError(t, r.reload(sharer("a", 0)+sharer("b", 1)+database))
	r.pass(5 * time.Minute)
	wanted := r.status("b").Decision.Wanted
	require.Equal(t, []int{20 - wanted, 10}, r.minimums("a", "b"))
	require.Contains(t, r.status("b").Decision.Summary(), "once replicas of the others have gone")

	r.targets.hpa("a").edit(func(s *hpaState) { s.replicas = 0 })
	r.pass(5 * time.Minute)
	require.Equal(t, []int{20 - wanted, wanted}, r.minimums("a", "b"))
}

func TestAPinKeepsToItsShareOutsideACycle(t *testing.T) {
	r := started(t, clock(2, 0), sharer("a", 0)+sharer("b", 0)+database)
	for _, name := range []string{"a", "b"} {
		_, err := r.AddOverride(t.Context(), schedule.Override{Workload: name, Kind: schedule.Pin, Replicas: 30, Reason: "test", Expires: clock(3, 0)})
		require.NoError(t, err)
		require.Equal(t, []int{20 - baseline, baseline}, r.minimums("a", "b"))
	}
	r.pass(10 * time.Minute)
	require.Equal(t, []int{10, 10}, r.minimums("a", "b"))
}

func TestAShadowMemberCountsOnlyWhatItRuns(t *testing.T) {
	r := started(t, clock(12, 0), sharer("a", 0)+strings.Replace(sharer("b", 0), "enforce", "shadow", 1)+database)
	require.Equal(t, []int{r.status("a").Decision.Wanted, baseline}, r.minimums("a", "b"))
	require.Equal(t, 10, r.status("b").Floor)
}

func TestTheMembersOfAFleetShareACeiling(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("apps", fleetOf(map[string]func(time.Time) float64{"x": daily, "y": daily, "z": daily}))
	apps := strings.Replace(sharer("$app", 0), "query: $app", "query: apps", 1) + "    for_each: app\n"
	r.start(sharer("a", 0) + apps + database)
	r.cycle()
	require.Equal(t, []int{5, 5, 5, 5}, r.minimums("a", "x", "y", "z"))
}

func TestTheTotalIsWarnedOfADayAhead(t *testing.T) {
	r := started(t, clock(2, 0), sharer("a", 0)+sharer("b", 0)+database)
	require.True(t, r.status("b").Has(service.ProblemCeiling))
	require.Regexp(t, `the total need meets the shared ceiling "db" at Mon 2 Mar 07:\d\d UTC and peaks at 3\d0, against a limit of 200`, r.problems("b"))

	require.NoError(t, r.reload(sharer("a", 0)+sharer("b", 0)+strings.Replace(database, "200", "500", 1)))
	r.pass(5 * time.Minute)
	require.Empty(t, r.status("b").Problems)
}

func TestASlowMemberDelaysOnlyThoseThatShareWithIt(t *testing.T) {
	r := newRig(t, clock(12, 0))
	answer := make(chan struct{})
	r.source.set("a", func(ctx context.Context, span series.Series) ([]ingest.Labelled, error) {
		select {
		case <-answer:
		case <-ctx.Done():
		}
		return loadOf(daily)(ctx, span)
	})
	r.start(sharer("a", 1) + sharer("b", 0) + strings.Replace(sharer("c", 0), "db", "gpu", 1) + "ceilings: [{name: db, limit: 200}, {name: gpu, limit: 200}]\n")
	done := make(chan error, 1)
	go func() { done <- r.Cycle(t.Context()) }()
	require.Eventually(t, func() bool { return r.minimums("c")[0] >= dayFloor }, time.Minute, time.Millisecond)
	require.Equal(t, []int{baseline}, r.minimums("b"))
	close(answer)
	require.NoError(t, <-done)
	wanted := r.status("a").Decision.Wanted
	require.Equal(t, []int{wanted, 20 - wanted}, r.minimums("a", "b"))
}

func TestServiceAndBacktestShareACeilingAlike(t *testing.T) {
	// With no warm-up, the ready replicas of a backtest are those that its autoscaler runs.
	const rest = "    warmup: 0s\n    autoscaler: {min: 3, target: 0.9}\n"
	text := sharer("a", 0) + rest + sharer("b", 1) + rest + "    windows: [{from: \"09:00\", to: \"09:30\", min: 22}]\n" + strings.Replace(database, "200", "280", 1)
	from, to := clock(7, 30), clock(10, 30)
	later := started(t, to.Add(time.Hour), strings.ReplaceAll(text, "history: 7d", "history: 8d"))
	require.NoError(t, later.reload(text))
	var workloads []history.Workload
	for _, name := range []string{"a", "b"} {
		w, err := later.History(name)
		require.NoError(t, err)
		workloads = append(workloads, w)
	}
	replayed := map[string]evaluate.Timeline{}
	all, err := backtest.Fleet(t.Context(), workloads, backtest.Options{Options: evaluate.Options{From: from, To: to}}, func(r *evaluate.Result) error {
		replayed[r.Name] = r.Charts.Period
		return nil
	})
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(all.Results[0].Notes), `the members of the shared ceiling "db" peaked at 280 of its 280`)

	r := newRig(t, from)
	r.start(text)
	capped := 0
	for i := range replayed["a"].Floor.Values {
		for name, course := range replayed {
			r.targets.hpa(name).edit(func(s *hpaState) { s.replicas = int(course.Floors.Ready.Values[max(0, i-1)]) })
		}
		r.cycleAt(replayed["a"].Floor.Time(i))
		require.Equal(t, []int{int(replayed["a"].Floor.Values[i]), int(replayed["b"].Floor.Values[i])}, r.minimums("a", "b"), r.Now())
		if r.status("a").Decision.Has(schedule.ReasonShare) {
			capped++
		}
	}
	require.Greater(t, capped, 60)
}
