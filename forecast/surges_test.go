package forecast_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
)

// withJobs returns 130 days of level load, with a job at 03:00 on the 10th of each month and
// another every 5 hours, which stops two days before the end.
func withJobs() series.Series {
	start := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	s := series.Missing(start, start.AddDate(0, 0, 130), 10*time.Minute)
	for i := range s.Values {
		at := s.Time(i)
		if s.Values[i] = 200; at.Day() == 10 && at.Hour() == 3 {
			s.Values[i] = 9000
		} else if i%30 == 3 && i < 128*144 {
			s.Values[i] = 1000
		}
	}
	return s
}

func surgeNames(f forecast.Forecaster) (names []string) {
	for _, s := range f.Basis().Surges {
		names = append(names, s.Name)
	}
	return names
}

func TestSurgesAreTheSameAfterAnyRestart(t *testing.T) {
	load := withJobs()
	var known time.Time
	begin := func() *forecast.Tracker {
		tracker, err := forecast.NewTracker(forecast.Options{Name: "jobs", Step: load.Step, Window: 48 * time.Hour}, func(from, to time.Time) (series.Series, error) {
			require.False(t, to.After(known), "it asks for later load")
			return load.Slice(from, to), nil
		})
		require.NoError(t, err)
		return tracker
	}
	running, saved := begin(), begin()
	for known = load.End().Add(-60 * time.Hour); !known.After(load.End()); known = known.Add(3 * time.Hour) {
		fresh := begin()
		require.NoError(t, running.Observe(load.Slice(known.Add(-3*time.Hour), known)))
		require.NoError(t, saved.Observe(series.Series{Start: known}))
		require.NoError(t, fresh.Observe(series.Series{Start: known}))
		require.Equal(t, running.Surges(), fresh.Surges())
		require.Equal(t, running.Surges(), saved.Surges())

		state, err := saved.MarshalBinary()
		require.NoError(t, err)
		saved = begin()
		require.NoError(t, saved.UnmarshalBinary(state))
		if known.Equal(load.End().Add(-48 * time.Hour)) {
			assert.Len(t, surgeNames(running), 2)
		}
	}
	assert.Equal(t, []string{"10th of the month, 03:00"}, surgeNames(running))
}

func TestSurgesAreNotLearnedFromEventsOrExcludedTime(t *testing.T) {
	load := withJobs()
	early := []series.Range{{From: load.Start, To: load.Start.AddDate(0, 0, 70)}}
	for name, o := range map[string]forecast.Options{"excluded": {Exclude: early}, "an event": {Events: early}, "a baseline": {Model: forecast.SeasonalNaive}} {
		tracker, err := forecast.Fit(o, load)
		require.NoError(t, err)
		assert.Empty(t, surgeNames(tracker), name)
	}
}

func TestATrackerWithManySurgesStaysSmall(t *testing.T) {
	start := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	load := series.Missing(start, start.AddDate(0, 0, 70), time.Minute)
	for i := range load.Values {
		load.Values[i] = 200
		// 56 weekly jobs, each at a time of day of its own.
		if minute, weekday := i%1440, i/1440%7; minute/25%7 == weekday && minute < 1400 && minute%25 == minute/25*minute/25%11 {
			load.Values[i] = 2000
		}
	}
	tracker, err := forecast.Fit(forecast.Options{}, load)
	require.NoError(t, err)
	assert.Greater(t, len(tracker.Surges().Rules), surge.MaxRules/2)
	state, err := tracker.MarshalBinary()
	require.NoError(t, err)
	assert.Less(t, len(state), 100_000)
}
