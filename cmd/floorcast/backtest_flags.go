package main

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

type backtestFlags struct {
	input
	options                       backtest.Options
	warmup                        time.Duration
	min                           int
	queue                         schedule.Queue
	compare, failIf               []string
	format, html, floorsOut, emit string
	compareFile, forecastsOut     string
}

func (b *backtestFlags) bind(cmd *cobra.Command) {
	b.input.bind(cmd)
	f, o := cmd.Flags(), &b.options
	f.SortFlags = false
	layouts := []string{time.RFC3339}
	f.TimeVar(&o.From, "from", time.Time{}, layouts, "replay from this RFC 3339 `time` (default: up to the last two weeks, after a week to learn from)")
	f.TimeVar(&o.To, "to", time.Time{}, layouts, "replay up to this RFC 3339 `time` (default: the end of the data)")

	f.Float64Var(&o.Capacity, "capacity", 0, "the `load` at which one replica is full")
	f.DurationVar(&b.queue.PerMessage, "per-message", 0, "for a queue, whose load is messages a second: one worker's `time` for one message")
	f.DurationVar(&b.queue.MaxWait, "max-wait", 0, "for a queue: the longest `time` that a message should wait")
	f.Func("objective", "the `share` of minutes in which the ready replicas must meet demand, such as 99.5%", func(text string) error {
		return o.Objective.UnmarshalText([]byte(text))
	})
	f.Float64Var(&o.Utilization, "utilization", 0, "size the floors by hand: the `share` of capacity at which the expected load runs")
	f.Float64Var(&o.Quantile, "quantile", 0, fmt.Sprintf("size the floors by hand: the bad case that must still fit (%v beside --utilization)", schedule.DefaultQuantile))
	f.DurationVar(&b.warmup, "warmup", config.DefaultWarmup, "the `time` from asking for a replica to its being useful")
	f.DurationVar(&o.Lead, "lead", 0, "the `time` that a floor looks ahead (default: 10m, or the warm-up and one step if longer)")

	f.StringVar((*string)(&o.Kind), "autoscaler", "", fmt.Sprintf("the `kind` of today's autoscaler: one of %v (default hpa, or queue for a queue)", evaluate.Kinds()))
	f.Float64Var(&o.Target, "target", 0, "the `share` of capacity at which today's autoscaler aims (default: --utilization, or 0.7)")
	f.IntVar(&b.min, "min", 1, "today's minimum of `replicas`; 0 scales to zero")
	f.IntVar(&o.Max, "max", 0, "the maximum of `replicas` (default: none)")
	f.Float64Var(&o.Price, "price", 0, "the `cost` of a replica-hour")

	f.StringSliceVar(&b.compare, "compare", []string{string(forecast.SeasonalNaive)}, "also score these `models`, or all, or none")
	f.StringVar(&b.compareFile, "compare-file", "", "also score the forecasts in this CSV `file` of issued_at,timestamp,p50, and their floors")
	f.StringVar(&b.format, "format", "table", "print a table or json")
	f.StringVar(&b.html, "html", "", "write a report with charts to this `file`")
	f.StringVar(&b.emit, "emit", "", "write the advised settings, and a patch for each autoscaler, into this `folder`")
	f.StringVar(&b.floorsOut, "floors-out", "", "write the floor of every step to this CSV `file`")
	f.StringVar(&b.forecastsOut, "forecasts-out", "", "write the forecasts that were scored to this CSV `file`, in the form of --compare-file")
	f.StringArrayVar(&b.failIf, "fail-if", nil, "exit with 1 on this `condition`: no-use, too-short, or one of wape, mase, coverage, short,\nunserved, extra-cost and saving with a limit, as in 'short>0.1%' (may be repeated)")
	cmd.MarkFlagsRequiredTogether("per-message", "max-wait")
	cmd.MarkFlagsMutuallyExclusive("capacity", "per-message")
}

// parse checks the flags, before any history is read.
func (b *backtestFlags) parse(cmd *cobra.Command) (o backtest.Options, gates []backtest.Gate, err error) {
	o, given := b.options, cmd.Flags().Changed
	need := func(flag string, ok bool, what string) error {
		if ok || !given(flag) {
			return nil
		}
		return usagef("--%s is %s; give %s", flag, cmd.Flag(flag).Value, what)
	}
	const byHand = "that or --objective, not both. The share at which the autoscaler aims is --target"
	const share = "a share above 0 and up to 1, such as 0.7"
	if err := cmp.Or(
		need("capacity", o.Capacity > 0 && !math.IsInf(o.Capacity, 0), "the load at which one replica is full, above 0"),
		need("per-message", b.queue.PerMessage > 0, "a time above 0, such as 500ms"),
		need("max-wait", b.queue.MaxWait > 0, "a time above 0, such as 1m"),
		need("utilization", o.Objective == 0, byHand),
		need("quantile", o.Objective == 0, byHand),
		need("utilization", o.Utilization > 0 && o.Utilization <= 1, share),
		need("target", o.Target > 0 && o.Target <= 1, share),
		need("quantile", o.Quantile >= 0.5 && o.Quantile < 1, "one from 0.5 and below 1, such as 0.98"),
		need("warmup", b.warmup >= 0 && b.warmup < schedule.MaxLead, "a time from 0 and under a day, such as 3m"),
		need("lead", o.Lead > 0 && o.Lead <= schedule.MaxLead, "a time above 0 and up to a day, such as 10m"),
		requireChoice("autoscaler", o.Kind, evaluate.Kinds()...),
		need("max", o.Max > 0, "a count above 0"),
		need("min", b.min >= 0 && (o.Max == 0 || b.min <= o.Max), "a count from 0 up to --max"),
		need("price", o.Price >= 0 && !math.IsInf(o.Price, 0), "a cost of 0 or more"),
		need("to", o.To.After(o.From), "a time after --from"),
		requireChoice("format", b.format, "table", "json"),
	); err != nil {
		return o, nil, err
	}
	if given("warmup") {
		o.Warmup = &b.warmup
	}
	if given("min") {
		o.Min = &b.min
	}
	if given("per-message") {
		o.Queue = &b.queue
	}
	for _, condition := range b.failIf {
		gate, err := backtest.ParseGate(condition)
		if err != nil {
			return o, nil, usagef("--fail-if: %w", err)
		}
		gates = append(gates, gate)
	}
	o.KeepForecasts = b.forecastsOut != ""
	o.Compare, err = comparedModels(b.compare)
	return o, gates, err
}

func comparedModels(names []string) (models []forecast.Model, err error) {
	for _, name := range names {
		switch model, err := forecast.ParseModel(name); {
		case name == "all":
			models = append(models, forecast.Models()...)
		case name == "none":
		case err != nil:
			return nil, usagef("--compare: %w", err)
		default:
			models = append(models, model)
		}
	}
	return models, nil
}
