package service

import (
	"context"
	"runtime"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/floorcast/floorcast/internal/flight"
)

const (
	largeFleet   = 1000
	collectAhead = 2 * time.Second
)

// Run runs a cycle at once and then on the config's schedule, until ctx ends. It returns when all
// work has stopped and is stored. Targets stay as they are.
func (s *Service) Run(ctx context.Context) {
	s.recordStart()
	timer := cron.New()
	timer.Start()
	defer timer.Stop()
	var follow, collect <-chan time.Time
	if s.shared {
		follow = time.Tick(followEvery)
	}

	var following flight.Flight
	var spec string
	var entry cron.EntryID
	s.enqueue()
	for {
		select {
		case <-s.wake:
			if c := s.Config(); c.Cycle != spec {
				timer.Remove(entry)
				spec, entry = c.Cycle, timer.Schedule(c.Schedule(), cron.FuncJob(s.enqueue))
			}
			s.tasks.Go(func() { s.cycle(ctx, s.patience()) })
			collect = s.beforeNextCycle()
		case <-collect:
			s.tasks.Go(runtime.GC)
		case <-s.discovered:
			s.tasks.Go(func() { s.stepChanged(ctx) })
		case <-s.backfilled:
			s.tasks.Go(func() { s.stepBackfilled(ctx) })
		case ref := <-s.undone:
			s.tasks.Go(func() { s.restore(ctx, ref) })
		case <-follow:
			following.Start(&s.tasks, func() { s.follow(ctx) }) // a slow write must not put off a cycle
		case <-ctx.Done():
			s.tasks.Wait()
			s.recordStop(context.WithoutCancel(ctx))
			_ = s.flush() // it logs its own failure
			return
		}
	}
}

// beforeNextCycle says when to collect a large fleet's garbage, while the cores are free. Otherwise the
// collector would mostly start in the cycle, and calls would wait behind both. It is nil for never.
func (s *Service) beforeNextCycle() <-chan time.Time {
	wait := time.Until(s.Config().Schedule().Next(time.Now())) - collectAhead
	if len(s.workloads()) < largeFleet || wait < collectAhead {
		return nil
	}
	return time.After(wait)
}

// enqueue asks [Service.Run] for a cycle.
func (s *Service) enqueue() { notify(s.wake) }

// notify puts a token in a channel that holds one, unless one is there.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Cycle runs one cycle to its end, however long history takes to load. Its error is that of the
// store: what went wrong with a workload is in its [Status].
func (s *Service) Cycle(ctx context.Context) error {
	s.cycle(ctx, 0)
	s.tasks.Wait()
	return s.flush()
}

// patience is how long a workload waits for a query before it is decided without the answer.
func (s *Service) patience() time.Duration { return min(10*time.Second, s.Config().Interval()/2) }
