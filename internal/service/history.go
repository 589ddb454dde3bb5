package service

import (
	"context"
	"fmt"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/history"
)

// History returns a workload as a backtest takes it, with twice the history that a fit uses.
func (s *Service) History(workload string) (history.Workload, error) {
	w, err := s.find(workload)
	if err != nil {
		return history.Workload{}, err
	}
	r := w.role.Load()
	if r.group == nil {
		return history.Workload{}, fmt.Errorf("workload %q: %w: it has left the config", workload, ErrNotReady)
	}
	to, member := s.now(), r.spec.MemberName()
	from := to.Add(-2 * r.spec.History)
	h := history.Workload{Name: workload, Config: r.spec}
	for i, f := range r.group.signals {
		h.Signals = append(h.Signals, history.Signal{
			Name: r.spec.Signals[i].Name, Options: r.spec.TrackerOptions(i), Settle: f.terms.Load().reader.Settle(f.Query),
			Load: func(context.Context) (series.Series, error) { return f.history(member, from, to) },
		})
	}
	if f, ok := r.spec.ReplicasFeed(); ok {
		h.Replicas = func(ctx context.Context) (series.Series, error) {
			counts := series.Missing(series.Align(to.Add(-r.spec.History), f.Query.Step), to, f.Query.Step)
			return counts, r.group.plan.readers[f.Source].Scan(ctx, f.Query, counts.Start, to, func(b ingest.Batch) error {
				counts.Fill(b.Members[member])
				return nil
			})
		}
	}
	return h, nil
}
