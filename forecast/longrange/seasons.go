package longrange

import (
	"math"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
)

// year is 52 weeks, after which a date has moved by a day and its weekday is the same.
const year = 364

// seasons returns what the time of year adds to the log of the level, on each day of the history and of
// the longest horizon after it. It is nil with too little history. Three things repeat: the slow
// swell of a year, single days that stood out, and holidays of the calendar.
func (d days) seasons(weekdays [7]float64) []float64 {
	n := len(d.means)
	if n < year+14 {
		return nil
	}
	logs := d.logs()
	levels := d.withoutWeekdays(logs)
	near := rollingMedian(levels, swellDays)
	swell, unusual := swellOf(near), unusualOf(levels, near)
	weight := swellWeight(swell)

	seasons := make([]float64, n+int(MaxHorizon/day)+2)
	for i := range seasons {
		before := i
		for before >= n || before == i && i >= year {
			before -= year
		}
		seasons[i] = weight * swell[before]
		if i < year {
			continue
		}
		// A day may repeat by its weekday, as Black Friday does, or by its date.
		var earlier []float64
		for _, k := range []int{i - year, i - year - 1, i - 2*year, i - 2*year - 2} {
			if k >= 0 && k < n {
				earlier = append(earlier, unusual[k])
			}
		}
		if len(earlier) > 0 {
			seasons[i] += unusualWeight * median(earlier)
		}
		if same, ok := d.calendar.YearBefore(d.first + calendar.Day(i)); ok && same >= d.first && int(same-d.first) < n {
			k := int(same - d.first)
			if change := logs[k] - near[k] - math.Log(max(quietShare, weekdays[d.weekday(i)])); !math.IsNaN(change) {
				seasons[i] = weight*swell[before] + change
			}
		}
	}
	return seasons
}

// withoutWeekdays returns the logs less each weekday's usual distance, in the weeks around it, from
// the mean of its week. Over years that distance changes. Holidays and quiet weekdays are NaN.
func (d days) withoutWeekdays(logs []float64) []float64 {
	distances, levels := make([]float64, len(logs)), make([]float64, len(logs))
	for i := range logs {
		from := max(0, min(i-3, len(logs)-7))
		distances[i] = logs[i] - math.Log(max(leastLoad, series.Mean(d.means[from:from+7])))
	}
	var same []float64
	for i := range logs {
		same = same[:0]
		for k := i - 28; k <= i+28; k += 7 {
			if k >= 0 && k < len(logs) {
				same = append(same, distances[k])
			}
		}
		usual := median(same)
		if levels[i] = logs[i] - usual; d.holidays[i] || usual < math.Log(quietShare) {
			levels[i] = math.NaN()
		}
	}
	return levels
}

// swellOf returns the distance of a smooth level from its mean over the year around it, without the
// growth from year to year.
func swellOf(near []float64) []float64 {
	changes := make([]float64, len(near)-year)
	for i := range changes {
		changes[i] = near[i+year] - near[i]
	}
	slope := orZero(median(changes)) / year
	flat, swell := make([]float64, len(near)), make([]float64, len(near))
	for i, v := range near {
		flat[i] = v - slope*float64(i)
	}
	for i := range swell {
		from := max(0, min(i-year/2, len(flat)-year))
		swell[i] = orZero(flat[i] - series.Mean(flat[from:from+year]))
	}
	return swell
}

// swellWeight returns how much of a year's swell came again a year later. Most of what looks like a
// season in one year is a change of level, so with little overlap it stays near a low prior.
func swellWeight(swell []float64) float64 {
	earlier, later := swell[:len(swell)-year], swell[year:]
	centre := series.Mean(earlier)
	var together, alone float64
	for i, v := range earlier {
		together, alone = together+(v-centre)*later[i], alone+(v-centre)*(v-centre)
	}
	evidence := float64(len(earlier)) / float64(len(earlier)+swellPriorDays)
	return (1-evidence)*swellPrior + evidence*min(1, max(0, orZero(together/alone)))
}

// unusualOf returns each day's distance from the smooth level if it stands out from the noise, and else 0.
func unusualOf(levels, near []float64) []float64 {
	distances := make([]float64, len(levels))
	for i := range levels {
		distances[i] = levels[i] - near[i]
	}
	bar := unusualSpreads * spread(distances)
	for i, v := range distances {
		if !(math.Abs(v) > bar) {
			distances[i] = 0
		}
	}
	return distances
}
