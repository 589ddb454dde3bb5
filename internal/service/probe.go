package service

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/schedule"
)

// A probe is a query of which only the present value matters: a guard or a backlog.
type probe struct {
	flight
	query  ingest.Query
	reader *ingest.Reader
	fresh  time.Duration // how long an answer holds
	answer atomic.Pointer[answer]
}

type answer struct {
	at     time.Time
	values map[string]float64
	err    error
}

func (p *probe) read(ctx context.Context, now time.Time) {
	values, err := p.reader.Latest(ctx, p.query, now)
	p.answer.Store(&answer{now, values, err})
}

// value returns the member's value, or NaN where it is not known.
func (p *probe) value(member string, now time.Time) float64 {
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

func (p *probe) truth(member string, now time.Time) schedule.Truth {
	switch v := p.value(member, now); {
	case math.IsNaN(v):
		return schedule.Unreadable
	case v > 0:
		return schedule.True
	}
	return schedule.False
}

func (p *probe) failure() error {
	if a := p.answer.Load(); a != nil {
		return a.err
	}
	return nil
}
