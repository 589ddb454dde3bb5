package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/service"
)

func shopOn(target string) string {
	return strings.Replace(shop, "hpa: {namespace: test, name: shop}", target, 1)
}

func TestTargetThatMovesIntoALoadingFleetKeepsItsFloor(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	r.source.set("all", failing(ingest.ErrBadQuery))
	require.NoError(t, r.reload(appFleet))
	r.pass(time.Hour)
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
}

func TestLoadingFleetHoldsUpOnlyTargetsThatMayBeItsOwn(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	r.source.set("all", fleetOf(nil))
	r.text = strings.Replace(appFleet, "namespace: test", "namespace: elsewhere", 1)
	r.restart()
	r.pass(time.Hour)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
}

func TestRespelledTargetIsNotGivenBack(t *testing.T) {
	for before, after := range map[string]string{
		"webhook: {url: 'http://127.0.0.1/?key=old'}": "webhook: {url: 'http://127.0.0.1/?key=new'}",
		"asg: {name: web}":                            "asg: {name: web, region: eu-west-1}",
	} {
		r := started(t, clock(12, 0), shopOn(before))
		require.NoError(t, r.reload(shopOn(after)))
		for range 12 {
			r.pass(5 * time.Minute)
			require.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor, after)
		}
		assert.Equal(t, []string{"shop"}, r.names(), after)
	}
}

func TestFleetInTheConfigWinsOverDiscovery(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("all", fleetOf(members{"shop": daily}))
	found, err := r.parse(strings.NewReplacer("enforce", "shadow", "- name: shop", "- name: found").Replace(shop))
	require.NoError(t, err)
	r.start(appFleet + "discovery: {}")
	for range 2 { // before the fleet has its members, and after
		r.Discovered(fleet.Discovery{Specs: found.Specs, Complete: true})
		r.pass(time.Hour)
		assert.Equal(t, []string{"shop"}, r.names())
		assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
	}
}

func TestTheWaitForAFleetThatMatchesNothingHasAnAlertAndAnEnd(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	r.source.set("all", fleetOf(nil))
	require.NoError(t, r.reload(appFleet))
	r.pass(service.ClaimPatience / 2)
	r.restart()
	r.pass(service.ClaimPatience / 2)
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
	assert.Equal(t, r.targets.hpa("shop").get().min, r.status("shop").Floor)
	assert.Regexp(t, `unclaimed .*the fleet "\$app".*until 2026-03-02T18:05`, r.problems("shop"))

	r.pass(time.Hour)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
	assert.Empty(t, r.names())
}
