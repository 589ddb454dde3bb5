package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/flight"
)

// A forecastFile is a file that another program keeps writing. One refresh runs at a time.
type forecastFile struct {
	path    string
	reading flight.Flight
	content atomic.Pointer[fileContent]
}

// A fileContent never changes. With an error, it keeps the rows from before, which may yet be judged.
type fileContent struct {
	file.Forecasts
	info fs.FileInfo
	err  error
}

func (f *forecastFile) start(now time.Time, tasks *sync.WaitGroup) {
	f.reading.Start(tasks, func() { f.refresh(now) })
}

// refresh reads the file if it has changed.
func (f *forecastFile) refresh(now time.Time) {
	old := cmp.Or(f.content.Load(), &fileContent{})
	info, err := os.Stat(f.path)
	if err == nil && old.info != nil && os.SameFile(info, old.info) && info.ModTime().Equal(old.info.ModTime()) && info.Size() == old.info.Size() && info.Mode() == old.info.Mode() {
		return
	}
	next := &fileContent{info: info, err: err}
	switch {
	case err != nil:
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		next.err = fmt.Errorf("%s is not a regular file", f.path)
	default:
		next.Forecasts, next.err = ReadForecasts(f.path, file.Options{})
	}
	if next.err != nil {
		next.Forecasts = old.Forecasts
	} else {
		for name, t := range next.Series {
			next.Series[name] = t.After(old.Series[name], now.Add(-outside.JudgedSpan-time.Hour))
		}
	}
	f.content.Store(next)
}

// ReadForecasts reads a file of forecasts. An error in its content does not repeat its name.
func ReadForecasts(path string, o file.Options) (file.Forecasts, error) {
	r, err := os.Open(path)
	if err != nil {
		return file.Forecasts{}, err
	}
	defer r.Close()
	return file.ReadForecasts(r, o)
}

// table returns the rows of one signal. A file that names no series serves any signal outside a fleet.
func (c *fileContent) table(o config.Outside) (*vintage.Table, error) {
	if c.err != nil {
		return nil, c.err
	}
	t := cmp.Or(c.Series[o.Series], c.Series[o.Member])
	if t == nil {
		return nil, fmt.Errorf("it has no series named %q, only %s", o.Series, c.Names())
	}
	if o.Scale != 0 {
		t = t.Scaled(o.Scale)
	}
	return t, nil
}

// gaugeTable returns the rows of a signal's queries, whose samples load gives.
func gaugeTable(o config.Outside, load func(config.Feed) (series.Series, error)) (*vintage.Table, error) {
	var gauges []series.Series
	for _, f := range o.Feeds() {
		gauge, err := load(f)
		if err != nil {
			return nil, GaugeFault(err)
		}
		gauges = append(gauges, gauge)
	}
	return vintage.Shifted(o.Ahead, []float64{0.5, 0.98}[:len(gauges)], gauges), nil
}

// GaugeFault returns the failure of a forecast's query, without the remedy that is meant for load.
func GaugeFault(err error) error {
	if e, ok := errors.AsType[*ingest.Error](err); ok && errors.Is(e, ingest.ErrEmpty) {
		return e.WithRemedy("check that the model runs, and that its metric is collected under these names and labels")
	}
	return err
}

func outsideSource(o config.Outside, table func() (*vintage.Table, error)) *outside.Source {
	if o.File == "" {
		return &outside.Source{Name: "the forecast's query", Table: table}
	}
	return &outside.Source{Name: "the file " + o.File, Table: table, MaxAge: o.MaxAge}
}

// ForecastFiles reads each file of forecasts once, for a command. The zero value is ready, and it is safe for concurrent use.
type ForecastFiles struct {
	mu    sync.Mutex
	files map[string]*forecastFile
}

// Outside returns the source of a signal as it is now, or nil if it has none, and the remarks on its
// file. It refuses one that cannot be read, or is off the grid of load. gauge gives the samples of a query.
func (all *ForecastFiles) Outside(o config.Outside, load series.Series, gauge func(config.Feed) (series.Series, error)) (_ *outside.Source, notes []string, err error) {
	var t *vintage.Table
	switch {
	case o == config.Outside{}:
		return nil, nil, nil
	case o.File == "":
		t, err = gaugeTable(o, gauge)
	default:
		content := all.content(o.Path)
		t, err = content.table(o)
		for _, note := range content.Notes {
			notes = append(notes, o.File+": "+note)
		}
	}
	source := outsideSource(o, outside.Fixed(t))
	if err = cmp.Or(err, t.CheckGrid(load.Start, load.Step)); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	return source, notes, nil
}

func (all *ForecastFiles) content(path string) *fileContent {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.files == nil {
		all.files = map[string]*forecastFile{}
	}
	if all.files[path] == nil {
		all.files[path] = &forecastFile{path: path}
		all.files[path].refresh(time.Time{})
	}
	return all.files[path].content.Load()
}

var errUnread = errors.New("it has not been read yet")

// Outside returns the source of a signal that the set follows, or nil if it has none. It changes with
// each fetch. Of a query it has the rows for span before the newest, and for a day before that.
func (s *Set) Outside(o config.Outside, span time.Duration) *outside.Source {
	if o == (config.Outside{}) {
		return nil
	}
	var (
		mu    sync.Mutex
		from  = outsideVersion{unset: true}
		table *vintage.Table
		err   error
	)
	return outsideSource(o, func() (*vintage.Table, error) {
		mu.Lock()
		defer mu.Unlock()
		if v := s.version(o); v != from {
			from = v
			table, err = v.table(o, span)
		}
		return table, err
	})
}

// An outsideVersion is what the table of a signal is made from.
type outsideVersion struct {
	unset       bool
	content     *fileContent
	median, p98 *Snapshot
}

func (s *Set) version(o config.Outside) (v outsideVersion) {
	current := s.current.Load()
	if f := current.files[o.Path]; f != nil {
		v.content = f.content.Load()
	}
	if f := current.feeds[o.Median.ID]; f != nil {
		v.median = f.Snapshot()
	}
	if f := current.feeds[o.P98.ID]; f != nil {
		v.p98 = f.Snapshot()
	}
	return v
}

func (v outsideVersion) table(o config.Outside, span time.Duration) (*vintage.Table, error) {
	switch {
	case v.content != nil:
		return v.content.table(o)
	case o.File != "":
		return nil, errUnread
	}
	return gaugeTable(o, func(f config.Feed) (series.Series, error) {
		snapshot := v.median
		if f != o.Median {
			snapshot = v.p98
		}
		if snapshot == nil {
			return series.Series{}, errUnread
		}
		return snapshot.Gauge(o, span)
	})
}

// Gauge returns the samples of a forecast's query, provisional ones included, that tell of span before
// the present and of a day before that. It fails if none of them still tells of the future.
func (s *Snapshot) Gauge(o config.Outside, span time.Duration) (series.Series, error) {
	m, step := s.Member(o.Member), s.feed.Query.Step
	if fault := s.Fault(o.Member); !s.LoadedFor(o.Member) || fault != nil && span == 0 && m.Last.Add(o.Ahead).Before(m.Final) {
		return series.Series{}, cmp.Or(fault, errUnread)
	}
	from := series.Align(series.Later(m.First, m.Final.Add(-span-outside.JudgedSpan-time.Hour-o.Ahead)), step)
	final, err := s.feed.History(o.Member, from, m.Final)
	all := series.Missing(from, series.Later(m.Final, m.Recent.End()), step)
	all.Fill(final)
	all.Fill(m.Recent)
	return all, err
}

// AwaitOutside reports whether the reads of o that are under way ended before ctx did.
func (s *Set) AwaitOutside(ctx context.Context, o config.Outside) bool {
	current := s.current.Load()
	if f := current.files[o.Path]; f != nil {
		return f.reading.Await(ctx)
	}
	return !slices.ContainsFunc(o.Feeds(), func(spec config.Feed) bool {
		f := current.feeds[spec.ID]
		return f != nil && !f.Await(ctx)
	})
}
