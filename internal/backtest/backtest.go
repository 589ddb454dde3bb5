// Package backtest loads the history of workloads and backtests or plans them: one for the API and
// the dashboard, or a fleet on all cores for the command line.
package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// Options say what to replay, and under which settings.
type Options struct {
	evaluate.Options
	Settings
	Targets  Targets // nil takes each autoscaler as its config describes it
	Compared Compared
	Input    string // names where the history comes from

	shares *evaluate.Shares
}

// Settings make the contract of load that has no config, and override that of a workload which has.
// A nil or zero field changes nothing.
type Settings struct {
	Capacity    float64
	Queue       *schedule.Queue    // instead of Capacity
	Objective   schedule.Objective // instead of the next two
	Utilization float64
	Quantile    float64
	Warmup      *time.Duration
	Lead        time.Duration
	Max         int
	Price       float64

	Kind   schedule.AutoscalerKind // of the autoscaler, as are the next two
	Target float64
	Min    *int
}

// Run loads one workload's history and backtests it. Its error does not repeat the workload's name.
func Run(ctx context.Context, source history.Workload, o Options) (*evaluate.Result, error) {
	w, err := Load(ctx, source, o)
	if err != nil {
		return nil, err
	}
	result, err := evaluate.Run(ctx, w.Workload, o.Options)
	if err != nil {
		return nil, err
	}
	result.Input, result.Notes = o.Input, append(result.Notes, w.notes...)
	if spec := source.Config; spec != nil {
		for i, s := range result.Signals {
			if scale := spec.Feed(i).Query.Scale; scale != 0 && s.Forecasts != nil {
				result.Signals[i].Forecasts = s.Forecasts.Scaled(1 / scale) // files are in the query's unit
			}
		}
		result.Verdict.Paste.Overlay = spec.Derived != nil || spec.MemberName() != ""
		if result.Verdict.Finding.Helps() {
			result.Verdict.Paste.Enforce = enforcement(spec.Written())
		}
		if advice, ok := adviseRequest(spec, w.Signals[0].Load, w.Replicas); ok {
			result.Advice = advice.String()
		}
	}
	keepCapacities(source.Config, result)
	if w.target != nil {
		err = w.target.patch(&w.Workload, result)
	}
	return result, err
}

// A Workload is ready to be replayed.
type Workload struct {
	evaluate.Workload
	target *liveTarget // nil if none was read
	notes  []string
}

// Load reads a workload's history, and its autoscaler from its target. A flag comes before the config,
// and the config before the target. A target or a replica count that cannot be read is no error.
func Load(ctx context.Context, source history.Workload, o Options) (*Workload, error) {
	w := &Workload{Workload: evaluate.Workload{Name: source.Name, Shares: o.shares}}
	for _, warning := range source.Warnings {
		w.notes = append(w.notes, "Mind that "+warning+".")
	}
	for i, s := range source.Signals {
		load, forecasts, err := s.Read(ctx)
		if err != nil {
			return nil, err
		}
		w.Signals = append(w.Signals, evaluate.Signal{
			Name: s.Name, Load: load, Options: s.Options, Settle: s.Settle, FromFile: s.FromFile, Outside: forecasts, Compared: o.Compared[source.SeriesName(i)],
		})
		if o.Compared != nil && w.Signals[i].Compared == nil {
			w.notes = append(w.notes, fmt.Sprintf("The file of forecasts has no series named %q.", source.SeriesName(i)))
		}
	}
	w.Contract = schedule.Contract{Warmup: config.DefaultWarmup, Cycle: w.Signals[0].Load.Step}
	spec := source.Config
	if spec != nil {
		w.Contract, w.Autoscaler, w.Price = spec.Contract(), spec.Autoscaler, spec.Price
	}
	var unread error
	if w.target, unread = observe(ctx, o.Targets, spec); unread != nil {
		w.notes = append(w.notes, fmt.Sprintf("Today's autoscaler could not be read, so it is taken from the config and the flags: %v.", unread))
	}
	if o.Warmup == nil {
		w.findWarmup(source)
	}
	if err := o.apply(&w.Workload); err != nil {
		return nil, err
	}
	if w.target != nil {
		w.notes = append(w.notes, w.target.follow(&w.Workload)...)
		w.Autoscaler.Target = cmp.Or(o.Target, w.Autoscaler.Target)
		if spec.Derived != nil {
			w.Stated = evaluate.Autoscaler{} // discovery follows the target by itself
		}
	}
	if o.Objective != 0 && spec != nil && spec.Utilization != nil && spec.Signals[0].Queue == nil {
		// The flag has replaced the utilization, which also stood for the autoscaler's target.
		w.Autoscaler.Target = cmp.Or(w.Autoscaler.Target, *spec.Utilization)
	}
	if source.Replicas != nil {
		if w.Replicas, unread = source.Replicas(ctx); unread != nil {
			w.notes = append(w.notes, fmt.Sprintf("The real replica count could not be read: %v.", unread))
		}
	}
	return w, nil
}

// findWarmup takes the warm-up that the service goes by, and says so where that is only the default.
func (w *Workload) findWarmup(source history.Workload) {
	switch spec := source.Config; {
	case spec != nil && !spec.MeasuresWarmup():
	case source.Warmup > 0:
		w.Contract = spec.ContractAt(source.Warmup)
	case w.target != nil && w.target.Warmup > 0:
		w.Contract = spec.ContractWith(nil, w.target.Warmup)
	case spec == nil || spec.Warmup == nil:
		w.Assumed = append(w.Assumed, "a warm-up of "+prose.Span(w.Contract.Warmup))
	}
}

// Scales reports whether the workloads have a capacity, without which they have no floors.
func (s Settings) Scales(workloads []history.Workload) bool {
	return s.Capacity > 0 || s.Queue != nil || !slices.ContainsFunc(workloads, func(w history.Workload) bool { return w.Config == nil })
}

func (s Settings) apply(w *evaluate.Workload) error {
	c, a := &w.Contract, &w.Autoscaler
	if s.Capacity > 0 || s.Queue != nil {
		if len(w.Signals) > 1 {
			return errors.New("it has several signals, so one capacity cannot stand for them all; change them in the config")
		}
		c.Signals = []schedule.Signal{{Name: w.Signals[0].Name, Capacity: s.Capacity, Queue: s.Queue}}
	}
	switch {
	case s.Objective != 0:
		c.Objective, c.Utilization, c.Quantile = s.Objective, 0, 0
	case s.Utilization != 0 || s.Quantile != 0:
		c.Objective, c.Utilization, c.Quantile = 0, cmp.Or(s.Utilization, c.Utilization), cmp.Or(s.Quantile, c.Quantile)
	}
	c.Max, a.Max, w.Price = cmp.Or(s.Max, c.Max), cmp.Or(s.Max, a.Max), cmp.Or(s.Price, w.Price)
	a.Kind, a.Target, a.Min = cmp.Or(s.Kind, a.Kind), cmp.Or(s.Target, a.Target), cmp.Or(s.Min, a.Min)
	if s.Min != nil && c.Baseline != nil {
		c.Baseline = s.Min
	}
	c.Warmup = *cmp.Or(s.Warmup, &c.Warmup)
	if s.Warmup != nil || c.Lead == 0 {
		c.Lead = max(cmp.Or(c.Lead, schedule.DefaultLead), c.Warmup+c.Cycle)
	}
	c.Lead = cmp.Or(s.Lead, c.Lead)
	for i := range w.Signals {
		w.Signals[i].Options.Reach = c.TrackerReach()
	}
	return nil
}
