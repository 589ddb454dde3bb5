package ingest

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const (
	// zerosUnseen is how far back the silence of a query that never had a sample counts as no load.
	zerosUnseen = time.Hour
	// zerosAfterLast is how long a silent member of a fleet counts as idle, and not as gone.
	zerosAfterLast = 7 * 24 * time.Hour
)

// activeSpans holds, by member, the span from its first sample to its last.
type activeSpans map[string]series.Range

func (seen activeSpans) add(member string, span series.Range) {
	if known, ok := seen[member]; ok {
		if known.From.Before(span.From) {
			span.From = known.From
		}
		if known.To.After(span.To) {
			span.To = known.To
		}
	}
	seen[member] = span
}

// Remember tells the reader of a member's newest sample from an earlier run. Under EmptyIsZero, a
// member that has been silent since is then idle rather than unknown.
func (r *Reader) Remember(q Query, member string, last time.Time) {
	if !q.EmptyIsZero {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.activeSpans(q).add(member, series.Range{From: last.Add(q.Step), To: last.Add(q.Step)})
}

// activeSpans returns those of the members of q. The caller holds r.mu.
func (r *Reader) activeSpans(q Query) activeSpans {
	state := r.state(q)
	if state.seen == nil {
		state.seen = activeSpans{}
	}
	return state.seen
}

// fillZeros writes 0 into the empty steps of b. Steps before a member's first sample stay empty: the
// source may keep nothing so old, and weeks of false zeros would be learned as the usual load.
func (r *Reader) fillZeros(q Query, b Batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.activeSpans(q)
	for member, s := range b.Members {
		s = s.Trim()
		seen.add(member, series.Range{From: s.Start, To: s.End()})
	}
	if recent := r.now().Add(-zerosUnseen); q.By == "" && b.To.After(recent) {
		seen.add("", series.Range{From: recent, To: b.To})
	}
	for member, span := range seen {
		if q.By != "" && !b.From.Before(span.To.Add(zerosAfterLast)) {
			delete(seen, member)
			continue
		}
		if b.faults[member] != nil || !span.From.Before(b.To) {
			continue
		}
		if _, ok := b.Members[member]; !ok {
			b.Members[member] = series.Missing(b.From, b.To, q.Step)
		}
		values := b.Members[member].Slice(span.From, b.To).Values
		for i, v := range values {
			if math.IsNaN(v) {
				values[i] = 0
			}
		}
	}
}
