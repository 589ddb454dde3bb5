package forecast

// A forecast of z is a weighted sum of terms. The first are candidates, forecasts in their own
// right whose weights sum to 1. The others are corrections, each with a weight for either sign.
const (
	firstBare    = levels * profiles    // before this: a profile with a level, at level×profiles + profile
	firstExperts = firstBare + profiles // before this: a profile alone
	candidates   = firstExperts + len(expertWeights)
	firstLag     = candidates + 2*drifts
	terms        = firstLag + lags
)

// Drifts are corrections for how the residual of the reference profile is moving.
const (
	dStep  = iota // its last change
	dJump         // the part of that change that is beyond the noise
	dSlope        // its slope over minutes
	dSwell        // and over hours
	dAbove        // how far the last sample stands above the level
	dBelow        // and below
	dPace         // how far the levels that have done best lately stand from it
	drifts
)

// Lags correct for a day that runs early or late: by the last hour's evidence, and the last day's.
const lags = 2

// A knot is the forecast at one horizon. Horizons between knots are interpolated.
type knot struct {
	Horizon int64 // in steps after the last sample
	Weight  [terms]float32
	Trust   float32 // how far an anomaly is followed
	Spread  spread
}

// A mix is a forecast from one state: what is left to do for each step is a sum over its row.
type mix struct {
	share  [profiles]float32 // sums to 1
	slope  float32
	offset float32
}

func (m *mix) at(p *[profiles]float32, r *row) float32 {
	var sum float32
	for n, share := range &m.share {
		sum += share * (p[n] - p[pDays]) // so that equal profiles give exactly their value
	}
	return p[pDays] + sum + m.offset + m.slope*r.Slope
}

// features holds the terms that are worked out from a state, and not kept in it.
type features struct {
	experts [len(expertWeights)]mix
	drift   [drifts]float32
	lag     [lags]float32
}

func (f *fit) featuresOf(d *features, s *state) {
	for j := range expertWeights {
		m := &d.experts[j]
		weighByLoss(m.share[:], s.Loss[j][:])
		m.offset = 0
		for n, share := range &m.share {
			m.offset += share * s.Level[expertWeights[j].used][n]
		}
	}
	level := func(j int) float32 { return s.Level[j][f.Reference] }
	d.drift = [drifts]float32{
		dStep:  s.Change,
		dJump:  s.Change - clamp(s.Change, -jumpLimit*s.Volatility[1], jumpLimit*s.Volatility[1]),
		dSlope: level(1) - level(2),
		dSwell: level(2) - level(3),
		dAbove: positive(level(0) - level(2)),
		dBelow: -positive(level(2) - level(0)),
	}
	var shares [levels]float32
	weighByLoss(shares[:], s.LevelLoss[:])
	for j, share := range shares {
		d.drift[dPace] += share * (level(j) - level(2))
	}
	for j, lag := range s.Lag {
		d.lag[j] = clamp(lag[0]/(lag[1]+s.size()*s.size()/lagDamping), -maxLag, maxLag)
	}
}

// weighByLoss sets shares that sum to 1, in proportion to miss⁻⁸: a tenth more error halves a share.
func weighByLoss(shares, miss []float32) {
	var total float32
	for n, m := range miss {
		w := 0.03 / (m + 1e-4) // within what float32 can raise to the eighth power
		w *= w
		w *= w
		shares[n] = w * w
		total += w * w
	}
	total = 1 / total
	for n := range shares {
		shares[n] *= total
	}
}

// mixOf applies the weights of k to a state and its features.
func mixOf(k *knot, s *state, d *features) (m mix) {
	copy(m.share[:], k.Weight[firstBare:])
	for j := range levels {
		for n, w := range k.Weight[j*profiles:][:profiles] {
			m.share[n] += w
			m.offset += w * s.Level[j][n]
		}
	}
	for j := range d.experts {
		w := k.Weight[firstExperts+j]
		m.offset += w * d.experts[j].offset
		for n, share := range &d.experts[j].share {
			m.share[n] += w * share
		}
	}
	for n, drift := range d.drift {
		m.offset += (k.Weight[candidates+2*n] - k.Weight[candidates+2*n+1]) * drift
	}
	for n, lag := range d.lag {
		m.slope += k.Weight[firstLag+n] * lag
	}
	return m
}

// anomalyCorrection returns how far an anomaly would move the forecast z, h steps ahead, if fully trusted.
// The longer a change has lasted, the further it is expected to hold: after an hour, half of it
// is still there a day later.
func (f *fit) anomalyCorrection(s *state, r *row, z float32, h int) float32 {
	if s.Anomaly == 0 {
		return 0
	}
	hold := s.Age / (s.Age + float32(h)/anomalyReach)
	return s.Anomaly * s.Anomaly * hold * (r.Profile[f.Reference] + s.Recent - z)
}
