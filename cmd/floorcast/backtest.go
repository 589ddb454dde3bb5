package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/prose"
)

func newBacktestCommand() *cobra.Command {
	var flags backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest",
		Short: "Show what floors would have saved, on your own history",
		Long: `Replay history through the service's own forecast and decision, with no sight of the future,
under a simulated autoscaler. The verdict says whether floors help, and at which settings.
Without a capacity, only the forecast is scored. With --config, flags override each workload's settings.`,
		Example: `  floorcast backtest --csv load.csv --capacity 80 --warmup 3m --html report.html
  floorcast backtest --prometheus http://localhost:9090 --query 'sum(rate(http_requests_total[2m]))' --capacity 80
  floorcast backtest --config floorcast.yaml --fail-if no-use --fail-if 'wape>15%'
  floorcast backtest --config floorcast.yaml --emit advice`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return runBacktest(cmd, &flags) },
	}
	flags.bind(cmd)
	return cmd
}

func runBacktest(cmd *cobra.Command, flags *backtestFlags) error {
	options, gates, err := flags.parse(cmd)
	if err != nil {
		return err
	}
	outputs, err := openBacktestOutputs(cmd)
	if err != nil {
		return err
	}
	defer outputs.abandon()
	set, err := flags.open(cmd)
	if err != nil {
		return err
	}
	defer set.Close()
	for _, flag := range []string{"floors-out", "emit"} {
		if cmd.Flag(flag).Value.String() != "" && !options.Scales(set.Workloads) {
			return usagef("--%s needs --capacity, the load at which one replica is full", flag)
		}
	}
	if outputs.emit != "" {
		if err := os.MkdirAll(outputs.emit, 0o777); err != nil {
			return fmt.Errorf("cannot write --emit: %w", err)
		}
	}
	if options.Compared, err = flags.readCompared(cmd, set); err != nil {
		return err
	}
	drivers := quietDrivers()
	defer drivers.Close()
	options.Targets, options.Input = drivers, flags.name()

	var endProgress func()
	options.Progress, endProgress = showProgress(cmd, "Replaying")
	all, err := backtest.Fleet(cmd.Context(), set.Workloads, options, outputs.write)
	endProgress()
	if err != nil {
		return err
	}
	if len(all.Results) > 0 {
		render := report.Text
		if flags.format == "json" {
			render = report.JSON
		}
		if err := errors.Join(render(cmd.OutOrStdout(), all), outputs.finish(all)); err != nil {
			return err
		}
	}
	return backtestFailures(all, gates)
}

// backtestFailures joins the workloads that could not be replayed, by cause, and those that a gate stops.
func backtestFailures(all report.Report, gates []backtest.Gate) error {
	var errs []error
	names := map[string][]string{}
	for _, f := range all.Failures {
		names[f.Error] = append(names[f.Error], strconv.Quote(f.Name))
	}
	for _, f := range all.Failures {
		if failed := names[f.Error]; failed[0] == strconv.Quote(f.Name) {
			errs = append(errs, fmt.Errorf("%s %s: %s", english.PluralWord(len(failed), "workload", ""), prose.List(failed), f.Error))
		}
	}
	for _, result := range all.Results {
		for _, gate := range gates {
			if err := gate.Check(result); err != nil {
				errs = append(errs, fmt.Errorf("workload %q: --fail-if %w", result.Name, err))
			}
		}
	}
	return errors.Join(errs...)
}
