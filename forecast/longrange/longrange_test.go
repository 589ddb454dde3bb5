package longrange_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/forecast/series"
)

const day = 24 * time.Hour

var origin = time.Date(2026, 10, 5, 0, 0, 0, 0, time.UTC)

// office peaks at noon, and is a third as high at weekends.
func office(t time.Time) float64 {
	load := 1000 - 600*math.Cos(2*math.Pi*float64(t.Hour())/24)
	if t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
		return load / 3
	}
	return load
}

func daysFromOrigin(t time.Time) float64 { return t.Sub(origin).Hours() / 24 }

// history returns so many days of load before the origin, with 5% noise.
func history(load func(time.Time) float64, days int, step time.Duration) series.Series {
	s, random := series.Missing(origin.AddDate(0, 0, -days), origin, step), rand.New(rand.NewPCG(1, 2))
	for i := range s.Values {
		s.Values[i] = load(s.Time(i)) * (1 + 0.05*random.NormFloat64())
	}
	return s
}

func fit(t testing.TB, o forecast.Options, all ...series.Series) *longrange.Model {
	t.Helper()
	m, err := longrange.Fit(o, all...)
	require.NoError(t, err)
	return m
}

func errorShare(median series.Series, load func(time.Time) float64) float64 {
	var missed, total float64
	for i, v := range median.Values {
		missed, total = missed+math.Abs(v-load(median.Time(i))), total+load(median.Time(i))
	}
	return missed / total
}

func TestAQuarterOfEachKindOfLoad(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	local, err := calendar.New(berlin, "", nil)
	require.NoError(t, err)
	for name, tc := range map[string]struct {
		load     func(time.Time) float64
		days     int
		calendar *calendar.Calendar
		within   float64
	}{
		"steady":                    {office, 90, nil, 0.025},
		"three weeks":               {office, 21, nil, 0.035},
		"growing by 8% a month":     {func(t time.Time) float64 { return office(t) * math.Pow(1.08, daysFromOrigin(t)/30.44) }, 365, nil, 0.035},
		"a yearly swell of 30%":     {func(t time.Time) float64 { return office(t) * (1 + 0.3*math.Sin(2*math.Pi*daysFromOrigin(t)/365)) }, 900, nil, 0.05},
		"across a change of clocks": {func(t time.Time) float64 { return office(t.In(berlin)) }, 90, local, 0.025},
		"idle at weekends": {func(t time.Time) float64 {
			return office(t) * map[bool]float64{true: 1}[t.Weekday()%6 != 0]
		}, 400, nil, 0.025},
	} {
		t.Run(name, func(t *testing.T) {
			m := fit(t, forecast.Options{Calendar: tc.calendar}, history(tc.load, tc.days, time.Hour))
			assert.Less(t, errorShare(m.Median(origin, time.Hour, 91*24), tc.load), tc.within)
		})
	}
}

func TestOddWeeksAndGapsLeaveNoTrace(t *testing.T) {
	load := history(office, 120, 5*time.Minute)
	scale := func(from, days int, factor float64) series.Range {
		r := series.Range{From: origin.AddDate(0, 0, -from), To: origin.AddDate(0, 0, days-from)}
		for values, i := load.Slice(r.From, r.To).Values, 0; i < len(values); i++ {
			values[i] *= factor
		}
		return r
	}
	scale(60, 3, 20)
	scale(40, 9, math.NaN())
	sale := scale(16, 16, 3)
	m := fit(t, forecast.Options{Events: []series.Range{sale}}, load)
	assert.Less(t, errorShare(m.Median(origin, load.Step, 91*288), office), 0.03)
}

func TestAHolidayIsAsItWasAYearBefore(t *testing.T) {
	us, err := calendar.New(time.UTC, "US", nil)
	require.NoError(t, err)
	load := func(t time.Time) float64 {
		return office(t) * map[bool]float64{true: 0.2, false: 1}[us.Holiday(us.Day(t))]
	}
	m := fit(t, forecast.Options{Calendar: us}, history(load, 400, time.Hour))
	thanksgiving := time.Date(2026, 11, 26, 0, 0, 0, 0, time.UTC)
	assert.Less(t, errorShare(m.Median(thanksgiving, time.Hour, 24), load), 0.08)
	assert.Less(t, errorShare(m.Median(thanksgiving.Add(-2*day), time.Hour, 48), load), 0.05)
}

func TestHourlyMeansServeForOlderHistory(t *testing.T) {
	growing := func(t time.Time) float64 { return office(t) * math.Pow(1.05, daysFromOrigin(t)/30.44) }
	fine := history(growing, 20, time.Minute)
	_, known := fit(t, forecast.Options{}, fine).Growth()
	assert.False(t, known)
	growth, known := fit(t, forecast.Options{}, history(growing, 300, time.Hour), fine).Growth()
	assert.True(t, known)
	assert.InDelta(t, 0.05, growth, 0.005)
}

func TestAGivenGrowthReplacesTheTrend(t *testing.T) {
	m := fit(t, forecast.Options{}, history(office, 60, time.Hour)).WithGrowth(0.08)
	later := origin.Add(364 * day)
	assert.InEpsilon(t, math.Pow(1.08, 12), m.Median(later, day, 1).Values[0]/1000, 0.03)
}

func TestQuantilesWidenAndCoverALevelThatWanders(t *testing.T) {
	var within, all float64
	for seed := range uint64(30) {
		random, levels := rand.New(rand.NewPCG(seed, 9)), make([]float64, 300+91)
		for i := 1; i < len(levels); i++ {
			levels[i] = levels[i-1] + 0.015*random.NormFloat64()
		}
		load := func(t time.Time) float64 { return office(t) * math.Exp(levels[int(300+daysFromOrigin(t))]) }
		m := fit(t, forecast.Options{}, history(load, 300, time.Hour))
		require.Greater(t, m.LevelFactor(0.9, origin.Add(90*day)), m.LevelFactor(0.9, origin))
		f := m.Forecast(origin, time.Hour, 91*24, []float64{0.1, 0.5, 0.9})
		for i, high := range f.Values[2] {
			require.True(t, 0 <= f.Values[0][i] && f.Values[0][i] < f.Values[1][i] && f.Values[1][i] < high)
			if all++; load(f.Series(0).Time(i))*(1+0.05*random.NormFloat64()) <= high {
				within++
			}
		}
	}
	assert.InDelta(t, 0.9, within/all, 0.05)
}

func TestNoLoadIsForecastAsNoneAndTooLittleHistoryIsRefused(t *testing.T) {
	none := func(time.Time) float64 { return 0 }
	f := fit(t, forecast.Options{}, history(none, 400, time.Hour)).Forecast(origin, day, 366, []float64{0.99})
	assert.Equal(t, make([]float64, 366), f.Values[0])

	_, err := longrange.Fit(forecast.Options{}, history(office, 1, time.Hour).Tail(20*time.Hour))
	assert.ErrorIs(t, err, forecast.ErrShortHistory)
}

func BenchmarkFitAndAQuarterOfMinutes(b *testing.B) {
	hourly, fine := history(office, 1095, time.Hour), history(office, 84, time.Minute)
	for b.Loop() {
		fit(b, forecast.Options{}, hourly, fine).Forecast(origin, time.Minute, 91*1440, []float64{0.5, 0.9})
	}
}
