package file

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// sampleSize bounds the points from which a step and a grid are judged.
const sampleSize = 4096

// sorted returns f of up to sampleSize indexes that are spread evenly over [0, n), in rising order.
func sorted(n int, f func(i int) time.Duration) []time.Duration {
	sample := make([]time.Duration, min(n, sampleSize))
	for k := range sample {
		// Runs of 64, so that a pattern in the rows cannot keep time with the sampling.
		run, offset := k/64, k%64
		sample[k] = f(run*64 + run*(n-len(sample))/(sampleSize/64-1) + offset)
	}
	slices.Sort(sample)
	return sample
}

func intervals(points []point) []time.Duration {
	return sorted(max(0, len(points)-1), func(i int) time.Duration { return time.Duration(points[i+1].at - points[i].at) })
}

// share returns the part of ds for which f holds.
func share(ds []time.Duration, f func(time.Duration) bool) float64 {
	n := 0
	for _, d := range ds {
		if f(d) {
			n++
		}
	}
	return float64(n) / float64(len(ds))
}

// findStep returns the interval at which points, in order of time, were taken: a whole number of
// seconds, or 0 for a single point.
func findStep(points []point) time.Duration {
	if len(points) < 2 {
		return 0
	}
	// In a table that joins series of different steps, a slow one has regular empty cells.
	if isGap := func(p point) bool { return math.IsNaN(p.value) }; slices.ContainsFunc(points, isGap) {
		own := intervals(slices.DeleteFunc(slices.Clone(points), isGap))
		if len(own) >= 10 && share(own, func(d time.Duration) bool { return d == own[len(own)/2] }) >= 0.9 {
			return roundStep(own[len(own)/2], 0)
		}
	}
	all := intervals(points)
	usual := all[(len(all)-1)/2]

	// Where most rows are absent, the usual interval is a multiple of the step.
	short := all[len(all)/10]
	isMultiple := func(d time.Duration) bool { return (d - d.Round(short)).Abs() <= short/10 }
	if short < usual*6/10 && short >= time.Second && share(all, isMultiple) >= 0.9 {
		usual = short
	}

	near := slices.DeleteFunc(all, func(d time.Duration) bool { return (d - usual).Abs() > usual/2 })
	if share(near, func(d time.Duration) bool { return d == usual }) >= 0.7 {
		return roundStep(usual, 0)
	}
	var mean time.Duration
	for _, d := range near {
		mean += d / time.Duration(len(near))
	}
	return roundStep(mean, (near[len(near)-1]-near[0])/2)
}

var commonSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 20 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 3 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 20 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 4 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// roundStep prefers a common step that lies within 2% of d, or within the jitter up to 10%.
// A loop that sleeps for a minute writes a row every 60.4 seconds.
func roundStep(d, jitter time.Duration) time.Duration {
	for _, step := range commonSteps {
		if (d - step).Abs() <= max(step/50, min(jitter, step/10)) {
			return step
		}
	}
	return max(time.Second, d.Round(time.Second))
}

// findOrigin returns a whole second on the grid that points lie on or around. Times that scatter
// around the clock's own grid, as those of a cron job do, are put on that.
func findOrigin(points []point, step time.Duration) time.Time {
	first := points[0].time()
	offsets := sorted(len(points), func(i int) time.Duration {
		d := time.Duration(points[i].at - points[0].at)
		return d - d.Round(step)
	})
	middle := offsets[len(offsets)/2]
	origin := first.Add(middle).Round(time.Second)
	aligned := series.Align(origin.Add(step/2), step)
	if first.Add(middle).Sub(aligned).Abs() < time.Second {
		return aligned // 12:00:00.8 is noon, and not a second later
	}
	if share(offsets, func(d time.Duration) bool { return d == middle }) > 0.8 {
		return origin
	}
	if scatter := offsets[len(offsets)-1] - offsets[0]; origin.Sub(aligned).Abs() <= min(scatter, step/4) || scatter > step*3/4 {
		return aligned
	}
	return origin
}
