package longrange

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
)

// days are the mean loads of consecutive local days.
type days struct {
	calendar *calendar.Calendar
	first    calendar.Day
	means    []float64 // as multiples of unit; NaN for a day with too few samples
	holidays []bool
	unit     float64 // the mean of them all, which is 0 for no load
}

// daysOf returns the days of history that are over by end, or nearly so.
func daysOf(c *calendar.Calendar, history []series.Series, unusual []series.Range, end time.Time) days {
	start := end
	for _, s := range history {
		if s = s.Slice(end.Add(-MaxHistory), end).Trim(); len(s.Values) > 0 && s.Start.Before(start) {
			start = s.Start
		}
	}
	d := days{calendar: c, first: c.Day(start)}
	n := int(c.Day(end.Add(-1))-d.first) + 1
	covered := make([]float64, n) // hours
	d.means, d.holidays = slices.Repeat([]float64{math.NaN()}, n), make([]bool, n)
	for _, s := range history {
		sums, hours := make([]float64, n), make([]float64, n)
		eachOrdinary(c, s.Slice(start, end), unusual, func(clock time.Duration, v float64) {
			i := min(max(0, int(recur.DayOf(clock)-d.first)), n-1)
			sums[i], hours[i] = sums[i]+v*s.Step.Hours(), hours[i]+s.Step.Hours()
		})
		for i := range hours {
			if hours[i] > 0 && hours[i] >= covered[i] {
				d.means[i], covered[i] = sums[i]/hours[i], hours[i]
			}
		}
	}
	// A signal may exist only in office hours, so a day is held against the others and not against 24 hours.
	enough := leastCover * median(slices.DeleteFunc(slices.Clone(covered), func(hours float64) bool { return hours == 0 }))
	for i := range d.means {
		if d.holidays[i] = c.Holiday(d.first + calendar.Day(i)); covered[i] < enough {
			d.means[i] = math.NaN()
		}
	}
	d.unit = series.Mean(d.means)
	for i, v := range d.means {
		if d.means[i] = v / d.unit; d.unit == 0 {
			d.means[i] = v + 1
		}
	}
	return d
}

// weekday returns the index of day i in [shape.weekdays].
func (d days) weekday(i int) int { return ((int(d.first)+i)%7 + 7) % 7 }

// logs returns the log of each day's mean. A day with no load counts as one with very little.
func (d days) logs() []float64 {
	logs := make([]float64, len(d.means))
	for i, v := range d.means {
		logs[i] = math.Log(max(v, leastLoad))
	}
	return logs
}

// A path is the log of the level of load from day to day, in the units of its [days].
type path struct {
	origin  int     // the last day of the history
	level   float64 // at the origin
	recent  float64 // how far the last week was above that
	slope   float64 // a day
	damping float64 // the share of the slope that is left after a day
	seasons []float64
}

func (p path) at(i int) float64 {
	ahead := float64(max(0, i-p.origin))
	steps := ahead
	if p.damping < 1 {
		steps = p.damping * (1 - math.Pow(p.damping, ahead)) / (1 - p.damping)
	}
	return p.level + p.slope*steps + p.recent*math.Exp2(-ahead/recentHalfLife) + p.season(i)
}

func (p path) season(i int) float64 {
	if i < 0 || i >= len(p.seasons) {
		return 0
	}
	return p.seasons[i]
}

// levels returns the log of the week's mean load that each day implies, given each weekday's share.
// A holiday implies none, and nor does a weekday with hardly any load.
func (d days) levels(weekdays [7]float64) []float64 {
	levels := d.logs()
	for i := range levels {
		share := weekdays[d.weekday(i)]
		if levels[i] -= math.Log(share); d.holidays[i] || share < quietShare {
			levels[i] = math.NaN()
		}
	}
	return levels
}

func (d days) fit(weekdays [7]float64) path {
	p := path{seasons: d.seasons(weekdays)}
	levels := d.levels(weekdays)
	for i := range levels {
		levels[i] -= p.season(i)
	}
	p.follow(levels)
	return p
}

// follow fits the level and the trend at the end of levels, which have no seasons in them.
func (p *path) follow(levels []float64) {
	p.origin, p.damping = len(levels)-1, math.Pow(weeklyDamping, 1.0/7)
	p.slope = trendOf(levels)
	var carried []float64 // the newest measured days, each carried along the trend to the origin
	for i := p.origin; i >= 0 && len(carried) < levelDays; i-- {
		if !math.IsNaN(levels[i]) {
			carried = append(carried, levels[i]+p.slope*float64(p.origin-i))
		}
	}
	p.level = median(carried)
	p.recent = recentShare * (median(carried[:min(7, len(carried))]) - p.level)
}

// trendOf returns the slope a day: the Theil–Sen slope of the weekly medians, shrunk where there are
// few weeks, and where a random walk with the same steps could as well have made it.
func trendOf(levels []float64) float64 {
	weeks := weeklyMedians(levels[max(0, len(levels)-7*trendWeeks):])
	seen := float64(len(measured(weeks)))
	if seen < float64(TrendHistory/week) {
		return 0
	}
	slope := theilSen(weeks)
	steps := make([]float64, len(weeks)-1)
	for i := range steps {
		steps[i] = weeks[i+1] - weeks[i] - slope
	}
	chance := spread(steps) * spread(steps) / seen // the variance of a random walk's slope
	if slope == 0 || math.IsNaN(chance) {
		return 0
	}
	return slope / 7 * min(1, seen/fullTrendWeeks) * slope * slope / (slope*slope + trendDoubt*chance)
}

// weeksAhead is what the variance of the level's error grows with. A forecast for tomorrow already
// has the error of estimating today's level.
func weeksAhead(days float64) float64 { return days/7 + levelAge }

// drift returns the variance of the level's error for each week ahead. It fits again at each past
// week, and measures the errors in the quarter that followed.
func (d days) drift(weekdays [7]float64) float64 {
	levels := d.levels(weekdays)
	sum, n := priorWeight*priorDrift, priorWeight
	for end := len(levels) - 7; end >= 14; end -= 7 * (1 + (len(levels)-end)/182) { // less often far back
		var p path
		p.follow(levels[:end])
		for from := end; from+7 <= min(len(levels), end+91); from += 7 {
			if miss := median(levels[from:from+7]) - p.at(from+3); !math.IsNaN(miss) {
				sum, n = sum+min(miss*miss, 1)/weeksAhead(float64(from+3-p.origin)), n+1
			}
		}
	}
	return sum / n
}
