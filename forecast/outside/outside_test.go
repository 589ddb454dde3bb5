package outside_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
)

const step, day = 5 * time.Minute, 24 * time.Hour

var now = time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)

func load(at time.Time) float64 {
	return 1000 + 300*math.Sin(2*math.Pi*float64(at.Unix())/day.Seconds()) + float64(at.Unix()/300*7919%101)
}

func history(from, to time.Time) (series.Series, error) {
	s := series.Missing(from, to, step)
	for i := range s.Values {
		s.Values[i] = load(s.Time(i))
	}
	return s, nil
}

// medians returns a row for each step of [from, to), issued an hour before it.
func medians(t *testing.T, from, to time.Time, value func(time.Time) float64) *vintage.Table {
	b := vintage.NewBuilder(0.5)
	for at := from; at.Before(to); at = at.Add(step) {
		b.Add(vintage.Row{Issued: at.Add(-time.Hour), At: at, Values: []float64{value(at)}})
	}
	table, err := b.Table()
	require.NoError(t, err)
	return table
}

func tracker(t *testing.T) *forecast.Tracker {
	own, err := forecast.NewTracker(forecast.Options{Step: step, Window: 3 * day}, history)
	require.NoError(t, err)
	return own
}

func predict(t *testing.T, f forecast.Forecaster, r forecast.Request) (dst forecast.Forecast) {
	require.NoError(t, f.Observe(series.Series{Start: r.From}))
	require.NoError(t, f.Forecast(&dst, r))
	return dst
}

func TestWhenTheOwnModelTakesOver(t *testing.T) {
	soon, r := now.Add(time.Hour), forecast.Request{From: now, Steps: 3, Quantiles: []float64{0.5, 0.98}}
	own := predict(t, tracker(t), r)
	broke := func(since time.Time) func(time.Time) float64 {
		return func(at time.Time) float64 {
			if at.Before(since) {
				return load(at)
			}
			return 0
		}
	}
	for name, tc := range map[string]struct {
		source outside.Source
		used   int
		why    string
	}{
		"a good one is used":   {source: outside.Source{Table: outside.Fixed(medians(t, now.Add(-day), soon, load))}, used: 3},
		"so is a new one":      {source: outside.Source{Table: outside.Fixed(medians(t, now, soon, load))}, used: 3},
		"it ends in the lead":  {outside.Source{Table: outside.Fixed(medians(t, now, now.Add(step), load))}, 1, "no forecast for 2026-03-09 12:05"},
		"it is too old":        {outside.Source{Table: outside.Fixed(medians(t, now, soon, load)), MaxAge: time.Minute}, 0, "max_age"},
		"it broke an hour ago": {outside.Source{Table: outside.Fixed(medians(t, now.Add(-day), soon, broke(now.Add(-time.Hour))))}, 0, "lately done worse"},
		"it is off the grid":   {outside.Source{Table: outside.Fixed(medians(t, now.Add(time.Minute), soon, load))}, 0, "off the grid"},
		"it cannot be read":    {outside.Source{Table: func() (*vintage.Table, error) { return nil, errors.New("gone") }}, 0, "gone"},
	} {
		t.Run(name, func(t *testing.T) {
			f := outside.New(tc.source, tracker(t), history)
			got, standing := predict(t, f, r), f.Standing(r)
			assert.Equal(t, tc.used, standing.Used)
			assert.Equal(t, tc.why == "", standing.Why == "")
			assert.Contains(t, f.Basis().Outside, tc.why)
			for n := range r.Steps {
				median := own.Values[0][n]
				if n < tc.used {
					median = load(got.Series(0).Time(n))
				}
				assert.InDelta(t, median, got.Values[0][n], 1e-9)
				assert.InDelta(t, own.Values[1][n]-own.Values[0][n], got.Values[1][n]-median, 1e-9, "the own model lends its spread")
			}
		})
	}
}

func TestTheJudgementIsTheSameAfterARestartAndForgetsAfterADay(t *testing.T) {
	bad := series.Range{From: now.Add(-2 * time.Hour), To: now}
	source := outside.Source{Table: outside.Fixed(medians(t, now.Add(-3*day), now.Add(2*day), func(at time.Time) float64 {
		if bad.Contains(at) {
			return 5000
		}
		return load(at) + 1
	}))}
	running, used := outside.New(source, tracker(t), history), []int{}
	for at := now.Add(-6 * time.Hour); at.Before(now.Add(30 * time.Hour)); at = at.Add(step) {
		fresh, _ := history(at.Add(-step), at)
		require.NoError(t, running.Observe(fresh))
		r := forecast.Request{From: at, Steps: 1}
		used = append(used, running.Standing(r).Used)
		if at.Sub(now)%(95*step) == 0 {
			restarted := outside.New(source, tracker(t), history)
			predict(t, restarted, r)
			assert.Equal(t, running.Standing(r), restarted.Standing(r), at)
		}
	}
	assert.Equal(t, []int{1, 0, 1}, slices.Compact(used))
}

func TestAFileThatIsReplacedKeepsItsPast(t *testing.T) {
	old, next := medians(t, now.Add(-2*day), now.Add(step), load), medians(t, now, now.Add(step), func(time.Time) float64 { return 7 })
	rows := slices.Collect(next.After(old, now.Add(-time.Hour)).Rows())
	require.Len(t, rows, 13)
	assert.Equal(t, []float64{7}, rows[12].Values, "a row that was issued again is the new file's")
}
