package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/internal/backtest"
)

type backtestFlags struct {
	input
	options                       backtest.Options
	settings                      settingsFlags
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

	b.settings.bind(cmd)

	f.StringSliceVar(&b.compare, "compare", []string{string(forecast.SeasonalNaive)}, "also score these `models`, or all, or none")
	f.StringVar(&b.compareFile, "compare-file", "", "also score the forecasts in this CSV `file` of issued_at,timestamp,p50, and their floors")
	f.StringVar(&b.format, "format", "table", "the output `format`: table or json")
	f.StringVar(&b.html, "html", "", "write a report with charts to this `file`")
	f.StringVar(&b.emit, "emit", "", "write the advised settings, and a patch for each autoscaler, into this `folder`")
	f.StringVar(&b.floorsOut, "floors-out", "", "write the floor of every step to this CSV `file`")
	f.StringVar(&b.forecastsOut, "forecasts-out", "", "write the forecasts that were scored to this CSV `file`, in the form of --compare-file")
	f.StringArrayVar(&b.failIf, "fail-if", nil, "exit with 1 on this `condition`: no-use, too-short, or one of wape, mase, coverage, short,\nunserved, extra-cost and saving with a limit, as in 'short>0.1%' (may be repeated)")
}

// parse checks the flags, before any history is read.
func (b *backtestFlags) parse(cmd *cobra.Command) (o backtest.Options, gates []backtest.Gate, err error) {
	o = b.options
	if o.Settings, err = b.settings.parse(cmd); err != nil {
		return o, nil, err
	}
	if cmd.Flags().Changed("to") && !o.To.After(o.From) {
		return o, nil, usagef("--to is %s; give a time after --from", cmd.Flag("to").Value)
	}
	if err := requireChoice("format", b.format, "table", "json"); err != nil {
		return o, nil, err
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
