package evaluate

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	minutesADay = int(day / time.Minute)
	// ordinaryDay is how far a day of a pattern may stay from the usual level. One that was further,
	// such as a holiday, would otherwise come back every other week.
	ordinaryDay = 0.1
	// pedestal is the share of a day's mean load that is added to both sides of a ratio of loads,
	// which then exists at times that are usually idle too.
	pedestal = 0.1
	// idleShare of the pedestal is what rounding and a smooth forecast leave of no load.
	idleShare = 0.01
)

// patternSpan returns how much of a history is repeated: whole weeks if it can, and never what the
// first forecasts need to learn from.
func patternSpan(history time.Duration) time.Duration {
	if history >= 3*week {
		return 2 * week
	}
	return min(week, history.Truncate(day)-day)
}

// A pattern is the last days of a signal in minutes: the load that came, and what is usual then.
type pattern struct {
	load  series.Series // NaN in gaps, events and excluded spans
	usual []float64
	means []float64 // of usual, for each day
}

func newPattern(s Signal, usual series.Series, span series.Range) pattern {
	p := pattern{load: withNoise(s.Load, span), usual: simulate.Resample(usual, span, time.Minute)}
	for _, r := range slices.Concat(s.Options.Exclude, s.Options.EventsIn(span.From, span.To)) {
		unusual := p.load.Slice(r.From, r.To).Values
		for i := range unusual {
			unusual[i] = math.NaN()
		}
	}

	levels := make([]float64, len(p.usual)/minutesADay) // each day's load over the usual
	for d := range levels {
		var came, usual float64
		for i := d * minutesADay; i < (d+1)*minutesADay; i++ {
			if v := p.load.Values[i]; !math.IsNaN(v) {
				came, usual = came+v, usual+p.usual[i]
			}
		}
		if levels[d] = 1; usual > 0 {
			levels[d] = came / usual
		}
	}
	middle := slices.Sorted(slices.Values(levels))[len(levels)/2]
	for d, level := range levels {
		usual := p.usual[d*minutesADay:][:minutesADay]
		for i := range usual {
			usual[i] *= min(max(middle, level/(1+ordinaryDay)), level/(1-ordinaryDay))
		}
		p.means = append(p.means, series.Mean(usual))
	}
	return p
}

// withNoise returns a span of s in minutes. The noise of [roughened] was measured on samples of five
// minutes. Between longer ones load wanders further than within a minute, by the root of their length.
func withNoise(s series.Series, span series.Range) series.Series {
	smooth := series.Series{Start: span.From, Step: time.Minute, Values: simulate.Resample(s, span, time.Minute)}
	if s.Step > time.Minute {
		share := min(1, math.Sqrt(5/s.Step.Minutes()))
		for i, v := range roughened(s, span, time.Minute).Values {
			smooth.Values[i] += share * (v - smooth.Values[i])
		}
	}
	return smooth
}

// time returns the time in the pattern of a minute of a future.
func (p *pattern) time(minute int) time.Time { return p.load.Time(minute % len(p.usual)) }

// A future is a pattern that is repeated along a median.
type future struct {
	pattern *pattern
	median  series.Series // in minutes, from where the pattern starts anew
	means   []float64     // of the median, for each day
}

func (p pattern) along(median series.Series, from time.Time) future {
	f := future{pattern: &p, median: series.Series{Start: from, Step: time.Minute}}
	f.median.Values = simulate.Resample(median, series.Range{From: from, To: median.End().Add(schedule.StaleLimit)}, time.Minute)
	for values := range slices.Chunk(f.median.Values, minutesADay) {
		f.means = append(f.means, series.Mean(values))
	}
	return f
}

// A stretch takes a load of a pattern to one of a future:
//
//	(future + pedestal) / (median + pedestal) = (load + pedestal) / (usual + pedestal)
//
// On an ordinary day, where the median is a multiple of the usual load, it is that multiple.
type stretch struct{ from, ratio, to, level float64 }

func (f *future) stretchAt(minute int, median, usual, level float64) stretch {
	from, to := pedestal*f.pattern.means[minute%len(f.pattern.usual)/minutesADay], pedestal*f.means[minute/minutesADay]
	if from == 0 {
		return stretch{to: -median * level}
	}
	return stretch{from, level * (median + to) / (usual + from), level * to, level * to / from}
}

func (s stretch) of(load float64) float64 {
	if v := (load+s.from)*s.ratio - s.to; v > idleShare*s.to {
		return v
	}
	return 0
}

func (s stretch) peak(p schedule.Peak) schedule.Peak {
	return schedule.Peak{Expected: s.of(p.Expected), High: s.of(p.High)}
}

// load returns the load of a minute. Where the pattern has a gap, that is the median.
func (f *future) load(minute int) float64 {
	i, median := minute%len(f.pattern.usual), f.median.Values[minute]
	if v := f.pattern.load.Values[i]; !math.IsNaN(v) {
		return f.stretchAt(minute, median, f.pattern.usual[i], 1).of(v)
	}
	return median
}

// stretch turns what a decision knew at that time of the pattern into what it knows at a minute of
// the future, with the load so many times as high.
func (f *future) stretch(in *schedule.SignalInput, minute, leadMinutes int, level float64) {
	var median, usual float64
	known := in.Knowledge == schedule.Forecasted
	for m := minute; m < min(minute+leadMinutes, len(f.median.Values)); m++ {
		i := m % len(f.pattern.usual)
		if v := f.median.Values[m]; v > median {
			median = v
		}
		usual, known = max(usual, f.pattern.usual[i]), known && !math.IsNaN(f.pattern.load.Values[i])
	}
	if !known {
		peak := schedule.Peak{Expected: level * median, High: level * median}
		*in = schedule.SignalInput{Knowledge: schedule.Forecasted, Peak: peak, Estimate: schedule.Estimate{Peak: peak}}
		return
	}
	s, e := f.stretchAt(minute, median, usual, level), &in.Estimate
	in.Peak, in.Surge.Peak, e.Peak = s.peak(in.Peak), s.peak(in.Surge.Peak), s.peak(e.Peak)
	e.Usual = schedule.Usual{Rise: e.Usual.Rise * s.level, Highest: e.Usual.Highest * s.level}
	if e.Foreseen > 0 {
		e.Foreseen = s.of(e.Foreseen)
	}
	in.Later = slices.Clone(in.Later) // they are the tape's
	for i := range in.Later {
		in.Later[i].Peak = in.Later[i].Peak.Times(s.level)
	}
}
