// Package backtest loads the history of workloads and backtests them: one for the API and the
// dashboard, or a fleet on all cores for the command line.
package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/schedule"
)

// DefaultWarmup is assumed for load that comes with no config.
const DefaultWarmup = 3 * time.Minute

// Options say what to replay, and under which settings.
type Options struct {
	evaluate.Options
	Settings
}

// Settings make the contract of load that has no config, and override that of a workload which has.
// A nil or zero field changes nothing.
type Settings struct {
	Capacity    float64
	Queue       *schedule.Queue // instead of Capacity
	Utilization float64
	Quantile    float64
	Warmup      *time.Duration
	Lead        time.Duration
	Max         int
	Price       float64

	Kind   evaluate.Kind // of the autoscaler, as are the next two
	Target float64
	Min    *int
}

// Run loads one workload's history and backtests it. Its error does not repeat the workload's name.
func Run(ctx context.Context, source history.Workload, o Options) (*evaluate.Result, error) {
	w := evaluate.Workload{Name: source.Name}
	for _, s := range source.Signals {
		load, err := s.Load(ctx)
		if err != nil {
			return nil, err
		}
		w.Signals = append(w.Signals, evaluate.Signal{Name: s.Name, Load: load, Options: s.Options, Settle: s.Settle, FromFile: s.FromFile})
	}
	w.Contract = schedule.Contract{
		Utilization: schedule.DefaultUtilization, Quantile: schedule.DefaultQuantile, Warmup: DefaultWarmup, Cycle: w.Signals[0].Load.Step,
	}
	if c := source.Config; c != nil {
		w.Contract, w.Autoscaler, w.Price = c.Contract(), c.Autoscaler, c.Price
	}
	if err := o.apply(&w); err != nil {
		return nil, err
	}
	var uncounted error // the real count is a check on the result, which stands without it
	if source.Replicas != nil {
		w.Replicas, uncounted = source.Replicas(ctx)
	}
	result, err := evaluate.Run(ctx, w, o.Options)
	if err != nil {
		return nil, err
	}
	if uncounted != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("The real replica count could not be read: %v.", uncounted))
	}
	if source.Config != nil {
		if advice, ok := discover.Advise(source.Config, w.Signals[0].Load, w.Replicas); ok {
			result.Advice = advice.String()
		}
	}
	return result, nil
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
	c.Utilization, c.Quantile = cmp.Or(s.Utilization, c.Utilization), cmp.Or(s.Quantile, c.Quantile)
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
