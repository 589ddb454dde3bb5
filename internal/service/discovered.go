package service

import (
	"context"
	"sync"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
)

// Discovered takes up what was found in the cluster, and asks [Service.Run] to step the workloads
// that it changes. The others wait for their cycle, however often teams deploy.
func (s *Service) Discovered(d fleet.Discovery) {
	err := s.resolve(func(r *resolver) error {
		before := map[*role]bool{}
		for _, w := range r.workloads() {
			before[w.role.Load()] = true
		}
		r.discovery = d.After(r.discovery)
		if err := r.install(r.Config()); err != nil {
			return err
		}
		for _, w := range r.workloads() {
			if !before[w.role.Load()] {
				w.changed.Store(true)
			}
		}
		return nil
	})
	if err != nil {
		s.log.Error("discovered workloads were not taken up", "error", err)
	}
	notify(s.discovered)
}

// stepChanged reads the queries of the workloads that discovery has changed, and steps them.
func (s *Service) stepChanged(ctx context.Context) {
	changed := map[*workload]*group{}
	var specs []*config.Workload
	for _, w := range s.workloads() {
		if !w.changed.Swap(false) {
			continue
		}
		if changed[w] = w.role.Load().group; changed[w] != nil {
			specs = append(specs, changed[w].spec)
		}
	}
	if len(changed) == 0 {
		return
	}
	s.feeds.FetchFor(ctx, s.tick(), &s.tasks, specs)
	waiting, stop := within(ctx, s.patience())
	defer stop()
	var steps sync.WaitGroup
	for w, g := range changed {
		steps.Go(func() {
			_ = holding(ctx, w.turn, func() {}) // a step under way has the old settings
			if g == nil {
				s.dispatch(ctx, []*workload{w}, &steps)
			} else {
				s.runGroup(ctx, waiting, g, &steps)
			}
		})
	}
	steps.Wait()
	_ = s.flush() // it logs its own failure, and keeps everything for the next try
	s.lookAheadAll(ctx)
}
