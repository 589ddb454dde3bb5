package service_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

func (r *rig) auditKinds() (kinds []store.AuditKind) {
	entries, err := r.Audit("shop", store.AuditQuery{Limit: 1000})
	require.NoError(r.t, err)
	for _, e := range entries {
		kinds = append(kinds, e.Kind)
	}
	return kinds
}

func TestAPauseDoesNotPassForARecovery(t *testing.T) {
	for name, text := range map[string]string{"shop": shop, "receiver": hooked} {
		r := started(t, clock(12, 0), text)
		target := r.targets.hpa(name)
		target.edit(func(s *hpaState) { s.applyErr = errors.New("throttled") })
		r.override(schedule.Pin, 26)
		r.override(schedule.Pause, 0)
		r.pass(10 * time.Minute)
		assert.Equal(t, service.Failing, r.status("shop").Health())
		assert.Regexp(t, `^\[{push_failing throttled; it is not tried again during the pause}`, r.problems("shop"))
		assert.Equal(t, name == "receiver", r.status("shop").Unsure)
		assert.NotContains(t, r.auditKinds(), service.AuditPushed)

		r.restart()
		r.cycle()
		st := r.status("shop")
		assert.True(t, st.Health() == service.Failing || st.Floor == target.get().min, r.problems("shop"))
	}
}

func TestNoRetryGoesOutAfterAPause(t *testing.T) {
	var requests atomic.Int64
	first := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			close(first)
		}
		w.Header().Set("Retry-After", "5")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer receiver.Close()
	r := newRig(t, clock(12, 0))
	c, err := r.parse(shopOn(fmt.Sprintf("webhook: {url: %q}", receiver.URL)))
	require.NoError(t, err)
	r.store, err = store.OpenScratch(r.dir)
	require.NoError(t, err)
	r.Service, err = service.New(t.Context(), service.Options{Config: c, Store: r.store, Targets: driver.New(driver.Options{}), Now: func() time.Time { return *r.now.Load() }})
	require.NoError(t, err)

	cycled := make(chan error)
	go func() { cycled <- r.Cycle(t.Context()) }()
	<-first
	r.override(schedule.Pause, 0)
	require.NoError(t, <-cycled)
	assert.EqualValues(t, 1, requests.Load())
	assert.Contains(t, r.problems("shop"), "the receiver has not confirmed the last write")
}

func TestOneConflictIsNotOK(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	r.targets.hpa("shop").edit(func(s *hpaState) { s.applyErr = schedule.ErrConflict })
	r.override(schedule.Pin, 26)
	assert.Equal(t, service.Warning, r.status("shop").Health())
	assert.Contains(t, r.problems("shop"), "not yet the floor of 26")
}

func TestWithNoLeaderPulledFloorsRiseAndHealthFails(t *testing.T) {
	for _, unpublished := range []bool{false, true} {
		r := newRig(t, clock(3, 0))
		shared := newFaultyControl(t)
		shared.fails.Store(unpublished)
		r.shared = shared
		r.start(shopOn("pull: {}") + renamed(hooked))
		resign := r.lead()
		r.cycle()
		resign()
		r.leaderless.Store(true)
		for _, hour := range []int{12, 23} {
			r.cycleAt(clock(hour, 0))
			assert.GreaterOrEqual(t, r.status("shop").Pulled, dayFloor)
			assert.Contains(t, r.problems("shop"), "can rise but not fall")
			assert.Equal(t, service.Failing, r.status("store").Health())
			assert.Equal(t, 1, r.targets.hpa("receiver").get().writes)
		}
	}
}

func TestStartsAndStopsAreAudited(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.start(shop)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	r.Run(ctx)
	assert.Equal(t, []store.AuditKind{service.AuditStop, service.AuditStart}, r.auditKinds())
}

func TestAWebhookIsToldAgainOnlyAfterARunThatRecordedNoStop(t *testing.T) {
	for writes, kinds := range map[int][]store.AuditKind{1: {service.AuditStart, service.AuditStop}, 2: {service.AuditStop, service.AuditStart}} {
		r := started(t, clock(12, 0), hooked)
		require.NoError(t, r.store.Commit(store.Commit{Audit: []store.AuditEntry{{At: clock(12, 1), Kind: kinds[0]}, {At: clock(12, 2), Kind: kinds[1]}}}))
		r.restart()
		r.run()
		require.Eventually(t, func() bool { return r.status("shop").Health() == service.Healthy }, time.Minute, time.Millisecond)
		assert.Equal(t, writes, r.targets.hpa("receiver").get().writes)
	}
}
