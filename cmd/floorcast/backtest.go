package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/history"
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
  floorcast backtest --config floorcast.yaml --fail-if no-use --fail-if 'wape>15%'`,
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
	if flags.floorsOut != "" && !options.Scales(set.Workloads) {
		return usagef("--floors-out needs --capacity, the load at which one replica is full")
	}

	all, err := backtestWithProgress(cmd, set.Workloads, options, outputs.writeFloors)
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

// backtestFailures joins the workloads that could not be replayed and those that a gate stops.
func backtestFailures(all report.Report, gates []backtest.Gate) error {
	var errs []error
	for _, f := range all.Failures {
		errs = append(errs, fmt.Errorf("workload %q: %s", f.Name, f.Error))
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

// backtestWithProgress shows how far it is on standard error, if that is a terminal and the run is long.
func backtestWithProgress(cmd *cobra.Command, workloads []history.Workload, o backtest.Options, each func(*evaluate.Result) error) (report.Report, error) {
	if f, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		line := &progressLine{w: f, next: time.Now().Add(500 * time.Millisecond)}
		o.Progress = line.show
		defer fmt.Fprint(f, clearLine)
	}
	return backtest.Fleet(cmd.Context(), workloads, o, each)
}

const clearLine = "\r\x1b[K"

type progressLine struct {
	mu   sync.Mutex
	w    io.Writer
	next time.Time
}

func (p *progressLine) show(done float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); now.After(p.next) {
		p.next = now.Add(100 * time.Millisecond)
		fmt.Fprintf(p.w, "%sReplaying: %.0f%%", clearLine, 100*done)
	}
}
