package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

const mostQuantiles = 99

const defaultHorizon = 24 * time.Hour

type forecastFlags struct {
	input
	horizon   time.Duration
	quantiles []float64
	format    string
}

func newForecastCommand() *cobra.Command {
	flags := forecastFlags{horizon: defaultHorizon}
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
	f.Func("horizon", "forecast this much `time` ahead, up to 1y (default 24h)", spanInto(&flags.horizon))
	f.Float64SliceVar(&flags.quantiles, "quantiles", []float64{0.5, 0.9, 0.99}, "the `quantiles` to forecast")
	f.Lookup("quantiles").DefValue = "0.5,0.9,0.99"
	f.StringVar(&flags.format, "format", "table", "the output `format`: table (with a chart), csv or json")
	return cmd
}

func (f *forecastFlags) check() error {
	switch {
	case f.horizon <= 0 || f.horizon > longrange.MaxHorizon:
		return usagef("--horizon must be above 0 and at most a year (366d)")
	case len(f.quantiles) == 0 || len(f.quantiles) > mostQuantiles:
		return usagef("--quantiles takes 1 to %d values, not %d", mostQuantiles, len(f.quantiles))
	case forecastFormats[f.format] == nil:
		return usagef("--format is %q: use table, csv or json", f.format)
	}
	for i, q := range f.quantiles {
		if !(q > 0 && q < 1) {
			return usagef("--quantiles: %v must lie between 0 and 1; p90 is 0.9", q)
		}
		if slices.Contains(f.quantiles[:i], q) {
			return usagef("--quantiles: %v is given twice", q)
		}
	}
	return nil
}

// A forecastJob is one signal, and then its forecast or the reason that it has none.
type forecastJob struct {
	name   string
	signal history.Signal
	events []schedule.Event

	forecast forecast.Forecast
	basis    forecast.Basis
	far      []string // what the forecast rests on beyond the basis
	skill    forecast.Skill
	err      error
}

func runForecast(cmd *cobra.Command, flags *forecastFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	if flags.horizon > forecast.MaxHorizon && flags.path() == "" {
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

	out := bufio.NewWriter(cmd.OutOrStdout())
	format, written := forecastFormats[flags.format], 0
	var failures []error
	// A batch at a time keeps the output in order, and memory level however many series there are.
	for batch := range slices.Chunk(forecastJobs(set), 8*runtime.GOMAXPROCS(0)) {
		if err := runForecastJobs(cmd.Context(), batch, flags); err != nil {
			return err
		}
		for i := range batch {
			if job := &batch[i]; job.err != nil {
				failures = append(failures, fmt.Errorf("series %q: %w", job.name, job.err))
			} else if err := format(out, job, written == 0); err != nil {
				return err
			} else {
				written++
			}
		}
		clear(batch)
	}
	if flags.format == "json" && written > 0 {
		fmt.Fprintln(out, forecastJSONEnd)
	}
	return errors.Join(append(failures, out.Flush())...)
}

func forecastJobs(set *history.Set) (jobs []forecastJob) {
	for _, w := range set.Workloads {
		for _, signal := range w.Signals {
			job := forecastJob{name: w.Name, signal: signal}
			if w.Config != nil {
				job.events = w.Config.Contract().Events
			}
			if len(w.Signals) > 1 {
				job.name += "/" + signal.Name
			}
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func runForecastJobs(ctx context.Context, jobs []forecastJob, flags *forecastFlags) error {
	var group sync.WaitGroup
	running := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i := range jobs {
		running <- struct{}{}
		group.Go(func() {
			jobs[i].err = jobs[i].run(ctx, flags)
			<-running
		})
	}
	group.Wait()
	return ctx.Err()
}

func (j *forecastJob) run(ctx context.Context, flags *forecastFlags) error {
	load, source, err := j.signal.Read(ctx)
	if err != nil {
		return err
	}
	options := j.signal.Options
	options.Reach = max(options.Reach, defaultHorizon) // so that the profiles are built only once
	follower, err := demand.FitBehind(source, options, load)
	if err != nil {
		return err
	}
	follower.FromFile = j.signal.FromFile
	// The basis tells of the forecast that was made.
	defer func() { j.basis, j.skill = follower.Forecaster().Basis(), follower.Forecaster().Skill() }()
	var now time.Time // the end of a file's load is its present
	if !j.signal.FromFile {
		now = time.Now()
	}
	steps := int((flags.horizon + load.Step - 1) / load.Step)
	request := forecast.Request{From: load.End(), Now: now, Steps: steps, Quantiles: flags.quantiles}
	if flags.horizon <= forecast.MaxHorizon {
		return follower.Forecast(&j.forecast, j.events, request)
	}
	if steps*len(flags.quantiles) > demand.MaxFarValues {
		return fmt.Errorf("%d steps of %d quantiles are over the limit of %d values; ask for fewer, or use a longer step", steps, len(flags.quantiles), demand.MaxFarValues)
	}
	earlier, err := j.signal.Earlier()
	if err != nil {
		return err
	}
	far, err := longrange.Fit(j.signal.Options, earlier, demand.WithoutOutliers(load))
	if err != nil {
		return err
	}
	j.far = far.Lines()
	return follower.ForecastFar(&j.forecast, far, j.events, request)
}
