package feed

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

const (
	// catchUp is how long a span in which a source had nothing at all is asked for again. A source
	// that is catching up answers with success and no samples.
	catchUp = 20 * time.Minute
	// mostWarnings bounds the warnings of a server that words each differently.
	mostWarnings = 5
)

// A fetch reads what is new of one feed, and builds its next snapshot.
type fetch struct {
	*Feed
	*terms
	admit func(ingest.Batch) error // may end the fetch before a batch is kept; nil for none
	now   time.Time
	final time.Time // samples stamped before it should not change

	old, next Snapshot
	brought   map[string]time.Time // the stamp of the oldest final sample that is new or corrected
}

// fetch brings the feed up to now, and reads one cohort of a backfill. If ctx ends first, the snapshot stays.
func (f *Feed) fetch(ctx context.Context, now time.Time, admit func(ingest.Batch) error) {
	r := fetch{Feed: f, terms: f.terms.Load(), admit: admit, now: now, old: *f.Snapshot()}
	r.final = series.Align(now.Add(-r.settle), f.Query.Step)
	r.next, r.brought = r.old, make(map[string]time.Time, len(r.old.members))
	r.next.members = maps.Clone(r.old.members)
	coasted := f.coasted.Swap(0)

	var err, backfillErr error
	if !r.old.Backfilling() || !r.old.at.Equal(now) {
		r.next.Warnings, r.next.faults = nil, nil
		err = r.read(ctx)
	}
	if err == nil && r.next.backfill != nil {
		backfillErr = r.readCohort(ctx)
	}
	if ctx.Err() != nil {
		f.coastTo(coasted)
		return
	}
	// Trackers run on while a slow fetch is under way, too.
	r.revise(time.Unix(max(coasted, f.coasted.Load()), 0))
	if r.next.Err = cmp.Or(err, backfillErr); err == nil {
		r.next.at, r.next.final, r.next.loaded = now, r.final, true
	} else {
		f.coastTo(coasted)
		r.next.final = series.Later(r.next.final, r.next.through)
		// Half a backfill is no history: a forecast from it would take the rest for a week's outage.
		r.next.loaded = r.old.loaded || f.resumed
	}
	r.next.mostLag = 0
	for name, m := range r.next.members {
		if !f.keeps(m.last, now) {
			delete(r.next.members, name)
		} else if now.Sub(m.last) < m.lag+sweepSpan {
			r.next.mostLag = max(r.next.mostLag, m.lag)
		}
	}
	f.snapshot.Store(new(r.next))
}

// keeps reports whether a member whose newest sample is from last still belongs to the feed.
func (f *Feed) keeps(last, now time.Time) bool {
	return !f.followed || f.Query.By == "" || now.Sub(last) <= schedule.StaleLimit
}

// revise marks each member that was brought a sample which its trackers may have passed.
func (r *fetch) revise(coasted time.Time) {
	for name, first := range r.brought {
		if first.Before(series.Later(coasted, r.old.final.Add(-r.old.member(name).lag))) {
			r.invalidate(name)
		}
	}
}

// invalidate has a member's trackers rebuilt, now and after a restart.
func (r *fetch) invalidate(name string) {
	if r.followed && !r.next.Awaits(name) {
		r.edit(name).revision++
		_ = r.buffer.own.Load().DropTracker(r.key(name)) // the rebuilt tracker replaces it anyway
	}
}

func (r *fetch) read(ctx context.Context) error {
	step := r.Query.Step
	oldest := series.Align(r.final.Add(-r.window), step)
	if r.old.final.After(r.now) { // the clock has gone back
		r.next.through = series.Earlier(r.next.through, series.Align(series.Earlier(series.Later(r.next.Newest, oldest), r.final), step))
		r.next.final, r.next.at = r.next.through, time.Time{}
		r.next.revision++
		r.startOver()
	}
	if err := r.recall(); err != nil {
		return err
	}
	if r.source.Err != nil {
		return r.source.Err
	}
	// Retention may have cut a little off the start, which is not worth a refit of every tracker.
	wanted := oldest
	if r.followed {
		wanted = oldest.Add(forecast.RefitPeriod)
	}
	if err := r.planBackfill(ctx, oldest); err != nil {
		return err
	}
	if r.next.backfill != nil {
		r.from, oldest = r.next.backfill.From, series.Later(oldest, r.next.backfill.To)
	} else if wanted.Before(r.from) {
		if err := r.source.Reader.Scan(ctx, r.Query, oldest, series.Earlier(r.from, r.final), r.absorbOlder); err != nil {
			return err
		}
		r.from = oldest
	}
	if r.from.IsZero() {
		r.from = oldest
	}
	from := oldest
	if r.old.through.After(oldest) {
		from = series.Later(oldest, r.rereadFrom())
	}
	r.next.through = series.Later(r.next.through, oldest)
	if err := r.source.Reader.Scan(ctx, r.Query, from, r.now, r.absorb); err != nil || r.carried || r.next.backfill != nil {
		return err
	}
	r.takeOver(ctx, ingest.Names{})
	r.carried = ctx.Err() == nil
	return nil
}

// startOver takes the next snapshot, as it stands, for the one that this fetch adds to.
func (r *fetch) startOver() {
	r.old = r.next
	r.old.members = maps.Clone(r.next.members)
	if r.old.at.IsZero() {
		r.old.at = r.old.final.Add(r.settle) // or a little later, in an earlier run
	}
}

// recall brings the snapshot, and a new reader, up to date with the store.
func (r *fetch) recall() (err error) {
	outdated := r.outdated.Swap(false)
	if !outdated && r.informed == r.source.Reader {
		return nil
	}
	defer func() {
		if err != nil {
			r.outdated.Store(true)
		}
	}()
	info, err := r.buffer.describe(r.ID)
	if err != nil {
		return err
	}
	if err := r.inform(info); err != nil {
		return err
	}
	for name, known := range info.Members {
		// A command compares nothing, and need not read every member of a fleet to use one.
		if !outdated || !r.followed || !r.keeps(known.Last, r.now) {
			continue
		}
		end := series.Later(r.next.through, known.Last.Add(r.Query.Step))
		load, err := r.buffer.Read(r.key(name), r.recentFrom(end), end)
		if err != nil {
			return err
		}
		m := r.edit(name)
		m.first = known.First
		r.extend(m, load, end, r.now)
	}
	if !r.old.loaded {
		err = r.recallDelays()
	}
	r.startOver()
	return err
}

// inform tells the reader of the stored members, or of those from before empty_is_zero was set.
func (r *fetch) inform(info store.FeedInfo) (err error) {
	if r.informed = r.source.Reader; r.informed == nil || !r.Query.EmptyIsZero {
		return nil
	}
	if len(info.Members) == 0 {
		_, info, err = r.twin()
	}
	for name, known := range info.Members {
		r.informed.Remember(r.Query, name, known.Last)
	}
	return err
}

// edit returns the named member of the next snapshot, as this fetch's own copy.
func (r *fetch) edit(name string) *member {
	m := r.next.members[name]
	if m == nil || m == r.old.members[name] {
		m = new(*r.next.member(name))
		r.next.members[name] = m
	}
	return m
}

// recentFrom returns the start of the recent samples that end at end. They hold what a decision
// looks at, what is read again, and enough of a sum to show its period.
func (r *fetch) recentFrom(end time.Time) time.Time {
	step := r.Query.Step
	span := max(demand.RecentSpan, 3*step, r.settle+sweepSpan+2*step)
	if r.source.sums(r.Query) {
		span = max(span, rhythmSpan)
	}
	return series.Align(end.Add(-span), step)
}

// extend gives m new recent samples, which end at end: its own before keep, and then those of load.
func (r *fetch) extend(m *member, load series.Series, end, keep time.Time) {
	if measured := load.Trim(); len(measured.Values) > 0 {
		if m.first.IsZero() || measured.Start.Before(m.first) {
			m.first = measured.Start
		}
		m.last = series.Later(m.last, measured.End().Add(-measured.Step))
	}
	if end.Before(r.recentFrom(r.now)) && end.After(r.old.through) { // a backfill that has far to go
		m.recent = series.Series{}
		return
	}
	recent := series.Missing(r.recentFrom(end), end, r.Query.Step)
	recent.Fill(m.recent.Slice(recent.Start, keep))
	recent.Fill(load)
	if m.recent = recent; r.source.sums(r.Query) {
		_, m.period = spread(recent, r.Query, end)
	}
	r.allowFor(m)
}

// absorb takes one batch into the snapshot, and queues what is final, and new, for the store.
func (r *fetch) absorb(b ingest.Batch) error {
	if err := r.receive(b); err != nil {
		return err
	}
	for name, m := range r.next.members {
		// What was provisional has been read again, and is no longer there.
		if _, ok := b.Members[name]; !ok && m == r.old.members[name] && m.recent.End().After(series.Later(b.From, r.old.final.Add(-m.lag))) {
			r.edit(name).recent = m.recent.Slice(time.Time{}, series.Later(b.From, r.old.final.Add(-m.lag)))
		}
	}
	through := series.Earlier(b.To, series.Align(r.final.Add(-catchUp), r.Query.Step))
	kept := make(map[string]series.Series, len(b.Members))
	var delayed []string
	for name, load := range b.Members {
		if last, _, ok := load.Slice(b.From, r.final).Last(); ok {
			through, r.next.Newest = series.Later(through, last.Add(load.Step)), series.Later(r.next.Newest, last)
		} else if load.Measured() == 0 && r.next.members[name] == nil {
			continue
		}
		old, m := r.old.member(name), r.edit(name)
		if seen := r.compare(load, old); seen != (lateness{}) && m.delay.learn(seen, r.now) {
			delayed = append(delayed, name)
		}
		r.extend(m, load, b.To, series.Later(b.From, r.old.final.Add(-old.lag)))
		fresh := load.Slice(b.From, r.final.Add(-m.lag)).Trim()
		if len(fresh.Values) == 0 {
			continue
		}
		if _, ok := r.brought[name]; !ok {
			r.brought[name] = fresh.Start
		}
		if 2*len(fresh.Values) < len(load.Values) {
			fresh.Values = slices.Clone(fresh.Values) // lets go of what was only read again
		}
		kept[name] = fresh
	}
	r.recordDelays(delayed)
	if len(kept) > 0 || through.After(r.next.through) {
		r.next.through = series.Later(r.next.through, through)
		r.buffer.Add(store.Samples{Feed: r.ID, Step: r.Query.Step, Range: series.Range{From: b.From, To: series.Earlier(b.To, r.next.through)}, Members: kept})
	}
	return r.buffer.fatal()
}

// absorbOlder queues a batch from before the stored history.
func (r *fetch) absorbOlder(b ingest.Batch) error {
	if err := r.receive(b); err != nil {
		return err
	}
	for name, load := range b.Members {
		if load = load.Trim(); len(load.Values) > 0 {
			r.prepend(name, series.Range{From: load.Start, To: load.End().Add(-load.Step)})
		}
	}
	r.buffer.Add(store.Samples{Feed: r.ID, Step: r.Query.Step, Range: b.Range, Members: b.Members})
	return r.buffer.fatal()
}

// prepend takes note of older samples of a member, by the stamps of the first and the last.
func (r *fetch) prepend(name string, stamps series.Range) {
	m := r.edit(name)
	if m.first.IsZero() || stamps.From.Before(m.first) {
		m.first = stamps.From
	}
	m.last = series.Later(m.last, stamps.To)
	r.invalidate(name)
}

// receive notes what a batch says besides its samples, and makes those what they will be when they
// are read back from the store.
func (r *fetch) receive(b ingest.Batch) error {
	if r.admit != nil {
		if err := r.admit(b); err != nil {
			return err
		}
	}
	for _, warning := range b.Warnings {
		if len(r.next.Warnings) < mostWarnings && !slices.Contains(r.next.Warnings, warning) {
			r.next.Warnings = append(slices.Clip(r.next.Warnings), warning)
		}
	}
	r.next.faults = b.Faults()
	for _, load := range b.Members {
		for i, v := range load.Values {
			if !math.IsNaN(v) && !r.unrounded {
				load.Values[i] = store.Round(v)
			}
		}
	}
	return nil
}
