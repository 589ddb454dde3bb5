package cloudwatch

import (
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const day = 24 * time.Hour

// tiers lists, oldest first, the age past which CloudWatch keeps only a coarser period. Each age is
// an hour short, so that data does not cross over while it is being read.
var tiers = []struct{ age, period time.Duration }{
	{63*day - time.Hour, time.Hour},
	{15*day - time.Hour, 5 * time.Minute},
	{0, time.Minute},
}

// A part is a span of steps that is read at one period, a multiple of the step.
type part struct {
	series.Range
	step, period time.Duration
}

// parts splits span by the finest period that CloudWatch still has. Asking for a finer one would
// return nothing, and lose two of the four weeks that a forecast learns from.
func parts(span series.Range, step time.Duration, now time.Time) []part {
	var all []part
	for _, tier := range tiers {
		p := part{Range: span, step: step, period: step}
		for p.period%tier.period != 0 {
			p.period += step
		}
		if end := series.Align(now.Add(-tier.age), p.period).Add(p.period); tier.age > 0 && end.Before(p.To) {
			p.To = end
		}
		if p.From.Before(p.To) {
			all = append(all, p)
			span.From = p.To
		}
	}
	return all
}

// spread gives the value of the period that starts at start to each step in it.
func (p part) spread(start time.Time, value float64, add func(int64, float64)) {
	for at := start; at.Before(start.Add(p.period)); at = at.Add(p.step) {
		if p.Contains(at) {
			add(at.UnixMilli(), value)
		}
	}
}
