package forecast

import (
	"cmp"
	"math"

	"github.com/viterin/vek/vek32"

	"github.com/floorcast/floorcast/forecast/series"
)

// sample returns the values that pass keep, or n of them if they are over twice as many.
func sample[T float32 | float64](values []T, n int, keep func(T) bool) []float64 {
	picked := make([]float64, 0, min(len(values), n))
	for i := 0; i < 2*n && len(picked) < n && len(values) > 2*n; i++ {
		if v := values[int(float64(quasiRandom(i))*float64(len(values)))]; keep(v) {
			picked = append(picked, float64(v))
		}
	}
	if len(picked) == n {
		return picked
	}
	picked = picked[:0] // the values are few, or few of them pass
	for _, v := range values {
		if keep(v) {
			picked = append(picked, float64(v))
		}
	}
	if len(picked) > 2*n {
		return sample(picked, n, func(float64) bool { return true })
	}
	return picked
}

// medianOf returns about the median of the measured values in z, or 0 if there are none.
func medianOf(z []float32) float32 {
	picked := sample(z, 300, measured)
	if len(picked) == 0 {
		return 0
	}
	return float32(series.Rank(picked, len(picked)/2))
}

// quasiRandom maps consecutive integers evenly over [0, 1), by the golden ratio. Unlike a fixed
// stride, a choice made by it does not fall in step with a cycle in the load.
func quasiRandom(i int) float32 { return float32(uint32(i)*2654435769>>8) / (1 << 24) }

var nan = float32(math.NaN())

func measured(z float32) bool { return z >= -math.MaxFloat32 }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

func clamp(x, lo, hi float32) float32 {
	if x < lo {
		x = lo
	}
	if x > hi {
		x = hi
	}
	return x
}

// rate returns the weight of each new sample in an exponential average with that half-life.
func rate(halfLifeSteps float64) float32 { return float32(1 - math.Exp2(-1/halfLifeSteps)) }

func lerp(a, b, share float32) float32 { return a + (b-a)*share }

// fill sets every entry of x to v.
func fill[T any](x []T, v T) {
	if len(x) > 0 {
		x[0] = v
	}
	for n := 1; n < len(x); n *= 2 {
		copy(x[n:], x[:n])
	}
}

// smooth returns x under a triangular window that reaches twice the radius each way.
func (m *scratch) smooth(x []float32, radius int) []float32 {
	return m.boxcar(m.boxcar(x, radius), radius)
}

// boxcar returns the moving average of x over radius values each way. It narrows at the ends.
func (m *scratch) boxcar(x []float32, radius int) []float32 {
	out, last := m.floats.take(len(x)), len(x)-1
	if len(x) == 0 {
		return out
	}
	radius = min(radius, last/2)
	head, tail := float64(x[0]), float64(x[last])
	for i := range radius {
		out[i], out[last-i] = float32(head/float64(2*i+1)), float32(tail/float64(2*i+1))
		head += float64(x[2*i+1]) + float64(x[2*i+2])
		tail += float64(x[last-2*i-1]) + float64(x[last-2*i-2])
	}
	sum, share := head, 1/float64(2*radius+1)
	out[radius] = float32(sum * share)
	entering := x[2*radius+1:]
	leaving, middle := x[:len(entering)], out[radius+1:][:len(entering)]
	for i, v := range entering {
		sum += float64(v) - float64(leaving[i])
		middle[i] = float32(sum * share)
	}
	return out
}

// highestAround returns the highest of x within radius values each way.
func (m *scratch) highestAround(x []float32, radius int) []float32 {
	out := m.floats.clone(x)
	for k := 1; k <= min(radius, len(x)-1); k++ {
		vek32.Maximum_Inplace(out[k:], x[:len(x)-k])
		vek32.Maximum_Inplace(out[:len(x)-k], x[k:])
	}
	return out
}

// sumOf returns the sum and the number of the measured values in z.
func sumOf(z []float32) (sum, count float64) {
	n := 0
	for _, v := range z {
		if measured(v) {
			sum, n = sum+float64(v), n+1
		}
	}
	return sum, float64(n)
}

func mean(x []float32) float32 {
	var sum float32
	for _, v := range x {
		sum += v - x[0] // so that the mean of equal values is exact
	}
	return x[0] + sum/float32(len(x))
}

// trimmedMean returns the mean of up to 17 values of z, without a fifth of them at each end.
// It also returns the highest but for one in seven.
func trimmedMean(x []float32) (mean, high float32) {
	// Values of z are not negative, so their bits sort as they do, and integers sort without branches.
	lo0, lo1, lo2 := uint32(math.MaxUint32), uint32(math.MaxUint32), uint32(math.MaxUint32)
	var hi0, hi1, hi2 uint32
	var sum float64 // in which sums of a few float32 are exact
	z := func(key uint32) float64 { return float64(math.Float32frombits(key)) }
	if len(x) < 7 {
		for _, v := range x {
			key := math.Float32bits(v)
			lo0, hi0, sum = min(lo0, key), max(hi0, key), sum+z(key)
		}
	} else {
		for _, v := range x {
			key := math.Float32bits(v)
			lo2, lo1, lo0 = min(lo2, max(lo1, key)), min(lo1, max(lo0, key)), min(lo0, key)
			hi2, hi1, hi0 = max(hi2, min(hi1, key)), max(hi1, min(hi0, key)), max(hi0, key)
			sum += z(key)
		}
	}
	n := len(x)
	if len(x) >= 3 {
		sum, n = sum-(z(lo0)+z(hi0)), n-2
	}
	if len(x) >= 8 {
		sum, n = sum-(z(lo1)+z(hi1)), n-2
	}
	if len(x) >= 13 {
		sum, n = sum-(z(lo2)+z(hi2)), n-2
	}
	return float32(math.Abs(sum) / float64(n)), math.Float32frombits([...]uint32{hi0, hi1, hi2}[len(x)/7])
}

// higher and lower are max and min without the checks for NaN and negative zero.
func higher(a, b float32) float32 {
	if b > a {
		return b
	}
	return a
}

func lower(a, b float32) float32 {
	if b < a {
		return b
	}
	return a
}

// greater is higher without a branch, for where the outcome is a toss-up. It may round.
func greater(a, b float32) float32 { return a + positive(b-a) }

// positive is max(0, x) without the checks for NaN and negative zero.
func positive(x float32) float32 { return (x + abs(x)) / 2 }

// A histogram finds weighted quantiles to within 1%, far faster than sorting. Its bins are the
// leading bits of a float32. Sizes below 2⁻⁸ count as zero, and those above 2¹² as that.
type histogram struct {
	bins  [2*lastBin + 1]float32 // zero is in the middle
	total float32
}

const (
	binShift = 23 - 6 // leaves 64 bins for each power of two
	firstBin = (127 - 8) << 6
	lastBin  = 20 << 6
)

func (h *histogram) add(value, weight float32) {
	bin := min(max(int(math.Float32bits(abs(value))>>binShift)-firstBin, 0), lastBin)
	sign := 1 - 2*int(math.Float32bits(value)>>31)
	h.bins[lastBin+sign*bin] += weight
	h.total += weight
}

// quantiles sets dst to the quantiles at the rising levels.
func (h *histogram) quantiles(dst []float32, levels []float64) {
	at, below := 0, h.bins[0]
	for j, level := range levels {
		for below < float32(level)*h.total && at < 2*lastBin {
			at++
			below += h.bins[at]
		}
		bin := at - lastBin
		size := math.Float32frombits(uint32(max(bin, -bin)+firstBin)<<binShift | 1<<(binShift-1))
		dst[j] = float32(cmp.Compare(bin, 0)) * size
	}
}
