package check

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
)

// feeds asks each distinct query once, and keeps a history only until its last workload has taken it.
type feeds struct {
	sources map[string]*feed.Source
	now     time.Time
	files   feed.ForecastFiles

	mu        sync.Mutex
	histories map[historyKey]*shared[history]
	latests   map[string]*shared[latest]
}

type historyKey struct {
	feed   string
	length time.Duration
}

type shared[T any] struct {
	once   sync.Once
	value  T
	takers int
}

// A history is the reading of one feed, which is in memory and so needs no closing.
type history struct {
	*feed.Reading
	step  time.Duration
	names []string // of the members
	err   error    // why there are none
}

type latest struct {
	values map[string]float64
	err    error
}

func newFeeds(entries []*config.Workload, sources map[string]*feed.Source, now time.Time) *feeds {
	f := &feeds{sources: sources, now: now, histories: map[historyKey]*shared[history]{}, latests: map[string]*shared[latest]{}}
	for _, w := range entries {
		for i := range w.Signals {
			entry(f.histories, historyKey{w.Feed(i).ID, w.History}).takers++
			for _, gauge := range w.Outside(i).Feeds() {
				entry(f.histories, historyKey{gauge.ID, gaugeSpan(w.Outside(i))}).takers++
			}
		}
	}
	return f
}

func entry[K comparable, T any](all map[K]*shared[T], key K) *shared[T] {
	if all[key] == nil {
		all[key] = &shared[T]{}
	}
	return all[key]
}

func (f *feeds) latest(ctx context.Context, spec config.Feed) latest {
	f.mu.Lock()
	s := entry(f.latests, spec.ID)
	f.mu.Unlock()
	s.once.Do(func() { s.value.values, s.value.err = f.sources[spec.Source].Reader.Latest(ctx, spec.Query, f.now) })
	return s.value
}

func (f *feeds) history(ctx context.Context, spec config.Feed, length time.Duration) *history {
	key := historyKey{spec.ID, length}
	f.mu.Lock()
	s := entry(f.histories, key)
	if s.takers--; s.takers <= 0 {
		delete(f.histories, key)
	}
	f.mu.Unlock()
	h := &s.value
	s.once.Do(func() {
		h.step = spec.Query.Step
		if h.Reading, h.err = feed.Read(ctx, f.sources[spec.Source], spec, feed.Options{Span: length, Now: f.now, MostSamples: fleetSamples, Unrounded: true}); h.err == nil {
			h.names, h.err = h.Names()
			h.err = cmp.Or(h.Err, h.err)
		}
	})
	return h
}

// fleetSamples bounds what is read of one fleet: 28 days of minutes for 500 members, in 160 MB.
const fleetSamples = 20_000_000
