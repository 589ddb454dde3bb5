// Package longrange forecasts load from days to a year ahead, for planning:
//
//	load(t) = exp(level + trend(days ahead) + season(date)) × shape(time of week)
//
// It does no I/O and reads no clock. docs/plan.md describes the method and its scores.
package longrange

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
)

const day = 24 * time.Hour

// Limits of a model.
const (
	MaxHorizon   = 366 * day     // after the end of the history
	MaxHistory   = 3 * 366 * day // what is older is not used
	TrendHistory = 28 * day      // with less, no trend is seen
	// FineHistory is how much of the newest history gives the weekly shape. Of the rest, only each
	// day's mean is used, so hourly means will do.
	FineHistory = shapeWeeks * 7 * day
)

// A Model is fitted to one signal. It never changes.
type Model struct {
	calendar *calendar.Calendar
	end      time.Time // of the history
	days     days
	shape    shape
	path     path
	drift    float64   // the variance of the level's past errors, for each week ahead, on the log scale
	noise    []float64 // the errors of single samples over their [noiseScale], in order
}

// Fit fits a model to the history of a signal, of which the last series is the newest and gives the
// step. Earlier series may be coarser, and count where later ones have no samples. Of o it uses
// the calendar, and leaves out the excluded spans and the events.
func Fit(o forecast.Options, history ...series.Series) (*Model, error) {
	newest := history[len(history)-1].Trim()
	if length := newest.End().Sub(newest.Start); length < forecast.MinHistory {
		return nil, fmt.Errorf("%w: a forecast needs a day of samples; wait, or import older history", forecast.ErrShortHistory)
	}
	m := &Model{calendar: o.Calendar, end: newest.End()}
	unusual := slices.Concat(o.Exclude, o.Events)
	m.days = daysOf(o.Calendar, history, unusual, m.end)
	m.shape, m.noise = shapeOf(o.Calendar, newest.Tail(FineHistory), unusual)
	if m.path = m.days.fit(m.shape.weekdays()); math.IsNaN(m.path.level) {
		return nil, fmt.Errorf("%w: no whole day of ordinary load; wait, or import older history", forecast.ErrShortHistory)
	}
	m.drift = m.days.drift(m.shape.weekdays())
	return m, nil
}

// WithGrowth returns m with a steady growth in place of the trend that it found. The growth is a
// share for each month of 30.44 days, such as 0.08.
func (m *Model) WithGrowth(monthly float64) *Model {
	grown := *m
	grown.path.slope, grown.path.damping = math.Log1p(monthly)/daysPerMonth, 1
	return &grown
}

const daysPerMonth = 365.25 / 12

// Growth returns the present growth in a month as a share, and whether the history can show any.
func (m *Model) Growth() (monthly float64, known bool) {
	return math.Expm1(m.path.slope * daysPerMonth), len(m.days.means) >= int(TrendHistory/day)
}

// End returns the end of the history.
func (m *Model) End() time.Time { return m.end }

// Lines says what the model rests on.
func (m *Model) Lines() []string {
	trend := "no trend can be seen in under four weeks of history"
	if growth, known := m.Growth(); known {
		trend = fmt.Sprintf("a trend of %+.1f%% a month, which fades", 100*growth)
	}
	seasons := "no yearly seasons, which need over a year of history"
	if m.path.seasons != nil {
		seasons = "last year's seasons and holidays"
	}
	return []string{fmt.Sprintf("beyond 8 days: the weekly shape, from %d days of history; %s; %s", len(m.days.means), trend, seasons)}
}

// Median returns the median load of each step from a time on.
func (m *Model) Median(from time.Time, step time.Duration, steps int) series.Series {
	out := series.Series{Start: from, Step: step, Values: make([]float64, steps)}
	m.each(out, func(i int, median, _, _ float64) { out.Values[i] = median })
	return out
}

// LevelFactor returns by how much the level of load at t exceeds the median's, at a quantile of the
// model's past errors. It leaves out the noise of single samples, which averages out over a day.
func (m *Model) LevelFactor(quantile float64, t time.Time) float64 {
	return math.Exp(distuv.UnitNormal.Quantile(quantile) * m.levelError(t))
}

// levelError returns the standard deviation of the level's error at t, on the log scale.
func (m *Model) levelError(t time.Time) float64 {
	return math.Sqrt(m.drift * weeksAhead(max(0, t.Sub(m.end).Hours()/24)))
}

// Forecast returns quantiles of each step from a time on. They are not negative and do not cross.
func (m *Model) Forecast(from time.Time, step time.Duration, steps int, quantiles []float64) forecast.Forecast {
	f := forecast.Forecast{Start: from, Step: step, Quantiles: slices.Clone(quantiles), Values: make([][]float64, len(quantiles))}
	normal, noise := make([]float64, len(quantiles)), make([]float64, len(quantiles))
	for q, quantile := range quantiles {
		f.Values[q], normal[q] = make([]float64, steps), distuv.UnitNormal.Quantile(quantile)
		if len(m.noise) > 0 {
			noise[q] = stat.Quantile(quantile, stat.Empirical, m.noise, nil) - stat.Quantile(0.5, stat.Empirical, m.noise, nil)
		}
	}
	m.each(series.Series{Start: from, Step: step, Values: make([]float64, steps)}, func(i int, median, level, levelError float64) {
		for q := range quantiles {
			// The two errors are taken to be independent.
			distance := math.Hypot(median*math.Expm1(normal[q]*levelError), noise[q]*noiseScale(median, level))
			f.Values[q][i] = max(0, median+math.Copysign(distance, normal[q]))
		}
	})
	return f
}

// each calls visit for every step of grid with its median, the week's mean load around it, and the error of that.
func (m *Model) each(grid series.Series, visit func(i int, median, level, levelError float64)) {
	today, level, levelError := calendar.Day(math.MinInt32), 0.0, 0.0
	for i := range grid.Values {
		t := grid.Time(i)
		clock := recur.Reading(t, m.calendar.Location())
		if d := recur.DayOf(clock); d != today {
			today, level, levelError = d, m.days.unit*math.Exp(m.path.at(int(d-m.days.first))), m.levelError(t)
		}
		visit(i, level*m.shape.over(clock, grid.Step), level, levelError)
	}
}

// eachOrdinary calls visit with the local clock at the start of each sample that is ordinary load.
func eachOrdinary(c *calendar.Calendar, s series.Series, unusual []series.Range, visit func(clock time.Duration, v float64)) {
	for i, v := range s.Values {
		t := s.Time(i)
		if v >= 0 && v < math.MaxFloat32 && !slices.ContainsFunc(unusual, func(r series.Range) bool { return r.Contains(t) }) {
			visit(recur.Reading(t, c.Location()), v)
		}
	}
}
