package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnOverlayGivesOneMemberOfAFleetItsOwnContractAndQueries(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("all", fleetOf(members{"cart": daily, "search": daily, "feed": daily}))
	r.start(appFleet + `overlays:
  - {match: {names: [cart]}, min: 33}
  - {match: {labels: {app: search}}, guards: [{name: db, query: distress, blocks: rises}]}`)
	r.cycle()
	r.pass(5 * time.Minute)
	assert.Equal(t, 33, r.targets.hpa("cart").get().min)
	assert.InDelta(t, dayFloor, r.targets.hpa("feed").get().min, 4)

	r.targets.hpa("search").edit(func(s *hpaState) { s.min, s.marks = baseline, nil })
	r.restartEmpty()
	r.cycle()
	assert.Equal(t, baseline, r.targets.hpa("search").get().min, "its guard is read before its first step")
	assert.Empty(t, r.Refusals())
}
