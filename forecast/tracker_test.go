package forecast_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

func Example() {
	start := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	load := series.Series{Start: start, Step: 6 * time.Hour, Values: slices.Repeat([]float64{20, 150, 400, 90}, 14)}
	tracker, err := forecast.Fit(forecast.Options{}, load)
	if err != nil {
		fmt.Println(err)
		return
	}
	var f forecast.Forecast
	err = tracker.Forecast(&f, forecast.Request{From: load.End(), Steps: 4, Quantiles: []float64{0.5}})
	fmt.Printf("%.0f %v\n", f.Values[0], err)
	// Output: [20 150 400 90] <nil>
}

func TestARestartedTrackerAgreesWithOneThatKeptRunning(t *testing.T) {
	load := generate(office, after(12, 0), 10*time.Minute, 0.05)
	for i := range 30 {
		load.Values[load.Index(after(10, 3*time.Hour))+i] = math.NaN()
	}
	for _, model := range forecast.Models() {
		t.Run(string(model), func(t *testing.T) {
			o := forecast.Options{Name: "checkout", Model: model, Step: load.Step}
			running := trackerAt(t, o, load, after(10, 0))
			for i := load.Index(after(10, 0)); i < load.Index(after(11, 0)); i++ {
				require.NoError(t, running.Observe(load.Slice(load.Time(i), load.Time(i+1))))
				if i%17 != 0 {
					continue
				}
				restarted := trackerAt(t, o, load, running.Through())
				require.Equal(t, ahead(t, running, day), ahead(t, restarted, day))
				require.Equal(t, running.Skill(), restarted.Skill())
			}
		})
	}
}

func TestWeightsAreTrainedDailyAndWhenTheLoadIsNew(t *testing.T) {
	// Only a training measures the steady level, and on a trend each finds a new one.
	trainings := func(load series.Series, o forecast.Options, firstDay int) (n int) {
		tracker := trackerAt(t, o, load, after(firstDay, 0))
		for tracker.Through().Before(after(firstDay+3, 0)) {
			before := tracker.Skill().Steady
			require.NoError(t, tracker.Observe(series.Series{Start: tracker.Through().Add(time.Hour)}))
			if tracker.Skill().Steady != before {
				n++
			}
			if tracker.Basis().FittedAt.Equal(tracker.Through()) {
				require.Equal(t, ahead(t, trackerAt(t, o, load, tracker.Through()), day), ahead(t, tracker, day))
			}
		}
		return n
	}
	trend := func(perDay float64) series.Series {
		return generate(func(t time.Time) float64 { return 1000 + perDay*t.Sub(monday).Hours()/24 }, after(20, 0), 10*time.Minute, 0)
	}
	assert.Equal(t, 3, trainings(trend(-5), forecast.Options{}, 15))
	assert.Equal(t, 1, trainings(trend(-5), forecast.Options{Refit: day}, 15))
	assert.Equal(t, 9, trainings(trend(-5), forecast.Options{Training: forecast.RefitPeriod}, 15))
	assert.Equal(t, 9, trainings(trend(-5), forecast.Options{}, 4), "the history is young")
	assert.Equal(t, 9, trainings(trend(5), forecast.Options{}, 15), "each refit sees a new high")
	dwindling := generate(func(t time.Time) float64 { return 1000 * math.Pow(0.85, t.Sub(monday).Hours()/24) }, after(20, 0), 10*time.Minute, 0)
	assert.Equal(t, 9, trainings(dwindling, forecast.Options{}, 15), "each refit sees hours unlike those of the last week")
}

func TestASavedTrackerCarriesOnExactly(t *testing.T) {
	load := generate(office, after(12, 0), 10*time.Minute, 0.05)
	for _, model := range forecast.Models() {
		o := forecast.Options{Model: model, Step: load.Step}
		running := trackerAt(t, o, load, after(10, 0))
		data, err := running.MarshalBinary()
		require.NoError(t, err)
		restored, err := forecast.NewTracker(o, historyOf(load))
		require.NoError(t, err)
		require.NoError(t, restored.UnmarshalBinary(data))

		for _, now := range []time.Time{after(10, 0), after(10, time.Hour), after(11, 0)} {
			require.NoError(t, running.Observe(series.Series{Start: now}))
			require.NoError(t, restored.Observe(series.Series{Start: now}))
			assert.Equal(t, ahead(t, running, day), ahead(t, restored, day), model)
			assert.Equal(t, running.Skill(), restored.Skill(), model)
			assert.Equal(t, running.Basis(), restored.Basis(), model)
		}
	}
}

func TestSavedStateIsRefusedWhenItDoesNotFit(t *testing.T) {
	load := generate(office, after(3, 0), time.Hour, 0.05)
	tracker := trackerAt(t, forecast.Options{}, load, load.End())
	data, err := tracker.MarshalBinary()
	require.NoError(t, err)
	before := ahead(t, tracker, day)

	flipped := slices.Clone(data)
	flipped[len(data)/2] ^= 1
	for _, bad := range [][]byte{nil, data[:len(data)-1], flipped} {
		require.ErrorContains(t, tracker.UnmarshalBinary(bad), "damaged")
	}
	assert.Equal(t, before, ahead(t, tracker, day))

	other := trackerAt(t, forecast.Options{Exclude: []series.Range{{From: monday, To: after(1, 0)}}}, load, load.End())
	require.ErrorContains(t, other.UnmarshalBinary(data), "other options")
}

func TestAFitKeepsLearning(t *testing.T) {
	load := generate(office, after(12, 0), 10*time.Minute, 0.05)
	stepwise := fit(t, forecast.Options{}, load.Slice(monday, after(10, 0)))
	batch := fit(t, forecast.Options{}, load.Slice(monday, after(10, 0)))
	for _, end := range []time.Time{after(10, 7*time.Hour), after(11, 3*time.Hour)} {
		for at := stepwise.Through(); at.Before(end); at = at.Add(load.Step) {
			require.NoError(t, stepwise.Observe(load.Slice(at, at.Add(load.Step))))
		}
		require.NoError(t, batch.Observe(load.Slice(monday, end)))
		assert.Equal(t, ahead(t, batch, day), ahead(t, stepwise, day))
	}
	assert.InDelta(t, 11, batch.Basis().Days, 0.01)
}

func TestForecastsBeginWithTheFirstWholeDay(t *testing.T) {
	load := generate(office, after(2, 0), fiveMinutes, 0.05)
	o := forecast.Options{Name: "new"}
	tracker := trackerAt(t, o, load, after(0, 9*time.Hour))
	err := tracker.Forecast(new(forecast.Forecast), request(tracker, time.Hour))
	require.ErrorIs(t, err, forecast.ErrShortHistory)
	require.ErrorContains(t, err, "9h, but a forecast needs 1d, so 15h is missing")
	assert.Equal(t, after(0, 9*time.Hour), tracker.LastMeasured())

	for at := tracker.Through(); at.Before(after(1, time.Hour)); at = tracker.Through() {
		due := tracker.RefitDue(at.Add(load.Step))
		require.NoError(t, tracker.Observe(load.Slice(at, at.Add(load.Step))))
		err := tracker.Forecast(new(forecast.Forecast), request(tracker, time.Hour))
		require.Equal(t, tracker.Through().Before(after(1, 0)), err != nil, at)
		require.True(t, due || !tracker.Through().Equal(after(1, 0)), "the first fit is announced")
	}
	assert.Equal(t, ahead(t, trackerAt(t, o, load, tracker.Through()), day), ahead(t, tracker, day))
}

func TestForecastsLastThroughAWeekOfOutage(t *testing.T) {
	load := generate(office, after(21, 0), 10*time.Minute, 0.03)
	for _, window := range []time.Duration{0, 3 * day} {
		tracker := trackerAt(t, forecast.Options{Window: window}, load, load.End())
		for days := 22; days <= 28; days++ {
			require.NoError(t, tracker.Observe(series.Series{Start: after(days, 0)}))
			assert.Equal(t, load.End(), tracker.LastMeasured())
			f := ahead(t, tracker, day)
			assert.InDelta(t, 14, peakTime(f).Hour(), 1)
			if window == 0 {
				assert.Less(t, meanMiss(f, office), 0.04, days)
			}
		}
		require.NoError(t, tracker.Observe(series.Series{Start: after(30, 0)}))
		require.ErrorIs(t, tracker.Forecast(new(forecast.Forecast), request(tracker, time.Hour)), forecast.ErrShortHistory)
	}
}

func TestAFailedReadLeavesTheTrackerAsItWas(t *testing.T) {
	load := generate(office, after(5, 0), time.Hour, 0.05)
	var broken error
	tracker, err := forecast.NewTracker(forecast.Options{Step: load.Step}, func(from, to time.Time) (series.Series, error) {
		return load.Slice(from, to), broken
	})
	require.NoError(t, err)
	require.NoError(t, tracker.Observe(series.Series{Start: after(3, 0)}))
	before := ahead(t, tracker, time.Hour)

	broken = errors.New("disk gone")
	require.ErrorIs(t, tracker.Observe(series.Series{Start: after(4, 0)}), broken)
	assert.Equal(t, before, ahead(t, tracker, time.Hour), "within Reach no history is needed")
	require.ErrorIs(t, tracker.Forecast(new(forecast.Forecast), request(tracker, day)), broken)
}

func TestProvisionalSamplesOnlyRaise(t *testing.T) {
	random := generate(flat(1), after(10, 0), fiveMinutes, 0.03)
	level := 500.0
	for i, v := range random.Values { // load that wanders, so that the last sample counts
		level = 500 * math.Pow(level/500, 0.98) * v
		random.Values[i] = level
	}
	for _, model := range []forecast.Model{forecast.Auto, forecast.HoltWinters} {
		tracker := fit(t, forecast.Options{Model: model}, random)
		r := request(tracker, 20*time.Minute)
		r.From = r.From.Add(2 * fiveMinutes)
		final := answer(t, tracker, r)
		with := func(values ...float64) *forecast.Forecast {
			r.Provisional = series.Series{Start: random.End(), Step: fiveMinutes, Values: values}
			return answer(t, tracker, r)
		}
		assert.Greater(t, with(2*level, 2*level).Values[p50][0], 1.4*final.Values[p50][0])
		assert.Greater(t, with(2*level, level/10).Values[p50][0], 1.3*final.Values[p50][0], "a partial sample hides no rise")
		assert.Equal(t, final, with(level/10, 0))
		assert.Equal(t, final, with(math.NaN(), math.Inf(1)))
		assert.Equal(t, final, with(), "asking left no trace")
	}
}

func TestALongForecastStartsAsAShortOneDoes(t *testing.T) {
	tracker := fit(t, forecast.Options{}, generate(office, after(15, 0), fiveMinutes, 0.05))
	short, long := ahead(t, tracker, time.Hour), ahead(t, tracker, 8*day)
	assert.Equal(t, short.Values[p99], long.Values[p99][:12])
	assert.Less(t, meanMiss(long, office), 0.05)
}

func TestACycleAllocatesNothing(t *testing.T) {
	load := generate(office, after(4, 0), time.Minute, 0.05)
	tracker := trackerAt(t, forecast.Options{}, load, after(3, 0))
	for !tracker.RefitDue(tracker.Through().Add(time.Minute)) {
		require.NoError(t, tracker.Observe(series.Series{Start: tracker.Through().Add(time.Minute)}))
	}
	var f forecast.Forecast
	r := request(tracker, time.Hour)
	assert.Zero(t, testing.AllocsPerRun(100, func() { // its first run, not counted, holds the refit
		now := tracker.Through()
		require.NoError(t, tracker.Observe(load.Slice(now, now.Add(time.Minute))))
		r.From, r.Provisional = tracker.Through(), load.Slice(now, now.Add(3*time.Minute))
		require.NoError(t, tracker.Forecast(&f, r))
	}))
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, o := range map[string]forecast.Options{
		`unknown model "arima"`:       {Step: time.Minute, Model: "arima"},
		"a step of 1d cannot":         {Step: day},
		"a step of 100ms cannot":      {Step: 100 * time.Millisecond},
		"a history of 6h is too":      {Step: time.Minute, Window: 6 * time.Hour},
		"over the limit of 5000000":   {Step: time.Second, Window: 100 * day},
		"cannot refit every 9d: the":  {Step: time.Minute, Refit: 9 * day},
		"cannot look 9d ahead: the l": {Step: time.Minute, Reach: 9 * day},
	} {
		_, err := forecast.NewTracker(o, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	load := generate(office, after(3, 0), time.Hour, 0.05)
	tracker := fit(t, forecast.Options{}, load)
	for want, r := range map[string]forecast.Request{
		"quantile 1 must lie":     {From: load.End(), Quantiles: []float64{1}},
		"quantile NaN must lie":   {From: load.End(), Quantiles: []float64{math.NaN()}},
		"samples are known up to": {From: monday},
		"between the steps":       {From: load.End().Add(time.Minute)},
		"the limit is 8d":         {From: load.End(), Steps: 1000},
	} {
		assert.ErrorContains(t, tracker.Forecast(new(forecast.Forecast), r), want)
	}
	assert.ErrorContains(t, tracker.Observe(series.Series{Start: load.End(), Step: time.Minute, Values: []float64{1}}), "a step of 1m")
}

// The first release saved testdata/tracker-v3.bin, from a fit on this load.
func TestATrackerSavedByAnEarlierReleaseIsRebuilt(t *testing.T) {
	load := series.Series{Start: monday, Step: 6 * time.Hour, Values: slices.Repeat([]float64{20, 150, 400, 90}, 14)}
	saved, err := os.ReadFile("testdata/tracker-v3.bin")
	require.NoError(t, err)
	tracker, err := forecast.NewTracker(forecast.Options{Step: load.Step}, historyOf(load))
	require.NoError(t, err)
	require.ErrorContains(t, tracker.UnmarshalBinary(saved), "has version 3")
	require.NoError(t, tracker.Observe(series.Series{Start: load.End()}))
	assert.Equal(t, load.Values[:4], ahead(t, tracker, day).Values[p50])
}
