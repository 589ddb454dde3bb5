package forecast_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
)

func date(year int, month time.Month, d int) time.Time {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC)
}

// on multiplies s by factor on the given days.
func (s shape) on(factor float64, days ...time.Time) shape {
	for _, d := range days {
		s = s.times(factor, d, d.Add(day))
	}
	return s
}

func inTheUS(t *testing.T, model forecast.Model) forecast.Options {
	c, err := calendar.New(nil, "US", nil)
	require.NoError(t, err)
	return forecast.Options{Model: model, Calendar: c}
}

var (
	lastMemorialDay, memorialDay = date(2026, 5, 25), date(2027, 5, 31)
	holidayModels                = []forecast.Model{forecast.Auto, forecast.HoltWinters, forecast.WeeklyAverage, forecast.Harmonic}
)

func TestAHolidayIsForecastFromTheSameOneAYearBefore(t *testing.T) {
	grown := shape(office).times(1.5, date(2027, 1, 1), date(2028, 1, 1))
	for _, factor := range []float64{0.3, 4} {
		want := grown.on(factor, lastMemorialDay, memorialDay)
		load := generate(want, memorialDay.Add(2*day), time.Hour, 0.02)
		for _, model := range holidayModels {
			for _, since := range []time.Duration{-day, 0, 12 * time.Hour, day} {
				tracker := trackerAt(t, inTheUS(t, model), load, memorialDay.Add(since))
				assert.Less(t, meanMiss(ahead(t, tracker, 2*day), want), 0.08, "%s, %v-fold, %s after it began", model, factor, since)
			}
		}
		fitted := fit(t, inTheUS(t, forecast.Auto), load.Slice(monday, memorialDay.Add(-time.Hour)))
		assert.Less(t, meanMiss(ahead(t, fitted, day), want), 0.05)
		assert.Regexp(t, `holiday: Memorial Day, 2027-05-31, is forecast from 2026-05-25; the load is now 1\.(49|50|51) times`, fitted.Basis().String())
	}
}

func TestAHolidayThatHasNotBeenSeenIsAnOrdinaryDayUntilTheLoadDiffers(t *testing.T) {
	christmas, newYear := date(2026, 12, 25), date(2027, 1, 1)
	quiet := shape(office).on(0.3, christmas, newYear)
	load := generate(quiet, newYear.Add(8*day), 10*time.Minute, 0.03)
	for _, model := range holidayModels {
		tracker := trackerAt(t, inTheUS(t, model), load, newYear)
		assert.Less(t, meanMiss(ahead(t, tracker, day), office), 0.06, "%s takes nothing from Christmas", model)
		assert.Contains(t, tracker.Basis().String(), "New Year's Day, 2027-01-01, has not been seen before")
	}
	at := func(since time.Duration) *forecast.Tracker {
		return trackerAt(t, inTheUS(t, forecast.Auto), load, newYear.Add(since))
	}
	assert.Less(t, meanMiss(ahead(t, at(10*time.Hour), 30*time.Minute), quiet), 0.15)
	assert.Less(t, meanMiss(ahead(t, at(25*time.Hour), day), office), 0.05, "the day after is ordinary")
	assert.Less(t, meanMiss(ahead(t, at(7*day), day), office), 0.03, "and so is the week after")
}

func TestADoubtfulPrecedentLowersNothing(t *testing.T) {
	quiet := shape(office).on(0.3, lastMemorialDay)
	last := series.Range{From: lastMemorialDay, To: lastMemorialDay.Add(day)}
	for name, c := range map[string]struct {
		shape   shape
		holiday time.Time
		events  []series.Range
	}{
		"half of it is missing":      {shape: quiet.times(math.NaN(), last.From, last.From.Add(12*time.Hour)), holiday: memorialDay},
		"nothing before it is known": {shape: quiet.times(math.NaN(), monday, last.From), holiday: memorialDay},
		"it was a declared event":    {shape: quiet, holiday: memorialDay, events: []series.Range{last}},
		"it fell on a day off":       {shape: office, holiday: date(2028, 7, 4)},
	} {
		o := inTheUS(t, forecast.Auto)
		o.Events = c.events
		f := ahead(t, trackerAt(t, o, generate(c.shape, c.holiday, time.Hour, 0.02), c.holiday), day)
		assert.Less(t, meanMiss(f, office), 0.04, name)
	}
}

func TestADayThatHasSinceChangedItsShapeIsNoHolidayEffect(t *testing.T) {
	moved := func(t time.Time) float64 {
		if t.Year() == 2026 {
			return office(t.Add(5 * time.Hour))
		}
		return office(t)
	}
	tracker := trackerAt(t, inTheUS(t, forecast.Auto), generate(moved, memorialDay, time.Hour, 0.02), memorialDay)
	assert.Less(t, worstMiss(ahead(t, tracker, day), p50, office), 0.1)
}

func TestABusyHolidayThatIsOrdinaryThisYearIsLetGo(t *testing.T) {
	load := generate(shape(office).on(3, lastMemorialDay), memorialDay.Add(day), 15*time.Minute, 0.03)
	tracker := trackerAt(t, inTheUS(t, forecast.Auto), load, memorialDay.Add(10*time.Hour))
	assert.Less(t, meanMiss(ahead(t, tracker, 30*time.Minute), office), 0.2)
}

func TestAQuietHolidayThatIsOrdinaryThisYearIsCaughtUp(t *testing.T) {
	load := generate(shape(office).on(0.3, lastMemorialDay), memorialDay.Add(day), 15*time.Minute, 0.03)
	tracker := trackerAt(t, inTheUS(t, forecast.Auto), load, memorialDay.Add(10*time.Hour))
	assert.Less(t, meanMiss(ahead(t, tracker, 30*time.Minute), office), 0.15)
}

func TestAHolidayIsTheSameAfterARestart(t *testing.T) {
	load := generate(shape(office).on(3, lastMemorialDay, memorialDay), memorialDay.Add(2*day), time.Hour, 0.02)
	o := inTheUS(t, forecast.Auto)
	running := trackerAt(t, o, load, memorialDay.Add(-day))
	for now := running.Through(); now.Before(load.End()); now = now.Add(5 * time.Hour) {
		saved, err := running.MarshalBinary()
		require.NoError(t, err)
		require.NoError(t, running.UnmarshalBinary(saved))
		require.NoError(t, running.Observe(series.Series{Start: now}))
		restarted := trackerAt(t, o, load, now)
		require.Equal(t, ahead(t, restarted, day), ahead(t, running, day))
		require.Equal(t, restarted.Basis(), running.Basis())
		if now.Before(memorialDay.Add(day)) {
			require.True(t, slices.ContainsFunc(running.Basis().Holidays, func(h forecast.Holiday) bool { return h.Like == "2026-05-25" }), now)
		}
	}
}
