package forecast

import "math"

// Every sample takes a log and every quantile an exponential, and z has only seven digits. So these
// two look up the nearest of 256 values, and cover the rest of the way with a few terms of the series.

var logs, powers = func() (logs [256]struct{ inverse, log float64 }, powers [256]float64) {
	for i := range 256 {
		x := float64(i) / 256
		logs[i].inverse, logs[i].log, powers[i] = 1/(1+x), math.Log1p(x), math.Exp2(x)
	}
	return logs, powers
}()

// quickLog returns the log of a finite x ≥ 1, to within 1e-10.
func quickLog(x float64) float64 {
	bits := math.Float64bits(x)
	near := &logs[uint8(bits>>44)]
	r := math.Float64frombits(bits<<12>>12|1023<<52)*near.inverse - 1
	return float64(int(bits>>52)-1023)*math.Ln2 + near.log + r + r*r*(r*(1.0/3)-0.5)
}

// quickExp returns e to the power of x, from 0 to 700, to 11 digits.
func quickExp(x float64) float64 {
	n := int64(x * (256 / math.Ln2))
	r := x - float64(n)*(math.Ln2/256)
	return math.Float64frombits(math.Float64bits(powers[uint8(n)])+uint64(n>>8)<<52) * (1 + r + r*r*(0.5+r*(1.0/6)))
}
