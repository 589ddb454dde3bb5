package forecast

import "math"

// seasonalNaive returns the value of a cell a whole number of weeks earlier, else on the nearest
// earlier day, else NaN. It follows the local clock, but knows no holidays.
func (a *seasonalTable) seasonalNaive(cell int) float32 {
	for _, period := range [...]int{7 * a.slots, a.slots} {
		for c := cell - period; c >= 0; c -= period {
			if measured(a.z[c]) {
				return a.z[c]
			}
		}
	}
	return nan
}

// weeklyAverage returns, for each cell from first on, the mean load at that time in the earlier
// weeks, else on the earlier days, else NaN.
func (a *seasonalTable) weeklyAverage(first int) []float32 {
	curve := make([]float32, len(a.z))
	buf := make([]float32, a.days())
	var from sources
	for d := first / a.slots; d < a.days(); d++ {
		from.find(a, d)
		for slot := range a.slots {
			values := gather(buf, from.weeks, slot)
			if len(values) == 0 {
				values = gather(buf, from.all, slot)
			}
			var sum float64
			for _, z := range values {
				sum += quickExp(float64(z))
			}
			curve[d*a.slots+slot] = float32(math.Log(sum / float64(len(values))))
		}
	}
	return curve
}
