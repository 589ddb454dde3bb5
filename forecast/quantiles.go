package forecast

import "math"

// Risks are signs, known when a forecast is made, that its error may be large. None is negative.
const (
	rAlways        = iota
	rVolatilityDay // the size of a step's change over the last day
	rScatter       // how much earlier days differ at that time
	rHigh          // how far the higher of them stand above the forecast
	rDisagreement  // how far the highest profile stands above the reference
	rLoad          // noise that grows with the load
	rCount         // and noise that matters at low load, as that of counts
	rLow           // how far the forecast is below the usual load
	slowRisks      // the ordinary forecast uses only those above

	rVolatilityNow = iota - 1
	rVolatilityHours
	rChange
	rOffset // how far the load is from the usual
	rFall   // how far the forecast is below the last sample
	rRamp   // how steep the profile is, within hours: a ramp may come early
	rRise   // how far the forecast is above the last sample, within hours: a job that is due may be taller
	rSpike  // how far the higher of earlier days stand above like days, within hours
	rPeak   // how far a recent high stands above the forecast
	risks
)

// risksOf sets x to the risks of the forecast z, h steps after the state with features s.
func (f *fit) risksOf(x *[risks]float32, s *features, r *row, z float32, h int) {
	p, level := &r.Profile, s.settled
	share := z / (z + 1)
	x[rAlways] = fixedRisk
	x[rVolatilityDay] = s.Volatility[2]
	x[rScatter] = r.Scatter
	x[rHigh] = positive(r.High + level - z)
	x[rDisagreement] = positive(greater(greater(p[pWeeks], p[pAlike]), greater(p[pYesterday], p[pLastWeek])) - p[f.Reference])
	x[rLoad] = fixedRisk * share
	x[rCount] = fixedRisk * (1 - share) * (1 - share)
	x[rLow] = positive(p[f.Reference] + level - z)
	x[rVolatilityNow] = s.Volatility[0]
	x[rVolatilityHours] = s.Volatility[1]
	x[rChange] = abs(s.Change)
	x[rOffset] = abs(s.quickOffset)
	x[rFall] = positive(s.Z - z)
	x[rPeak] = positive(s.Peak - z)
	x[rRamp], x[rRise], x[rSpike] = 0, 0, 0
	if h < f.rates.soon {
		x[rRamp], x[rRise], x[rSpike] = abs(r.Slope), positive(z-s.Z), positive(r.High-p[pAlike])
	}
	if s.Anomaly > 0 { // the longer a change has lasted, the less the way back is a risk
		doubt := 1 - s.Anomaly*s.Age/(s.Age+float32(h))
		for _, k := range [...]int{rHigh, rLow, rOffset, rPeak} {
			x[k] *= doubt
		}
	}
}

// ladder holds the quantiles at which errors are stored. Others are interpolated in log odds.
var ladder = [...]float64{0.001, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 0.999}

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

var ladderOdds = func() (odds [len(ladder)]float64) {
	for j, p := range ladder {
		odds[j] = logOdds(p)
	}
	return odds
}()

func rungOf(quantile float64) rung {
	below := 0
	for below < len(ladder)-2 && ladder[below+1] < quantile {
		below++
	}
	if quantile == ladder[below+1] {
		return rung{below, 1}
	}
	lo, hi := ladderOdds[below], ladderOdds[below+1]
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
		return lower(hi, lerp(lo, hi, at.share)) // rounding must not make quantiles cross
	}
	return hi + (hi-lo)*(at.share-1)
}
