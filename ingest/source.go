// Package ingest reads load history from a [Source], within limits that protect both that source
// and this process. Each kind of source has a package below this one.
package ingest

import (
	"context"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// A Source answers queries in its own language. It is safe for concurrent use.
type Source interface {
	// Read returns series that each cover [from, to), two multiples of step. A reply that is not
	// whole is an error. Errors are of type [*Error], and hold no secret.
	Read(ctx context.Context, query string, from, to time.Time, step time.Duration) (Result, error)
	// Settle returns how long after its step has ended a sample may still change.
	Settle(query string, step time.Duration) time.Duration
}

// An InstantSource can also say what a query's value is at one moment.
type InstantSource interface {
	// Instant returns series of one sample each.
	Instant(ctx context.Context, query string, at time.Time) (Result, error)
}

// A Linter is a source that can find faults in a query from its text alone.
type Linter interface {
	// Lint returns advice on a query for load, or an error for one that the source would not send.
	Lint(query string, step time.Duration) ([]Advice, error)
}

// Advice is a way in which a query may fail to measure total demand.
type Advice struct {
	Wrong      bool // the query cannot be right; otherwise it is only doubtful
	IfCounter  bool // only the data can tell: the advice holds if the values never fall
	Cause, Fix string
}

// PerReplica is the [Advice] for a query that averages over replicas.
func PerReplica(fix string) Advice {
	return Advice{Wrong: true, Cause: "the query is an average per replica, which falls when replicas are added, and not the total demand", Fix: fix}
}

// A Result is a source's answer to one query.
type Result struct {
	Series   []Labelled
	Warnings []string
}

// A Labelled series is one series of a [Result]. Beside numbers and NaN, which is a step with no
// sample, it may hold the marks [NotFinite] and [Withheld]. A [Reader] turns both into NaN, and
// neither is ever taken for zero.
type Labelled struct {
	Labels map[string]string
	series.Series
}

// A Query is what to read from a source, and how to understand the answer.
type Query struct {
	Text        string
	Step        time.Duration
	By          string  // the label whose values name the members of a fleet; "" demands one series, the member ""
	EmptyIsZero bool    // a step with no sample had no load
	Scale       float64 // multiplies every value; 0 is 1
}

// A Batch is one span of a query's history.
type Batch struct {
	series.Range
	Members  map[string]series.Series // each covers the whole range
	Warnings []string

	source string
	faults map[string]*Error // by member
}

// Faults returns, by member, why some of its samples could not be used.
func (b Batch) Faults() map[string]error {
	faults := make(map[string]error, len(b.faults))
	for member, fault := range b.faults {
		faults[member] = fault.from(b.source)
	}
	return faults
}

// Missing returns nil if the batch has a sample of member, and otherwise the cause with its remedy:
// an error of the kind [ErrEmpty], [ErrBadValue] or [ErrSeveralSeries].
func (b Batch) Missing(member string) error {
	if _, _, ok := b.Members[member].Last(); ok {
		return nil
	}
	if fault, ok := b.faults[member]; ok {
		return fault.from(b.source)
	}
	return Errorf(ErrEmpty, "the query matches nothing").from(b.source)
}
