package simulate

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

// Reserve is the extra load that settings must bear on the earlier part to be chosen. The cheapest
// of hundreds that pass without one is apt to have passed by luck.
const Reserve = 0.03

// Counts are an outcome being added up, in ticks and replica-ticks.
type Counts struct {
	Ticks, Paid int
	Needed      float64
	Short       Risk
	Nearly      Risk // had the load been higher by the reserve

	actions, atMax, coldStarts         int
	worst, waited, worked, longestWait float64
}

// A Risk is the ticks in which replicas were short, and the load that they left unserved.
type Risk struct {
	Ticks    int
	Unserved float64
}

// add counts one tick, and reports whether it was short.
func (r *Risk) add(unserved float64) bool {
	if unserved <= Slack {
		return false
	}
	r.Ticks++
	r.Unserved += unserved
	return true
}

// Within reports whether r is no more than limit, in both ways.
func (r Risk) Within(limit Risk) bool { return r.Ticks <= limit.Ticks && r.Unserved <= limit.Unserved }

// Count adds the ticks [from, to) of the latest run to t, apart from the gaps.
// most is the autoscaler's maximum.
func (s *Simulator) Count(t *Counts, from, to, most int) {
	if from >= to {
		return
	}
	var ticks, paid, actions int
	var needed float64
	last := s.Replicas[max(0, from-1)]
	totals, directs, replicas, ready := s.Total[:to], s.direct[:to], s.Replicas[:to], s.Ready[:to]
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
		unserved, nearly := directs[i]-serving, directs[i]*(1+Reserve)-serving
		if s.services != nil {
			q := &s.services[i]
			t.waited, t.worked, t.longestWait = t.waited+q.waited, t.worked+q.worked, max(t.longestWait, q.longestWait)
			unserved, nearly = max(unserved, q.late), max(nearly, q.nearlyLate)
		}
		if t.Nearly.add(nearly) && t.Short.add(unserved) {
			t.worst = max(t.worst, total-serving)
		}
		if ready[i] == 0 && total > 0 && i > 0 && (ready[i-1] > 0 || totals[i-1] == 0) {
			t.coldStarts++
		}
	}
	t.Ticks, t.Paid, t.actions, t.Needed = t.Ticks+ticks, t.Paid+paid, t.actions+actions, t.Needed+needed
}

// Outcome returns t in hours and minutes, and in money at the price of a replica-hour.
func (t Counts) Outcome(tick time.Duration, price float64) Outcome {
	hours := float64(t.Paid) * tick.Hours()
	used := t.Needed
	if t.worked == 0 { // late messages are served all the same
		used -= t.Short.Unserved
	}
	return Outcome{
		ReplicaHours: hours, Cost: hours * price, Idle: max(0, share(float64(t.Paid)-used, float64(t.Paid))),
		MinutesShort: float64(t.Short.Ticks) * tick.Minutes(), Short: share(float64(t.Short.Ticks), float64(t.Ticks)),
		Unserved: min(1, share(t.Short.Unserved, t.Needed)), WorstShortage: t.worst,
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
