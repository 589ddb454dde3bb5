package evaluate

import (
	"cmp"
	"math"
	"slices"

	"github.com/floorcast/floorcast/schedule"
)

// Live is an autoscaler as its target shows it.
type Live struct {
	schedule.Reaction
	Min, Max   int     // the owner's minimum, also while a floor is in force; a Max below 1 is none
	CPURequest float64 // the cores that a replica requests, if the first signal is cores used; else 0
}

// Following returns a with what it leaves out taken from the live autoscaler. The live target also
// replaces a stated one where it is certain, which is for a CPU metric and a known request.
func (a Autoscaler) Following(live Live, c *schedule.Contract) Autoscaler {
	if live.Kind != schedule.HPA { // which is the default, unless every signal is a queue
		a.Kind = cmp.Or(a.Kind, live.Kind)
	}
	if target, certain := live.target(c); certain || a.Target == 0 {
		a.Target = target
	}
	a.Max = cmp.Or(a.Max, max(0, live.Max))
	if a.Min == nil {
		a.Min = new(min(valueOr(c.Baseline, live.Min), cmp.Or(a.Max, mostReplicas)))
	}
	a.Tolerance, a.IdleAfter = cmp.Or(a.Tolerance, live.Tolerance), cmp.Or(a.IdleAfter, min(live.IdleAfter, longestDelay))
	a.Behavior.ScaleUp = rulesOr(a.Behavior.ScaleUp, live.Behavior.ScaleUp)
	a.Behavior.ScaleDown = rulesOr(a.Behavior.ScaleDown, live.Behavior.ScaleDown)
	return a
}

func rulesOr(stated, live schedule.Rules) schedule.Rules {
	if len(stated.Policies) == 0 {
		stated.Policies = live.Policies
	}
	stated.Stabilization, stated.Select = cmp.Or(stated.Stabilization, live.Stabilization), cmp.Or(stated.Select, live.Select)
	return stated
}

// target returns the share of capacity at which the live autoscaler aims, or 0 if no metric tells.
// It follows the metric that asks for most replicas, which is the one with the lowest share.
func (l Live) target(c *schedule.Contract) (target float64, certain bool) {
	for _, aim := range l.Aims {
		if share := l.share(aim, c); share > 0 && (target == 0 || share < target) {
			target, certain = share, l.certain(aim)
		}
	}
	return min(target, 1), certain
}

func (l Live) certain(aim schedule.Aim) bool {
	return l.CPURequest > 0 && (aim.Unit == schedule.CPUPercent || aim.Unit == schedule.Cores)
}

// A metric is taken to be in the unit of a signal if that makes its aim a share of capacity within these bounds.
const leastShare, mostShare = 0.1, 1.25

// share returns an aim as a share of capacity, or 0 if it does not seem to be one. Without a known
// request, a replica is taken to be full at 100% CPU. On a queue, it is a share of the longest wait.
func (l Live) share(aim schedule.Aim, c *schedule.Contract) float64 {
	var candidates []float64
	for _, s := range c.Signals {
		switch {
		case aim.Unit == schedule.Unrelated:
		case s.Queue != nil:
			if wait := aim.Value / (s.Queue.MaxWait.Seconds() * capacity(s)); aim.Unit == schedule.Load && wait <= mostShare {
				return wait
			}
		case l.certain(aim) && aim.Unit == schedule.CPUPercent:
			return tidy(aim.Value / 100 * l.CPURequest / s.Capacity)
		case l.certain(aim):
			return tidy(aim.Value / s.Capacity)
		case aim.Unit == schedule.CPUPercent:
			candidates = append(candidates, aim.Value/100)
		case aim.Unit == schedule.LoadAMinute:
			candidates = append(candidates, aim.Value/60/s.Capacity, aim.Value/s.Capacity)
		case l.CPURequest == 0 || len(c.Signals) > 1: // cores are the unit of no other metric
			candidates = append(candidates, aim.Value/s.Capacity)
		}
	}
	if i := slices.IndexFunc(candidates, func(v float64) bool { return v >= leastShare && v <= mostShare }); i >= 0 {
		return tidy(candidates[i])
	}
	return 0
}

// tidy rounds away the error of a division, so that 0.7 stays 0.7.
func tidy(v float64) float64 { return math.Round(v*1e6) / 1e6 }
