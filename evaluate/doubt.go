package evaluate

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	draws = 200
	// A finding is a close call if more than this share of the draws comes to another.
	closeShare = 0.2
)

// laterDays returns the figures of the latest run for each day of the later part that has samples.
func (s *simulator) laterDays(later counts) (days []figures) {
	var unserved float64
	for from := s.split; from < len(s.total); from += s.ticks(day) {
		var f figures
		for i, to := from, min(from+s.ticks(day), len(s.total)); i < to; i++ {
			if math.IsNaN(s.total[i]) {
				continue
			}
			f.ticks, f.paid, f.needed = f.ticks+1, f.paid+float64(s.replicas[i]), f.needed+s.total[i]
			if s.short(i) {
				f.short, f.unserved = f.short+1, f.unserved+max(slack, s.total[i]-float64(s.ready[i]))
			}
		}
		if f.ticks > 0 {
			days, unserved = append(days, f), unserved+f.unserved
		}
	}
	for d := range days { // on a queue, late work is not the demand above the replicas
		days[d].unserved *= share(later.short.unserved, unserved)
	}
	return days
}

// doubt judges again on days that are drawn at random from the later part, with replacement: Efron's
// bootstrap. Each draw also moves the line of what is worthwhile by up to half. It returns the middle
// 80% of the advised trial's saving, and the share of the draws that come to another finding.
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
		if other, _ := j.decide(); other != finding {
			others++
		}
		savings[i] = j.saving(advised, j.now)
	}
	slices.Sort(savings)
	return Range{savings[draws/10], savings[draws-1-draws/10]}, others / draws
}
