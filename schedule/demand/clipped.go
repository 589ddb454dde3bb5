package demand

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const week = 7 * day

// A Clip is a level at which load stops, as at a rate limit or when the service is saturated. The
// real demand is then higher by an unknown amount.
type Clip struct {
	Level float64
	Share float64 // of the time that was looked at, spent at the level
}

func (c Clip) reason() schedule.Reason {
	return schedule.Reason{Kind: schedule.ReasonClipped, Expected: c.Level, Value: c.Share}
}

// Clipped looks for a clip in the last week of load, and in its last two days for a new limit.
func Clipped(load series.Series) (Clip, bool) {
	load = load.Trim()
	for _, span := range []time.Duration{week, 2 * day} {
		part := load.Tail(span)
		top := quantileOf(part.Values, 0.995)
		// A rate limit holds load within 2%, and saturation within about 6%.
		for _, width := range []float64{0.003, 0.015, 0.05} {
			if clip, ok := plateau(part, top, width); ok {
				return clip, true
			}
		}
	}
	return Clip{}, false
}

const (
	// A plateau lasts plateauShare of the time, and plateauTime, in all.
	plateauShare = 0.01
	plateauTime  = time.Hour
	// It holds pileUp times the samples of the band below it, which is shoulderWidths as wide. The
	// round top of a sine wave holds 0.8 times as many.
	pileUp         = 1.5
	shoulderWidths = 4
	// Load passes through at least flankLevels values on its way there, unlike a switch or a small count.
	flankLevels = 10
	// On it, load is at most calmShare as rough as on that way: a limit takes the noise off too.
	calmShare = 0.4
)

// plateau reports whether load piles up, and turns calm, within the given share below top.
func plateau(load series.Series, top, width float64) (Clip, bool) {
	edge, shoulderEdge := top*(1-width), top*(1-width*(1+shoulderWidths))
	var on, shoulder, all int
	for _, v := range load.Values {
		switch {
		case !measured(v):
			continue
		case v >= edge:
			on++
		case v >= shoulderEdge:
			shoulder++
		}
		all++
	}
	least := max(6, plateauShare*float64(all))
	if top <= 0 || float64(on) < max(least, pileUp*float64(shoulder)) {
		return Clip{}, false
	}
	var levels, calm, rough []float64
	for i, v := range load.Values {
		if !measured(v) || v < top/2 || i == 0 || i+1 == len(load.Values) {
			continue
		}
		before, after := load.Values[i-1], load.Values[i+1]
		switch roughness := math.Abs(before-2*v+after) / v; {
		case min(before, v, after) >= edge:
			calm = append(calm, roughness)
		case max(before, v, after) < edge && min(before, after) >= top/4:
			levels, rough = append(levels, v), append(rough, roughness)
		}
	}
	if float64(len(calm)) < least || time.Duration(len(calm))*load.Step < plateauTime {
		return Clip{}, false
	}
	slices.Sort(levels)
	noise := quantileOf(calm, 0.5)
	flat := noise == 0 && shoulder > 0 // rounding can make smooth load look as calm on the way
	if len(slices.Compact(levels)) < flankLevels || !flat && noise >= calmShare*quantileOf(rough, 0.5) {
		return Clip{}, false
	}
	level := quantileOf(slices.DeleteFunc(slices.Clone(load.Values), func(v float64) bool { return v < edge }), 0.5)
	return Clip{Level: level, Share: float64(on) / float64(all)}, true
}

// quantileOf returns a quantile of the measured values, or NaN if there are none. Of many it takes
// about a thousand, at a stride that shares no factor with an hour's minutes.
func quantileOf(values []float64, q float64) float64 {
	stride := 1 + 6*(len(values)/6000)
	picked := make([]float64, 0, len(values)/stride+1)
	for i := 0; i < len(values); i += stride {
		if measured(values[i]) {
			picked = append(picked, values[i])
		}
	}
	if len(picked) == 0 {
		return math.NaN()
	}
	return series.Rank(picked, int(q*float64(len(picked)-1)))
}
