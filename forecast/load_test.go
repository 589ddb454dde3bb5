package forecast_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

// TestMain seeds the property tests, unless -rapid.seed does.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	day         = 24 * time.Hour
	fiveMinutes = 5 * time.Minute
)

// monday starts the generated loads.
var monday = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

func after(days int, clock time.Duration) time.Time { return monday.AddDate(0, 0, days).Add(clock) }

// A shape is load without its noise.
type shape func(time.Time) float64

// office peaks at 14:00 by the clock of t: at 1000 on working days and 400 at weekends.
func office(t time.Time) float64 {
	hour, peak := float64(t.Hour())+float64(t.Minute())/60, 900.0
	if t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
		peak = 300
	}
	return 100 + peak*math.Exp(-(hour-14)*(hour-14)/16)
}

func flat(level float64) shape { return func(time.Time) float64 { return level } }

// times multiplies s by factor in [from, to).
func (s shape) times(factor float64, from, to time.Time) shape {
	return func(t time.Time) float64 {
		if (series.Range{From: from, To: to}).Contains(t) {
			return factor * s(t)
		}
		return s(t)
	}
}

// generate samples s from monday up to end, with that share of seeded noise.
func generate(s shape, end time.Time, step time.Duration, noise float64) series.Series {
	random := rand.New(rand.NewPCG(1, 2))
	load := series.Missing(monday, end, step)
	for i := range load.Values {
		load.Values[i] = s(load.Time(i)) * math.Exp(noise*random.NormFloat64())
	}
	return load
}

func historyOf(s series.Series) forecast.History {
	return func(from, to time.Time) (series.Series, error) { return s.Slice(from, to), nil }
}

// trackerAt returns a tracker that has read s up to now.
func trackerAt(t testing.TB, o forecast.Options, s series.Series, now time.Time) *forecast.Tracker {
	t.Helper()
	o.Step = s.Step
	tracker, err := forecast.NewTracker(o, historyOf(s))
	require.NoError(t, err)
	require.NoError(t, tracker.Observe(series.Series{Start: now, Step: s.Step}))
	return tracker
}

func fit(t testing.TB, o forecast.Options, s series.Series) *forecast.Tracker {
	t.Helper()
	tracker, err := forecast.Fit(o, s)
	require.NoError(t, err)
	return tracker
}

// The positions of the quantiles that ahead asks for.
const p10, p50, p90, p99 = 0, 1, 2, 3

func request(tracker *forecast.Tracker, horizon time.Duration) forecast.Request {
	return forecast.Request{From: tracker.Through(), Steps: max(1, int(horizon/tracker.Step())), Quantiles: []float64{0.1, 0.5, 0.9, 0.99}}
}

func answer(t testing.TB, tracker *forecast.Tracker, r forecast.Request) *forecast.Forecast {
	t.Helper()
	var f forecast.Forecast
	require.NoError(t, tracker.Forecast(&f, r))
	return &f
}

func ahead(t testing.TB, tracker *forecast.Tracker, horizon time.Duration) *forecast.Forecast {
	t.Helper()
	return answer(t, tracker, request(tracker, horizon))
}

// misses returns the mean and the largest relative error of a quantile against the shape.
func misses(f *forecast.Forecast, q int, want shape) (mean, worst float64) {
	s := f.Series(q)
	for i, v := range s.Values {
		miss := math.Abs(v/want(s.Time(i)) - 1)
		mean, worst = mean+miss/float64(len(s.Values)), max(worst, miss)
	}
	return mean, worst
}

func meanMiss(f *forecast.Forecast, want shape) float64 {
	mean, _ := misses(f, p50, want)
	return mean
}

func worstMiss(f *forecast.Forecast, q int, want shape) float64 {
	_, worst := misses(f, q, want)
	return worst
}

func peakTime(f *forecast.Forecast) time.Time {
	return f.Series(p50).Time(slices.Index(f.Values[p50], slices.Max(f.Values[p50])))
}
