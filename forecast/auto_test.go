package forecast_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
)

func newCalendar(t *testing.T, zone string, dates ...string) *calendar.Calendar {
	t.Helper()
	loc, err := time.LoadLocation(zone)
	require.NoError(t, err)
	c, err := calendar.New(loc, "", dates)
	require.NoError(t, err)
	return c
}

func TestQuantilesCoverWhatTheyClaim(t *testing.T) {
	load := generate(office, after(28, 0), fiveMinutes, 0.1)
	tracker := trackerAt(t, forecast.Options{}, load, after(21, 0))
	var below [4]float64
	rest := load.Slice(after(21, 0), load.End())
	for i, actual := range rest.Values {
		for q, values := range ahead(t, tracker, fiveMinutes).Values {
			if actual <= values[0] {
				below[q] += 1 / float64(len(rest.Values))
			}
		}
		require.NoError(t, tracker.Observe(rest.Slice(rest.Time(i), rest.Time(i+1))))
	}
	assert.InDelta(t, 0.1, below[p10], 0.025)
	assert.InDelta(t, 0.5, below[p50], 0.04)
	assert.InDelta(t, 0.9, below[p90], 0.025)
	assert.InDelta(t, 0.99, below[p99], 0.008)
}

func TestSeasonsFollowTheLocalClock(t *testing.T) {
	berlin := newCalendar(t, "Europe/Berlin")
	job := func(t time.Time) float64 {
		if t.In(berlin.Location()).Hour() == 9 {
			return 1000
		}
		return 100
	}
	for _, change := range []time.Time{time.Date(2026, 3, 29, 0, 0, 0, 0, time.UTC), time.Date(2026, 10, 25, 0, 0, 0, 0, time.UTC)} {
		load := generate(job, change.Add(3*day), 15*time.Minute, 0.02)
		for _, now := range []time.Time{change.Add(-6 * time.Hour), change.Add(day)} {
			f := ahead(t, trackerAt(t, forecast.Options{Calendar: berlin}, load, now), day)
			assert.Less(t, worstMiss(f, p50, job), 0.1, now)
		}
	}
}

func TestCyclesAreFoundFromTheLoad(t *testing.T) {
	for name, c := range map[string]struct{ period, length, step time.Duration }{
		"15m": {15 * time.Minute, 2 * time.Minute, time.Minute},
		"6h":  {6 * time.Hour, 30 * time.Minute, fiveMinutes},
		"50m": {50 * time.Minute, 10 * time.Minute, fiveMinutes},
		"7h":  {7 * time.Hour, 30 * time.Minute, fiveMinutes},
		"3d":  {3 * day, 4 * time.Hour, 30 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			jobs := func(t time.Time) float64 {
				if t.Sub(monday)%c.period < c.length {
					return 1000
				}
				return 200 + office(t)/10
			}
			tracker := fit(t, forecast.Options{}, generate(jobs, after(26, 17*time.Hour), c.step, 0.03))
			assert.Less(t, worstMiss(ahead(t, tracker, day), p50, jobs), 0.25)
			assert.Contains(t, tracker.Basis().Seasons, name)
		})
	}
	assert.Equal(t, []string{"day", "week"}, fit(t, forecast.Options{}, generate(office, after(21, 0), fiveMinutes, 0.05)).Basis().Seasons)
}

func TestExcludedRangesHaveNoEffect(t *testing.T) {
	test := series.Range{From: after(9, 10*time.Hour), To: after(10, time.Hour)}
	for _, model := range forecast.Models() {
		o := forecast.Options{Model: model, Exclude: []series.Range{test}}
		with := func(factor float64) *forecast.Forecast {
			load := generate(shape(office).times(factor, test.From, test.To), after(10, 2*time.Hour), 30*time.Minute, 0.03)
			return ahead(t, trackerAt(t, o, load, load.End()), day)
		}
		assert.Equal(t, with(1), with(50), model)
	}
}

func TestOneOffsAreNotRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		factor   float64
		from, to time.Time
	}{
		"a glitch":         {100, after(22, 3*time.Hour), after(22, 3*time.Hour+10*time.Minute)},
		"a spike":          {5, after(22, 12*time.Hour), after(22, 15*time.Hour)},
		"a day of outage":  {0, after(22, 0), after(23, 0)},
		"a day three-fold": {3, after(22, 0), after(23, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			load := generate(shape(office).times(c.factor, c.from, c.to), after(30, 0), fiveMinutes, 0.03)
			for _, now := range []time.Time{c.to.Add(time.Hour), after(23, 10*time.Hour), after(29, 0)} {
				tracker := trackerAt(t, forecast.Options{}, load, now)
				assert.Less(t, worstMiss(ahead(t, tracker, day), p50, office), 0.12, now)
				assert.Less(t, worstMiss(ahead(t, tracker, 10*time.Minute), p99, office), 0.3, now)
			}
		})
	}
}

func TestALastingChangeIsFollowedWithinAnHour(t *testing.T) {
	change := after(22, 10*time.Hour)
	for factor, limit := range map[float64]float64{0.2: 0.2, 0.5: 0.08, 1.3: 0.05, 2: 0.05, 10: 0.1} {
		changed := shape(office).times(factor, change, after(99, 0))
		load := generate(changed, after(40, 0), fiveMinutes, 0.03)
		for _, since := range []time.Duration{time.Hour, 6 * time.Hour, day, 2 * day, 3 * day, 6 * day, 8 * day} {
			f := ahead(t, trackerAt(t, forecast.Options{}, load, change.Add(since)), time.Hour)
			assert.Less(t, meanMiss(f, changed), limit, "%v-fold, after %s", factor, since)
		}
		found := trackerAt(t, forecast.Options{}, load, change.Add(3*day)).Basis().Shift
		require.NotNil(t, found)
		assert.Equal(t, change, found.At)
		assert.InEpsilon(t, factor, found.Factor, 0.02)
		for _, days := range []time.Duration{2, 3, 5, 7, 9, 13, 16} {
			f := ahead(t, trackerAt(t, forecast.Options{}, load, change.Add(days*day)), day)
			assert.Less(t, meanMiss(f, changed), 0.05, "%v-fold, a day ahead after %d days", factor, days)
		}
	}
}

func TestASharpRiseIsFollowedWithinMinutesButOneWildSampleIsNot(t *testing.T) {
	rise := after(14, 8*time.Hour)
	forecastAfter := func(lasted time.Duration) *forecast.Forecast {
		load := generate(flat(200).times(5, rise, after(15, 0)), rise.Add(lasted), time.Minute, 0.025)
		return ahead(t, fit(t, forecast.Options{}, load), 3*time.Minute)
	}
	assert.Less(t, meanMiss(forecastAfter(5*time.Minute), flat(1000)), 0.2)
	assert.Less(t, meanMiss(forecastAfter(time.Minute), flat(200)), 0.5)
}

func TestEventsAreFollowedButNotLearned(t *testing.T) {
	sale := series.Range{From: after(20, 10*time.Hour), To: after(22, 10*time.Hour)}
	surge := shape(office).times(6, sale.From, sale.To)
	load := generate(surge, after(30, 0), fiveMinutes, 0.03)
	o := forecast.Options{Events: []series.Range{sale}}

	during := trackerAt(t, o, load, after(21, 12*time.Hour))
	assert.Less(t, meanMiss(ahead(t, during, 10*time.Minute), surge), 0.1)
	r := request(during, time.Hour)
	r.Ordinary = true
	assert.Less(t, meanMiss(answer(t, during, r), office), 0.05)

	for _, now := range []time.Time{sale.To.Add(time.Hour), after(28, 0)} {
		assert.Less(t, worstMiss(ahead(t, trackerAt(t, o, load, now), day), p50, office), 0.12, now)
	}
}

func TestLoadThatStartsFromNothingIsFollowed(t *testing.T) {
	load := generate(flat(80).times(0, monday, after(5, 0)), after(5, 2*time.Hour), time.Minute, 0)
	tracker := fit(t, forecast.Options{}, load.Slice(monday, after(5, 0)))
	require.NoError(t, tracker.Observe(load.Slice(monday, after(5, time.Hour))))
	assert.Less(t, meanMiss(ahead(t, tracker, 10*time.Minute), flat(80)), 0.1)
}

func TestShortHistoryGivesWiderQuantiles(t *testing.T) {
	width := func(days int) (sum float64) {
		f := ahead(t, fit(t, forecast.Options{}, generate(office, after(days, 0), fiveMinutes, 0.05)), day)
		assert.Less(t, meanMiss(f, office), 0.08, days)
		for i := range f.Values[p50] {
			sum += f.Values[p90][i] - f.Values[p10][i]
		}
		return sum
	}
	assert.Greater(t, width(1), 1.5*width(22))
	assert.Greater(t, width(2), 1.2*width(22))
}

func TestTheSecondDayIsForecastSanelyHourByHour(t *testing.T) {
	load := generate(office, after(2, 0), fiveMinutes, 0.05)
	for hour := range 24 {
		f := ahead(t, fit(t, forecast.Options{}, load.Slice(monday, after(1, time.Duration(hour)*time.Hour))), day)
		assert.Less(t, meanMiss(f, office), 0.1, hour)
	}
}

func TestWeeksAreUsedOnceThereIsOne(t *testing.T) {
	f := ahead(t, fit(t, forecast.Options{}, generate(office, after(12, 0), fiveMinutes, 0.03)), day)
	assert.Less(t, meanMiss(f, office), 0.06, "the second Saturday")
}

func TestSkillTellsPatternFromNoise(t *testing.T) {
	skill := func(s shape, noise float64) forecast.Skill {
		load := generate(s, after(16, 0), fiveMinutes, noise)
		return trackerAt(t, forecast.Options{}, load, load.End()).Skill()
	}
	pattern, noise := skill(office, 0.05), skill(flat(100), 0.2)
	require.True(t, pattern.Known)
	assert.InDelta(t, 1/math.Sqrt2, pattern.Error/pattern.NaiveError, 0.12, "naive adds last week's noise to today's")
	assert.Less(t, pattern.Error, pattern.FlatError/5)
	assert.InDelta(t, 1, noise.Error/noise.FlatError, 0.03)
	assert.InDelta(t, 100, noise.Steady, 3)
	assert.InDelta(t, 151, noise.SteadyHigh, 8)
	assert.Contains(t, pattern.String(), "% of seasonal naive's")
}

func TestBasisNamesWhatCarriesTheForecast(t *testing.T) {
	byWeekday := func(t time.Time) float64 { return 100 + 900*float64((t.Hour()+5*int(t.Weekday()))%24/18) }
	b := fit(t, forecast.Options{}, generate(byWeekday, after(28, 0), 30*time.Minute, 0.03)).Basis()
	assert.Equal(t, "earlier weeks", b.Far[0].Name)
	assert.Greater(t, b.Far[0].Weight, 0.9)
	assert.Contains(t, b.String(), "auto on 28.0 days of history; seasons: day, week")
}
