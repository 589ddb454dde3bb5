package surge

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const (
	// A surge passes, within rampTime, the highest load of the calmTime before by riseShare of that
	// and by meanShare of the week's mean load. A smaller rise fits in an autoscaler's headroom.
	// With a step longer than rampTime both shares grow as its root, or every morning would count.
	rampTime  = 10 * time.Minute
	calmTime  = 20 * time.Minute
	riseShare = 0.25
	meanShare = 0.2

	// onset is the part of a surge that floors provide for. After it, the live forecast and the
	// autoscaler have both seen the load.
	onset = 15 * time.Minute
	// An autoscaler needs about reaction to bring replicas, so what arrives within that is too fast for it.
	reaction = 5 * time.Minute
	// longest is the length from which a surge is not followed further.
	longest = 12 * time.Hour

	// A day is unusually low below lowShare of that weekday's median over the lowWeeks before.
	lowShare = 0.7
	lowWeeks = 8
)

// A sighting is one surge in history.
type sighting struct {
	start  time.Time
	length time.Duration
	base   float64 // the load before it
	height float64 // of the peak of its onset, above base
	jump   float64 // of its first reaction time, above the highest load before it
	mean   float64 // of its whole length, above base

	owner *match // the rule that explains it
	open  bool   // it has no owner, or is so much taller than the owner's others that it may have its own rule
	tried bool   // no rule was found through it
}

func steps(d, step time.Duration) int { return max(1, int(d/step)) }

// sightings returns the surges in load, in order.
func sightings(load series.Series, hourly []float64) []sighting {
	x, ramp, calm := load.Values, steps(rampTime, load.Step), steps(calmTime, load.Step)
	coarse := math.Sqrt(max(1, float64(load.Step)/float64(rampTime)))
	perDay := steps(day, load.Step)
	var (
		found      []sighting
		least      float64
		nextDay    int
		lastRising = -ramp - 1
	)
	for i := ramp; i < len(x); i++ {
		if i >= nextDay {
			hour := int(time.Duration(i) * load.Step / time.Hour)
			least = coarse * meanShare * series.Mean(hourly[max(0, hour-6*24):min(len(hourly), hour+24)])
			nextDay = i + perDay
		}
		if !(x[i] > least) || x[i] <= x[i-ramp]+least {
			continue
		}
		before := x[max(0, i-ramp-calm+1) : i-ramp+1]
		top := highest(before)
		if !(x[i] > top+max(least, coarse*riseShare*top)) {
			continue
		}
		if i-lastRising > ramp {
			base, start := median(before), i
			for start > i-ramp+1 && x[start-1] > base+(x[i]-base)/4 {
				start--
			}
			jump := highest(x[start:min(len(x), start+steps(reaction, load.Step)+1)]) - top
			found = append(found, sighting{start: load.Time(start), base: base, jump: jump, open: true})
		}
		lastRising = i
	}
	for n := range found {
		next := load.End()
		if n+1 < len(found) {
			next = found[n+1].start
		}
		found[n].measure(load, next)
	}
	return found
}

// measure follows s until load has stayed below half of its height for calmTime. A later surge on
// top of it, from next on, does not add to its height.
func (s *sighting) measure(load series.Series, next time.Time) {
	x, calm := load.Slice(s.start, s.start.Add(max(longest, load.Step))).Values, steps(calmTime, load.Step)
	own := steps(next.Sub(s.start), load.Step)
	top, last := 0.0, 0
	for i := 0; i < len(x) && i <= last+calm; i++ {
		above := x[i] - s.base
		if above > top && i < own {
			top = above
		}
		if above >= top/2 {
			last = i
		}
	}
	s.length = time.Duration(last+1) * load.Step
	s.height = highest(x[:min(last+1, own, max(2, steps(onset, load.Step)))]) - s.base
	s.mean = series.Mean(x[:last+1]) - s.base
}

// hourlyMeans returns the mean of each hour from the start of load.
func hourlyMeans(load series.Series) []float64 {
	means := make([]float64, (load.End().Sub(load.Start)+time.Hour-1)/time.Hour)
	for h := range means {
		from := int(time.Duration(h) * time.Hour / load.Step)
		to := max(from+1, int(time.Duration(h+1)*time.Hour/load.Step))
		means[h] = series.Mean(load.Values[from:min(to, len(load.Values))])
	}
	return means
}

// lowDays says of each 24 hours, counted back from the end, whether all load was unusually low. A
// day's level is the upper quartile of its hours, which office hours move and a single job does not.
func lowDays(hourly []float64) []bool {
	levels := make([]float64, len(hourly)/24+1)
	for d := range levels {
		end := len(hourly) - 24*d
		levels[d] = quantile(hourly[max(0, end-24):end], 0.75)
	}
	low := make([]bool, len(levels))
	for d := range low {
		earlier := make([]float64, 0, lowWeeks)
		for e := d + 7; e < len(levels) && len(earlier) < lowWeeks; e += 7 {
			earlier = append(earlier, levels[e])
		}
		low[d] = levels[d] < lowShare*median(earlier)
	}
	return low
}

// The statistics below skip gaps, and are NaN for nothing.

func highest(values []float64) float64 {
	top := math.NaN()
	for _, v := range values {
		if v > top || math.IsNaN(top) {
			top = v
		}
	}
	return top
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func quantile(values []float64, q float64) float64 {
	sorted := slices.DeleteFunc(append(make([]float64, 0, 32), values...), math.IsNaN)
	if len(sorted) == 0 {
		return math.NaN()
	}
	slices.Sort(sorted)
	return sorted[int(q*float64(len(sorted)))]
}
