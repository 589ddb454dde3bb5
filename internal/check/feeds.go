package check

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/demand"
)

// feeds asks each distinct query once, and keeps a history only until its last workload has taken it.
type feeds struct {
	readers map[string]*ingest.Reader
	now     time.Time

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

// A history is the final samples of one feed.
type history struct {
	series.Range
	members  map[string]series.Series // each covers the range, and has a sample
	last     ingest.Batch             // the newest, which knows why a member has no samples
	cut      bool                     // less was read than the workload's history, since the fleet is large
	warnings []string
	err      error
}

type latest struct {
	values map[string]float64
	err    error
}

func newFeeds(c *config.Config, readers map[string]*ingest.Reader, now time.Time) *feeds {
	f := &feeds{readers: readers, now: now, histories: map[historyKey]*shared[history]{}, latests: map[string]*shared[latest]{}}
	for _, w := range c.Workloads {
		for i := range w.Signals {
			entry(f.histories, historyKey{w.Feed(i).ID, w.History}).takers++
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

func (f *feeds) latest(ctx context.Context, feed config.Feed) latest {
	f.mu.Lock()
	s := entry(f.latests, feed.ID)
	f.mu.Unlock()
	s.once.Do(func() { s.value.values, s.value.err = f.readers[feed.Source].Latest(ctx, feed.Query, f.now) })
	return s.value
}

func (f *feeds) history(ctx context.Context, feed config.Feed, length time.Duration) *history {
	key := historyKey{feed.ID, length}
	f.mu.Lock()
	s := entry(f.histories, key)
	if s.takers--; s.takers <= 0 {
		delete(f.histories, key)
	}
	f.mu.Unlock()
	s.once.Do(func() { s.value.err = s.value.read(ctx, f.readers[feed.Source], feed.Query, length, f.now) })
	return &s.value
}

const (
	// fleetSamples bounds what is read of one fleet: 28 days of minutes for 500 members, in 160 MB.
	fleetSamples = 20_000_000
	// leastRead is read however large the fleet, so that a forecast can be made.
	leastRead = forecast.MinHistory + 2*time.Hour
)

var errTooMany = errors.New("too many members for this span")

// read takes as much of length as fits in fleetSamples, and starts again with less if the fleet proves larger.
func (h *history) read(ctx context.Context, r *ingest.Reader, q ingest.Query, length time.Duration, now time.Time) error {
	to := series.Align(now.Add(-r.Settle(q)), q.Step)
	for cut := false; ; cut = true {
		*h = history{Range: series.Range{From: series.Align(to.Add(-length), q.Step), To: to}, members: map[string]series.Series{}, cut: cut}
		err := r.Scan(ctx, q, h.From, h.To, func(b ingest.Batch) error {
			fits := max(leastRead, time.Duration(fleetSamples/max(1, len(b.Members), len(h.members)))*q.Step)
			if q.By != "" && length > fits+fits/4 {
				length = fits
				return errTooMany
			}
			h.add(b)
			return nil
		})
		if !errors.Is(err, errTooMany) {
			return err
		}
	}
}

// mostWarnings bounds the warnings of a server that words each differently.
const mostWarnings = 5

func (h *history) add(b ingest.Batch) {
	h.last = b
	for _, warning := range b.Warnings {
		if len(h.warnings) < mostWarnings && !slices.Contains(h.warnings, warning) {
			h.warnings = append(h.warnings, warning)
		}
	}
	for name, s := range b.Members {
		if b.Missing(name) != nil {
			continue
		}
		if _, known := h.members[name]; !known {
			h.members[name] = series.Missing(h.From, h.To, s.Step)
		}
		h.members[name].Fill(s)
	}
}

func (h *history) stale(s series.Series) bool {
	at, _, ok := s.Last()
	return !ok || h.To.Sub(at) > s.Step+demand.Patience(0, s.Step)
}
