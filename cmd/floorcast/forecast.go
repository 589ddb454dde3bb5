package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/forecasting"
)

const mostQuantiles = 99

type forecastFlags struct {
	input
	forecasting.Options
}

func newForecastCommand() *cobra.Command {
	flags := forecastFlags{Options: forecasting.Options{Horizon: forecasting.DefaultHorizon}}
	cmd := &cobra.Command{
		Use:   "forecast",
		Short: "Forecast load, with quantiles",
		Long: `Forecast each series from one step after its last sample, and say what the forecast rests on.
A series that cannot be forecast is reported at the end, and does not stop the others.`,
		Example: `  floorcast forecast --csv load.csv --timezone Europe/Berlin --holidays DE
  floorcast forecast --csv load.csv --horizon 2h --quantiles 0.5,0.98 --format csv
  floorcast forecast --config floorcast.yaml --workload checkout --format json`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return runForecast(cmd, &flags) },
	}
	flags.bind(cmd)
	f := cmd.Flags()
	f.Func("horizon", "forecast this much `time` ahead, up to 1y (default 24h)", spanInto(&flags.Horizon))
	f.Float64SliceVar(&flags.Quantiles, "quantiles", []float64{0.5, 0.9, 0.99}, "the `quantiles` to forecast")
	f.Lookup("quantiles").DefValue = "0.5,0.9,0.99"
	f.StringVar(&flags.Format, "format", "table", "the output `format`: table (with a chart), csv or json")
	return cmd
}

func (f *forecastFlags) check() error {
	switch {
	case f.Horizon <= 0 || f.Horizon > longrange.MaxHorizon:
		return usagef("--horizon must be above 0 and at most a year (366d)")
	case len(f.Quantiles) == 0 || len(f.Quantiles) > mostQuantiles:
		return usagef("--quantiles takes 1 to %d values, not %d", mostQuantiles, len(f.Quantiles))
	}
	for i, q := range f.Quantiles {
		if !(q > 0 && q < 1) {
			return usagef("--quantiles: %v must lie between 0 and 1; p90 is 0.9", q)
		}
		if slices.Contains(f.Quantiles[:i], q) {
			return usagef("--quantiles: %v is given twice", q)
		}
	}
	return requireChoice("format", f.Format, "table", "csv", "json")
}

func runForecast(cmd *cobra.Command, flags *forecastFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	if flags.Horizon > forecast.MaxHorizon && flags.path() == "" {
		flags.history = cmp.Or(flags.history, config.DefaultRetention) // for the trend and last year's seasons
	}
	set, err := flags.open(cmd)
	if err != nil {
		return err
	}
	defer set.Close()

	for _, w := range set.Workloads {
		for _, warning := range w.Warnings {
			printLine(cmd.ErrOrStderr(), "note: %s: %s", w.Name, warning)
		}
	}
	return forecasting.Write(cmd.Context(), cmd.OutOrStdout(), set.Workloads, flags.Options)
}
