package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule"
)

var appFleet = strings.ReplaceAll(strings.Replace(shop, "query: shop", "query: all", 1), "shop", "$app") + "    for_each: app\n"

type members = map[string]func(time.Time) float64

func TestFleetFollowsItsLabel(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("all", fleetOf(members{
		"steady": daily, "new": during(clock(12, 30), clock(999, 0)), "Bad/Name": daily,
		"vanished": during(time.Time{}, clock(13, 0)), "deleted": during(time.Time{}, clock(13, 0)),
	}))
	r.start(appFleet)
	r.cycle()
	assert.Equal(t, []string{"deleted", "steady", "vanished"}, r.names())
	require.Len(t, r.Refusals(), 1)
	assert.Contains(t, r.Refusals()[0], "Bad/Name")

	r.source.reads.Store(0)
	r.targets.hpa("deleted").edit(func(s *hpaState) { s.observeErr = schedule.ErrTargetMissing })
	r.pass(2 * time.Hour)
	assert.EqualValues(t, 24, r.source.reads.Load(), "one request a cycle")
	assert.Equal(t, []string{"new", "steady", "vanished"}, r.names())
	assert.GreaterOrEqual(t, r.targets.hpa("vanished").get().min, dayFloor, "a vanished series is missing data")

	r.cycleAt(clock(7*24+13, 30))
	r.pass(time.Hour)
	assert.Equal(t, []string{"new", "steady"}, r.names())
	assert.Equal(t, baseline, r.targets.hpa("vanished").get().min)
	assert.Nil(t, r.targets.hpa("vanished").get().marks)
}

func TestShortLivedSeriesGoAtOnceUnlessTheyHaveATarget(t *testing.T) {
	for workloads, want := range map[string][]string{
		appFleet: {"brief", "steady", "vanished"},
		"\n  - {name: $app, for_each: app, step: 5m, history: 7d, signals: [{query: all, capacity: 100}]}": {"steady", "vanished"},
	} {
		r := newRig(t, clock(12, 0))
		r.source.set("all", fleetOf(members{
			"steady": daily, "vanished": during(time.Time{}, clock(12, 0)),
			"dead": during(clock(2, 0), clock(5, 0)), "brief": during(clock(9, 0), clock(12, 0)),
		}))
		r.start(workloads)
		r.cycle()
		assert.Equal(t, []string{"brief", "steady", "vanished"}, r.names())
		r.pass(15 * time.Minute)
		assert.Equal(t, want, r.names())
		assert.Contains(t, r.problems("vanished"), `app="vanished" has had no samples since 2026-03-02T12:00:00Z`)
	}
}

func TestFleetWhoseNewQueryFailsKeepsItsFloors(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("all", fleetOf(members{"cart": daily}))
	r.source.set("typo", failing(ingest.ErrBadQuery))
	r.start(appFleet)
	r.cycle()
	require.NoError(t, r.reload(strings.Replace(appFleet, "all", "typo", 1)))
	r.pass(time.Hour)
	assert.Equal(t, []string{"cart"}, r.names())
	r.restart()
	r.pass(time.Hour)
	assert.GreaterOrEqual(t, r.targets.hpa("cart").get().min, dayFloor)
	assert.Contains(t, r.Refusals()[0], "as the test asked")

	r.source.set("typo", fleetOf(nil))
	r.pass(time.Hour)
	assert.GreaterOrEqual(t, r.targets.hpa("cart").get().min, dayFloor)
}

func TestTargetIsGivenBackInSteps(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"removed":        func(r *rig) { require.NoError(t, r.reload(" []")) },
		"back to shadow": func(r *rig) { require.NoError(t, r.reload(strings.Replace(shop, "enforce", "shadow", 1))) },
		"another target": func(r *rig) { require.NoError(t, r.reload(strings.Replace(shop, "name: shop}", "name: other}", 1))) },
		"removed while stopped": func(r *rig) {
			r.text = " []"
			r.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t, clock(12, 0), shop)
			hpa := r.targets.hpa("shop")
			change(r)
			r.pass(5 * time.Minute)
			assert.Greater(t, hpa.get().min, dayFloor/2)
			r.pass(time.Hour)
			assert.Equal(t, baseline, hpa.get().min)
			assert.Nil(t, hpa.get().marks)
			series, err := testutil.GatherAndCount(r.Metrics(), "floorcast_floor_replicas")
			require.NoError(t, err)
			assert.Len(t, r.Config().Workloads, series)
		})
	}
}

func TestRenamedWorkloadKeepsItsTarget(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	require.NoError(t, r.reload(strings.Replace(shop, "- name: shop", "- name: store", 1)))
	r.pass(time.Hour)
	assert.Equal(t, []string{"store"}, r.names())
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
	assert.Equal(t, baseline, r.status("store").Baseline)
}

func TestBadReloadChangesNothing(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	require.Error(t, r.reload(shop+"    min: 99"))
	require.ErrorContains(t, r.reload(shop+"instance: other"), "needs a restart")
	r.pass(5 * time.Minute)
	assert.Less(t, r.status("shop").Floor, 40)
	assert.Contains(t, r.Refusals()[0], "needs a restart")
	require.NoError(t, testutil.GatherAndCompare(r.Metrics(), strings.NewReader(`
# HELP floorcast_config_last_reload_successful 0 if the latest reload was refused.
# TYPE floorcast_config_last_reload_successful gauge
floorcast_config_last_reload_successful 0
`), "floorcast_config_last_reload_successful"))
}

func TestDiscoveredWorkloadsAreAwaitedBeforeAnyIsGivenBack(t *testing.T) {
	r := newRig(t, clock(12, 0))
	found, err := r.parse(shop)
	require.NoError(t, err)
	r.start(" []\ndiscovery: {}")
	r.Discovered(fleet.Discovery{Specs: found.Specs, Complete: true})
	r.cycle()
	r.Discovered(fleet.Discovery{Refusals: []string{"the cluster cannot be read"}})
	assert.Equal(t, []string{"shop"}, r.names())
	assert.Len(t, r.Refusals(), 1)
	r.restart()
	r.pass(time.Hour)
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)

	r.Discovered(fleet.Discovery{Complete: true})
	r.pass(time.Hour)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
}
