package forecast

import (
	"cmp"
	"math"
	"slices"
)

// sample returns, sorted, about n at most of the values that pass keep.
func sample[T float32 | float64](values []T, n int, keep func(T) bool) []T {
	total := 0
	for _, v := range values {
		if keep(v) {
			total++
		}
	}
	picked, share := make([]T, 0, min(total, n+n/8)), float32(n)/float32(total)
	for i, v := range values {
		if keep(v) && (total <= n || quasiRandom(i) < share || len(picked) == 0) {
			picked = append(picked, v)
		}
	}
	slices.Sort(picked)
	return picked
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

// smooth returns x under a triangular window that reaches twice the radius each way.
func smooth(x []float32, radius int) []float32 { return boxcar(boxcar(x, radius), radius) }

// boxcar returns the moving average of x over radius values each way. It narrows at the ends.
func boxcar(x []float32, radius int) []float32 {
	out := make([]float32, len(x))
	var sum float64
	lo, hi := 0, 0
	for i := range x {
		r := min(radius, i, len(x)-1-i)
		for ; hi <= i+r; hi++ {
			sum += float64(x[hi])
		}
		for ; lo < i-r; lo++ {
			sum -= float64(x[lo])
		}
		out[i] = float32(sum / float64(hi-lo))
	}
	return out
}

func mean(x []float32) float32 {
	var sum float32
	for _, v := range x {
		sum += v - x[0] // so that the mean of equal values is exact
	}
	return x[0] + sum/float32(len(x))
}

// trimmedMean sorts a few values and returns their mean without a fifth at each end.
func trimmedMean(x []float32) float32 {
	// Values of z are not negative, so their bits sort as they do, and integers sort without branches.
	var keys [16]uint32
	for i, v := range x {
		key := math.Float32bits(v)
		for j := range keys[:i] {
			keys[j], key = min(keys[j], key), max(keys[j], key)
		}
		keys[i] = key
	}
	for i := range x {
		x[i] = math.Float32frombits(keys[i])
	}
	cut := min((trimmedTenths*len(x)+5)/10, (len(x)-1)/2)
	return mean(x[cut : len(x)-cut])
}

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
