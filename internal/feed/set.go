package feed

import (
	"cmp"
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
)

// A Set is the sources, feeds and probes that the service follows, each kept once however many
// workloads use it. Its methods are safe for concurrent use, except that one Follow runs at a time.
type Set struct {
	buffer  *Buffer
	clock   func() time.Time
	fetched func(f *Feed, old, next *Snapshot)
	current atomic.Pointer[followed]
}

// followed is what one call of Follow wanted. It never changes.
type followed struct {
	sources map[string]*Source
	feeds   map[string]*Feed
	probes  map[string]*Probe
	files   map[string]*forecastFile // by path
}

// NewSet returns an empty set that keeps samples in buffer, and calls fetched after each fetch.
func NewSet(buffer *Buffer, clock func() time.Time, fetched func(f *Feed, old, next *Snapshot)) *Set {
	s := &Set{buffer: buffer, clock: clock, fetched: fetched}
	s.current.Store(&followed{})
	return s
}

// Follow makes the set hold the queries of the given workloads and fleets, to the sources of c. What
// it already holds stays as it is. It contacts no source, and after an error nothing has changed.
func (s *Set) Follow(c *config.Config, workloads []*config.Workload) error {
	old := s.current.Load()
	next := &followed{sources: map[string]*Source{}, feeds: map[string]*Feed{}, probes: map[string]*Probe{}, files: map[string]*forecastFile{}}
	for name, settings := range c.Sources {
		source := old.sources[name]
		if source == nil || !reflect.DeepEqual(settings, source.config) {
			if source = Open(name, settings); source.Err != nil {
				return source.Err
			}
			source.Reader.SetClock(s.clock)
		}
		next.sources[name] = source
	}
	probe := func(spec config.Feed) {
		p := cmp.Or(next.probes[spec.ID], old.probes[spec.ID]) // its last answer holds until the next cycle
		if reader := next.sources[spec.Source].Reader; p == nil || p.reader != reader || p.fresh != c.Interval() {
			p = &Probe{query: spec.Query, reader: reader, fresh: c.Interval()}
		}
		next.probes[spec.ID] = p
	}
	windows := map[*Feed]time.Duration{}
	for _, w := range workloads {
		if err := s.followSignals(w, old, next, windows); err != nil {
			return err
		}
		for _, spec := range probesOf(w) {
			probe(spec)
		}
	}
	// Listed now, so that the feeds of a first start are not all compared with each other.
	var stored []string
	if st := s.buffer.stored(); st != nil {
		var err error
		if stored, err = st.Feeds(); err != nil {
			return err
		}
	}
	archive := newArchive(s.buffer.stored(), func() ([]string, error) { return stored, nil })
	for f, window := range windows {
		source := next.sources[f.Source]
		f.terms.Store(&terms{source: source, settle: source.Settle(f.Query), window: window, archive: archive, inUse: next.feeds})
	}
	s.current.Store(next)
	return nil
}

// followSignals adds to next the feeds and files of a workload's signals, and to windows the history that each feed needs.
func (s *Set) followSignals(w *config.Workload, old, next *followed, windows map[*Feed]time.Duration) error {
	for i := range w.Signals {
		if path := w.Outside(i).Path; path != "" {
			next.files[path] = cmp.Or(next.files[path], old.files[path], &forecastFile{path: path})
		}
		for _, spec := range feedsOf(w, i) {
			f := cmp.Or(next.feeds[spec.ID], old.feeds[spec.ID])
			if f == nil {
				var err error
				if f, err = newFeed(spec, s.buffer, true, s.clock()); err != nil {
					return err
				}
			}
			next.feeds[spec.ID], windows[f] = f, max(windows[f], w.History+forecast.TrainingPeriod+evaluate.TuningHistory(w.Objective))
		}
	}
	return nil
}

// Source returns the named source, or nil.
func (s *Set) Source(name string) *Source { return s.current.Load().sources[name] }

// Feed returns the feed of a signal by its ID, or nil.
func (s *Set) Feed(id string) *Feed { return s.current.Load().feeds[id] }

// Probe returns a guard or a backlog by its ID, or nil.
func (s *Set) Probe(id string) *Probe { return s.current.Load().probes[id] }

// Fetch starts one read of each feed, probe and file that is not still busy with the last.
func (s *Set) Fetch(ctx context.Context, now time.Time, tasks *sync.WaitGroup) {
	current := s.current.Load()
	for _, f := range current.feeds {
		s.start(ctx, now, tasks, f)
	}
	for _, f := range current.files {
		f.start(now, tasks)
	}
	for _, p := range current.probes {
		p.start(ctx, now, tasks)
	}
}

// FetchFor is [Set.Fetch] for the queries of some workloads.
func (s *Set) FetchFor(ctx context.Context, now time.Time, tasks *sync.WaitGroup, workloads []*config.Workload) {
	current := s.current.Load()
	for _, w := range workloads {
		for i := range w.Signals {
			for _, spec := range feedsOf(w, i) {
				if f := current.feeds[spec.ID]; f != nil {
					s.start(ctx, now, tasks, f)
				}
			}
			if f := current.files[w.Outside(i).Path]; f != nil {
				f.start(now, tasks)
			}
		}
		for _, spec := range probesOf(w) {
			if p := current.probes[spec.ID]; p != nil {
				p.start(ctx, now, tasks)
			}
		}
	}
}

func (s *Set) start(ctx context.Context, now time.Time, tasks *sync.WaitGroup, f *Feed) {
	f.asked.Store(&now)
	f.fetching.Start(tasks, func() {
		for more := true; more; more = f.Snapshot().Backfilling() {
			old := f.Snapshot()
			if f.fetch(ctx, *f.asked.Load(), nil); ctx.Err() != nil {
				return
			}
			s.fetched(f, old, f.Snapshot())
		}
	})
}

func (p *Probe) start(ctx context.Context, now time.Time, tasks *sync.WaitGroup) {
	p.reading.Start(tasks, func() { p.read(ctx, now) })
}

// feedsOf returns the queries of signal i's load, and of its forecasts.
func feedsOf(w *config.Workload, i int) []config.Feed { return append(w.Outside(i).Feeds(), w.Feed(i)) }

// probesOf returns the queries of a workload's backlogs and guards.
func probesOf(w *config.Workload) (probes []config.Feed) {
	for i := range w.Signals {
		if backlog, ok := w.BacklogFeed(i); ok {
			probes = append(probes, backlog)
		}
	}
	for i := range w.Guards {
		probes = append(probes, w.GuardFeed(i))
	}
	return probes
}

// Newest returns the stamp of the newest final sample of any feed, or the zero time.
func (s *Set) Newest() (newest time.Time) {
	for _, f := range s.current.Load().feeds {
		newest = series.Later(newest, f.Snapshot().Newest)
	}
	return newest
}
