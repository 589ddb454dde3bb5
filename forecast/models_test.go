package forecast_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

func TestEveryModelLearnsTheWeek(t *testing.T) {
	load := generate(office, after(25, 0), 15*time.Minute, 0.03)
	for model, limit := range map[forecast.Model]float64{
		forecast.Auto: 0.02, forecast.HoltWinters: 0.04, forecast.WeeklyAverage: 0.02, forecast.SeasonalNaive: 0.03, forecast.Harmonic: 0.03,
	} {
		assert.Less(t, meanMiss(ahead(t, fit(t, forecast.Options{Model: model}, load), 2*day), office), limit, model)
	}
}

func TestTheSimpleModelsAreWhatTheirNamesSay(t *testing.T) {
	load := generate(office, after(21, 0), time.Hour, 0.2)
	naive := ahead(t, fit(t, forecast.Options{Model: forecast.SeasonalNaive}, load), day).Values[p50]
	average := ahead(t, fit(t, forecast.Options{Model: forecast.WeeklyAverage}, load), day).Values[p50]
	for i := range 24 {
		assert.InEpsilon(t, load.Values[2*168+i], naive[i], 1e-5)
		assert.InEpsilon(t, (load.Values[i]+load.Values[168+i]+load.Values[2*168+i])/3, average[i], 1e-5)
	}
}

func TestHarmonicFollowsATrend(t *testing.T) {
	growing := func(t time.Time) float64 { return office(t) * (1 + 0.02*t.Sub(monday).Hours()/24) }
	load := generate(growing, after(23, 0), 30*time.Minute, 0.03)
	o := forecast.Options{Model: forecast.Harmonic}
	f := ahead(t, fit(t, o, load), 2*day).Series(p50)
	assert.InEpsilon(t, growing(after(23, 14*time.Hour)), f.At(after(23, 14*time.Hour)), 0.06)
}

func requireSane(t require.TestingT, f *forecast.Forecast, highest float64) {
	for i := range f.Values[0] {
		below := 0.0
		for q := range f.Values {
			if v := f.Values[q][i]; !(v >= below && v <= highest) {
				require.Failf(t, "bad quantile", "step %d: p%v is %v, outside [%v, %v]", i, 100*f.Quantiles[q], v, below, highest)
			}
			below = f.Values[q][i]
		}
	}
}

func TestOddInput(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	sometimes := func(chance, v float64) shape {
		return func(t time.Time) float64 {
			if random.Float64() < chance {
				return v
			}
			return office(t)
		}
	}
	for name, c := range map[string]struct {
		shape shape
		peak  float64
	}{
		"zero every night": {func(t time.Time) float64 { return max(0, office(t)-200) }, 800},
		"tiny counts":      {func(t time.Time) float64 { return math.Floor(office(t)/400 + random.Float64()/2) }, 2},
		"near 1e15":        {func(t time.Time) float64 { return office(t) * 1e12 }, 1e15},
		"near 1e-9":        {func(t time.Time) float64 { return office(t) * 1e-12 }, 1e-9},
		"negative samples": {sometimes(0.05, -5), 1000},
		"infinite samples": {sometimes(0.05, math.Inf(1)), 1000},
		"scattered gaps":   {sometimes(0.4, math.NaN()), 1000},
		"a gap of days":    {shape(office).times(math.NaN(), after(9, 5*time.Hour), after(14, 0)), 1000},
	} {
		load := generate(c.shape, after(16, 0), 30*time.Minute, 0)
		for _, model := range forecast.Models() {
			t.Run(name+"/"+string(model), func(t *testing.T) {
				f := ahead(t, fit(t, forecast.Options{Model: model}, load), day)
				requireSane(t, f, 2*c.peak)
				assert.InEpsilon(t, c.peak, f.Series(p50).At(after(16, 14*time.Hour)), 0.25)
				assert.Less(t, f.Series(p50).At(after(16, 2*time.Hour)), 0.15*c.peak)
			})
		}
	}
}

func TestIdleNightsAreExactlyZeroUntilLoadComes(t *testing.T) {
	load := generate(func(t time.Time) float64 { return max(0, office(t)-200) }, after(16, 0), fiveMinutes, 0.1)
	tracker := fit(t, forecast.Options{}, load)
	assert.Zero(t, slices.Max(ahead(t, tracker, 6*time.Hour).Values[p99]))

	require.NoError(t, tracker.Observe(series.Series{Start: load.End(), Step: load.Step, Values: slices.Repeat([]float64{300}, 6)}))
	assert.Greater(t, ahead(t, tracker, fiveMinutes).Values[p50][0], 150.0)
}

func TestAFewSamplesAfterWeeksOfNone(t *testing.T) {
	gap := shape(office).times(math.NaN(), after(3, 0), after(22, 0))
	for _, model := range forecast.Models() {
		f := ahead(t, fit(t, forecast.Options{Model: model}, generate(gap, after(22, fiveMinutes), fiveMinutes, 0.03)), day)
		requireSane(t, f, 2000)
		assert.WithinDuration(t, after(22, 14*time.Hour), peakTime(f), time.Hour, model)
	}
}

func TestAConstantIsForecastExactly(t *testing.T) {
	for _, level := range []float64{0, 0.1, 400, 3e9} {
		for _, model := range forecast.Models() {
			f := ahead(t, fit(t, forecast.Options{Model: model}, generate(flat(level), after(10, 0), 30*time.Minute, 0)), day)
			assert.InDelta(t, level, slices.Min(f.Values[p10]), 0, model)
			assert.InDelta(t, level, slices.Max(f.Values[p99]), 0, model)
		}
	}
}

func TestStepsFromSecondsToHours(t *testing.T) {
	for _, step := range []time.Duration{10 * time.Second, 7 * time.Minute, 50 * time.Minute, 5 * time.Hour, 12 * time.Hour} {
		load := generate(office, after(3, 0), step, 0.02)
		load.Start = load.Start.Add(3 * time.Second) // a file's grid need not start at the epoch
		for _, model := range forecast.Models() {
			f := ahead(t, fit(t, forecast.Options{Model: model}, load), day)
			requireSane(t, f, 2000)
			assert.WithinDuration(t, after(3, 14*time.Hour), peakTime(f), max(step, time.Hour), "%s at %s", model, step)
		}
	}
}

// anyLoad draws load with a season, noise, zeros, gaps and spikes, each in any measure.
func anyLoad(t *rapid.T) series.Series {
	step := rapid.SampledFrom([]time.Duration{20 * time.Minute, 47 * time.Minute, time.Hour, 12 * time.Hour}).Draw(t, "step")
	load := generate(office, after(rapid.IntRange(2, 12).Draw(t, "days"), 0), step, rapid.Float64Range(0, 1).Draw(t, "noise"))
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	for _, odd := range []float64{0, math.NaN(), 1e6} {
		chance := rapid.SampledFrom([]float64{0, 0.01, 0.3}).Draw(t, "chance")
		for i := 2; i < len(load.Values); i++ {
			if random.Float64() < chance {
				load.Values[i] = odd
			}
		}
	}
	return load
}

func forecastOf(t *rapid.T, model forecast.Model, load series.Series, quantiles []float64) *forecast.Forecast {
	tracker, err := forecast.Fit(forecast.Options{Model: model}, load)
	require.NoError(t, err)
	var f forecast.Forecast
	require.NoError(t, tracker.Forecast(&f, forecast.Request{From: load.End(), Steps: int(2 * day / load.Step), Quantiles: quantiles}))
	return &f
}

func TestQuantilesNeverCross(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quantiles := rapid.SliceOfN(rapid.Float64Range(1e-6, 1-1e-6), 2, 12).Draw(t, "quantiles")
		slices.Sort(quantiles)
		f := forecastOf(t, rapid.SampledFrom(forecast.Models()).Draw(t, "model"), anyLoad(t), quantiles)
		requireSane(t, f, math.MaxFloat64)
	})
}

func TestScalingTheLoadScalesTheForecast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model, load := rapid.SampledFrom(forecast.Models()).Draw(t, "model"), anyLoad(t)
		factor := math.Pow(10, rapid.Float64Range(-9, 12).Draw(t, "exponent"))
		want := forecastOf(t, model, load, []float64{0.5, 0.98})
		for i := range load.Values {
			load.Values[i] *= factor
		}
		for q, values := range forecastOf(t, model, load, want.Quantiles).Values {
			for i, v := range values {
				require.InDelta(t, want.Values[q][i], v/factor, 1e-3*want.Values[q][i])
			}
		}
	})
}
