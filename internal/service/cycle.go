package service

import (
	"context"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

const (
	// outlookRound and rebuildRound are the times over which work that can wait is spread, for a
	// whole fleet. A small fleet has it all done at once.
	outlookRound = 50 * time.Minute
	rebuildRound = 3 * time.Hour
	smallFleet   = 50

	maintainBudget = 2 * time.Second
)

// cycle reads every query once and steps every workload. What is still busy from an earlier cycle
// is left to finish. With a patience of 0 it waits for everything.
func (s *Service) cycle(ctx context.Context, patience time.Duration) {
	began, now, r := time.Now(), s.tick(), s.registry.Load()
	if err := s.loadControl(ctx); err != nil && ctx.Err() == nil {
		s.log.Warn("overrides could not be read; the last ones stay in force", "error", err)
	}
	share := func(round time.Duration) int64 {
		return max(smallFleet, int64(len(r.sorted))*int64(r.Config.Interval()/time.Second)/int64(round/time.Second))
	}
	s.outlooks.Store(share(outlookRound))
	s.rebuilds.Store(share(rebuildRound))
	s.stepPatience.Store(int64(patience))

	s.feeds.Fetch(ctx, now, &s.tasks)
	waiting, stop := within(ctx, patience)
	defer stop()
	var steps sync.WaitGroup
	dispatched := make([]func(), len(r.groups))
	for i, g := range r.groups {
		dispatched[i] = s.sharing.expect(r.sharedBy(g))
	}
	for i, g := range r.groups {
		steps.Go(func() {
			defer dispatched[i]()
			s.runGroup(ctx, waiting, g, &steps)
		})
	}
	steps.Go(func() { s.dispatch(ctx, s.refresh(nil), &steps) })

	// What finishes later than this goes into the next cycle's transaction.
	finishing, finished := within(ctx, 3*patience)
	s.tasks.Go(func() {
		steps.Wait()
		finished()
	})
	<-finishing.Done()
	if ctx.Err() != nil {
		return
	}
	s.record(now)
	_ = s.flush() // it logs its own failure, and keeps everything for the next try
	s.tidyControl(ctx, now)
	s.cycled.Store(true)
	s.metrics.cycleDone(now, time.Since(began))
	s.lookAheadAll(ctx)
	s.maintain(r.Config, now)
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}

// runGroup steps a group's workloads when its queries have answered, or waiting ends. If history
// was still loading then, it steps them again as soon as it is there.
func (s *Service) runGroup(ctx, waiting context.Context, g *group, steps *sync.WaitGroup) {
	answered := g.await(waiting)
	loading := !answered && !g.loaded()
	s.dispatch(ctx, s.ready(ctx, waiting, g), steps)
	if loading && g.awaited.CompareAndSwap(false, true) {
		s.tasks.Go(func() {
			defer g.awaited.Store(false)
			if g.await(ctx) {
				s.dispatch(ctx, s.refresh(g), &s.tasks)
			}
		})
	}
}

// ready returns a group's present workloads, once the queries that overlays have given to some of
// them have answered too, or waiting ends.
func (s *Service) ready(ctx, waiting context.Context, g *group) []*workload {
	known := len(s.registry.Load().variants[g])
	workloads := s.refresh(g)
	variants := s.registry.Load().variants[g]
	if len(variants) > known {
		s.feeds.Fetch(ctx, s.now(), &s.tasks)
	}
	for _, variant := range variants {
		variant.await(waiting)
	}
	return workloads
}

// dispatch starts a step of each workload that is not in one.
func (s *Service) dispatch(ctx context.Context, workloads []*workload, steps *sync.WaitGroup) {
	for _, w := range workloads {
		// The next is started only once this one runs, and behind those that wait to decide. Otherwise
		// thousands would be runnable at once, and a call would wait behind them all.
		if s.computing.Acquire(ctx, 1) != nil {
			return
		}
		if !w.turn.TryAcquire(1) {
			s.computing.Release(1)
			continue
		}
		claimed := s.sharing.expect(w.role.Load().shared())
		steps.Go(func() {
			s.computing.Release(1)
			defer w.turn.Release(1)
			defer claimed()
			s.step(ctx, w, false, claimed)
		})
	}
}

// maintain applies retention by the newest sample, so that a clock that jumps ahead deletes nothing.
func (s *Service) maintain(c *config.Config, now time.Time) {
	newest := s.feeds.Newest()
	if newest.IsZero() {
		return
	}
	keep := store.Retention{History: c.Retention, Audit: c.AuditRetention, Load: s.feeds.Load}
	if err := s.store.Maintain(series.Earlier(now, newest), keep, maintainBudget); err != nil && s.StoreError() == nil {
		s.log.Warn("the store could not be tidied", "error", err)
	}
}
