package forecast

import (
	"math"
	"time"
)

// Each profile has levels: exponential averages of z − profile. The first is the last residual
// itself, and the half-lives of the others rise evenly from a step to a day and a half.
const (
	levels  = 6
	slowest = levels - 1
)

// A state is what the samples so far say beyond the profiles. Copying it copies all of it.
// Residuals are those of the fit's reference profile.
type state struct {
	Last      int64 // the newest measured step
	LastLoad  int64 // the newest step with any load
	Level     [levels][profiles]float32
	Loss      [len(expertWeights)][profiles]float32 // recent error of each profile
	LevelLoss [levels]float32                       // recent error of each level of the reference
	Lag       [2]float32                            // mean residual×slope and slope²

	Deviation   float32    // mean size of the residual
	Momentum    [2]float32 // mean change×the change before, and change²
	BurstExcess float32    // how far bursts have lately passed their usual height
	condition

	Trend trendState // of Holt-Winters
}

// A condition is the part of a state that a forecast reads as it is.
type condition struct {
	Z          float32    // the last sample
	Scatter    float32    // of its row
	Change     float32    // of the residual, at that sample
	Volatility [3]float32 // mean size of such changes: over minutes, hours and a day
	Peak       float32    // a high z of late

	Recent  float32 // the residual over the last minutes
	Held    float32 // the lower residual of the last two samples, which one wild sample cannot raise
	Anomaly float32 // 0 to 1: how sure it is that the load has left its usual range
	Age     float32 // of the anomaly, in steps
}

// rates are the constants of the state's recursions at one step size.
type rates struct {
	level      [levels]float32
	quick      int // the levels before this one also follow events and holidays
	soon       int // nearTerm, in steps
	experts    [len(expertWeights)]float32
	momentum   float32
	levelLoss  float32
	lag        float32
	peak       float32
	volatility [3]float32
	recent     float32
	rise, fall float32 // of Anomaly, each step
}

func ratesFor(step time.Duration) rates {
	in := func(d time.Duration) float64 { return float64(d) / float64(step) }
	r := rates{
		momentum:  rate(momentumSteps),
		levelLoss: rate(max(levelLossSteps, in(levelLossHalfLife))),
		lag:       rate(in(lagHalfLife)),
		peak:      rate(in(peakHalfLife)),
		volatility: [3]float32{
			rate(max(quickVolatilitySteps, in(quickVolatilityHalfLife))),
			rate(max(hoursVolatilitySteps, in(hoursVolatilityHalfLife))),
			rate(max(dayVolatilitySteps, in(dayVolatilityHalfLife))),
		},
		soon:   int(in(nearTerm)),
		recent: rate(in(recentHalfLife)),
		rise:   float32(1 / in(anomalyRise)),
		fall:   float32(1 / in(anomalyFall)),
	}
	r.level[0], r.quick = 1, 2
	shortest := max(1, in(time.Minute))
	for j := 1; j < levels; j++ {
		halfLife := shortest * math.Pow(in(slowestHalfLife)/shortest, float64(j-1)/(levels-2))
		if r.level[j] = rate(halfLife); halfLife <= in(nearTerm) {
			r.quick = max(r.quick, j+1)
		}
	}
	for j, experts := range expertWeights {
		r.experts[j] = rate(max(1, in(experts.halfLife)))
	}
	return r
}

// size is the usual size of a residual. It is never zero, so that limits in its terms can grow.
func (s *state) size() float32 { return s.Deviation + minSize }

// moving returns the two profiles that are not in the table, at step i, whose row is r.
func (f *fit) moving(s *state, i int, r *row) [2]float32 {
	if f.holtWinters != nil {
		return [2]float32{f.holtWinters.forecast(&s.Trend, i-int(s.Last), r.Phase) + r.Lift, r.Profile[pAlike]}
	}
	return [2]float32{r.Profile[f.cycles[0].Base] + f.cycles[0].at(i), r.Profile[f.cycles[1].Base] + f.cycles[1].at(i)}
}

// profilesAt sets p to every profile at step i.
func (f *fit) profilesAt(p *[profiles]float32, s *state, i int, r *row) {
	*(*[tabled]float32)(p[:]) = r.Profile
	*(*[2]float32)(p[tabled:]) = f.moving(s, i, r)
}

// learn moves the fit's own state on by a final sample, which also shapes cycles and seasons.
func (f *fit) learn(i int, z float32, r *row, event bool) {
	s, usual := &f.State, !event && !r.Holiday
	var miss [len(f.cycles)]float32
	for n := range f.cycles {
		c := &f.cycles[n]
		miss[n] = z - r.Profile[c.Base] - c.at(i) - s.Level[3+n][tabled+n]
	}
	f.update(s, i, z, r, usual)
	for n := range f.cycles {
		if c := &f.cycles[n]; len(c.Shape) > 0 && usual {
			c.Shape[mod(i, len(c.Shape))] += c.Rate * (1 - s.Anomaly) * clamp(miss[n], -cycleLimit*s.size(), cycleLimit*s.size())
		}
	}
	if f.holtWinters != nil {
		f.holtWinters.update(&s.Trend, z-r.Lift, r.Phase, usual && abs(s.Recent-s.Level[slowest][f.Reference]) < 2*f.Threshold)
	}
}

// update moves s on by the sample z at step i. A sample that is not usual, from an event or a
// holiday, moves only what forgets within hours.
func (f *fit) update(s *state, i int, z float32, r *row, usual bool) {
	var residuals [profiles]float32
	f.profilesAt(&residuals, s, i, r)
	for n, p := range residuals {
		residuals[n] = z - p
	}
	residual := residuals[f.Reference]
	before := s.Change
	s.Change = residual - s.Level[0][f.Reference]
	s.Held = min(residual, s.Level[0][f.Reference])
	s.Momentum[0] += f.rates.momentum * (s.Change*before - s.Momentum[0])
	s.Momentum[1] += f.rates.momentum * (s.Change*s.Change - s.Momentum[1])
	f.trackAnomaly(s, residual)
	f.trackBursts(s, z, r)
	if f.mixes && (z > 0 || s.Anomaly == 0) { // an outage says nothing about the profiles
		f.scoreExperts(s, &residuals)
	}
	f.moveLevels(s, &residuals, usual)

	k, size := &f.rates, s.size()
	a := k.lag * (1 - s.Anomaly)
	s.Lag[0] += a * (clamp(residual-s.Level[slowest-1][f.Reference], -lagLimit*size, lagLimit*size)*r.Slope - s.Lag[0])
	s.Lag[1] += a * (r.Slope*r.Slope - s.Lag[1])
	change := clamp(abs(s.Change), 0, volatilityLimit*s.Volatility[2]+volatilityMargin)
	for j, a := range k.volatility {
		s.Volatility[j] += a * (change - s.Volatility[j])
	}
	if usual {
		s.Deviation += k.volatility[2] * (1 - anomalyDamping*s.Anomaly) * (clamp(abs(residual-s.Level[slowest-1][f.Reference]), 0, deviationLimit*size) - s.Deviation)
		high := clamp(z, 0, f.Ceiling)
		a := k.peak
		if high > s.Peak {
			a = clamp(peakRise*a, 0, 1)
		}
		s.Peak += a * (high - s.Peak)
	}
	if s.Last, s.Z, s.Scatter = int64(i), z, r.Scatter; z > 0 {
		s.LastLoad = s.Last
	}
}

// moveLevels moves each level toward its residual. One wild sample moves a level no further
// than a fairly large one would.
func (f *fit) moveLevels(s *state, residuals *[profiles]float32, usual bool) {
	k := &f.rates
	s.Level[0] = *residuals
	first, end := uint(0), uint(profiles)
	if !f.mixes {
		first, end = uint(f.Reference), min(uint(f.Reference)+1, profiles)
	}
	for j := 1; j < levels && (usual || j < k.quick); j++ {
		level, a, limit := &s.Level[j], k.level[j], levelLimit*s.size()
		if j == 1 {
			limit = 2*limit + quickLevelMargin
		} else if j >= k.quick {
			a *= 1 - anomalyDamping*s.Anomaly
		}
		for n := first; n < end; n++ {
			level[n] += a * clamp(residuals[n]-level[n], -limit, limit)
		}
	}
}

// scoreExperts scores the profiles and the reference's levels on a sample, unless none comes near it.
func (f *fit) scoreExperts(s *state, residuals *[profiles]float32) {
	limit := lossLimit * s.size()
	for j := range s.LevelLoss {
		s.LevelLoss[j] += f.rates.levelLoss * (clamp(abs(residuals[f.Reference]-s.Level[j][f.Reference]), 0, 2*limit) - s.LevelLoss[j])
	}
	for j := range expertWeights {
		level, miss, a := &s.Level[expertWeights[j].scored], &s.Loss[j], f.rates.experts[j]
		near := false
		for n := pOwn + 1; n < profiles && !near; n++ {
			near = abs(residuals[n]-level[n]) < limit
		}
		if near {
			for n := range miss {
				miss[n] += a * (abs(residuals[n]-level[n]) - miss[n])
			}
		}
	}
}

// trackAnomaly tracks whether the residual has left its usual range and stayed out. When it comes
// back, the levels let go of what they took up meanwhile.
func (f *fit) trackAnomaly(s *state, residual float32) {
	k, settled := &f.rates, s.Level[slowest][f.Reference]
	if s.Recent += k.recent * (residual - s.Recent); abs(residual-s.Recent) > 2*f.Threshold {
		s.Recent += k.recent * (residual - s.Recent) // far more than noise: close the gap sooner
	}
	lately, now := s.Recent-settled, residual-settled
	switch {
	case abs(lately) > f.Threshold && lately*now > 0 && abs(now) > abs(lately)/2:
		s.Anomaly = min(1, s.Anomaly+k.rise*clamp(abs(lately)/(2*f.Threshold), 1, 2))
		s.Age++
	case s.Anomaly > 0:
		if abs(now) < f.Threshold/2 {
			s.Recent = residual
			for j := 1; j < slowest; j++ {
				for n, level := range s.Level[j] {
					s.Level[j][n] = lerp(level, s.Level[slowest][n], s.Anomaly*s.Anomaly)
				}
			}
		}
		if s.Anomaly -= k.fall; s.Anomaly <= 0 {
			s.Anomaly, s.Age = 0, 0
		}
	}
}
