package service_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// A faultyControl is a control store whose writes can be made to fail, or to hang.
type faultyControl struct {
	control.Store
	fails, hangs atomic.Bool
}

func newFaultyControl(t *testing.T) *faultyControl {
	t.Helper()
	shared, err := store.OpenScratch(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, shared.Close()) })
	return &faultyControl{Store: shared.Control()}
}

func (c *faultyControl) Update(ctx context.Context, change control.Change) error {
	switch {
	case c.hangs.Load():
		<-ctx.Done()
		return ctx.Err()
	case c.fails.Load():
		return errors.New("as the test asked")
	}
	return c.Store.Update(ctx, change)
}

// lead makes the rig the leader, until it resigns.
func (r *rig) lead() (resign func()) {
	term, resign := context.WithCancel(r.t.Context())
	go r.Lead(term)
	require.Eventually(r.t, r.Leading, time.Minute, time.Millisecond)
	return resign
}

func TestFormerLeaderServesTheNewLeadersFloor(t *testing.T) {
	shared := newFaultyControl(t)
	former, next := newRig(t, clock(12, 0)), newRig(t, clock(12, 0))
	former.shared, next.shared = shared, shared.Store
	former.start(shopOn("pull: {}"))
	next.start(former.text)
	shared.fails.Store(true)
	resign := former.lead()
	former.cycle()
	resign()

	next.lead()
	next.override(schedule.Pin, 35)
	next.cycle()
	former.cycle()
	assert.Equal(t, next.status("shop").Pulled, former.status("shop").Pulled)
}

func TestControlStoreThatHangsStopsNoPush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := newFaultyControl(t)
		r := newRig(t, clock(3, 0))
		r.shared = shared
		r.start(shop)
		r.lead()
		r.cycle()
		shared.hangs.Store(true)
		r.now.Store(new(clock(12, 0)))
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		require.NoError(t, r.Cycle(ctx))
		assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
	})
}
