package demand_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/schedule"
)

// everyFifthDay adds a job that no season holds. It is next due an hour after monday.
func everyFifthDay(height float64) func(time.Time) float64 {
	return func(t time.Time) float64 {
		if since := t.Sub(monday.Add(time.Hour - 25*day)); since%(5*day) < 30*time.Minute {
			return shop(t) + height
		}
		return shop(t)
	}
}

func TestARememberedSurgeIsProvidedForAndExplained(t *testing.T) {
	ds := newReplay(t, everyFifthDay(4000), 0.01).run(3 * time.Hour)
	assert.Less(t, ds[10].Floor, 25)
	for _, d := range ds[11:18] {
		assert.InDelta(t, 63, d.Floor, 4, d.Explain()) // once it runs, the live bad case adds a few
	}
	assert.Equal(t, schedule.ReasonSurge, ds[11].Cause().Kind)
	assert.Contains(t, ds[11].Summary(), "should surge at Mon 2 Mar 13:00 UTC")
	assert.Contains(t, ds[11].Summary(), "the rule is: every 5 days from 2026-02-10, 13:00, +4,000 for 30 min, seen 4 of 4 times")
	assert.Less(t, ds[len(ds)-1].Floor, 25)
}

func TestARememberedSurgeKeepsToTheOwnersRate(t *testing.T) {
	r := newReplay(t, everyFifthDay(4000), 0.01)
	r.inputs.Target.ScaleUp = []schedule.RiseLimit{{Replicas: 10, Period: step}}
	assert.GreaterOrEqual(t, r.run(time.Hour)[11].Floor, 60)
}

func TestARememberedSurgeShowsInTheOutlookAndTheForecast(t *testing.T) {
	r := newReplay(t, everyFifthDay(4000), 0.01)
	assert.InDelta(t, 62, slices.Max(r.outlook().Floors), 3)

	var f forecast.Forecast
	require.NoError(t, r.follower.Forecast(&f, nil, forecast.Request{From: monday, Steps: 24, Quantiles: []float64{0.5, 0.99}}))
	for _, values := range f.Values {
		assert.Less(t, values[11], 2500.0)
		assert.InEpsilon(t, 6000, values[12], 0.05)
		assert.InEpsilon(t, 6000, values[17], 0.05)
		assert.Less(t, values[18], 2500.0)
	}
}

func TestAWanderingSurgeGetsNoMoreThanItsHeight(t *testing.T) {
	load := func(t time.Time) float64 {
		start := time.Duration(t.YearDay()*3%7) * step
		if since := t.Sub(t.Truncate(day)) - 13*time.Hour - start; since >= 0 && since < 20*time.Minute {
			return 200 + 3000
		}
		return 200
	}
	assert.InDelta(t, 35, slices.Max(newReplay(t, load, 0.01).run(4*day).floors()), 2)

	taller := newReplay(t, load, 0.01).scale(time.Hour, time.Hour, 2)
	assert.GreaterOrEqual(t, slices.Max(taller.run(2*time.Hour).floors()), 50, "a taller run is followed")
}

func TestTheFirstDayAfterQuietWeeksIsCoveredThroughout(t *testing.T) {
	office := func(t time.Time) float64 {
		quiet := t.After(monday.Add(-14*day)) && t.Before(monday)
		return map[bool]float64{true: 2000, false: 400}[t.Hour() >= 13 && t.Hour() < 21 && !quiet]
	}
	for _, d := range newReplay(t, office, 0.02).run(8 * time.Hour)[11:] {
		require.GreaterOrEqual(t, d.Floor, 19, "%s %q", d.At, d.Explain())
	}
}

func TestARememberedSurgeIsNoGlitch(t *testing.T) {
	r := newReplay(t, everyFifthDay(200_000), 0.01)
	r.contract.Max = 0
	ds := r.run(90 * time.Minute)
	assert.Zero(t, ds.count(schedule.ReasonGlitch))
	assert.Greater(t, ds[17].Floor, 2000)
}

func TestBurstsInOfficeHoursGetNoFloorAtNight(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	open := func(t time.Time) bool { return t.Hour() >= 9 && t.Hour() < 17 }
	r := newReplay(t, func(t time.Time) float64 {
		return map[bool]float64{true: 1000}[open(t) && random.Float64() < 0.4]
	}, 0.03)
	r.inputs.Target.Baseline = 0
	for _, d := range r.run(2 * day) {
		if open(d.At) {
			require.InDelta(t, 12, d.Floor, 5, "%s %q", d.At, d.Explain())
		} else if d.At.Hour() < 7 {
			require.Zero(t, d.Floor, "%s %q", d.At, d.Explain())
		}
	}
}
