// Package forecasting is the work of `floorcast forecast`: it forecasts each signal as the service
// would, and writes the forecasts as a table, CSV or JSON.
package forecasting

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/ordered"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// DefaultHorizon is how far ahead a forecast looks, unless it is told.
const DefaultHorizon = 24 * time.Hour

// Options say what to forecast, and how to write it.
type Options struct {
	Horizon   time.Duration
	Quantiles []float64
	Format    string // csv or json; anything else is a table
}

// A job is one signal, and then its forecast.
type job struct {
	name   string
	signal history.Signal
	events []schedule.Event

	forecast forecast.Forecast
	basis    forecast.Basis
	far      []string // what the forecast rests on beyond the basis
	skill    forecast.Skill
}

// Write forecasts each signal from one step after its last sample. One that cannot be forecast
// does not stop the others, and is named in the error.
func Write(ctx context.Context, w io.Writer, workloads []history.Workload, o Options) error {
	out, write, written := bufio.NewWriter(w), writeTable, 0
	switch o.Format {
	case "csv":
		write = writeCSV
	case "json":
		write = writeJSON
	}
	var failures []error
	err := ordered.Each(ctx, jobsOf(workloads), runtime.GOMAXPROCS(0), func(ctx context.Context, j job) (*job, error) {
		return &j, j.run(ctx, o)
	}, func(_ job, j *job, err error) error {
		if err != nil {
			failures = append(failures, fmt.Errorf("series %q: %w", j.name, err))
			return nil
		}
		written++
		return write(out, j, written == 1)
	})
	if err != nil {
		return err
	}
	if o.Format == "json" && written > 0 {
		fmt.Fprintln(out, jsonEnd)
	}
	return errors.Join(append(failures, out.Flush())...)
}

func jobsOf(workloads []history.Workload) (jobs []job) {
	for _, w := range workloads {
		for _, signal := range w.Signals {
			j := job{name: file.SeriesName(w.Name, signal.Name, len(w.Signals)), signal: signal}
			if w.Config != nil {
				j.events = w.Config.Contract().Events
			}
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func (j *job) run(ctx context.Context, o Options) error {
	load, source, err := j.signal.Read(ctx)
	if err != nil {
		return err
	}
	options := j.signal.Options
	options.Reach = max(options.Reach, DefaultHorizon) // so that the profiles are built only once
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
	steps := int((o.Horizon + load.Step - 1) / load.Step)
	request := forecast.Request{From: load.End(), Now: now, Steps: steps, Quantiles: o.Quantiles}
	if o.Horizon <= forecast.MaxHorizon {
		return follower.Forecast(&j.forecast, j.events, request)
	}
	if steps*len(o.Quantiles) > demand.MaxFarValues {
		return fmt.Errorf("%d steps of %d quantiles are over the limit of %d values; ask for fewer, or use a longer step", steps, len(o.Quantiles), demand.MaxFarValues)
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
