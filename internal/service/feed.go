package service

import (
	"context"
	"slices"

	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/store"
)

// fetched counts a fetch, and logs what it has changed.
func (s *Service) fetched(f *feed.Feed, old, next *feed.Snapshot) {
	s.metrics.fetched(f.Source, next.Err)
	log := s.log.With("source", f.Source, "feed", f.ID)
	switch {
	case next.Err != nil && old.Err == nil:
		log.Warn("a query failed", "error", next.Err)
	case next.Err == nil && old.Err != nil:
		log.Info("a query works again")
	case next.Loaded() && !old.Loaded():
		log.Debug("history is loaded", "series", next.Len())
	}
	if next.Backfilling() {
		notify(s.backfilled)
	}
	for _, warning := range next.Warnings {
		if !slices.Contains(old.Warnings, warning) {
			log.Warn("the source warns", "warning", warning)
		}
	}
}

// stepBackfilled steps the members of fleets whose history has arrived ahead of the others'.
func (s *Service) stepBackfilled(ctx context.Context) {
	for _, g := range s.registry.Load().groups {
		if g.loaded() {
			continue
		}
		var arrived []*workload
		for _, w := range s.refresh(g) {
			r := w.role.Load()
			if r.group != nil && r.group.loadedFor(r.spec.MemberName()) && !w.backfilled.Swap(true) {
				arrived = append(arrived, w)
			}
		}
		s.dispatch(ctx, arrived, &s.tasks)
	}
}

// imported takes note of history that another process has put in the store.
func (s *Service) imported(k store.Key) {
	if f := s.feeds.Feed(k.Feed); f != nil {
		f.Imported(k.Member)
		s.enqueue()
	}
}
