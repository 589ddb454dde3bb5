package backtest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/ordered"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

// PlanOptions say what to plan, and under which settings.
type PlanOptions struct {
	plan.Request
	Settings
	Targets  Targets
	From     time.Time // zero is the end of a file's history, or else Now
	Now      time.Time
	Cores    int                 // 0 for all
	Turn     *semaphore.Weighted // if not nil, it is held for each workload, so that other work can come between
	Progress func(done float64)
}

// Plan plans the coming months of workloads that have a capacity. One that fails is listed in the
// plan, and stops no other. What cannot be asked is refused with [plan.ErrInvalid], before any work.
func Plan(ctx context.Context, workloads []history.Workload, o PlanOptions) (*plan.Plan, error) {
	settled, err := o.settle(ctx, workloads)
	if err != nil {
		return nil, err
	}
	owner := func(w history.Workload) string { return specOf(w).Owner }
	workloads = slices.SortedStableFunc(slices.Values(workloads), func(a, b history.Workload) int { return cmp.Compare(owner(a), owner(b)) })
	changes, without := o.scenario(workloads)
	progress := &fleetProgress{report: o.Progress, workloads: len(workloads) * (1 + min(1, len(changes)))}
	p, err := o.plan(ctx, workloads, o.Settings, settled, progress)
	if err != nil || len(changes) == 0 || len(p.Workloads) == 0 {
		return p, err
	}
	settled.Growth, settled.Event, settled.Unchecked = nil, nil, true
	workloads = slices.DeleteFunc(workloads, func(w history.Workload) bool {
		return slices.ContainsFunc(p.Failures, func(f plan.Failure) bool { return f.Name == w.Name })
	})
	base, err := o.plan(ctx, workloads, without, settled, progress)
	if err == nil && len(base.Failures) == 0 { // else the two are not of the same workloads
		p.Scenario = &plan.Scenario{Changes: changes, Total: base.Total, Commitment: base.Commitment}
	}
	return p, err
}

func specOf(w history.Workload) *config.Spec {
	if w.Config == nil {
		return &config.Spec{}
	}
	return &w.Config.Spec
}

func (o *PlanOptions) settle(ctx context.Context, workloads []history.Workload) (settled plan.Options, err error) {
	if err := o.Validate(); err != nil {
		return settled, err
	}
	if len(workloads) == 0 {
		return settled, fmt.Errorf("%w: there are no workloads", plan.ErrInvalid)
	}
	var prices []float64
	for _, w := range workloads {
		prices = append(prices, cmp.Or(o.Price, specOf(w).Price))
	}
	if settled.CommitShare, err = o.Commit.Share(prices); err != nil {
		return settled, err
	}
	from := o.From
	if from.IsZero() {
		from = endOfHistory(ctx, workloads, o.Now)
	}
	from = series.Align(from.Add(time.Hour-1), time.Hour).In(workloads[0].Signals[0].Options.Calendar.Location())
	horizon := cmp.Or(o.Horizon, plan.Quarter)
	if o.Event != "" {
		if settled.Event, err = findEvent(workloads, o.Event, from); err != nil {
			return settled, err
		}
		if o.Horizon == 0 {
			horizon = min(max(horizon, settled.Event.To.Sub(from)), longrange.MaxHorizon)
		} else if !settled.Event.From.Before(from.Add(horizon.Truncate(time.Hour))) {
			return settled, fmt.Errorf("%w: the event %q starts on %s, after the horizon; give a longer one, or none",
				plan.ErrInvalid, o.Event, settled.Event.From.Format(time.DateOnly))
		}
	}
	settled.Range, settled.Growth = series.Range{From: from, To: from.Add((horizon + time.Hour - 1).Truncate(time.Hour))}, o.Growth
	return settled, nil
}

// endOfHistory returns where the newest series of a file ends, or now for history from elsewhere.
func endOfHistory(ctx context.Context, workloads []history.Workload, now time.Time) (end time.Time) {
	for _, w := range workloads {
		if s := w.Signals[0]; s.FromFile {
			if load, err := s.Load(ctx); err == nil && load.End().After(end) { // an error comes again when it is planned
				end = load.End()
			}
		}
	}
	return cmp.Or(end, now)
}

func findEvent(workloads []history.Workload, name string, from time.Time) (first *plan.Event, err error) {
	var names []string
	for _, w := range workloads {
		if w.Config == nil {
			continue
		}
		events := w.Config.Contract().Events
		if next := plan.NextEvent(events, name, from); next != nil && (first == nil || next.From.Before(first.From)) {
			first = next
		}
		for _, e := range events {
			names = append(names, strconv.Quote(e.Name))
		}
	}
	switch slices.Sort(names); {
	case first != nil:
		return first, nil
	case len(names) == 0:
		return nil, fmt.Errorf("%w: no event is named %q, and these workloads have none; declare it under events in the config", plan.ErrInvalid, name)
	case slices.Contains(names, strconv.Quote(name)):
		return nil, fmt.Errorf("%w: the event %q does not come in the year from %s", plan.ErrInvalid, name, from.Format(time.DateOnly))
	}
	names = slices.Compact(names)
	return nil, fmt.Errorf("%w: no event is named %q; there are %s", plan.ErrInvalid, name, strings.Join(names[:min(len(names), 20)], ", "))
}

// scenario returns what the options change of the forecast or of a config, and the settings without that.
func (o *PlanOptions) scenario(workloads []history.Workload) (changes []string, without Settings) {
	if o.Growth != nil {
		changes = append(changes, "a growth of "+prose.Percent(*o.Growth)+" a month")
	}
	if workloads[0].Config == nil {
		return changes, o.Settings
	}
	for _, setting := range []struct {
		given bool
		words string
	}{
		{o.Objective != 0, "an objective of " + o.Objective.String()},
		{o.Capacity != 0, "a capacity of " + prose.Figure(o.Capacity)},
		{o.Utilization != 0, "a utilization of " + prose.Percent(o.Utilization)},
		{o.Quantile != 0, fmt.Sprint("a quantile of ", o.Quantile)},
		{o.Target != 0, "a target of " + prose.Percent(o.Target)},
	} {
		if setting.given {
			changes = append(changes, setting.words)
		}
	}
	without = o.Settings
	without.Objective, without.Capacity, without.Utilization, without.Quantile, without.Target = 0, 0, 0, 0, 0
	return changes, without
}

func (o *PlanOptions) plan(ctx context.Context, workloads []history.Workload, s Settings, settled plan.Options, progress *fleetProgress) (*plan.Plan, error) {
	fleet := plan.NewFleet(settled)
	err := ordered.Each(ctx, workloads, cmp.Or(o.Cores, runtime.GOMAXPROCS(0)), func(ctx context.Context, source history.Workload) (*plan.Planned, error) {
		defer progress.ofOne()(1)
		if o.Turn != nil {
			if err := o.Turn.Acquire(ctx, 1); err != nil {
				return nil, err
			}
			defer o.Turn.Release(1)
		}
		source.Replicas = nil // a plan has no use for them
		w, err := Load(ctx, source, Options{Settings: s, Targets: o.Targets})
		if err != nil {
			return nil, err
		}
		for i, s := range source.Signals {
			if w.Signals[i].Earlier, err = s.Earlier(); err != nil {
				return nil, err
			}
		}
		spec := specOf(source)
		each := spec.Resources
		each.Cores = cmp.Or(each.Cores, spec.CPURequest)
		p, err := plan.Of(ctx, w.Workload, each, settled)
		if err != nil {
			return nil, err
		}
		p.Notes = append(p.Notes, w.notes...)
		return p, w.lift(p.Limits, source.Config != nil)
	}, func(w history.Workload, p *plan.Planned, err error) error {
		if err != nil {
			fleet.Fail(w.Name, err)
		} else {
			fleet.Add(p)
		}
		return nil
	})
	return fleet.Finish(), err
}

// lift fills in the changes that lift each limit that is reached.
func (w *Workload) lift(limits []plan.Limit, configured bool) (err error) {
	stated := w.Autoscaler
	if w.target != nil {
		stated = w.Stated
	}
	for i := range limits {
		l := &limits[i]
		if !l.Reached() || !configured {
			continue
		}
		n := int(l.Lift)
		switch l.Kind {
		case schedule.ReasonCeiling:
			l.Config = fmt.Sprintf("limit: %s # of the ceiling %q\n", strconv.FormatFloat(l.Lift, 'g', 10, 64), l.Name)
		case schedule.ReasonMax:
			l.Config = fmt.Sprintf("max: %d\n", n)
		default:
			if w.Contract.Max == l.Replicas {
				l.Config = fmt.Sprintf("max: %d\n", n)
			}
			if stated.Max > 0 {
				l.Config += fmt.Sprintf("autoscaler:\n  max: %d\n", n)
			}
			if t := w.target; t != nil && t.Max > 0 && t.Max < n {
				if l.Patches, err = driver.Patches(t.ref, schedule.Retuning{Max: &n}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
