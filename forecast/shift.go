package forecast

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
)

// A shift is a sudden change of level that has lasted. History before it is scaled to the new
// level. Otherwise the profiles would take the change up day by day while the levels still hold
// it, and count it twice.
type shift struct {
	At     int64
	Factor float64 // 0 for no shift
}

// apply returns values, which start at step from, at the level after the shift.
func (s shift) apply(from int, values []float64) []float64 {
	if s.Factor == 0 {
		return values
	}
	values = slices.Clone(values)
	for n := range min(len(values), int(s.At)-from) {
		values[n] *= s.Factor
	}
	return values
}

// findShift looks for a shift in the last two weeks of values, which start at step from. It
// compares each hour with the same one a week earlier: at a shift that ratio jumps, and then holds.
func findShift(g grid, cal *calendar.Calendar, from int, values []float64) shift {
	size := g.steps(time.Hour)
	perDay, blocks := int(day/g.step)/size, len(values)/size
	week := 7 * perDay
	if day%(time.Duration(size)*g.step) != 0 || blocks < week+2*perDay {
		return shift{}
	}
	first := len(values) - blocks*size
	level := blockLevels(g, cal, from+first, values[first:], size)
	at := level.sharpestRise(max(week+perDay, blocks-2*week), perDay)
	if at == 0 {
		return shift{}
	}
	before, after := level.ratios(at-3*perDay, at, week), level.ratios(at, at+week, week)
	latest := level.ratios(blocks-max(1, perDay/8), blocks, week*((blocks-1-at)/week+1))
	if 2*len(before) < perDay || len(after) < perDay || len(latest) == 0 {
		return shift{}
	}
	usual, noiseBefore := centre(before)
	change, noiseAfter := centre(after)
	now, _ := centre(latest)
	clearly := shiftMargin + shiftNoises*(noiseBefore+noiseAfter) + shiftTrends*math.Abs(usual)
	if math.Abs(change) < clearly || math.Abs(now-change) > math.Abs(change)/2 || change < math.Log(leastFactor) {
		return shift{}
	}

	// Within the blocks on either side, the change is where the samples fit it best.
	start := first + (at-1)*size
	best, sum, least := start, 0.0, 0.0
	for n := start; n < start+2*size; n++ {
		if r := math.Log(values[n] / values[n-week*size]); finite(r) {
			sum += math.Abs(r) - math.Abs(r-change)
		}
		if sum < least {
			best, least = n+1, sum
		}
	}
	if len(values)-best < g.steps(shiftAge) {
		return shift{}
	}
	return shift{At: int64(from + best), Factor: math.Exp(change)}
}

// logLevels holds the log of the mean load in blocks of steps. It is not finite for holidays,
// gaps and zeros.
type logLevels []float64

func blockLevels(g grid, cal *calendar.Calendar, from int, values []float64, size int) logLevels {
	level := make(logLevels, len(values)/size)
	today, holiday := calendar.Day(math.MinInt32), false
	for b := range level {
		if d := cal.Day(g.time(from + b*size)); d != today {
			today, holiday = d, cal.Holiday(d)
		}
		var sum, n float64
		for _, v := range values[b*size:][:size] {
			if !math.IsNaN(v) && !holiday {
				sum, n = sum+v, n+1
			}
		}
		level[b] = math.Log(sum / n)
	}
	return level
}

// ratios returns the known log ratios of blocks [from, to) to those lag blocks earlier.
func (l logLevels) ratios(from, to, lag int) (all []float64) {
	for b := max(from, lag); b < min(to, len(l)); b++ {
		if r := l[b] - l[b-lag]; finite(r) {
			all = append(all, r)
		}
	}
	return all
}

// sharpestRise returns the block, from the given one on, at which the day after differs from last
// week by most more than the day before did. It is 0 if there is none.
func (l logLevels) sharpestRise(from, perDay int) (at int) {
	sums, week := make([]float64, len(l)+1), 7*perDay
	for b := week; b < len(l); b++ {
		sums[b+1] = sums[b]
		if r := l[b] - l[b-week]; finite(r) {
			sums[b+1] += r
		}
	}
	var most float64
	for b := from; b <= len(l)-perDay; b++ {
		if rise := math.Abs(sums[b+perDay]-sums[b]) - math.Abs(sums[b]-sums[b-perDay]); rise > most {
			at, most = b, rise
		}
	}
	return at
}

// centre sorts x, and returns its median and its mean distance from that.
func centre(x []float64) (median, distance float64) {
	slices.Sort(x)
	median = x[len(x)/2]
	for _, v := range x {
		distance += math.Abs(v-median) / float64(len(x))
	}
	return median, distance
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
