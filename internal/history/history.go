// Package history finds the load that a command works on: in a file, in the store or at a source.
package history

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/store"
)

// A Set is the workloads that a command was asked about.
type Set struct {
	Workloads []Workload
	Stored    store.History // nil unless the history comes from a data folder

	closers []func() error
	files   feed.ForecastFiles
}

// A Workload is a series of a file or a query, or a workload of the config.
type Workload struct {
	Name    string
	Config  *config.Workload // nil for a file or a query
	Signals []Signal
	// Warnings say what is doubtful in its settings and queries.
	Warnings []string
	// Warmup is what the service has measured of its scale-ups, or 0.
	Warmup time.Duration
	// Replicas returns the number of replicas that really ran. It is nil without a query for it.
	Replicas func(context.Context) (series.Series, error)
}

// A Signal is one measure of a workload's load.
type Signal struct {
	Name     string
	Options  forecast.Options
	Settle   time.Duration // after which a sample is final; 0 for a file
	FromFile bool
	// Load returns the history, which ends with a measured sample. It reads on each call, so that
	// memory does not grow with a fleet, and may run beside other calls. Its error concerns this
	// signal alone and does not repeat the workload's name. The caller must not change the values.
	Load func(context.Context) (series.Series, error)
	// Hours, unless nil, returns the hourly means that the store has from before its retention.
	Hours func() (series.Series, error)
	// Outside returns where the forecasts of that load come from, or nil for its own model. It may be nil.
	Outside func(context.Context, series.Series) (*outside.Source, error)
}

// Read returns the signal's load, and where its forecasts come from.
func (s Signal) Read(ctx context.Context) (load series.Series, source *outside.Source, err error) {
	if load, err = s.Load(ctx); err == nil && s.Outside != nil {
		source, err = s.Outside(ctx, load)
	}
	return load, source, err
}

// Earlier returns the hourly means from before the signal's load, which may be none.
func (s Signal) Earlier() (series.Series, error) {
	if s.Hours == nil {
		return series.Series{}, nil
	}
	return s.Hours()
}

// SeriesName returns the name of signal i in a file.
func (w *Workload) SeriesName(i int) string {
	if w.Config == nil {
		return w.Name
	}
	return w.Config.SeriesName(i)
}

// outsideOf returns the [Signal.Outside] of signal i of w. gauge reads a query.
func (s *Set) outsideOf(w *config.Workload, i int, note func(string), gauge func(context.Context, config.Feed) (series.Series, error)) func(context.Context, series.Series) (*outside.Source, error) {
	return func(ctx context.Context, load series.Series) (*outside.Source, error) {
		source, notes, err := s.files.Outside(w.Outside(i), load, func(f config.Feed) (series.Series, error) { return gauge(ctx, f) })
		for _, text := range notes {
			note(text)
		}
		return source, err
	}
}

// Close releases what the signals read from.
func (s *Set) Close() (err error) {
	for _, release := range slices.Backward(s.closers) {
		err = errors.Join(err, release())
	}
	s.closers = nil
	return err
}

// FromTable makes a workload of each series of t, to be forecast with o at its own step.
func FromTable(t file.Table, o forecast.Options) *Set {
	set := &Set{}
	for _, named := range t.Series {
		o.Name, o.Step = named.Name, named.Step
		load := func(context.Context) (series.Series, error) { return named.Series, nil }
		set.Workloads = append(set.Workloads, Workload{Name: named.Name, Signals: []Signal{{Name: named.Name, Options: o, FromFile: true, Load: load}}})
	}
	return set
}
