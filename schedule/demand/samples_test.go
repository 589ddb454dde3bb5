package demand_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

func uncapped(t *testing.T) *replay {
	r := newReplay(t, shop, 0.03)
	r.contract.Max = 0
	return r
}

func TestAbsurdSamplesAreGapsHoweverLongTheyLast(t *testing.T) {
	r := uncapped(t).scale(-20*day, step, 1e16).scale(0, 2*time.Hour, 1e16)
	ds := r.run(time.Hour)
	assert.InDeltaSlice(t, usualFloors(t, time.Hour), ds.floors(), 1)
	assert.True(t, ds[11].Has(schedule.ReasonAbsurd) && ds[11].Alerting(schedule.AlertStaleData), ds[11].Explain())
	r.contract.Max = 100
	assert.Empty(t, r.outlook().Warnings)
}

func TestLoadThatIsAlwaysHugeIsNotAbsurd(t *testing.T) {
	r := newReplay(t, func(t time.Time) float64 { return 1e15 * shop(t) }, 0.03)
	r.contract.Signals[0].Capacity = 1e17
	assert.InDeltaSlice(t, usualFloors(t, time.Hour), r.run(time.Hour).floors(), 1)
}

func TestAGlitchLeavesDefaultFloorsAsTheyWere(t *testing.T) {
	usual, glitched := uncapped(t), uncapped(t).scale(-3*day, step, 1e5)
	for _, r := range []*replay{usual, glitched} {
		r.contract.Utilization, r.contract.Quantile = 0, 0
	}
	assert.InDeltaSlice(t, usual.run(3*time.Hour).floors(), glitched.run(3*time.Hour).floors(), 1)
}

func TestASpikeThatWasFollowedIsLetGoWhenItEnds(t *testing.T) {
	usual := usualFloors(t, 12*time.Hour)
	for name, after := range map[string]float64{"in a gap": math.NaN(), "in no load": 0, "in the usual load": 1} {
		ds := uncapped(t).scale(0, 40*time.Minute, 1000).scale(40*time.Minute, 5*time.Hour, after).run(12 * time.Hour)
		assert.Greater(t, ds[8].Floor, 10_000, name)
		assert.True(t, ds[8].Alerting(schedule.AlertShift), name)
		drop := slices.IndexFunc(ds[9:], func(d schedule.Decision) bool { return d.Floor < d.Previous/2 })
		require.GreaterOrEqual(t, drop, 0, name)
		assert.Contains(t, ds[9+drop].Summary(), "the drop after a spike stops at twice the need", name)
		for i := 14; i < len(ds); i++ {
			require.LessOrEqual(t, ds[i].Floor, 2*usual[i]+1, "%s, at %s: %q", name, ds[i].At, ds[i].Explain())
		}
	}
}

func TestALastingChangeIsFollowedAndNamedForADay(t *testing.T) {
	for factor, text := range map[float64]string{2: "rose by a factor of 2", 60: "rose", 1000: "rose", 0.5: "fell by a factor of 2", 0.001: "fell"} {
		r := uncapped(t).scale(0, 9*day, factor)
		r.now = monday.Add(5 * time.Hour) // as after a restart, when the change has left the recent samples
		d := r.run(step)[0]
		shift, ok := d.Find(schedule.ReasonShift)
		require.True(t, ok, "factor %v", factor)
		assert.InEpsilon(t, factor, shift.Value, 0.05)
		assert.Equal(t, monday, shift.Time)
		assert.Contains(t, shift.String(), text)
		assert.InDelta(t, factor*shop(d.At)/100, d.Floor, 1+factor*4)
	}
	ds := uncapped(t).scale(0, 9*day, 2).run(2 * day)
	assert.InDelta(t, 23*12, ds.count(schedule.ReasonShift), 3)
}

func TestAStepThatIsPartOfThePatternIsNoShift(t *testing.T) {
	office := func(t time.Time) float64 {
		if t.Weekday()%6 != 0 && t.Hour() >= 8 && t.Hour() < 18 {
			return 1000
		}
		return 100
	}
	assert.Zero(t, newReplay(t, office, 0.03).run(8*day).count(schedule.ReasonShift, schedule.ReasonClipped))
}

func TestADropRaisesNoFloor(t *testing.T) {
	usual := usualFloors(t, time.Hour)
	for _, share := range []float64{0, 0.02, 0.3, 0.5} {
		for i, d := range newReplay(t, shop, 0.03).scale(step, time.Hour, share).run(time.Hour) {
			require.LessOrEqual(t, d.Floor, usual[i]+1, "to %v: %q", share, d.Explain())
		}
	}
}

func TestClippedLoadIsToldFromLoadWithAFlatTop(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	noisy := func(v, noise float64) float64 { return v * (1 + noise*random.NormFloat64()) }
	for name, c := range map[string]struct {
		load  func(time.Time) float64
		level float64 // 0 for no clip
	}{
		"a rate limit":             {func(t time.Time) float64 { return min(1500, noisy(shop(t), 0.03)) }, 1500},
		"a limit on smooth load":   {func(t time.Time) float64 { return min(1900, shop(t)) }, 1900},
		"saturation":               {func(t time.Time) float64 { return min(noisy(1500, 0.01), noisy(shop(t), 0.05)) }, 1500},
		"a limit since yesterday":  {func(t time.Time) float64 { return min(1500+max(0, monday.Sub(t).Hours()-50)*100, noisy(shop(t), 0.03)) }, 1500},
		"a limit on whole numbers": {func(t time.Time) float64 { return math.Round(min(1500, shop(t))) }, 1500},
		"a wave of whole numbers":  {func(t time.Time) float64 { return math.Round(shop(t)) }, 0},
		"a wave":                   {func(t time.Time) float64 { return noisy(shop(t), 0.03) }, 0},
		"a smooth wave":            {shop, 0},
		"a constant":               {func(time.Time) float64 { return 70 }, 0},
		"nothing":                  {func(time.Time) float64 { return 0 }, 0},
		"a switch":                 {func(t time.Time) float64 { return float64(100 + 900*(t.Hour()/12)) }, 0},
		"a small count":            {func(t time.Time) float64 { return math.Round(shop(t) / 400) }, 0},
		"a plateau with its noise": {func(t time.Time) float64 { return noisy(min(1500, shop(t)), 0.02) }, 0},
	} {
		for _, step := range []time.Duration{time.Minute, 5 * time.Minute} {
			load := series.Missing(monday.Add(-9*day), monday, step)
			for i := range load.Values {
				load.Values[i] = c.load(load.Time(i))
			}
			clip, _ := demand.Clipped(load)
			assert.InDelta(t, c.level, clip.Level, 20, "%s, at a step of %v", name, step)
		}
	}

	alerts := newReplay(t, func(t time.Time) float64 { return min(1500, shop(t)) }, 0).run(step)[0].Alerts()
	require.Len(t, alerts, 1)
	assert.Contains(t, alerts[0].String(), "is clipped: it sits at 1,500")
}

func TestOnlyOutliersLeaveTheTruth(t *testing.T) {
	load := series.Series{Start: monday, Step: step, Values: slices.Repeat([]float64{0, 0, 0, 40}, 500)}
	load.Values[3], load.Values[7] = 4e9, 4000
	truth := demand.WithoutOutliers(load)
	assert.Equal(t, []int{1}, truth.Gaps())
	assert.Equal(t, 4e9, load.Values[3])
}
