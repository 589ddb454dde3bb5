package demo

import (
	"context"
	"log/slog"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

// The rehearsal gives the audit log and the dashboard a past to show.
const (
	rehearsal     = 24 * time.Hour
	rehearsalStep = 5 * time.Minute
	// A slow machine gets a shorter past rather than a later start.
	rehearsalBudget = 1500 * time.Millisecond
)

// Start returns the real service on the generated loads, with its first cycle done. It has
// already run through the last day under a fast clock.
func Start(ctx context.Context, st *store.Store, log *slog.Logger) (*service.Service, error) {
	now := series.Align(time.Now().Add(-rehearsal), rehearsalStep)
	targets := &Targets{Now: func() time.Time { return now }}
	open := func(cycle string, log *slog.Logger) (*service.Service, error) {
		c, err := Config()
		if err != nil {
			return nil, err
		}
		c.Cycle = cycle
		if err := c.Prepare(); err != nil {
			return nil, err
		}
		return service.New(ctx, service.Options{Config: c, Store: st, Targets: targets, Log: log, Now: targets.Now})
	}

	budget, stop := context.WithTimeout(ctx, rehearsalBudget)
	defer stop()
	past, err := open("@every "+rehearsalStep.String(), nil)
	for ; err == nil && budget.Err() == nil && now.Before(time.Now()); now = now.Add(rehearsalStep) {
		err = past.Cycle(ctx)
	}
	if err != nil {
		return nil, err
	}
	targets.Now = time.Now
	present, err := open("", log)
	if err != nil {
		return nil, err
	}
	return present, present.Cycle(ctx)
}
