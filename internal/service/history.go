package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/store"
)

// History returns a workload as a backtest takes it, with twice the history that a fit uses, and
// before that what a search for surges does.
func (s *Service) History(workload string) (history.Workload, error) {
	return s.HistorySince(workload, time.Time{})
}

// HistorySince is [Service.History] from the given time on, unless that is zero.
func (s *Service) HistorySince(workload string, since time.Time) (history.Workload, error) {
	w, err := s.find(workload)
	if err != nil {
		return history.Workload{}, err
	}
	r := w.role.Load()
	if r.group == nil {
		return history.Workload{}, fmt.Errorf("workload %q: %w: it has left the config", workload, ErrNotReady)
	}
	to, member := s.now(), r.spec.MemberName()
	from := cmp.Or(since, to.Add(-2*r.spec.History-min(surge.Span/r.spec.Step, file.MaxSteps)*r.spec.Step))
	h := history.Workload{Name: workload, Config: r.spec, Warnings: slices.Concat(r.spec.Warnings(), r.group.wrong)}
	if st := w.status.Load(); st != nil {
		h.Warmup = st.Warmup
	}
	for i, f := range r.group.signals {
		h.Signals = append(h.Signals, history.Signal{
			Name: r.spec.Signals[i].Name, Options: r.spec.TrackerOptions(i), Settle: f.Snapshot().Member(member).Settle,
			Load: func(context.Context) (series.Series, error) { return f.History(member, from, to) },
			Hours: func() (series.Series, error) {
				return feed.ReadHours(s.store, store.Key{Feed: f.ID, Member: member}, to)
			},
			Outside: func(context.Context, series.Series) (*outside.Source, error) {
				source := s.feeds.Outside(r.spec.Outside(i), to.Sub(from))
				if source != nil { // a replay must not see it change
					source.Table = sync.OnceValues(source.Table)
				}
				return source, nil
			},
		})
	}
	if f, ok := r.spec.ReplicasFeed(); ok && s.feeds.Source(f.Source) != nil {
		source := s.feeds.Source(f.Source)
		h.Replicas = func(ctx context.Context) (series.Series, error) {
			reading, err := feed.Read(ctx, source, f, feed.Options{Span: to.Sub(cmp.Or(since, to.Add(-r.spec.History))), Now: to, Only: member})
			if err != nil {
				return series.Series{}, err
			}
			defer reading.Close()
			return reading.Load(member)
		}
	}
	return h, nil
}
