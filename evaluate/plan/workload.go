package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A Workload is the plan of one workload.
type Workload struct {
	Row
	// Growth is that of its first signal in a month, as a share. It is nil where the history is too short to show one.
	Growth    *float64   `json:"growth"`
	Limits    []Limit    `json:"limits,omitempty"`
	Readiness *Readiness `json:"readiness,omitempty"`
	Notes     []string   `json:"notes,omitempty"`
}

// A Planned workload has the hours that a [Fleet] adds up.
type Planned struct {
	Workload
	hours, past group
	pastActuals hours
	shared      []schedule.Ceiling
}

// Of plans a workload that has a capacity, and each of whose replicas takes the given resources.
func Of(ctx context.Context, w evaluate.Workload, each evaluate.Resources, o Options) (*Planned, error) {
	projection, err := evaluate.Project(ctx, w, o.Range, o.Growth)
	if err != nil {
		return nil, err
	}
	p := &Planned{shared: w.Contract.Shared()}
	var runs [cases]evaluate.Trajectory
	p.hours, runs = run(projection, o.Range, w.Price, each)
	p.Row = p.hours.row(w.Name, w.Contract.Owner, o.From)
	p.Limits = limitsOf(projection, o.Range, runs)
	if o.Event != nil {
		p.Readiness = readinessOf(projection, &w.Contract, o)
	}
	if growth, known := projection.Models[0].Growth(); known || o.Growth != nil {
		p.Growth = &growth
	}
	if len(projection.Assumed) > 0 {
		p.Notes = append(p.Notes, "Assumed: "+strings.Join(projection.Assumed, "; ")+".")
	}
	if t := projection.Tuning(); t.Obstacle != "" {
		p.Notes = append(p.Notes, fmt.Sprintf("No floors kept the objective of %s in the last days; floorcast backtest says why.", w.Contract.Objective))
	}
	if !o.Unchecked {
		p.lookBack(ctx, w, each, projection, series.Range{From: o.From.Add(-Quarter), To: o.From})
	}
	return p, ctx.Err()
}

func run(p *evaluate.Projection, span series.Range, price float64, each evaluate.Resources) (g group, runs [cases]evaluate.Trajectory) {
	if g.workloads = 1; price > 0 {
		g.priced = 1
	}
	for c, quantile := range quantiles {
		runs[c] = p.Run(evaluate.Case{Range: span, Quantile: quantile})
		g.cases[c] = hoursOf(runs[c].Replicas, price, each)
	}
	return g, runs
}

// lookBack plans a past span from the history before it, if that is long enough to show a trend.
func (p *Planned) lookBack(ctx context.Context, w evaluate.Workload, each evaluate.Resources, today *evaluate.Projection, span series.Range) {
	if slices.ContainsFunc(w.Signals, func(s evaluate.Signal) bool { return span.From.Sub(s.Load.Trim().Start) < longrange.TrendHistory }) {
		return
	}
	actual, ok := today.Hindsight(span)
	if !ok {
		p.Notes = append(p.Notes, "The past quarter has too many gaps to check a plan against.")
		return
	}
	then, err := evaluate.Project(ctx, w, span, nil)
	if err != nil {
		p.Notes = append(p.Notes, fmt.Sprintf("The past quarter could not be planned: %v.", err))
		return
	}
	p.past, _ = run(then, span, w.Price, each)
	p.pastActuals = hoursOf(actual.Replicas, w.Price, each)
}

// NextEvent returns the first occurrence of the named event that is not over at a time, if that is within a year.
func NextEvent(events []schedule.Event, name string, after time.Time) (next *Event) {
	for e := range schedule.Occurrences(events, after, after.Add(longrange.MaxHorizon)) {
		if e.Name == name && (next == nil || e.From.Before(next.From)) {
			next = &Event{name, e.From.In(after.Location()), e.To.In(after.Location())}
		}
	}
	return next
}
