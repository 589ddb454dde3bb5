package feed

import (
	"context"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
)

// A large fleet that is new takes minutes to read. Its recent samples are read first, and are kept up
// from then on. The rest follows one cohort of members at a time, so that each can be forecast from
// its whole history while those after it are still being read.

// A backfill is the history that a fleet has yet to read. It never changes.
type backfill struct {
	series.Range
	next string // the members whose names are before this have all of theirs
}

// backfillFeed names the store's record of a backfill, since the feed's own range is that of the
// members that were read first. It spans the backfill. It has a member for each value that next has
// had, after nextPrefix, and at last one that is named backfillDone.
func backfillFeed(id string) string { return "backfill/" + id }

const (
	nextPrefix   = "next/"
	backfillDone = "done"
)

// unfinishedBackfill returns what an earlier run left unread of a feed, or nil.
func (b *Buffer) unfinishedBackfill(id string) (*backfill, error) {
	info, err := b.describe(backfillFeed(id))
	if _, done := info.Members[backfillDone]; done || len(info.Members) == 0 {
		return nil, err
	}
	left := &backfill{Range: series.Range{From: info.From, To: info.Through}}
	for name := range info.Members {
		left.next = max(left.next, strings.TrimPrefix(name, nextPrefix))
	}
	return left, nil
}

// noteBackfill queues a member of the record. No commit has it without the samples that were queued before it.
func (r *fetch) noteBackfill(member string) {
	span, step := r.next.backfill.Range, r.Query.Step
	mark := series.Series{Start: span.To.Add(-step), Step: step, Values: []float64{1}}
	r.buffer.Add(store.Samples{Feed: backfillFeed(r.ID), Step: step, Range: span, Members: map[string]series.Series{member: mark}})
}

// planBackfill leaves all but the recent samples of a new feed for later, if it has several cohorts.
func (r *fetch) planBackfill(ctx context.Context, oldest time.Time) (err error) {
	span := series.Range{From: oldest, To: r.recentFrom(r.final)}
	if !r.followed || !r.isNew || len(r.next.members) > 0 || r.next.backfill != nil || !span.From.Before(span.To) {
		return nil
	}
	if r.cohorts, err = r.source.Reader.Cohorts(ctx, r.Query, "", span.To); err == nil && len(r.cohorts) > 1 {
		r.next.backfill = &backfill{Range: span}
		r.noteBackfill(nextPrefix)
	}
	return err
}

// readCohort reads the history of the next cohort.
func (r *fetch) readCohort(ctx context.Context) (err error) {
	left, cohorts := r.next.backfill, r.cohorts
	if r.cohorts = nil; len(cohorts) == 0 { // after a failure, the fleet is divided anew
		if cohorts, err = r.source.Reader.Cohorts(ctx, r.Query, left.next, left.To); err != nil {
			return err
		}
	}
	c, faults := cohorts[0], r.next.faults
	err = r.source.Reader.ScanCohort(ctx, c, left.Range, r.absorbOlder)
	if r.next.faults = faults; err != nil {
		return err
	}
	if r.takeOver(ctx, c.Names); ctx.Err() != nil {
		return ctx.Err()
	}
	if r.cohorts = cohorts[1:]; len(r.cohorts) > 0 {
		r.noteBackfill(nextPrefix + c.To)
		r.next.backfill = &backfill{left.Range, c.To}
	} else {
		r.noteBackfill(backfillDone)
		r.next.backfill, r.carried = nil, true
	}
	return nil
}

// Loaded reports whether the history of every member is loaded.
func (s *Snapshot) Loaded() bool { return s.loaded && s.backfill == nil }

// LoadedFor reports whether a member's history is loaded, so that a forecast may rest on it.
func (s *Snapshot) LoadedFor(member string) bool { return s.loaded && !s.Awaits(member) }

// Awaits reports whether a member's cohort has yet to be read.
func (s *Snapshot) Awaits(member string) bool {
	return s.backfill != nil && member >= s.backfill.next
}

// Backfilling reports whether another cohort is read right after this snapshot.
func (s *Snapshot) Backfilling() bool { return s.backfill != nil && s.Err == nil }
