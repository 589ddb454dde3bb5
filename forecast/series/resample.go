package series

import (
	"math"
	"time"
)

// Means returns the mean of s over each step of span, from its start. A sample that lies partly in a
// step counts by that part, and gaps do not count. A step with no sample in it is a gap.
func (s Series) Means(span Range, step time.Duration) Series {
	whole := float64(min(step, s.Step))
	return s.resample(span, step, func(values []float64, before, after time.Duration) float64 {
		var sum, weight float64
		for i, v := range values {
			overlap := s.Step
			if i == 0 {
				overlap -= before
			}
			if i == len(values)-1 {
				overlap -= after
			}
			if share := float64(overlap) / whole; !math.IsNaN(v) {
				sum, weight = sum+share*v, weight+share
			}
		}
		return sum / weight
	})
}

// Peaks is [Series.Means] for the highest sample that reaches into each step.
func (s Series) Peaks(span Range, step time.Duration) Series {
	return s.resample(span, step, func(values []float64, _, _ time.Duration) float64 {
		peak := math.NaN()
		for _, v := range values {
			if v > peak || math.IsNaN(peak) {
				peak = v
			}
		}
		return peak
	})
}

// resample gives merge the samples that reach into each step, and how much of the first lies before
// that step and of the last after it.
func (s Series) resample(span Range, step time.Duration, merge func(values []float64, before, after time.Duration) float64) Series {
	out := Missing(span.From, span.To, step)
	since, length := span.From.Sub(s.Start), time.Duration(len(s.Values))*s.Step
	for i := range out.Values {
		from := since + time.Duration(i)*step
		if from, to := max(from, 0), min(from+step, length); from < to {
			first, end := from/s.Step, (to+s.Step-1)/s.Step
			out.Values[i] = merge(s.Values[first:end], from-first*s.Step, end*s.Step-to)
		}
	}
	return out
}

// Cover returns the time from the start of the step of the clock's grid in which s starts, to the end of s.
// It is empty if s is.
func (s Series) Cover(step time.Duration) Range {
	if len(s.Values) == 0 {
		return Range{}
	}
	return Range{Align(s.Start, step), s.End()}
}
