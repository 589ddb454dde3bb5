// Package reporting reads what the service recorded, and makes the report of savings from it.
package reporting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
)

// The spans of a report.
const (
	DefaultSpan = 30 * 24 * time.Hour
	LongestSpan = 3 * 366 * 24 * time.Hour
)

// ErrSpan is wrapped by the error of a span that cannot be reported on.
var ErrSpan = errors.New("cannot report on that time")

// Options say what a report covers, and how it is made.
type Options struct {
	series.Range
	Stored   store.History
	Targets  backtest.Targets
	Workers  int
	Progress func(done float64) // called after each workload, from any of the workers; may be nil
}

// Span returns the span from one time to another. A zero or future end is now, and a zero start is [DefaultSpan] before the end.
func Span(from, to, now time.Time) (series.Range, error) {
	if to.IsZero() || to.After(now) {
		to = now
	}
	from = cmp.Or(from, to.Add(-DefaultSpan))
	switch {
	case !from.Before(to):
		return series.Range{}, fmt.Errorf("%w: it must start before it ends, and before now", ErrSpan)
	case now.Sub(from) > LongestSpan:
		return series.Range{}, fmt.Errorf("%w: it starts over %s ago; start later", ErrSpan, prose.Span(LongestSpan))
	}
	return series.Range{From: series.Align(from, record.Step), To: to.UTC().Truncate(time.Second)}, nil
}

// Report sets the records of workloads against their autoscalers alone. A workload that has no figures
// is listed with the reason, and stops no other.
func Report(ctx context.Context, workloads []history.Workload, o Options) (savings.Report, error) {
	enforced, err := o.Stored.Feed(record.Enforced)
	if err != nil {
		return savings.Report{}, err
	}
	settings, err := o.Stored.Feed(record.Target)
	if err != nil {
		return savings.Report{}, err
	}
	rows, failures := make([][]savings.Row, len(workloads)), make([]error, len(workloads))
	var group errgroup.Group
	var done atomic.Int64
	group.SetLimit(max(1, o.Workers))
	for i, w := range workloads {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			rows[i], failures[i] = o.rows(ctx, w, enforced.Members[w.Name].First, settings.Members[w.Name].First)
			if o.Progress != nil {
				o.Progress(float64(done.Add(1)) / float64(len(workloads)))
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return savings.Report{}, err
	}
	var all []savings.Row
	var omitted []savings.Omitted
	for i, w := range workloads {
		if all = append(all, rows[i]...); failures[i] != nil {
			omitted = append(omitted, savings.Omitted{Name: w.Name, Reason: failures[i].Error()})
		}
	}
	return savings.Sum(o.From, o.To, all, omitted), nil
}

// firstMinutes is how long the load that goes with a floor may take to be final and stored.
const firstMinutes = 15 * time.Minute

func (o Options) rows(ctx context.Context, source history.Workload, firstEnforced, firstSettings time.Time) ([]savings.Row, error) {
	stored := &reader{stored: o.Stored, workload: source.Name}
	floor := stored.read(record.Floor, o.From, o.To).Trim()
	if len(floor.Values) == 0 {
		return nil, cmp.Or(stored.err, errors.New("the service recorded no floor for it in this time"))
	}
	span := series.Range{From: floor.Start, To: floor.End()}
	ready := stored.read(record.Replicas, span.From, span.To)
	counted := ready.Measured() > 0
	if counted {
		source.Replicas = nil
	}
	source.Signals = slices.Clone(source.Signals)
	for i := range source.Signals {
		source.Signals[i].Outside = nil // the floors are on record, so a broken forecast must not stop the report
	}
	w, err := backtest.Load(ctx, source, backtest.Options{Targets: o.Targets})
	if err != nil {
		return nil, err
	}
	if counted {
		w.Replicas = ready
	}
	r := savings.Record{Workload: w.Workload, Owner: source.Config.Owner, Floor: floor, Enforced: series.Missing(span.From, span.To, record.Step)}
	r.Enforced.Fill(stored.read(record.Enforced, span.From, span.To))
	r.Target, r.Min = stored.settings(span.From, span.To)
	if source.Config.Mode == config.Enforce {
		// An earlier release recorded floors, but neither modes nor settings. The mode was most likely the present one.
		older := r.Enforced.Slice(span.From, cmp.Or(firstSettings, span.To)).Values
		for i := range older {
			older[i] = 1
		}
	}
	before, ok := stored.before(cmp.Or(firstEnforced, firstSettings, span.From), span.To)
	if !ok {
		before = w.Autoscaler.Settings(&w.Contract)
	}
	r.Before = w.Autoscaler.Before.Or(before)
	if stored.err != nil {
		return nil, stored.err
	}
	rows := r.Rows(span)
	switch {
	case len(rows) > 0:
		return rows, nil
	case o.To.Sub(span.From) < firstMinutes:
		return nil, errors.New("it is too early, since the first floors are only minutes old")
	}
	return nil, errors.New("its load and its floors were not recorded at the same time")
}
