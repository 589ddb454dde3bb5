// Package feed reads and keeps the history of one query. The service follows its feeds from cycle
// to cycle in a [Set], and a command takes one fetch of a feed with [Read].
package feed

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/flight"
	"github.com/floorcast/floorcast/internal/store"
)

// A Feed is one query's history, shared by all the workloads that ask it. Its methods are safe for
// concurrent use.
type Feed struct {
	config.Feed
	buffer    *Buffer
	followed  bool // it is fetched again and again, and trackers learn from it
	unrounded bool // see [Options.Unrounded]
	isNew     bool // the store had nothing of it
	resumed   bool // the store had history that was recent enough to forecast from
	terms     atomic.Pointer[terms]
	snapshot  atomic.Pointer[Snapshot]
	fetching  flight.Flight
	asked     atomic.Pointer[time.Time] // the time of the latest cycle, which a backfill keeps up with

	// Only the fetch under way uses these.
	from     time.Time       // how far back history has been asked for
	informed *ingest.Reader  // the reader that knows of the stored members
	carried  bool            // history from before an edit has been looked for
	cohorts  []ingest.Cohort // of the backfill, from the next on
	swept    time.Time       // when the whole of [sweepSpan] was last read again

	coasted  atomic.Int64 // Unix time to which some tracker has run on without this feed's samples
	outdated atomic.Bool  // the store has samples that the snapshot lacks

	mu      sync.Mutex
	imports map[string]int // how often each member was imported
}

// terms are the settings of a feed that a reload may change.
type terms struct {
	source  *Source
	settle  time.Duration    // the source's, for this query
	window  time.Duration    // how much history is wanted
	earlier time.Duration    // how much more a command takes from the store alone
	archive *Archive         // nil without a store
	inUse   map[string]*Feed // the feeds that the service follows
}

func newFeed(spec config.Feed, buffer *Buffer, followed bool, now time.Time) (*Feed, error) {
	info, err := buffer.describe(spec.ID)
	if err != nil {
		return nil, err
	}
	f := &Feed{Feed: spec, buffer: buffer, followed: followed, isNew: info.Through.IsZero(), from: info.From, imports: map[string]int{}}
	s := &Snapshot{feed: f, through: info.Through, final: info.Through, members: map[string]*member{}}
	if s.backfill, err = buffer.unfinishedBackfill(spec.ID); err != nil {
		return nil, err
	}
	if s.backfill != nil && !followed { // a command reads all that some member may lack
		f.from, s.backfill = s.backfill.To, nil
	}
	for name, m := range info.Members {
		if s.Newest = series.Later(s.Newest, m.Last); f.keeps(m.Last, now) {
			s.members[name] = &member{first: m.First, last: m.Last}
		}
	}
	f.resumed = now.Sub(s.Newest) < forecast.MaxHorizon
	f.snapshot.Store(s)
	f.outdated.Store(true)
	return f, nil
}

// Snapshot returns the feed as its latest fetch left it.
func (f *Feed) Snapshot() *Snapshot { return f.snapshot.Load() }

// Await reports whether the fetch under way, if any, ended before ctx did.
func (f *Feed) Await(ctx context.Context) bool { return f.fetching.Await(ctx) }

// History returns a member's final samples in [from, to), stored or not. It may cover less.
func (f *Feed) History(member string, from, to time.Time) (series.Series, error) {
	return history(f.buffer, f.terms.Load().source.sums(f.Query), f.Feed, member, from, to)
}

func (f *Feed) key(member string) store.Key { return store.Key{Feed: f.ID, Member: member} }

// coastAfter is how far a tracker may lag while its source fails. Past that it runs on through
// the gap, to keep its forecasts cheap, and is rebuilt if the source later fills the gap.
const coastAfter = 30 * time.Minute

// Horizon returns how far a tracker of m should have learned at now. If that is past m.Final, the
// member's revision changes once the source fills the gap.
func (f *Feed) Horizon(m Member, now time.Time) time.Time {
	to := series.Align(now.Add(-m.Settle-coastAfter), f.Query.Step)
	if !to.After(m.Final) {
		return m.Final
	}
	f.coastTo(to.Unix())
	return to
}

func (f *Feed) coastTo(unix int64) {
	for old := f.coasted.Load(); old < unix && !f.coasted.CompareAndSwap(old, unix); {
		old = f.coasted.Load()
	}
}

// Imported takes note of history that was put in the store behind the feed's back.
func (f *Feed) Imported(member string) {
	f.mu.Lock()
	f.imports[member]++
	f.mu.Unlock()
	f.outdated.Store(true)
}

// cacheMark starts a cached tracker. It changes when stored samples come to be read in a new way,
// so that no fit on the old reading is used.
const cacheMark = "feed 2\n"

// CachedTracker returns what [Feed.CacheTracker] was last given for a member, or nil.
func (f *Feed) CachedTracker(member string) []byte {
	data, _ := f.buffer.own.Load().Tracker(f.key(member)) // one that cannot be read is a miss
	if data, ok := bytes.CutPrefix(data, []byte(cacheMark)); ok {
		return data
	}
	return nil
}

// CacheTracker keeps a tracker for the next start, until the member's history changes behind it.
func (f *Feed) CacheTracker(member string, data []byte) error {
	return f.buffer.own.Load().PutTrackers(map[store.Key][]byte{f.key(member): append([]byte(cacheMark), data...)})
}
