package feed

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/flight"
	"github.com/floorcast/floorcast/schedule"
)

// A Probe is a query of which only the present value matters: a guard or a backlog.
type Probe struct {
	query   ingest.Query
	reader  *ingest.Reader
	fresh   time.Duration // how long an answer holds
	reading flight.Flight
	answer  atomic.Pointer[answer]
}

type answer struct {
	at     time.Time
	values map[string]float64
	err    error
}

func (p *Probe) read(ctx context.Context, now time.Time) {
	values, err := p.reader.Latest(ctx, p.query, now)
	p.answer.Store(&answer{now, values, err})
}

// Await reports whether the read under way, if any, ended before ctx did.
func (p *Probe) Await(ctx context.Context) bool { return p.reading.Await(ctx) }

// Value returns the member's value, or NaN where it is not known.
func (p *Probe) Value(member string, now time.Time) float64 {
	a := p.answer.Load()
	if a == nil || a.err != nil || now.Sub(a.at).Abs() >= p.fresh {
		return math.NaN()
	}
	if p.query.By == "" {
		member = ""
	}
	v, ok := a.values[member]
	if !ok && !p.query.EmptyIsZero {
		return math.NaN()
	}
	return v
}

// Truth returns the member's value as that of a guard.
func (p *Probe) Truth(member string, now time.Time) schedule.Truth {
	switch v := p.Value(member, now); {
	case math.IsNaN(v):
		return schedule.Unreadable
	case v > 0:
		return schedule.True
	}
	return schedule.False
}

// Err says why the latest read failed, or is nil.
func (p *Probe) Err() error {
	if a := p.answer.Load(); a != nil {
		return a.err
	}
	return nil
}
