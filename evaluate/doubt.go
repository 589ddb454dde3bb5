package evaluate

import (
	"math/rand/v2"
	"slices"
)

const (
	draws = 200
	// A finding is a close call if more than this share of the draws comes to another.
	closeShare = 0.2
	// mostGrace is three minutes a week.
	mostGrace = 3e-4
)

// doubt judges again on days that are drawn at random from the later part, with replacement: Efron's
// bootstrap. Each draw also moves the line of what is worthwhile by up to half, and that of what is safe by
// a few minutes. It returns the middle 80% of the advised trial's saving, and the share of the draws that
// come to another finding.
func (j judge) doubt(finding Finding, advised *trial) (saving Range, others float64) {
	random := rand.New(rand.NewPCG(1, 1))
	j.weights = make([]float64, len(j.now.days))
	savings := make([]float64, draws)
	for i := range savings {
		clear(j.weights)
		for range j.weights {
			j.weights[random.IntN(len(j.weights))]++
		}
		j.worthwhile = worthwhile * (0.5 + random.Float64())
		j.grace = mostGrace * (2*random.Float64() - 1)
		if other, _ := j.decide(); other != finding {
			others++
		}
		savings[i] = j.saving(advised, j.now)
	}
	slices.Sort(savings)
	return Range{savings[draws/10], savings[draws-1-draws/10]}, others / draws
}
