package evaluate

import (
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// A WeekGrid holds a number for each local hour of the week, by [time.Weekday] and then by hour.
type WeekGrid [7][24]Number

// A weekMean adds up values by the local hour of the week.
type weekMean struct {
	loc        *time.Location
	sum, count [7][24]float64
}

func (m *weekMean) add(at time.Time, v float64) {
	at = at.In(m.loc)
	m.sum[at.Weekday()][at.Hour()] += v
	m.count[at.Weekday()][at.Hour()]++
}

// grid returns the means, with NaN for hours that got no value.
func (m *weekMean) grid() (g WeekGrid) {
	for d := range g {
		for h := range g[d] {
			g[d][h] = Number(m.sum[d][h] / m.count[d][h])
		}
	}
	return g
}

// fitSchedule returns what a careful person would put in a cron schedule at the given time: for
// each local hour of the week, the mean of its peak demand over the last four weeks. An hour
// that was never measured takes the highest of that hour on other days.
func fitSchedule(w *Workload, at time.Time) WeekGrid {
	d := w.load(series.Range{From: at.Add(-4 * week), To: at}, time.Minute)
	peaks := weekMean{loc: w.location()}
	for from := 0; from < len(d.Total); {
		to := min(len(d.Total), from+60-d.Time(from).In(peaks.loc).Minute())
		if hour := (series.Series{Values: d.Total[from:to]}); hour.Measured() > 0 {
			peaks.add(d.Time(from), series.Highest(hour.Values))
		}
		from = to
	}
	grid := peaks.grid()
	for h := range 24 {
		var anyDay []float64
		for weekday := range grid {
			anyDay = append(anyDay, float64(grid[weekday][h]))
		}
		for weekday := range grid {
			if !grid[weekday][h].Known() {
				grid[weekday][h] = Number(series.Highest(anyDay))
			}
		}
	}
	return grid
}

// scheduledDemand returns the demand that a weekly schedule provides for at each tick, a warm-up
// early. The schedule is fitted before the earlier part, and again before the later.
func scheduledDemand(w *Workload, s *search) []float64 {
	grid := fitSchedule(w, s.Start)
	expected := make([]float64, len(s.Total))
	for i := range expected {
		if i == s.split {
			grid = fitSchedule(w, s.Time(i))
		}
		now, soon := s.Time(i).In(w.location()), s.Time(i+s.Ticks(s.Warmup)).In(w.location())
		expected[i] = float64(max(grid[now.Weekday()][now.Hour()], grid[soon.Weekday()][soon.Hour()]))
	}
	return expected
}
