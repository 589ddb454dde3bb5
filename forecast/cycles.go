package forecast

import (
	"math"
	"math/bits"
	"slices"

	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

// A cycle is a pattern that repeats every len(Shape) steps, on top of a profile.
// It is learned as in Holt-Winters: each sample moves the value for its phase.
type cycle struct {
	Shape []float32
	cycleSettings
}

type cycleSettings struct {
	Base  int32 // the profile that it adds to
	Rate  float32
	Found bool // in the data, and not just assumed
}

func (c *cycle) at(i int) float32 {
	if len(c.Shape) == 0 {
		return 0
	}
	return c.Shape[mod(i, len(c.Shape))]
}

// autocorrelation returns that of x at each lag up to longest, or nil if x is all but zero.
func autocorrelation(m *scratch, fft *fourier.FFT, x []float32, longest int) []float64 {
	size := 1 << bits.Len(uint(len(x)+longest))
	for _, eighths := range []int{5, 6} { // small factors keep the transform fast
		if size/8*eighths > len(x)+longest {
			size = size / 8 * eighths
			break
		}
	}
	acf := m.loads.take(size)
	clear(acf[len(x):])
	for i, v := range x {
		acf[i] = float64(v)
	}
	if fft.Len() != size {
		fft.Reset(size)
	}
	power := fft.Coefficients(m.spectra.take(size/2+1), acf)
	for i, c := range power {
		power[i] = complex(real(c)*real(c)+imag(c)*imag(c), 0)
	}
	acf = fft.Sequence(acf, power)[:longest+1]
	if acf[0] < 1e-8*float64(size)*float64(len(x)) {
		return nil
	}
	floats.Scale(1/acf[0], acf)
	return acf
}

// findPeriod returns the lag, of at most longest steps, at which x repeats best, or 0 if it does
// not repeat. Gaps in x are zeros. Of a lag and its multiples, the shortest wins.
func findPeriod(m *scratch, fft *fourier.FFT, x []float32, longest int, skip func(lag int) bool) int {
	longest = min(longest, len(x)/3)
	if longest < 2 {
		return 0
	}
	acf := autocorrelation(m, fft, x, 2*longest)
	if acf == nil {
		return 0
	}
	// Smooth load correlates at every short lag without repeating, and by chance at some long ones.
	// So a peak must rise above the valley before it, and come again at twice the lag.
	score, valley, squares := make([]float64, longest+1), acf[1], 0.0
	for lag := 2; lag <= longest; lag++ {
		valley = min(valley, acf[lag])
		if lag%2 == 0 {
			squares += acf[lag/2] * acf[lag/2]
		}
		if acf[lag] >= acf[lag-1] && acf[lag] >= acf[lag+1] && !skip(lag) {
			// Bartlett's standard error of a correlation, given those at shorter lags.
			chance := cycleMargin + cycleErrors*math.Sqrt((1+2*squares)/float64(len(x)))
			if height := min(acf[lag], 2*acf[2*lag]) - max(0, valley); height > chance || height > sureCorrelation {
				score[lag] = height
			}
		}
	}
	best := slices.Max(score)
	if best == 0 {
		return 0
	}
	return slices.IndexFunc(score, func(s float64) bool { return s >= multipleShare*best })
}

// findCycles looks for two cycles in what the daily profiles leave unexplained. The first, of up
// to 9 hours, rides on a smooth profile, and is an hour if none is found. The second, of up to
// 3 days, is out of step with both the day and the first.
func (f *fit) findCycles(ffts *[2]fourier.FFT, p *past) {
	perDay := f.grid.steps(day)
	short := findPeriod(p.memory, &ffts[0], p.detrendedResiduals(pAlikeSmooth, shortCycleDays*perDay, perDay/16), f.grid.steps(longestShortCycle), func(int) bool { return false })
	odd := findPeriod(p.memory, &ffts[1], p.detrendedResiduals(f.Reference, oddCycleDays*perDay, 3*perDay/2), 3*perDay+perDay/4, func(lag int) bool {
		nearDay := lag > perDay*9/10 && lag < perDay*11/10 // today resembles yesterday
		return nearDay || perDay%lag == 0 || short > 0 && lag%short == 0
	})
	if short == 0 && f.grid.step <= defaultCycle/2 {
		f.cycles[0] = f.newCycle(pAlikeSmooth, f.grid.steps(defaultCycle))
	} else {
		f.cycles[0] = f.newCycle(pAlikeSmooth, short)
	}
	f.cycles[1] = f.newCycle(f.Reference, odd)
	for n, period := range [...]int{short, odd} {
		if period > 0 {
			f.cycles[n].Found = true
			f.cycles[n].start(p.usual, p.table)
		}
	}
}

// detrendedResiduals returns the last n residuals of a profile, without their moving average over radius
// steps each way and with outliers cut down.
func (p *past) detrendedResiduals(profile int32, n, radius int) []float32 {
	first := max(0, len(p.usual)-n)
	x := p.memory.floats.take(len(p.usual) - first)
	for i, v := range p.usual[first:] {
		if x[i] = 0; measured(v) {
			x[i] = v - p.table.rows[first+i].Profile[profile]
		}
	}
	vek32.Sub_Inplace(x, p.memory.boxcar(x, max(radius, 3)))
	limit := cycleOutlier * vek32.ManhattanNorm(x) / float32(len(x))
	vek32.MinimumNumber_Inplace(x, limit)
	vek32.MaximumNumber_Inplace(x, -limit)
	return x
}

// start sets the shape to the median of the first three turns. Samples move it only by small
// steps, so a tall job would otherwise take many turns to learn.
func (c *cycle) start(z []float32, t table) {
	period := len(c.Shape)
	for phase := range period {
		var buf [3]float32
		turns := buf[:0]
		for n := phase; n < len(z) && len(turns) < len(buf); n += period {
			if measured(z[n]) {
				turns = append(turns, z[n]-t.rows[n].Profile[c.Base])
			}
		}
		if slices.Sort(turns); len(turns) == len(buf) {
			c.Shape[mod(t.from+phase, period)] = turns[1]
		}
	}
}

func (f *fit) newCycle(base int32, period int) cycle {
	if period == 0 {
		return cycle{cycleSettings: cycleSettings{Base: base}}
	}
	turns := max(2, cycleMemory*float64(f.grid.steps(day))/float64(period))
	return cycle{make([]float32, period), cycleSettings{Base: base, Rate: rate(turns)}}
}
