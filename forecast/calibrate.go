package forecast

import "github.com/viterin/vek/vek32"

// fitSpreads returns the spreads of the errors e of the knot that t is fitting. What makes an error
// likely in the next minutes differs by the time of day, as between a nightly job and the idle hours.
func (t *trainer) fitSpreads(e []float32) (all [dayParts]spread) {
	t.fair = t.fairWeights[:len(e)]
	if !t.allHours() || !t.f.mixes || t.ordinary || !t.near(t.horizon) {
		for o := range e {
			t.fair[o] = t.origins[o].weight
		}
		fill(all[:], t.fitSpread(e))
		return all
	}
	even := t.evenWeights[:copy(t.evenWeights[:], t.weight)]
	for part := range all {
		middle := hourAt((float64(part) + 0.5) / dayParts)
		for o, w := range even {
			more := 1 + partWeight*t.origins[o].hour.likeness(middle)
			t.weight[o], t.fair[o] = more*w, more*t.origins[o].weight
		}
		all[part] = t.fitSpread(e)
	}
	copy(t.weight, even)
	return all
}

// fitSpread returns the spread of the errors e under the present weights.
// Where past errors say little, because they are few or all zero, the general weights stand in.
func (t *trainer) fitSpread(e []float32) spread {
	s := spread{Ratio: usualRatios}
	for k := range t.usableRisks() {
		s.Weight[k] = lerp(nearRisks[k], farRisks[k], t.ahead)
	}
	if size := t.meanSize(e); t.targets >= minTargets && size > zeroError {
		own := t.regressSize(e, size)
		if width := t.rankErrors(e, &own); width > zeroWidth {
			general := generalRisksAhead * t.ahead
			if !t.f.mixes || t.ordinary {
				general = 0
			}
			for k, w := range own.Weight {
				s.Weight[k] = lerp(w*width, s.Weight[k], general)
			}
			t.shrinkRatios(&s.Ratio, &own.Ratio, width)
		} else {
			s = own // errors are rare, as on a signal that is nearly always zero
		}
	}
	// Errors on the days that a fit has seen understate those to come, the more so the fewer.
	days := float32(min(t.f.Days, float64(trainingSpan/day)))
	for k := range s.Weight {
		s.Weight[k] *= 1 + (inSampleWidening+t.ahead)/days
	}
	// One or two days cannot show how days differ.
	s.Weight[rAlways] += (youngWidth + youngAhead*t.ahead) * positive(youngDays-days) / (youngDays - 1)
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
	return dot(t.weight, vek32.Abs_Into(t.spare[:len(e)], e)) / vek32.Sum(t.weight)
}

// regressSize finds the weights of the risks by regression for an upper quantile of e, and draws
// them toward weights that share the mean size out among the risks.
func (t *trainer) regressSize(e []float32, meanSize float32) (s spread) {
	total := vek32.Sum(t.weight)
	usable := t.usableRisks()
	columns, w := append(t.columns[:0], e), make([]float32, 1+usable)
	w[0] = 1
	var shares float32
	for k := range usable {
		shares += priorShare(k)
	}
	for k := range usable {
		columns = append(columns, t.risk[k][:len(e)])
		if size := -dot(columns[1+k], t.weight) / total; size > 1e-2*min(meanSize, fixedRisk) {
			s.Weight[k] = p90OverMean * meanSize / size * priorShare(k) / shares
		} else {
			columns[1+k] = nil
		}
		w[1+k] = s.Weight[k]
	}
	quantile := lerp(nearSizeQuantile, farSizeQuantile, min(1, sizeQuantileFade*t.ahead))
	t.solver.problem = problem{columns: columns, shared: 1, weight: t.weight, quantile: quantile, soft: sizeSoftness, ridge: sizeRidge}
	t.solver.solve(w, sizeRounds)
	// A far tail rests on few errors, as does a far horizon.
	doubt := evenShare + evenAhead*t.ahead + evenTail*positive(1-evenTailFade*t.ahead)
	for k, even := range s.Weight[:usable] {
		s.Weight[k] = lerp(w[1+k], even, doubt)
	}
	return s
}

// priorShare is the say of a risk before the data has any. Those that jump about from step to step
// get less: on load whose noise is even, they would only make the quantiles jump too.
func priorShare(risk int) float32 {
	switch risk {
	case rAlways, rVolatilityDay, rVolatilityHours, rScatter, rLoad, rCount:
		return 1
	}
	return jumpyRiskShare
}

// rankErrors sets the ratios of s to the weighted quantiles of e as multiples of their expected
// size. It returns half the distance from the tenth percentile to the ninetieth.
func (t *trainer) rankErrors(e []float32, s *spread) (width float32) {
	size := t.spare[:len(e)]
	clear(size)
	for k, w := range s.Weight[:t.usableRisks()] {
		axpy(-w, t.risk[k][:len(e)], size)
	}
	var h histogram
	for o, v := range e {
		if t.weight[o] > 0 {
			h.add(v/(size[o]+zeroError), t.fair[o])
		}
	}
	h.quantiles(s.Ratio[:], ladder[:])
	return (s.Ratio[p90Rung] - s.Ratio[len(ladder)-1-p90Rung]) / 2
}

// shrinkRatios sets ratios, which start as the usual ones, from own/width. Far ahead the past holds few
// independent errors: their lean to one side is partly chance, and their tails are too short.
func (t *trainer) shrinkRatios(ratios, own *[len(ladder)]float32, width float32) {
	independent := min(float64(t.targets), errorsPerHorizon*float64(len(t.usual))/float64(t.horizon))
	for j, p := range ladder {
		ratio := lerp(own[j], -own[len(ladder)-1-j], symmetryAhead*t.ahead) / width
		if j > p90Rung { // the upper tail keeps more of its own shape, and is stretched a little
			ratio = lerp(ratio, own[j]/width, ownTailShare)
			ratio *= 1 + (tailStretch+stretchAhead*t.ahead)*float32(j-p90Rung)/3
		}
		doubt := float32(1 / (1 + independent*min(p, 1-p)))
		if abs(ratio) > abs(ratios[j]) {
			doubt *= longTailDoubt
		}
		ratios[j] = lerp(ratio, ratios[j], doubt)
	}
	last := len(ladder) - 1
	ratios[0], ratios[last] = max(ratios[0], outermostRatio*ratios[1]), min(ratios[last], outermostRatio*ratios[last-1])
}
