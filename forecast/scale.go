package forecast

import (
	"math"

	"github.com/floorcast/floorcast/forecast/series"
)

// A unit maps load y to the scale on which the models work, z = log(1 + y/unit). Above the
// unit z measures ratios, below it differences, and zero load is z = 0. The unit is a share of
// the mean load, so scaling the load leaves z as it is. It is 0 while all load has been zero.
type unit float64

// unitOf returns the unit for values. A glitch does not move it: the top percent is capped.
func unitOf(values []float64) unit {
	positive := sample(values, 500, func(v float64) bool { return v > 0 })
	if len(positive) == 0 {
		return 0
	}
	limit := series.Rank(positive, (len(positive)-1)*unitCapQuantile/100)
	var sum, n float64
	for _, v := range values {
		if !math.IsNaN(v) {
			if v > limit {
				v = limit
			}
			sum, n = sum+v, n+1
		}
	}
	return unit(max(unitShare*sum/n, 1/largestLoad))
}

func (u unit) z(y float64) float32 { return float32(quickLog(1 + y*u.inverse())) }

func (u unit) inverse() float64 { return 1 / max(float64(u), 1/largestLoad) }

// all returns the z of values, and NaN for a gap.
func (u unit) all(m *scratch, values []float64) []float32 {
	z, inverse := m.floats.take(len(values)), u.inverse()
	for i, v := range values {
		if z[i] = nan; !math.IsNaN(v) {
			z[i] = float32(quickLog(1 + v*inverse))
		}
	}
	return z
}

// load is the inverse of z. What is left of zero after rounding is zero again.
func (u unit) load(z float32) float64 {
	if z < zeroError {
		return 0
	}
	return float64(u) * (quickExp(float64(lower(z, 700))) - 1)
}

// roundLoad rounds y to 6 significant digits, the precision of z. A constant load of 400 must not
// come back as 400.00003, which would need a fifth replica of capacity 100.
func roundLoad(y float64) float64 {
	if y == 0 {
		return 0
	}
	digits := (int(math.Float64bits(y)>>52) - 1022) * 1233 >> 12 // the binary exponent times log 2 / log 10
	if y < math.Pow10(digits) {
		digits--
	}
	if digits > 5 {
		unit := math.Pow10(digits - 5)
		return math.RoundToEven(y/unit) * unit
	}
	scale := math.Pow10(5 - digits)
	return math.RoundToEven(y*scale) / scale
}
