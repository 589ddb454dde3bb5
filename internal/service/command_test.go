package service_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

func (r *rig) override(kind schedule.OverrideKind, replicas int) schedule.Override {
	r.t.Helper()
	o, err := r.AddOverride(r.t.Context(), schedule.Override{
		Workload: "shop", Kind: kind, Replicas: replicas, Reason: "launch", By: "on-call", Expires: r.Now().Add(2 * time.Hour),
	})
	require.NoError(r.t, err)
	return o
}

func TestPinActsAtOnceSurvivesARestartAndExpires(t *testing.T) {
	r := started(t, clock(1, 0), shop)
	changed := r.Watch(t.Context(), "shop")
	r.override(schedule.Pin, 20)
	assert.Equal(t, 20, r.targets.hpa("shop").get().min)
	assert.Len(t, changed, 1)

	r.restart()
	r.pass(time.Hour)
	assert.Equal(t, 20, r.targets.hpa("shop").get().min)
	r.pass(2 * time.Hour)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)

	entries, err := r.Audit("shop", store.AuditQuery{Limit: 100})
	require.NoError(t, err)
	var orders []string
	for _, e := range entries {
		if e.Kind == service.AuditOverride {
			orders = append(orders, e.By+" "+e.Cause)
		}
	}
	require.Len(t, orders, 2)
	assert.Contains(t, orders[0], "expired")
	assert.Regexp(t, `^on-call .* pin at 20 .*launch`, orders[1])
}

func TestPauseCanBeUndone(t *testing.T) {
	r := started(t, clock(7, 0), shop)
	pause := r.override(schedule.Pause, 0)
	r.pass(time.Hour)
	assert.Zero(t, r.targets.hpa("shop").get().writes)
	_, err := r.RemoveOverride(t.Context(), pause.ID, "on-call")
	require.NoError(t, err)
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
	_, err = r.RemoveOverride(t.Context(), pause.ID, "on-call")
	assert.ErrorIs(t, err, service.ErrNotFound)
}

func TestReleaseHoldsUntilResume(t *testing.T) {
	r := started(t, clock(12, 0), shop+shopNamed("cart"))
	r.restartEmpty()
	released, err := r.Release(t.Context(), service.Request{Now: true, By: "on-call"})
	require.NoError(t, err)
	assert.True(t, released.Statuses[0].Settled && released.Statuses[1].Settled)
	r.pass(10 * time.Minute)
	_, err = r.Resume(t.Context(), service.Request{Workload: "cart", By: "on-call"})
	require.NoError(t, err)
	r.pass(10 * time.Minute)
	assert.GreaterOrEqual(t, r.targets.hpa("cart").get().min, dayFloor)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)

	r.restartEmpty()
	r.pass(10 * time.Minute)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min, "the mark on the target holds without the store")
	_, err = r.Resume(t.Context(), service.Request{By: "on-call"})
	require.NoError(t, err)
	r.pass(5 * time.Minute)
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
}

func TestOneCycleAtATimeWithNoMemoryStillFalls(t *testing.T) {
	r := started(t, clock(19, 50), shop)
	for range 16 {
		before := r.targets.hpa("shop").get().min
		r.restartEmpty()
		r.pass(5 * time.Minute)
		assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, before-(before+3)/4)
	}
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
}

func TestOnlyTheLeaderWritesAndFollowersServeItsFloors(t *testing.T) {
	shared, err := store.Open(t.TempDir())
	require.NoError(t, err)
	defer shared.Close()
	leader, follower := newRig(t, clock(12, 0)), newRig(t, clock(12, 0))
	leader.shared, follower.shared, follower.targets = shared.Control(), shared.Control(), leader.targets
	follower.source.set("shop", loadOf(func(t time.Time) float64 { return 2 * daily(t) }))
	leader.start(shop)
	follower.start(shop)
	hpa := leader.targets.hpa("shop")
	leader.cycle()
	follower.cycle()
	assert.Zero(t, hpa.get().writes)

	term, resign := context.WithCancel(t.Context())
	go leader.Lead(term)
	require.Eventually(t, leader.Leading, time.Minute, time.Millisecond)
	leader.cycle()
	follower.cycle()
	floor := hpa.get().min
	assert.InDelta(t, dayFloor, floor, 3)
	assert.Equal(t, floor, follower.status("shop").Floor)

	resign()
	follower.override(schedule.Pin, 35)
	leader.pass(5 * time.Minute)
	assert.Equal(t, floor, hpa.get().min)
	go follower.Lead(t.Context())
	require.Eventually(t, follower.Leading, time.Minute, time.Millisecond)
	follower.pass(5 * time.Minute)
	assert.Equal(t, 35, hpa.get().min)
	assert.Equal(t, baseline, hpa.get().marks.Baseline)
}
