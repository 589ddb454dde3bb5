package ingest

import (
	"context"
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// latestSteps is how many final steps [Reader.Latest] looks back over.
const latestSteps = 3

// Latest returns the present value of each member that has one. Where the source knows only whole
// steps, that is the largest of the newest final sample and the later ones, which may be partial.
// A member of a fleet whose value is unusable gets NaN, so that it is not taken for an absent one.
// A query for one series never gives an empty map: with no value, it fails or, under EmptyIsZero, gives 0.
func (r *Reader) Latest(ctx context.Context, q Query, now time.Time) (map[string]float64, error) {
	final := series.Align(now.Add(-r.Settle(q)), q.Step)
	got, err := r.request(ctx, q, false, func(ctx context.Context) (Result, error) {
		if source, ok := r.source.(InstantSource); ok {
			return source.Instant(ctx, q.Text, now)
		}
		return r.source.Read(ctx, q.Text, final.Add(-latestSteps*q.Step), series.Align(now, q.Step).Add(q.Step), q.Step)
	})
	if err := r.conclude(q, err); err != nil {
		return nil, err
	}
	g, err := group(q, got.Series)
	if err != nil {
		return nil, r.named(err)
	}
	if len(g.members) == 0 && g.unusable != nil {
		return nil, g.unusable.from(r.name)
	}
	values := make(map[string]float64, len(g.members))
	for member, s := range g.members {
		if v := present(s, final); !math.IsInf(v, 0) {
			values[member] = v * q.scale()
		} else if q.By == "" {
			return nil, Errorf(ErrBadValue, "the value is NaN or infinite").from(r.name)
		} else {
			values[member] = math.NaN()
		}
	}
	for member := range g.faults {
		values[member] = math.NaN()
	}
	if q.By == "" && len(values) == 0 {
		if !q.EmptyIsZero {
			return nil, Batch{source: r.name}.Missing("")
		}
		values[""] = 0
	}
	return values, nil
}

// present returns the largest of the last sample of s before final and those from final on.
func present(s series.Series, final time.Time) float64 {
	_, value, _ := s.Slice(s.Start, final).Last()
	for _, v := range s.Slice(final, s.End()).Values {
		if v > value || math.IsNaN(value) {
			value = v
		}
	}
	return value
}
