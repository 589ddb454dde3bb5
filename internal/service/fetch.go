package service

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// lateness is how long a span in which a source had nothing at all is asked for again. A source
// that is catching up answers with success and no samples.
const lateness = 20 * time.Minute

// A fetch reads what is new of one feed, and builds its next view.
type fetch struct {
	*feed
	service *Service
	reader  *ingest.Reader
	now     time.Time
	final   time.Time // samples stamped before it will not change
	handed  time.Time // trackers may have passed everything before it
	first   time.Time // the stamp of the oldest final sample that it brought; zero for none
	next    view
	fresh   map[string]bool // the members whose recent samples are this fetch's own copy
}

func (s *Service) fetch(ctx context.Context, f *feed, now time.Time) {
	terms, old := f.terms.Load(), f.view.Load()
	r := fetch{feed: f, service: s, reader: terms.reader, now: now, next: *old, fresh: make(map[string]bool, len(old.members))}
	r.final = series.Align(now.Add(-r.reader.Settle(f.Query)), f.Query.Step)
	r.next.members, r.next.latest = maps.Clone(old.members), nil
	if old.primed {
		r.handed = later(old.final, time.Unix(f.coasted.Swap(0), 0))
	}

	err := r.read(ctx, series.Align(r.final.Add(-terms.window-forecast.RefitPeriod), f.Query.Step))
	if ctx.Err() != nil {
		return
	}
	// Trackers run on while a slow fetch is under way, too.
	if handed := later(r.handed, time.Unix(f.coasted.Load(), 0)); !r.first.IsZero() && r.first.Before(handed) {
		r.next.revision++
	}
	if r.next.failure = err; err == nil {
		r.next.final, r.next.primed = r.final, true
	} else {
		f.coasted.Store(max(r.handed.Unix(), f.coasted.Load()))
		r.next.final = later(r.next.final, r.next.through)
		// Half a backfill is no history: a forecast from it would take the rest for a week's outage.
		r.next.primed = old.primed || f.resumed
	}
	maps.DeleteFunc(r.next.members, func(_ string, m member) bool { return !f.keeps(m.last, now) })
	f.view.Store(&r.next)
	s.reportFetch(f, old, &r.next)
}

// keeps reports whether a member whose newest sample is from last still belongs to the feed.
func (f *feed) keeps(last, now time.Time) bool {
	return f.Query.By == "" || now.Sub(last) <= schedule.StaleLimit
}

func (r *fetch) read(ctx context.Context, oldest time.Time) error {
	if r.next.final.After(r.now) { // the clock has gone back
		r.next.through = earlier(r.next.through, series.Align(earlier(later(r.next.newest, oldest), r.final), r.Query.Step))
		r.next.final = r.next.through
		r.next.revision++
	}
	if err := r.recall(); err != nil {
		return err
	}
	if !r.from.IsZero() && oldest.Before(r.from.Add(-forecast.RefitPeriod)) { // `history` was raised
		if err := r.reader.Scan(ctx, r.Query, oldest, r.from, r.absorbOlder); err != nil {
			return err
		}
		r.from = oldest
	}
	if r.from.IsZero() {
		r.from = oldest
	}
	r.next.through = later(r.next.through, oldest)
	return r.reader.Scan(ctx, r.Query, r.next.through, r.now, r.absorb)
}

// recall brings the view, and a new reader, up to date with the store.
func (r *fetch) recall() error {
	stale := r.stale.Swap(false)
	if !stale && r.informed == r.reader {
		return nil
	}
	info, err := r.store.Feed(r.ID)
	if err != nil {
		return err
	}
	r.informed = r.reader
	for name, m := range info.Members {
		r.reader.Remember(r.Query, name, series.Range{From: m.First, To: m.Last})
		if stale && r.keeps(m.Last, r.now) {
			span := r.recentSpan()
			load, err := r.history(name, span.From, span.To)
			if err != nil {
				r.stale.Store(true)
				return err
			}
			r.note(name, load, m.Last)
		}
	}
	return nil
}

func (r *fetch) recentSpan() series.Range {
	step := r.Query.Step
	return series.Range{From: series.Align(r.now.Add(-max(demand.RecentSpan, 3*step)), step), To: series.Align(r.now, step)}
}

// note adds samples, the newest of which is stamped last, to what the view knows of a member.
func (r *fetch) note(name string, load series.Series, last time.Time) {
	m, span := r.next.members[name], r.recentSpan()
	if last.Before(span.From) {
		r.next.members[name] = member{recent: m.recent, last: later(m.last, last)}
		return
	}
	if !r.fresh[name] {
		own := series.Missing(span.From, span.To, r.Query.Step)
		own.Fill(m.recent.Slice(span.From, r.next.through)) // what was provisional is read again
		m.recent, r.fresh[name] = own, true
	}
	m.recent.Fill(load)
	r.next.members[name] = member{recent: m.recent, last: later(m.last, last)}
}

// absorb takes one batch into the view, and queues its final samples for the store.
func (r *fetch) absorb(b ingest.Batch) error {
	through := earlier(b.To, series.Align(r.final.Add(-lateness), r.Query.Step))
	for name, m := range r.next.members {
		if _, ok := b.Members[name]; !ok && !r.fresh[name] {
			r.next.members[name] = member{recent: m.recent.Slice(time.Time{}, r.next.through), last: m.last}
		}
	}
	for name, load := range b.Members {
		round(load)
		if last, _, ok := load.Last(); ok {
			r.note(name, load, last)
		}
		if last, _, ok := load.Slice(b.From, r.final).Last(); ok {
			through, r.next.newest = later(through, last.Add(load.Step)), later(r.next.newest, last)
			first := load.Slice(b.From, r.final).Trim().Start
			r.first = earlier(cmp.Or(r.first, first), first)
		}
	}
	if through.After(r.next.through) {
		r.service.keep(r.feed, store.Samples{Feed: r.ID, Step: r.Query.Step, Range: series.Range{From: r.next.through, To: through}, Members: b.Members})
		r.next.through = through
	}
	r.next.latest = &b
	return nil
}

// absorbOlder queues a batch from before the stored history.
func (r *fetch) absorbOlder(b ingest.Batch) error {
	for name, load := range b.Members {
		round(load)
		if err := r.store.DropTracker(store.Key{Feed: r.ID, Member: name}); err != nil {
			return err
		}
		r.next.revision++
	}
	r.service.keep(r.feed, store.Samples{Feed: r.ID, Step: r.Query.Step, Range: b.Range, Members: b.Members})
	return nil
}

// round makes samples what they will be when they are read back from the store.
func round(load series.Series) {
	for i, v := range load.Values {
		if !math.IsNaN(v) {
			load.Values[i] = store.Round(v)
		}
	}
}

func (s *Service) reportFetch(f *feed, old, next *view) {
	s.metrics.fetched(f.Source, next.failure)
	log := s.log.With("source", f.Source, "feed", f.ID)
	switch {
	case next.failure != nil && old.failure == nil:
		log.Warn("a query failed", "error", next.failure)
	case next.failure == nil && old.failure != nil:
		log.Info("a query works again")
	case next.primed && !old.primed:
		log.Debug("history is loaded", "series", len(next.members))
	}
	for _, warning := range next.warnings() {
		if !slices.Contains(old.warnings(), warning) {
			log.Warn("the source warns", "warning", warning)
		}
	}
}

func (v *view) warnings() []string {
	if v.latest == nil {
		return nil
	}
	return v.latest.Warnings
}
