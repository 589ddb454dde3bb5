package forecast

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The expected values are from statsmodels 0.15.0, which has one season, so each of the two is
// checked with the other switched off:
//
//	ExponentialSmoothing(y, trend="add", damped_trend=True, seasonal="add", seasonal_periods=m,
//	    initialization_method="known", initial_level=2, initial_trend=0.02, initial_seasonal=[0]*m,
//	).fit(smoothing_level=0.3, smoothing_trend=0.2, smoothing_seasonal=0.25, damping_trend=0.9,
//	    optimized=False)
//
// Its smoothing_trend is Beta/Alpha. It has no autoregressive error, so its last residual is added here.
func TestHoltWintersAgreesWithStatsmodels(t *testing.T) {
	for name, c := range map[string]struct {
		slots        int
		gamma, omega float64
		forecast     []float64
		residual     float64
	}{
		"daily season, m=7":   {7, 0.25, 0, []float64{2.5979362, 2.6798049, 3.5381819, 2.7516792, 2.6125966}, -0.1226514},
		"weekly season, m=14": {2, 0, 0.25, []float64{2.6052654, 2.6962465, 3.3234869, 2.566045, 2.4075736}, -0.3241939},
	} {
		m := holtWinters{
			smoothing: smoothing{Alpha: 0.3, Beta: 0.06, Gamma: c.gamma, Omega: c.omega, Damping: 0.9, Lambda: 0.5},
			Daily:     make([]float32, c.slots), Weekly: make([]float32, 7*c.slots),
		}
		state, phase := trendState{Level: 2, Trend: 0.02}, func(i int) int32 { return int32(i % len(m.Weekly)) }
		const samples = 70
		for i := range samples {
			y := 2 + 0.01*float64(i) + 0.3*math.Sin(float64(i*i))
			if i%7 == 2 {
				y += 0.8
			}
			m.update(&state, float32(y), phase(i), true)
		}
		for n, want := range c.forecast {
			want += math.Pow(0.5, float64(n+1)) * c.residual
			assert.InDelta(t, want, m.forecast(&state, n+1, phase(samples+n)), 1e-6, "%s, step %d", name, n+1)
		}
	}
}
