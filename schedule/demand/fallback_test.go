package demand_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

func TestACollapseHoldsTheUsualLevelForABoundedTime(t *testing.T) {
	ds := newReplay(t, shop, 0.03).scale(0, day, 0.02).run(4 * time.Hour)
	held := int(demand.CollapseHold / step)
	assert.InDelta(t, held, ds.count(schedule.ReasonCollapse), 1)
	assert.InDeltaSlice(t, usualFloors(t, demand.CollapseHold), ds[:held].floors(), 2)
	assert.Less(t, ds[len(ds)-1].Floor, 10, "a lasting fall is followed")
}

func TestRecoveryFromACollapseFindsTheFloorInPlace(t *testing.T) {
	for _, d := range newReplay(t, shop, 0.03).scale(0, time.Hour, 0).run(3 * time.Hour) {
		require.GreaterOrEqual(t, float64(d.Floor), 0.95*shop(d.At)/100, d.Explain())
	}
}

func TestAGlitchRaisesNothingTodayOrLater(t *testing.T) {
	usual := usualFloors(t, 8*day)
	for name, at := range map[string]time.Duration{"at the peak": time.Hour, "at night": 12 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			ds := newReplay(t, shop, 0.03).scale(at, 10*time.Minute, 100).run(8 * day)
			assert.Positive(t, ds.count(schedule.ReasonGlitch))
			for i, d := range ds {
				require.InDelta(t, usual[i], d.Floor, 4, "%s %q", d.At, d.Explain())
			}
		})
	}
}

func TestRealSurgesAreBelieved(t *testing.T) {
	t.Run("15-fold", func(t *testing.T) {
		ds := newReplay(t, shop, 0.03).scale(0, day, 15).run(30 * time.Minute)
		assert.Zero(t, ds.count(schedule.ReasonGlitch))
		assert.Equal(t, 100, ds[5].Floor)
	})
	t.Run("100-fold, once it has lasted", func(t *testing.T) {
		assert.Equal(t, 100, newReplay(t, shop, 0.03).scale(0, day, 100).run(45 * time.Minute)[8].Floor)
	})
}

func TestJobsAndBurstsAreNeitherGlitchNorCollapse(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for name, load := range map[string]func(time.Time) float64{
		"a nightly 100-fold job": func(t time.Time) float64 {
			return map[bool]float64{true: 5000, false: 50}[t.Hour() == 2 && t.Minute() < 20]
		},
		"an hourly job": func(t time.Time) float64 { return map[bool]float64{true: 1000, false: 20}[t.Minute() < 10] },
		"random bursts": func(time.Time) float64 { return 100 * math.Exp(1.2*random.NormFloat64()) },
	} {
		t.Run(name, func(t *testing.T) {
			assert.Zero(t, newReplay(t, load, 0.05).run(3*day).count(schedule.ReasonGlitch, schedule.ReasonCollapse))
		})
	}
}

func TestNoiseGetsASteadyLevelAndSaysSo(t *testing.T) {
	flat := func(time.Time) float64 { return 1000 }
	ds := newReplay(t, flat, 0.25).run(2 * day)
	assert.Greater(t, ds.count(schedule.ReasonFlat), len(ds)*9/10)
	floors := slices.Sorted(slices.Values(ds.floors()))
	assert.InDelta(t, 17, floors[0], 2, "p98 is 1,670")
	assert.InDelta(t, 17, floors[len(floors)*95/100], 2, "only a sample above that level moves it")

	assert.Zero(t, newReplay(t, flat, 0).run(time.Hour).count(schedule.ReasonFlat), "a constant is forecast well")
}
