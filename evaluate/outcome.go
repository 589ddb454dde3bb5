package evaluate

import (
	"math"
	"time"
)

// An Outcome is what one strategy cost and risked over a span. Gaps in the load are left out.
type Outcome struct {
	ReplicaHours float64 `json:"replica_hours"`
	Cost         float64 `json:"cost"` // 0 without a price
	Idle         float64 `json:"idle"` // the share of the capacity paid for that load did not fill

	// MinutesShort is the time in which demand exceeded the ready replicas or, for a queue,
	// in which a message had waited longer than it should.
	MinutesShort  float64 `json:"minutes_short"`
	Short         float64 `json:"short"`          // MinutesShort as a share of the time
	Unserved      float64 `json:"unserved"`       // the share of the load that found no capacity, or was served late
	WorstShortage float64 `json:"worst_shortage"` // in replicas

	Actions      int     `json:"scaling_actions"`
	MinutesAtMax float64 `json:"minutes_at_max"`
	ColdStarts   int     `json:"cold_starts"` // times that load found no replica ready

	MeanWait    float64 `json:"mean_wait_seconds"` // of queued messages
	LongestWait float64 `json:"longest_wait_seconds"`
}

// reserve is the extra load that settings must bear on the earlier part to be chosen. The cheapest
// of hundreds that pass without one is apt to have passed by luck.
const reserve = 0.03

// counts are an outcome being added up, in ticks and replica-ticks.
type counts struct {
	ticks, paid, actions, atMax, coldStarts int
	needed, worst                           float64
	short                                   risk
	nearly                                  risk // had the load been higher by the reserve
	waited, worked, longestWait             float64
}

type risk struct {
	ticks    int
	unserved float64
}

// add counts one tick, and reports whether it was short.
func (r *risk) add(unserved float64) bool {
	if unserved <= slack {
		return false
	}
	r.ticks++
	r.unserved += unserved
	return true
}

func (r risk) within(limit risk) bool { return r.ticks <= limit.ticks && r.unserved <= limit.unserved }

// count adds the ticks [from, to) of the latest run to t, apart from the gaps, and returns their own figures.
// most is the autoscaler's maximum.
func (s *simulator) count(t *counts, from, to, most int) figures {
	if from >= to {
		return figures{}
	}
	var ticks, paid, actions int
	var needed float64
	before, last := t.short, s.replicas[max(0, from-1)]
	totals, directs, replicas, ready := s.total[:to], s.direct[:to], s.replicas[:to], s.ready[:to]
	for i := from; i < to; i++ {
		total, changed := totals[i], min(1, (replicas[i]-last)*(replicas[i]-last))
		if last = replicas[i]; math.IsNaN(total) {
			continue
		}
		ticks, paid, actions, needed = ticks+1, paid+last, actions+changed, needed+total
		if last == most {
			t.atMax++
		}
		serving := float64(ready[i])
		unserved, nearly := directs[i]-serving, directs[i]*(1+reserve)-serving
		if s.services != nil {
			q := &s.services[i]
			t.waited, t.worked, t.longestWait = t.waited+q.waited, t.worked+q.worked, max(t.longestWait, q.longestWait)
			unserved, nearly = max(unserved, q.late), max(nearly, q.nearlyLate)
		}
		if t.nearly.add(nearly) && t.short.add(unserved) {
			t.worst = max(t.worst, total-serving)
		}
		if ready[i] == 0 && total > 0 && i > 0 && (ready[i-1] > 0 || totals[i-1] == 0) {
			t.coldStarts++
		}
	}
	t.ticks, t.paid, t.actions, t.needed = t.ticks+ticks, t.paid+paid, t.actions+actions, t.needed+needed
	return figures{float64(ticks), float64(paid), float64(t.short.ticks - before.ticks), t.short.unserved - before.unserved, needed}
}

func (t counts) outcome(tick time.Duration, price float64) Outcome {
	hours := float64(t.paid) * tick.Hours()
	used := t.needed
	if t.worked == 0 { // late messages are served all the same
		used -= t.short.unserved
	}
	return Outcome{
		ReplicaHours: hours, Cost: hours * price, Idle: max(0, share(float64(t.paid)-used, float64(t.paid))),
		MinutesShort: float64(t.short.ticks) * tick.Minutes(), Short: share(float64(t.short.ticks), float64(t.ticks)),
		Unserved: min(1, share(t.short.unserved, t.needed)), WorstShortage: t.worst,
		Actions: t.actions, MinutesAtMax: float64(t.atMax) * tick.Minutes(), ColdStarts: t.coldStarts,
		MeanWait: share(t.waited, t.worked) * tick.Seconds(), LongestWait: t.longestWait * tick.Seconds(),
	}
}

// share returns part / whole, and 0 of nothing.
func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
