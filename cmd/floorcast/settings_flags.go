package main

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

// settingsFlags describe a workload and its autoscaler to backtest and plan.
type settingsFlags struct {
	settings backtest.Settings
	warmup   time.Duration
	min      int
	queue    schedule.Queue
}

func (s *settingsFlags) bind(cmd *cobra.Command) {
	f, o := cmd.Flags(), &s.settings
	f.Float64Var(&o.Capacity, "capacity", 0, "the `load` at which one replica is full")
	f.DurationVar(&s.queue.PerMessage, "per-message", 0, "for a queue, whose load is messages a second: one worker's `time` for one message")
	f.DurationVar(&s.queue.MaxWait, "max-wait", 0, "for a queue: the longest `time` that a message should wait")
	f.Func("objective", "the `share` of minutes in which the ready replicas must meet demand, such as 99.5%", func(text string) error {
		return o.Objective.UnmarshalText([]byte(text))
	})
	f.Var((*shareFlag)(&o.Utilization), "utilization", "size the floors by hand: the `share` of capacity at which the expected load runs")
	f.Var((*shareFlag)(&o.Quantile), "quantile", fmt.Sprintf("size the floors by hand: the `quantile` of the load that must still fit (%v beside --utilization)", schedule.DefaultQuantile))
	f.DurationVar(&s.warmup, "warmup", config.DefaultWarmup, "the `time` from asking for a replica to its being useful")
	f.DurationVar(&o.Lead, "lead", 0, "the `time` that a floor looks ahead (default: 10m, or the warm-up and one step if longer)")

	f.StringVar((*string)(&o.Kind), "autoscaler", "", fmt.Sprintf("the `kind` of today's autoscaler: one of %v (default hpa, or queue for a queue)", simulate.Kinds()))
	f.Var((*shareFlag)(&o.Target), "target", "the `share` of capacity at which today's autoscaler aims, such as 60% (default: --utilization, or 70%)")
	f.IntVar(&s.min, "min", 1, "today's minimum of `replicas`; 0 scales to zero")
	f.IntVar(&o.Max, "max", 0, "the maximum of `replicas` (default: none)")
	f.Float64Var(&o.Price, "price", 0, "the `cost` of a replica-hour")

	cmd.MarkFlagsRequiredTogether("per-message", "max-wait")
	cmd.MarkFlagsMutuallyExclusive("capacity", "per-message")
}

func (s *settingsFlags) parse(cmd *cobra.Command) (backtest.Settings, error) {
	o, given := s.settings, cmd.Flags().Changed
	need := func(flag string, ok bool, what string) error {
		if ok || !given(flag) {
			return nil
		}
		return usagef("--%s is %s; give %s", flag, cmd.Flag(flag).Value, what)
	}
	const byHand = "that or --objective, not both. The share at which the autoscaler aims is --target"
	const share = "a share above 0 and up to 1, such as 0.7 or 70%"
	if err := cmp.Or(
		need("capacity", o.Capacity > 0 && !math.IsInf(o.Capacity, 0), "the load at which one replica is full, above 0"),
		need("per-message", s.queue.PerMessage > 0, "a time above 0, such as 500ms"),
		need("max-wait", s.queue.MaxWait > 0, "a time above 0, such as 1m"),
		need("utilization", o.Objective == 0, byHand),
		need("quantile", o.Objective == 0, byHand),
		need("utilization", o.Utilization > 0 && o.Utilization <= 1, share),
		need("target", o.Target > 0 && o.Target <= 1, share),
		need("quantile", o.Quantile >= 0.5 && o.Quantile < 1, "one from 0.5 and below 1, such as 0.98"),
		need("warmup", s.warmup >= 0 && s.warmup < schedule.MaxLead, "a time from 0 and under a day, such as 3m"),
		need("lead", o.Lead > 0 && o.Lead <= schedule.MaxLead, "a time above 0 and up to a day, such as 10m"),
		requireChoice("autoscaler", o.Kind, simulate.Kinds()...),
		need("max", o.Max > 0, "a count above 0"),
		need("min", s.min >= 0 && (o.Max == 0 || s.min <= o.Max), "a count from 0 up to --max"),
		need("price", o.Price >= 0 && !math.IsInf(o.Price, 0), "a cost of 0 or more"),
	); err != nil {
		return o, err
	}
	if given("warmup") {
		o.Warmup = &s.warmup
	}
	if given("min") {
		o.Min = &s.min
	}
	if given("per-message") {
		o.Queue = &s.queue
	}
	return o, nil
}
