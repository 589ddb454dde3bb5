package forecast

import (
	"math"
	"slices"
	"sort"
)

// Risks are signs, known when a forecast is made, that its error may be large. None is negative.
const (
	rAlways    = iota
	rUnrestDay // the size of a step's change over the last day
	rScatter   // how much earlier days differ at that time
	rHigh      // how far the higher of them stand above the forecast
	rDissent   // how far the highest profile stands above the reference
	rLoad      // noise that grows with the load
	rCount     // and noise that matters at low load, as that of counts
	rLow       // how far the forecast is below the usual load
	slowRisks  // the ordinary forecast uses only those above

	rUnrestNow = iota - 1
	rUnrestHours
	rChange
	rAstray // how far the load is from the usual
	rFall   // how far the forecast is below the last sample
	rPeakHours
	rPeakDay
	risks
)

// The weights of the risks that give p90 on load in general: a step ahead, and a day ahead.
var (
	nearRisks = [risks]float32{rUnrestNow: 0.6, rUnrestHours: 0.6, rUnrestDay: 0.3, rScatter: 0.1, rFall: 0.3}
	farRisks  = [risks]float32{rScatter: 1.1, rDissent: 0.2, rLow: 1.1, rUnrestHours: 0.7}
)

// risksOf sets x to the risks of the forecast z, h steps after state s.
func (f *fit) risksOf(x *[risks]float32, s *state, r *row, z float32, h int) {
	p, level := &r.Profile, s.Level[slowest][f.Reference]
	share := z / (z + 1)
	x[rAlways] = 0.1
	x[rUnrestDay] = s.Unrest[2]
	x[rScatter] = r.Scatter
	x[rHigh] = positive(r.High + s.Level[slowest][pDays] - z)
	x[rDissent] = positive(max(p[pWeeks], p[pAlike], p[pYesterday], p[pLastWeek]) - p[f.Reference])
	x[rLoad] = 0.1 * share
	x[rCount] = 0.1 * (1 - share) * (1 - share)
	x[rLow] = positive(p[f.Reference] + level - z)
	x[rUnrestNow] = s.Unrest[0]
	x[rUnrestHours] = s.Unrest[1]
	x[rChange] = abs(s.Change)
	x[rAstray] = abs(s.Level[1][f.Reference] - level)
	x[rFall] = positive(s.Z - z)
	x[rPeakHours] = positive(s.Peak[0] - z)
	x[rPeakDay] = positive(s.Peak[1] - z)
	if s.Surprise > 0 { // the longer a change has lasted, the less the way back is a risk
		doubt := 1 - s.Surprise*s.Age/(s.Age+float32(h))
		for _, k := range [...]int{rHigh, rLow, rAstray, rPeakHours, rPeakDay} {
			x[k] *= doubt
		}
	}
}

// ladder holds the quantiles at which errors are stored. Others are interpolated in log odds.
var ladder = [...]float64{0.001, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 0.999}

// usualRatios are the quantiles of the error on load in general, as multiples of p90.
var usualRatios = [len(ladder)]float32{-4.5, -2.6, -2, -1.4, -1, -0.48, 0, 0.48, 1, 1.4, 2, 2.6, 4.5}

const (
	medianRung = len(ladder) / 2
	p90Rung    = medianRung + 2
)

func logOdds(p float64) float64 { return math.Log(p / (1 - p)) }

// A rung places a quantile on the ladder: a share of the way from one entry to the next.
type rung struct {
	below int
	share float32
}

func rungOf(quantile float64) rung {
	below := min(max(sort.SearchFloat64s(ladder[:], quantile), 1), len(ladder)-1) - 1
	lo, hi := logOdds(ladder[below]), logOdds(ladder[below+1])
	return rung{below, float32((logOdds(quantile) - lo) / (hi - lo))}
}

// A spread gives the quantiles of the error at one horizon: an expected size, which is a
// weighted sum of the risks, times the quantiles of past errors as multiples of their own.
type spread struct {
	Weight [risks]float32
	Ratio  [len(ladder)]float32 // never falling, and 0 at the median
}

func (s *spread) size(x *[risks]float32) (size float32) {
	for n, w := range &s.Weight {
		size += w * x[n]
	}
	return size
}

func (s *spread) ratio(at rung) float32 {
	lo, hi := s.Ratio[at.below], s.Ratio[at.below+1]
	if at.share <= 1 {
		return min(hi, lerp(lo, hi, at.share)) // rounding must not make quantiles cross
	}
	return hi + (hi-lo)*(at.share-1)
}

// fitSpread returns the spread of the errors e of the knot that t is aimed at.
// Where past errors say little, because they are few or all zero, the general weights stand in.
func (t *trainer) fitSpread(e []float32) spread {
	s := spread{Ratio: usualRatios}
	for k := range t.usableRisks() {
		s.Weight[k] = lerp(nearRisks[k], farRisks[k], t.ahead)
	}
	if size := t.meanSize(e); t.aimed >= enoughAimed && size > 1e-5 {
		own := t.regressSize(e, size)
		if width := t.rankErrors(e, &own); width > 1e-3 {
			general := 0.35 * t.ahead
			if t.f.opts.Model != Auto || t.ordinary {
				general = 0
			}
			for k, w := range own.Weight {
				s.Weight[k] = lerp(w*width, s.Weight[k], general)
			}
			t.temper(&s.Ratio, &own.Ratio, width)
		} else {
			s = own // errors are rare, as on a signal that is nearly always zero
		}
	}
	// Errors on the days that a fit has seen understate those to come, the more so the fewer.
	days := float32(min(t.f.Days, 16))
	for k := range s.Weight {
		s.Weight[k] *= 1 + (0.3+1.5*t.ahead)/days
	}
	s.Weight[rAlways] += (0.2 + 0.6*t.ahead) * positive(3-days) / 2
	s.Ratio[medianRung] = 0
	for j := 1; j <= medianRung; j++ {
		s.Ratio[medianRung-j] = min(s.Ratio[medianRung-j], s.Ratio[medianRung-j+1])
		s.Ratio[medianRung+j] = max(s.Ratio[medianRung+j], s.Ratio[medianRung+j-1])
	}
	return s
}

func (t *trainer) usableRisks() int {
	if t.ordinary {
		return slowRisks
	}
	return risks
}

func (t *trainer) meanSize(e []float32) float32 {
	var sum, total float32
	for o, v := range e {
		sum, total = sum+t.weight[o]*abs(v), total+t.weight[o]
	}
	return sum / total
}

// regressSize finds the weights of the risks by regression for an upper quantile of e, and draws them
// toward weights that share the mean size out among the risks.
func (t *trainer) regressSize(e []float32, meanSize float32) (s spread) {
	var total float32
	for _, w := range t.weight {
		total += w
	}
	usable := t.usableRisks()
	columns, w := append(t.columns[:0], e), make([]float32, 1+usable)
	w[0] = 1
	var shares float32
	for k := range usable {
		shares += steadiness(k)
	}
	for k := range usable {
		columns = append(columns, t.risk[k][:len(e)])
		if size := -dot(columns[1+k], t.weight) / total; size > 1e-2*min(meanSize, 0.1) {
			s.Weight[k] = 1.6 * meanSize / size * steadiness(k) / shares
		} else {
			columns[1+k] = nil
		}
		w[1+k] = s.Weight[k]
	}
	quantile := lerp(0.96, 0.9, min(1, 3*t.ahead)) // floors rest on the far tail of the near horizons
	t.solver.problem = problem{columns: columns, shared: 1, weight: t.weight, quantile: quantile, soft: 0.1, ridge: 0.01}
	t.solver.solve(w, 3)
	for k, even := range s.Weight[:usable] {
		s.Weight[k] = lerp(w[1+k], even, 0.05+0.2*t.ahead)
	}
	return s
}

// steadiness is the say of a risk before the data has any. Those that jump about from step to step
// get less: on load whose noise is even, they would only make the quantiles jump too.
func steadiness(risk int) float32 {
	switch risk {
	case rAlways, rUnrestDay, rUnrestHours, rScatter, rLoad, rCount:
		return 1
	}
	return 0.25
}

// rankErrors sets the ratios of s to the weighted quantiles of e as multiples of their expected
// size. It returns half the distance from the tenth percentile to the ninetieth.
func (t *trainer) rankErrors(e []float32, s *spread) (width float32) {
	size := t.spare[:len(e)]
	clear(size)
	for k, w := range s.Weight[:t.usableRisks()] {
		axpy(-w, t.risk[k][:len(e)], size)
	}
	keys := t.keys[:0]
	var total, below, ratio float32
	for o, v := range e {
		if t.weight[o] > 0 {
			keys = append(keys, sortKey(v/(size[o]+1e-5), t.origins[o].weight))
			total += t.origins[o].weight
		}
	}
	slices.Sort(keys)
	for j, p := range ladder {
		for ; below < float32(p)*total && len(keys) > 0; keys = keys[1:] {
			v, w := fromKey(keys[0])
			ratio, below = v, below+w
		}
		s.Ratio[j] = ratio
	}
	return (s.Ratio[p90Rung] - s.Ratio[len(ladder)-1-p90Rung]) / 2
}

// temper sets ratios, which start as the usual ones, from own/width. Far ahead the past holds few
// independent errors: their lean to one side is partly chance, and their tails are too short.
func (t *trainer) temper(ratios, own *[len(ladder)]float32, width float32) {
	independent := min(float64(t.aimed), 4*float64(len(t.usual))/float64(t.horizon))
	for j, p := range ladder {
		ratio := lerp(own[j], -own[len(ladder)-1-j], 0.35*t.ahead) / width
		if j > p90Rung {
			ratio = lerp(ratio, own[j]/width, 0.5)
			ratio *= 1 + (0.04+0.06*t.ahead)*float32(j-p90Rung)/3
		}
		doubt := float32(1 / (1 + independent*min(p, 1-p)))
		if abs(ratio) > abs(ratios[j]) {
			doubt *= 0.3
		}
		ratios[j] = lerp(ratio, ratios[j], doubt)
	}
	// The outermost rungs rest on one or two errors, which may be a glitch's.
	last := len(ladder) - 1
	ratios[0], ratios[last] = max(ratios[0], 4*ratios[1]), min(ratios[last], 4*ratios[last-1])
}

// sortKey packs a value and its weight into an integer that sorts as the value does.
func sortKey(value, weight float32) int64 {
	bits := int32(math.Float32bits(value))
	return int64(bits^int32(uint32(bits>>31)>>1))<<32 | int64(math.Float32bits(weight))
}

func fromKey(key int64) (value, weight float32) {
	bits := int32(key >> 32)
	return math.Float32frombits(uint32(bits ^ int32(uint32(bits>>31)>>1))), math.Float32frombits(uint32(key))
}
