package service

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// A feed is one query's history, shared by all the workloads that ask it. It outlives a reload.
type feed struct {
	flight
	config.Feed
	store   *store.Store
	terms   atomic.Pointer[feedTerms]
	view    atomic.Pointer[view]
	resumed bool // the store had history that was recent enough to forecast from

	// Only the fetch under way uses these.
	from     time.Time      // how far back history has been asked for
	informed *ingest.Reader // the reader that knows of the stored members

	coasted atomic.Int64 // Unix time to which some tracker has run on without this feed's samples
	stale   atomic.Bool  // the store has samples that the view lacks

	mu       sync.Mutex
	unstored []store.Samples
	imports  map[string]int // how often each member was imported
}

// feedTerms are the settings of a feed that a reload may change.
type feedTerms struct {
	reader *ingest.Reader
	window time.Duration // the longest history that a workload wants
}

// A view is a feed as one fetch left it. It never changes.
type view struct {
	primed   bool      // history is loaded, so a forecast may rest on it
	through  time.Time // the end of what will not be asked for again
	final    time.Time // the end of what trackers may learn
	newest   time.Time // the newest final sample of any member
	revision int       // rises when history changes behind the trackers
	members  map[string]member

	failure error         // of the latest fetch
	latest  *ingest.Batch // its last batch, which knows why a member is missing
}

type member struct {
	recent series.Series // the newest samples, final and provisional
	last   time.Time     // the stamp of the newest sample
}

// fault says why the latest fetch brought nothing for a member, or is nil.
func (v *view) fault(name string) error {
	if v.failure != nil || v.latest == nil {
		return v.failure
	}
	return v.latest.Missing(name)
}

func newFeed(spec config.Feed, st *store.Store, now time.Time) (*feed, error) {
	info, err := st.Feed(spec.ID)
	if err != nil {
		return nil, err
	}
	f := &feed{Feed: spec, store: st, from: info.From, imports: map[string]int{}}
	v := &view{through: info.Through, final: info.Through, members: map[string]member{}}
	for name, m := range info.Members {
		if v.newest = later(v.newest, m.Last); f.keeps(m.Last, now) {
			v.members[name] = member{last: m.Last}
		}
	}
	f.resumed = now.Sub(v.newest) < forecast.MaxHorizon
	f.view.Store(v)
	f.stale.Store(true)
	return f, nil
}

// history returns a member's final samples in [from, to), stored or not.
func (f *feed) history(name string, from, to time.Time) (series.Series, error) {
	f.mu.Lock()
	unstored := slices.Clone(f.unstored) // before the store is read, or a commit in between would hide them
	f.mu.Unlock()
	stored, err := f.store.Read(store.Key{Feed: f.ID, Member: name}, from, to)
	if err != nil || len(unstored) == 0 {
		return stored, err
	}
	all := series.Missing(series.Align(from, f.Query.Step), to, f.Query.Step)
	all.Fill(stored)
	for _, batch := range unstored {
		all.Fill(batch.Members[name].Slice(batch.From, batch.To))
	}
	return all.Trim(), nil
}

// revision differs once a member's history has changed behind its trackers.
func (f *feed) revision(v *view, name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return v.revision + f.imports[name]
}

// imported takes note of history that another process has put in the store.
func (s *Service) imported(k store.Key) {
	f := s.plan.Load().feeds[k.Feed]
	if f == nil {
		return
	}
	f.mu.Lock()
	f.imports[k.Member]++
	f.mu.Unlock()
	f.stale.Store(true)
	s.enqueue()
}
