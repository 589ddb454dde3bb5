package forecast

import (
	"math"
	"slices"

	"github.com/viterin/vek/vek32"
)

// A trainer fits the knots one after the other, on forecasts tried from origins in the past.
type trainer struct {
	*past
	*workspace
	f       *fit
	origins []origin
	tiers   [3]int // where each tier of the origins ends

	// These describe the knot that is being fitted.
	horizon  int
	ahead    float32 // the square root of the horizon in days: near 0 at one step, near 1 at the last
	ordinary bool
	targets  int       // origins whose target was measured
	weight   []float32 // by origin; 0 for the others
	fair     []float32 // by origin: the weight without regard to its target, for ranking errors
}

// train sets the knots of f, and leaves its state at the end of p.
func (f *fit) train(p *past) {
	t := &trainer{past: p, f: f, workspace: workspaces.Get().(*workspace)}
	defer workspaces.Put(t.workspace)
	f.chooseReference(p)
	if f.mixes {
		f.findCycles(&t.ffts, p)
	}
	hs := horizons(f.grid)
	t.drawOrigins()
	t.replay(hs)

	f.knots = make([]knot, len(hs))
	var learned [terms]float32 // each knot starts from the one before
	learned[f.Reference] = 1
	for k, h := range hs {
		at := &f.knots[k]
		t.setHorizon(k, h, k == len(hs)-1)
		at.Horizon, at.Weight = int64(h), t.fitWeights(&learned)
		t.solver.problem = problem{columns: t.usableColumns(), weight: t.weight}
		e := t.errors[:len(t.weight)]
		t.solver.combine(e, at.Weight[:])
		if f.mixes && !t.ordinary {
			at.Trust = t.fitTrust(e)
		}
		t.fillRisks(e)
		at.Spread = t.fitSpreads(e)
		if k == skillKnot(f.grid, hs) {
			t.startRecord(k, e)
		}
	}
	f.knots[len(hs)-1].Horizon *= ordinaryAfter
}

// chooseReference picks the steady profile that fits best alone, and sizes its usual residual.
func (f *fit) chooseReference(p *past) {
	choices := [...]int32{pAlike, pAlikeSmooth, pWeeksSmooth, pWeeksSharp, pAlikeSharp, pOwn}
	slow := rate(float64(f.grid.steps(day)))
	var level, loss [len(choices)]float32
	for n, z := range p.usual {
		if measured(z) {
			for c, k := range &choices {
				r := z - p.table.rows[n].Profile[k] - level[c]
				level[c], loss[c] = level[c]+slow*r, loss[c]+abs(r)
			}
		}
	}
	best := 0
	for c := range choices {
		if loss[c] < referenceMargin*loss[best] {
			best = c
		}
	}
	f.Reference = choices[best]

	deviations := p.memory.floats.take(len(p.usual))[:0]
	var settled, follow, change, before float32
	for n, z := range p.usual {
		if measured(z) {
			r := z - p.table.rows[n].Profile[f.Reference]
			follow += f.rates.recent * (r - follow)
			settled += slow * clamp(r-settled, -settleLimit, settleLimit)
			deviations, change, before = append(deviations, abs(follow-settled)), change+abs(r-before), r
		}
	}
	count := float32(len(deviations))
	f.Threshold = thresholdMedians*medianOf(deviations) + thresholdMargin
	f.State.Deviation = loss[best] / count
	f.State.Volatility = [3]float32{change / count, change / count, change / count}
	f.State.Peak = f.Flat
}

// setHorizon points the origins at their targets for knot k, and fills the columns.
func (t *trainer) setHorizon(k, h int, ordinary bool) {
	f, count := t.f, t.originsFor(h, ordinary)
	t.horizon, t.ordinary, t.targets, t.weight = h, ordinary, 0, t.weights[:count]
	t.ahead = float32(math.Sqrt(min(1, float64(h)/float64(f.grid.steps(day)))))
	servedOff := f.DaysOff.has(f.opts.Calendar.Day(f.grid.time(int(f.At) + h + t.serves/2)).Weekday())
	choosy := t.serves < f.grid.steps(2*day) // a longer time has days of both kinds
	var p [profiles]float32
	for o := range count {
		from := &t.origins[o]
		n := from.n + around(h, o)
		if n >= len(t.usual) || !measured(t.usual[n]) || t.table.from+n < t.firstDayEnd {
			t.weight[o] = 0
			for c := firstBare; c < candidates; c++ {
				t.column[c][o] = 0
			}
			t.column[lagTerm][o], t.column[scatterTerm][o] = 0, 0
			continue
		}
		z, r := t.usual[n], &t.table.rows[n]
		*(*[tabled]float32)(p[:]), *(*[2]float32)(p[tabled:]) = r.Profile, from.moving[k]
		for c, v := range &p {
			t.column[firstBare+c][o] = z - v
		}
		if f.mixes && !ordinary {
			for j := range expertWeights {
				t.column[firstExperts+j][o] = z - from.features.experts[j].at(&p)
			}
			t.column[lagTerm][o], t.column[scatterTerm][o] = -from.features.lag*r.Slope, -from.features.rescaled(r)
		}
		// An error in z is worth more where the load is high: about e^z times as much, tempered at the top.
		height := 1 + clamp(z+p[f.Reference], 0, 2*f.Ceiling)/2
		t.target[o], t.weight[o] = int32(n), from.weight*height*height
		if choosy && r.Off == servedOff {
			t.weight[o] *= likeDayWeight
		}
		t.targets++
	}
	for c := range firstBare {
		if t.usable(c) {
			vek32.Sub_Into(t.column[c][:count], t.column[firstBare+c%profiles][:count], t.level[c][:count])
		}
	}
}

// usable reports whether term c may have weight at this knot.
func (t *trainer) usable(c int) bool {
	switch {
	case !t.f.mixes:
		return c >= firstBare && c < firstExperts
	case t.ordinary:
		return c >= firstBare-profiles && c < firstExperts && c%profiles != pOther
	case c >= candidates && c < lagTerm:
		return t.horizon <= t.f.grid.steps(driftHorizon)
	}
	return c >= firstExperts || c%profiles != pOther
}

func (t *trainer) usableColumns() [][]float32 {
	for c := range t.columns {
		if t.columns[c] = nil; t.usable(c) {
			t.columns[c] = t.column[c][:len(t.weight)]
		}
	}
	return t.columns[:]
}

// fitWeights returns the weights of the terms. It starts from learned, and updates that.
func (t *trainer) fitWeights(learned *[terms]float32) (w [terms]float32) {
	switch model := t.f.opts.Model; {
	case model == HoltWinters && t.ordinary:
		w[firstBare+pWeeks] = 1
		return w
	case model == HoltWinters:
		w[firstBare+pCycle] = 1
		return w
	case model != Auto:
		w[firstBare+pOwn] = 1
		return w
	}
	w = t.generalWeights()
	if t.targets < minTargets {
		return w
	}
	var kept float32
	for c := range learned {
		if !t.usable(c) {
			learned[c] = 0
		} else if c < candidates {
			kept += learned[c]
		}
	}
	if kept < 0.99 {
		*learned = w
	}
	rounds := laterRounds
	switch t.horizon {
	case 1:
		rounds = firstRounds
	case 2:
		rounds = secondRounds
	}
	t.solver.problem = problem{
		columns: t.usableColumns(), shared: candidates, weight: t.weight,
		quantile: 0.5, soft: medianSoftness, ridge: medianRidge + ridgeAhead*float64(t.ahead),
	}
	t.solver.solve(learned[:], rounds)
	if t.solver.combine(t.errors[:len(t.weight)], w[:]); t.meanSize(t.errors[:len(t.weight)]) < zeroError {
		return w // the past fits any weights
	}
	// The first days are too few to choose among so many candidates.
	lacking := positive(7-float32(t.f.Days)) / 6 // of a week
	general := clamp(1+generalOnlyDays-float32(t.f.Days), (generalShare+generalAhead*t.ahead)*min(1, lacking*lacking), 1)
	for c, own := range learned {
		// A correction that was all but zero in the past can fit it with any weight, and then run wild.
		w[c] = lerp(min(own, maxWeight), w[c], general)
	}
	return w
}

// generalWeights returns weights that suit load in general: recent days of the same kind, with
// the levels whose memory is about as long as the horizon.
func (t *trainer) generalWeights() (w [terms]float32) {
	last := len(candidateLevels) - 1
	first := slices.IndexFunc(candidateLevels[:], func(j int) bool { return t.f.rates.level[j]*float32(t.horizon) <= 2 })
	if first < 0 || t.ordinary {
		first = last
	}
	for _, j := range []int{first, min(first+1, last)} {
		w[j*profiles+pAlike] += generalSharp
		w[j*profiles+pAlikeSmooth] += generalSmooth
	}
	return w
}

// fitTrust returns how far anomalies have been worth following, and takes their correction out of the
// errors e. Until the past holds anomalies that came to nothing, they are followed all the way.
func (t *trainer) fitTrust(e []float32) float32 {
	pulls := t.spare[:len(e)]
	clear(pulls)
	var gain, square, anomalous float32
	for o, miss := range e {
		from, n := &t.origins[o], int(t.target[o])
		if t.weight[o] == 0 || from.features.Anomaly == 0 {
			continue
		}
		pull := t.f.anomalyCorrection(&from.features.condition, &t.table.rows[n], t.usual[n]-miss, n-from.n)
		w := t.weight[o] / (abs(miss) + abs(miss-pull) + 1e-6)
		pulls[o], gain, square = pull, gain+w*pull*miss, square+w*pull*pull
		anomalous += from.features.Anomaly * from.features.Anomaly
	}
	trust := float32(1)
	if square > 0 {
		evidence := anomalous / float32(len(e)) / anomalyEvidence
		trust = (1 + evidence*clamp(gain/square, 0, 1)) / (1 + evidence)
	}
	axpy(-trust, pulls, e)
	return trust
}

// fillRisks fills the risk columns for the forecasts whose errors are e.
func (t *trainer) fillRisks(e []float32) {
	for o, miss := range e {
		var x [risks]float32
		if e[o] = 0; t.weight[o] > 0 {
			n := t.target[o]
			z := positive(t.usual[n] - miss)
			e[o] = t.usual[n] - z
			t.f.risksOf(&x, &t.origins[o].features, &t.table.rows[n], z, int(n)-t.origins[o].n)
		}
		for k, v := range &x {
			t.risk[k][o] = -v
		}
	}
}
