package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/prose"
)

// defaultForecastAge lets a model that runs daily miss a run.
const defaultForecastAge = 2 * day

// A Forecast takes a signal's forecasts from another program: from a file, or from queries.
type Forecast struct {
	File string `json:"file,omitempty"`
	// MaxAge is how long after its issued_at a row of the file is still used.
	MaxAge time.Duration `json:"max_age,omitempty"`

	// Query gives the median of the load that is Ahead later, and P98 its bad case. Source defaults to the signal's.
	Question `json:",inline"`
	P98      string        `json:"p98,omitempty"`
	Ahead    time.Duration `json:"ahead,omitempty"`

	path string // of File. Only the config's own loader sets it, so a spec from a cluster cannot name a file.
}

// An Outside is where one signal's forecasts come from, ready to use. The zero value is none.
type Outside struct {
	File, Path string  // as it was written, and where that is
	Series     string  // the signal's name in the file
	Scale      float64 // from the file's unit to that of the samples; 0 is 1
	MaxAge     time.Duration

	Median, P98 Feed // each without an ID if there is none
	Ahead       time.Duration

	Member string // the workload's, in a fleet
}

// Feeds returns the queries of o, the median first.
func (o Outside) Feeds() []Feed {
	return slices.DeleteFunc([]Feed{o.Median, o.P98}, func(f Feed) bool { return f.ID == "" })
}

// Outside returns where the forecasts of signal i come from.
func (w *Workload) Outside(i int) Outside {
	f, load := w.Signals[i].Forecast, w.Feed(i)
	switch {
	case f == nil:
		return Outside{}
	case f.File != "":
		return Outside{File: f.File, Path: f.path, Series: w.SeriesName(i), Scale: load.Query.Scale, MaxAge: cmp.Or(f.MaxAge, defaultForecastAge), Member: w.member}
	}
	feed := func(text string) Feed {
		if text == "" {
			return Feed{}
		}
		q := load.Query
		q.Text, q.EmptyIsZero = text, false
		return newFeed(cmp.Or(f.Source, load.Source), q)
	}
	return Outside{Median: feed(f.Query), P98: feed(f.P98), Ahead: f.Ahead, Member: w.member}
}

// SeriesName returns the name of signal i in a file.
func (w *Workload) SeriesName(i int) string {
	return file.SeriesName(w.Name, w.Signals[i].Name, len(w.Signals))
}

// findForecastFiles finds the files that the config's own workloads and overlays name, from dir.
func (c *Config) findForecastFiles(dir string) {
	find := func(spec *Spec) {
		for _, s := range spec.Signals {
			if s.Forecast != nil {
				s.Forecast.path = promconfig.JoinDir(dir, s.Forecast.File)
			}
		}
	}
	for i := range c.Specs {
		find(&c.Specs[i])
	}
	for i := range c.Overlays {
		find(&c.Overlays[i].Spec)
	}
}

// checkForecasts needs the contract, for its lead.
func (w *Workload) checkForecasts(at field, c *Config) {
	for i, s := range w.Signals {
		f, at := s.Forecast, at.key("signals").index(i).key("forecast")
		switch {
		case f == nil:
		case !at.require((f.File == "") != (strings.TrimSpace(f.Query) == ""), "needs either a file or a query"):
		case f.File != "":
			at.key("file").require(f.path != "", "can be named only in floorcast's own config; use a query, or ask for an overlay that names the file")
			at.require(f.Source == "" && f.P98 == "" && f.Ahead == 0, "source, p98 and ahead go with a query; a file has its own times and quantiles")
			at.key("max_age").require(f.MaxAge >= 0, "cannot be negative")
		default:
			c.chooseSource(at, new(cmp.Or(f.Source, s.Source)))
			at.key("max_age").require(f.MaxAge == 0, "goes with a file; a query is stale as soon as it has no samples")
			// The newest value is up to a step old, and the source may need another to show it.
			least := (w.derived.contract.Lead + 3*w.Step - 1) / w.Step * w.Step
			at.key("ahead").require(f.Ahead >= least && f.Ahead <= day+least && f.Ahead%w.Step == 0,
				"is %v; say how far ahead the query's value looks: whole steps of %v, from %v (the lead and two steps) to a day more",
				prose.Duration(f.Ahead), prose.Duration(w.Step), prose.Duration(least))
		}
	}
}
