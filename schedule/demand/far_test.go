package demand_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

func TestAFarForecastJoinsTheNearOneAndKnowsSurgesAndEvents(t *testing.T) {
	load := series.Missing(monday.Add(-150*day), monday, 15*time.Minute)
	for i := range load.Values {
		at := load.Time(i)
		if load.Values[i] = shop(at) * (1 + 0.01*math.Sin(float64(i))); monday.Sub(at) < 6*day {
			load.Values[i] *= 1.5 // so that the two models disagree
		}
		if at.Day() == 20 && at.Hour() == 3 {
			load.Values[i] += 5000
		}
	}
	follower, err := demand.Fit(forecast.Options{}, load)
	require.NoError(t, err)
	far, err := longrange.Fit(forecast.Options{}, load)
	require.NoError(t, err)
	sale := schedule.Event{Range: series.Range{From: monday.Add(60 * day), To: monday.Add(61 * day)}, Multiplier: 3}

	var near, whole forecast.Forecast
	r := forecast.Request{From: monday, Steps: 8 * 96, Quantiles: []float64{0.9, 0.5}}
	require.NoError(t, follower.Forecast(&near, nil, r))
	r.Steps = 91 * 96
	require.NoError(t, follower.ForecastFar(&whole, far, []schedule.Event{sale}, r))

	median := whole.Series(1)
	require.Len(t, median.Values, r.Steps)
	for q := range near.Values {
		assert.Equal(t, near.Values[q], whole.Values[q][:8*96])
		assert.InEpsilon(t, whole.Values[q][8*96-1], whole.Values[q][8*96], 0.02)
	}
	assert.InEpsilon(t, 3*median.At(sale.From.Add(-7*day)), median.At(sale.From), 0.05)
	job := time.Date(2026, 5, 20, 3, 15, 0, 0, time.UTC)
	assert.Greater(t, median.At(job), 4500.0)
	assert.Less(t, median.At(job.Add(-7*day)), 1000.0)
}
