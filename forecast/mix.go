package forecast

// A forecast of z is a weighted sum of terms. The first are candidates, forecasts in their own
// right whose weights sum to 1. The others are corrections.
const (
	firstBare    = len(candidateLevels) * profiles // before this: a profile with a level, level by level
	firstExperts = firstBare + profiles            // before this: a profile alone
	candidates   = firstExperts + len(expertWeights)
	lagTerm      = candidates + 2*drifts // for a day that runs early or late
	scatterTerm  = lagTerm + 1           // a residual grows and shrinks with how much earlier days differ
	terms        = scatterTerm + 1
)

// Drifts are corrections for how the residual is moving. Each has a weight for either sign.
const (
	dStep     = iota // its last change
	dJump            // the part of that change that is beyond the noise
	dPace            // how far the levels that have done best lately stand from a middling one
	dMomentum        // that change, times how far changes have lately run on
	drifts
)

// A knot is the forecast at one horizon. Horizons between knots are interpolated.
type knot struct {
	Horizon int64 // in steps after the last sample
	Weight  [terms]float32
	Trust   float32          // how far an anomaly is followed
	Spread  [dayParts]spread // by the part of the day in which the forecast is made
}

// A mix is a forecast from one state: what is left to do for each step is a sum over its row.
type mix struct {
	blend
	slope, scatter float32
}

func (m *mix) at(d *features, p *[profiles]float32, r *row) float32 {
	return m.blend.at(p) + m.slope*r.Slope + m.scatter*d.rescaled(r)
}

// A blend is a weighted mean of the profiles, and a distance from it.
type blend struct {
	share  [profiles]float32 // sums to 1
	offset float32
}

func (b *blend) at(p *[profiles]float32) float32 {
	var even, odd float32 // two sums, so that neither waits for the other
	base := p[pAlike]     // so that equal profiles give exactly their value
	for n := 0; n < profiles; n += 2 {
		even += b.share[n] * (p[n] - base)
		odd += b.share[n+1] * (p[n+1] - base)
	}
	return base + (even + odd) + b.offset
}

// features are what a forecast needs of a state, but for the levels of each profile.
type features struct {
	condition
	experts [len(expertWeights)]blend
	drift   [drifts]float32
	lag     float32
	size    float32 // of a usual residual

	// These are levels of the reference: the slowest, and how far the two quickest stand from it.
	settled, offset, quickOffset float32
}

func (f *fit) featuresOf(d *features, s *state) {
	level := func(j int) float32 { return s.Level[j][f.Reference] }
	d.condition, d.size = s.condition, s.size()
	d.settled, d.offset, d.quickOffset = level(slowest), level(0)-level(slowest), level(1)-level(slowest)
	if !f.mixes {
		return
	}
	d.lag = clamp(s.Lag[0]/(s.Lag[1]+d.size*d.size/lagDamping), -maxLag, maxLag)
	for j := range d.experts {
		b := &d.experts[j]
		weighByLoss(b.share[:], s.Loss[j][:])
		b.offset = weighted(b.share[:], s.Level[expertWeights[j].used][:])
	}
	d.drift = [drifts]float32{
		dMomentum: s.Change * s.Momentum[0] / (s.Momentum[1] + minLoss*minLoss),
		dStep:     s.Change,
		dJump:     s.Change - clamp(s.Change, -jumpLimit*s.Volatility[1], jumpLimit*s.Volatility[1]),
	}
	var shares [levels]float32
	weighByLoss(shares[:], s.LevelLoss[:])
	for j, share := range shares {
		d.drift[dPace] += share * (level(j) - level(2))
	}
}

// rescaled returns how the last residual would change if it kept in step with the scatter of
// earlier days, up to row r. A tenth too much at a busy noon may be nothing by night.
func (d *features) rescaled(r *row) float32 {
	return d.offset * (r.Scatter - d.Scatter) / (r.Scatter + d.Scatter + scatterDamping*d.size)
}

func weighted(shares, x []float32) (sum float32) {
	for n, v := range x[:len(shares)] {
		sum += shares[n] * v
	}
	return sum
}

// weighByLoss sets shares that sum to 1, in proportion to loss⁻⁸: a tenth more error halves a share.
func weighByLoss(shares, loss []float32) {
	var total float32
	for n, m := range loss[:len(shares)] {
		w := 0.03 / (m + minLoss) // within what float32 can raise to the eighth power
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

// set applies the weights of k to a state and its features.
func (m *mix) set(k *knot, s *state, d *features) {
	var offset float32
	m.share = [profiles]float32(k.Weight[firstBare:])
	for c, j := range &candidateLevels {
		level := &s.Level[j]
		for n, w := range (*[profiles]float32)(k.Weight[c*profiles:]) {
			if w != 0 { // few are not
				m.share[n], offset = m.share[n]+w, offset+w*level[n]
			}
		}
	}
	for j := range d.experts {
		if w := k.Weight[firstExperts+j]; w != 0 {
			offset += w * d.experts[j].offset
			for n, share := range &d.experts[j].share {
				m.share[n] += w * share
			}
		}
	}
	for n, drift := range &d.drift {
		offset += (k.Weight[candidates+2*n] - k.Weight[candidates+2*n+1]) * drift
	}
	m.offset, m.slope, m.scatter = offset, k.Weight[lagTerm]*d.lag, k.Weight[scatterTerm]
}

// anomalyCorrection returns how far an anomaly would move the forecast z, h steps ahead, if fully trusted.
// The longer a change has lasted, the further it is expected to hold: after an hour, half of it
// is still there a day later. A rise is followed before it is certain, but only for a few times its age.
func (f *fit) anomalyCorrection(s *condition, r *row, z float32, h int) float32 {
	if s.Anomaly == 0 {
		return 0
	}
	hold := s.Age / (s.Age + float32(h)/anomalyReach)
	pull := s.Anomaly * s.Anomaly * hold * (r.Profile[f.Reference] + s.Recent - z)
	if rise := r.Profile[f.Reference] + s.Held - z; rise > f.Threshold {
		lasted, ahead := s.Age*s.Age, float32(h)*float32(h)/(riseReach*riseReach)
		return pull + (1-s.Anomaly*s.Anomaly)*lasted/(lasted+ahead)*(rise-f.Threshold)
	}
	return pull
}
