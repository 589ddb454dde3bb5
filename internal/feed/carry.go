package feed

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// Any edit of a query starts a new feed, which has only what the source still holds. Once that is
// read, the feed copies the older history of a stored series that agrees with it.

const (
	day = 24 * time.Hour
	// Two series agree if their hourly means differ by agreement at most, over leastOverlap or more.
	agreement    = 0.05
	leastOverlap = 2 // hours
	// mostTried bounds how many series, of those whose last day agrees, are compared in full.
	mostTried = 3
)

// twin returns what is stored of the same query with empty_is_zero the other way.
func (r *fetch) twin() (string, store.FeedInfo, error) {
	id := r.WithEmptyIsZero(!r.Query.EmptyIsZero).ID
	info, err := r.buffer.describe(id)
	return id, info, err
}

// takeOver gives some members their history from before an edit.
func (r *fetch) takeOver(ctx context.Context, names ingest.Names) {
	from := time.Unix(0, 0)
	if !r.followed {
		from = series.Align(r.final.Add(-r.window), r.Query.Step).Add(-r.earlier)
	}
	// Damage in a history that is no longer in use must not stop this one.
	if err := r.carry(ctx, names, from); err != nil {
		r.next.Warnings = append(slices.Clip(r.next.Warnings), fmt.Sprintf("the history of an earlier query was not taken over: %v", err))
	}
}

// carry is takeOver as far back as from.
func (r *fetch) carry(ctx context.Context, names ingest.Names, from time.Time) error {
	id, twin, err := r.twin()
	if err != nil {
		return err
	}
	for name, known := range twin.Members {
		if m := r.next.member(name); names.Has(name) && (m.first.IsZero() || known.First.Before(m.first)) {
			if err := cmp.Or(ctx.Err(), r.copy(&former{Key: store.Key{Feed: id, Member: name}, MemberInfo: known}, from, !r.Query.EmptyIsZero)); err != nil {
				return err
			}
		}
	}
	if r.archive == nil || !r.followed && !r.isNew {
		return nil
	}
	index, err := r.archive.index()
	if err != nil {
		return err
	}
	for name := range r.next.members {
		if !names.Has(name) {
			continue
		}
		if err := cmp.Or(ctx.Err(), r.carryMember(name, index[seriesKind{r.Query.Step, name}], from)); err != nil {
			return err
		}
	}
	return nil
}

// carryMember copies the older history of the candidate that agrees best with a member, if any does.
func (r *fetch) carryMember(name string, candidates []*former, from time.Time) error {
	type match struct {
		*former
		distance float64
	}
	var matches []match
	var left time.Time
	first, days := r.next.member(name).first, map[time.Time]series.Series{}
	for _, c := range candidates {
		retired := r.followed && r.inUse[c.Feed] == nil
		// Only a query that was just added is compared with those that are still in use.
		if c.Feed == r.ID || !retired && !r.isNew || !series.Later(c.First, from).Before(first.Add(-time.Hour)) || c.Last.Before(first) {
			continue
		}
		theirs, err := c.lastDay()
		if err != nil {
			return err
		}
		ours, ok := days[theirs.Start]
		if !ok {
			if ours, err = r.hourly(r.key(name), series.Range{From: theirs.Start, To: theirs.End()}); err != nil {
				return err
			}
			days[theirs.Start] = ours
		}
		switch d := distance(ours, theirs); {
		case math.IsNaN(d): // a last day without load says nothing
			matches = append(matches, match{c, agreement})
		case d <= agreement:
			matches = append(matches, match{c, d})
		case retired && r.now.Sub(c.Last) < schedule.StaleLimit:
			left = c.First
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(a.distance, b.distance), a.First.Compare(b.First)) })
	for _, c := range matches[:min(mostTried, len(matches))] {
		overlap := series.Range{From: series.Align(first, time.Hour).Add(time.Hour), To: series.Align(c.Last, time.Hour)}
		ours, err := r.hourly(r.key(name), overlap)
		theirs, theirErr := r.hourly(c.Key, overlap)
		if err := cmp.Or(err, theirErr); err != nil {
			return err
		}
		if distance(ours, theirs) <= agreement {
			return r.copy(c.former, from, false)
		}
	}
	if !left.IsZero() && r.final.Sub(first) < r.window-day {
		r.edit(name).left = left
	}
	return nil
}

// copy queues the samples of c from before the member's own load begins, and not before from.
func (r *fetch) copy(c *former, from time.Time, withoutZeros bool) error {
	step, to := r.Query.Step, c.Last.Add(r.Query.Step)
	own, err := r.buffer.Read(r.key(c.Member), c.First, to)
	if err != nil {
		return err
	}
	// Under empty_is_zero, a series that the source has lost begins with zeros that are not true.
	if i := slices.IndexFunc(own.Values, func(v float64) bool { return v > 0 || v == 0 && !r.Query.EmptyIsZero }); i >= 0 {
		to = own.Time(i)
	}
	load, err := r.buffer.Read(c.Key, from, series.Earlier(to, r.next.through))
	if err != nil {
		return err
	}
	for i, v := range load.Values {
		if v == 0 && withoutZeros {
			load.Values[i] = math.NaN()
		}
	}
	if load = load.Trim(); len(load.Values) == 0 {
		return nil
	}
	r.extend(r.edit(c.Member), load, series.Align(r.now, step), r.now)
	r.invalidate(c.Member)
	r.next.Newest = series.Later(r.next.Newest, load.End().Add(-step))
	r.buffer.Add(store.Samples{Feed: r.ID, Step: step, Range: series.Range{From: load.Start, To: load.End()}, Members: map[string]series.Series{c.Member: load}})
	return cmp.Or(r.copyHours(c), r.buffer.fatal())
}

func (r *fetch) hourly(k store.Key, span series.Range) (series.Series, error) {
	load, err := r.buffer.Read(k, span.From, span.To)
	return load.Means(span, time.Hour), err
}

// distance returns how far two series of the same hours lie apart, as a share of the larger. It is
// NaN where they have too few hours with load in common.
func distance(a, b series.Series) float64 {
	var apart, size float64
	hours := 0
	for i, x := range a.Values {
		if larger := max(x, b.Values[i]); larger > 0 {
			apart, size, hours = apart+math.Abs(x-b.Values[i]), size+larger, hours+1
		}
	}
	if hours < leastOverlap {
		return math.NaN()
	}
	return apart / size
}
