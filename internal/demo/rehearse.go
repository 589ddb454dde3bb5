package demo

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

// The rehearsal gives the audit log and the dashboard a past to show. It is a little over the day
// that a chart shows, so that the first fit and the first floor lie before that.
const rehearsal = 24*time.Hour + 30*time.Minute

// Start returns the real service on the generated loads. It has already run every cycle of the last
// day under a fast clock, and goes on by the given one. That takes seconds, and on a busy machine it
// takes longer rather than leave any of the day out.
func Start(ctx context.Context, st *store.Store, log *slog.Logger, clock func() time.Time) (*service.Service, error) {
	var past atomic.Pointer[time.Time] // nil once it has caught up
	past.Store(new(clock().Add(-rehearsal).Truncate(time.Minute)))
	now := func() time.Time { return *cmp.Or(past.Load(), new(clock())) }
	c, err := Config(clock())
	if err != nil {
		return nil, err
	}
	svc, err := service.New(ctx, service.Options{Config: c, Store: st, Targets: &Targets{Now: now}, Log: log, Now: now})
	for ; err == nil && !now().After(clock()); past.Store(new(now().Add(c.Interval()))) {
		err = cmp.Or(svc.Cycle(ctx), ctx.Err())
	}
	past.Store(nil)
	return svc, err
}
