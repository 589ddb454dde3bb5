package simulate

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

// hpaSync is the default of kube-controller-manager's --horizontal-pod-autoscaler-sync-period.
const hpaSync = 15 * time.Second

// An hpa follows Kubernetes' controller: it wants ceil(current × metric / target) unless the
// metric is within the tolerance, then applies the stabilization windows, then the rate limits.
// A raised minimum applies at once, past both.
type hpa struct {
	target          float64
	above, below    float64 // the tolerances
	min, max        int     // the minimum is the owner's, under any floor
	sync, tick      time.Duration
	up, down        schedule.Rules
	lowest, highest highWater // of recent recommendations; lowest holds them negated
	changes         []mark    // within the longest period of a policy
	memory          time.Duration
}

func newHPA(a Autoscaler, tick time.Duration) *hpa {
	h := &hpa{
		target: a.Target, min: *a.Min, max: a.Max,
		sync: min(hpaSync, tick), tick: tick, up: a.Behavior.ScaleUp, down: a.Behavior.ScaleDown,
	}
	tolerance := valueOr(a.Tolerance, 0.1)
	h.above, h.below = valueOr(h.up.Tolerance, tolerance), valueOr(h.down.Tolerance, tolerance)
	if len(h.up.Policies) == 0 {
		h.up.Policies = []schedule.Policy{{Replicas: 4, Period: hpaSync}, {Percent: 100, Period: hpaSync}}
	}
	if len(h.down.Policies) == 0 {
		h.down.Policies = []schedule.Policy{{Percent: 100, Period: hpaSync}}
	}
	h.lowest.span, h.highest.span = valueOr(h.up.Stabilization, 0), valueOr(h.down.Stabilization, 5*time.Minute)
	for _, p := range slices.Concat(h.up.Policies, h.down.Policies) {
		h.memory = max(h.memory, p.Period)
	}
	return h
}

// scale runs the syncs that fall in one tick, until one leaves nothing for the next to do.
func (h *hpa) scale(r reading) int {
	replicas := r.replicas
	for now := r.at; now < r.at+h.tick; now += h.sync {
		if replicas < r.min {
			replicas = h.change(now, replicas, r.min)
			continue
		}
		wanted := h.recommend(r.pressure, replicas)
		lowest := wanted
		if h.lowest.span > 0 { // it seldom is, and a search runs this millions of times
			lowest = -h.lowest.add(now, -wanted)
		}
		wanted = min(max(replicas, lowest), h.highest.add(now, wanted))
		wanted = min(max(wanted, r.min), h.max)
		switch {
		case wanted > replicas:
			replicas = h.change(now, replicas, min(wanted, replicas+h.allowance(&h.up, now, replicas, 1)))
		case wanted < replicas:
			replicas = h.change(now, replicas, max(wanted, replicas-h.allowance(&h.down, now, replicas, -1)))
		}
		if replicas == wanted {
			break
		}
	}
	return replicas
}

// calm is the tolerance. At the minimum it reaches down to no load, since all that is less counts as the minimum.
func (h *hpa) calm(replicas int) (low, high float64) {
	aim := h.target * float64(replicas)
	if replicas == h.min {
		return 0, aim + h.above*aim
	}
	return aim - h.below*aim, aim + h.above*aim
}

func (h *hpa) recommend(pressure float64, replicas int) int {
	if aim := h.target * float64(replicas); pressure-aim <= h.above*aim+Slack && aim-pressure <= h.below*aim+Slack {
		return replicas
	}
	return WholeReplicas(pressure / h.target)
}

// allowance returns how many replicas the rules let come (sign 1) or go (sign -1) now.
// A percentage is of the count at the start of the policy's period, and rounds up.
func (h *hpa) allowance(rules *schedule.Rules, now time.Duration, replicas, sign int) int {
	if rules.Select == schedule.SelectDisabled {
		return 0
	}
	var chosen int
	for i, p := range rules.Policies {
		moved := 0
		for _, c := range h.changes {
			if c.at > now-p.Period {
				moved += c.value
			}
		}
		allowed := p.Replicas + ((replicas-moved)*p.Percent+99)/100 - sign*moved
		if i == 0 || (allowed < chosen) == (rules.Select == schedule.SelectMin) {
			chosen = allowed
		}
	}
	return max(0, chosen)
}

func (h *hpa) change(now time.Duration, from, to int) int {
	if to != from {
		kept := h.changes[:0]
		for _, c := range h.changes {
			if c.at > now-h.memory {
				kept = append(kept, c)
			}
		}
		h.changes = append(kept, mark{now, to - from})
	}
	return to
}
