package forecast_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
)

func TestQuantilesOfBurstsKeepToTheirHeight(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	var bursts shape = func(t time.Time) float64 {
		if t.Hour() >= 9 && t.Hour() < 17 && random.Float64() < 0.4 {
			return 100 * float64(t.Hour())
		}
		return 0
	}
	load := generate(bursts.times(1.4, after(15, 0), after(16, 0)), after(16, 0), time.Minute, 0.03)

	tracker := trackerAt(t, forecast.Options{}, load, after(14, 4*time.Hour))
	high := ahead(t, tracker, day).Series(p99)
	for _, hour := range []time.Duration{9, 12, 16} {
		assert.InEpsilon(t, 108*float64(hour), high.At(after(14, hour*time.Hour+30*time.Minute)), 0.08)
	}
	assert.Zero(t, slices.Max(high.Slice(after(14, 19*time.Hour), high.End()).Values))
	assert.Less(t, tracker.Skill().SeasonalHigh, tracker.Skill().SteadyHigh/2)

	require.NoError(t, tracker.Observe(load.Slice(tracker.Through(), after(15, 9*time.Hour+20*time.Minute))))
	assert.Greater(t, ahead(t, tracker, 10*time.Minute).Values[p99][5], 1.4*900, "taller bursts are followed")
}
