package simulate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/floorcast/floorcast/internal/prose"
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
	if aim, share := live.leading(c); live.certain(aim) || a.Target == 0 {
		a.Target = min(share, 1)
	}
	a.Max = cmp.Or(a.Max, max(0, live.Max))
	if a.Min == nil {
		a.Min = new(min(valueOr(c.Baseline, live.Min), cmp.Or(a.Max, MostReplicas)))
	}
	a.IdleAfter = cmp.Or(a.IdleAfter, min(live.IdleAfter, longestDelay))
	a.Behavior.ScaleUp = rulesOr(a.Behavior.ScaleUp, live.Behavior.ScaleUp)
	a.Behavior.ScaleDown = rulesOr(a.Behavior.ScaleDown, live.Behavior.ScaleDown)
	return a
}

func rulesOr(stated, live schedule.Rules) schedule.Rules {
	if len(stated.Policies) == 0 {
		stated.Policies = live.Policies
	}
	stated.Stabilization, stated.Select = cmp.Or(stated.Stabilization, live.Stabilization), cmp.Or(stated.Select, live.Select)
	stated.Tolerance = cmp.Or(stated.Tolerance, live.Tolerance)
	return stated
}

// leading returns the aim that asks for most replicas, which is the one with the lowest share of
// capacity. The share is 0 if no metric tells.
func (l Live) leading(c *schedule.Contract) (leading schedule.Aim, lowest float64) {
	for _, aim := range l.Aims {
		if share := l.share(aim, c); share > 0 && (lowest == 0 || share < lowest) {
			leading, lowest = aim, share
		}
	}
	return leading, lowest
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
			if wait := aim.Value / (s.Queue.MaxWait.Seconds() * s.FullAt()); aim.Unit == schedule.Load && wait <= mostShare {
				return wait
			}
		case l.certain(aim) && aim.Unit == schedule.CPUPercent:
			return tidy(aim.Value / 100 * l.CPURequest / s.Capacity)
		case l.certain(aim):
			return tidy(aim.Value / s.Capacity)
		case aim.Unit.Percent():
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

// Assumed returns what is taken for granted in reading the live autoscaler's target.
func (l Live) Assumed(c *schedule.Contract) []string {
	switch aim, share := l.leading(c); {
	case share == 0 || l.certain(aim):
		return nil
	case aim.Unit == schedule.CPUPercent:
		return []string{fmt.Sprintf("that a replica is full at 100%% CPU, so that the autoscaler aims at %s of capacity", prose.Percent(share))}
	case aim.Unit == schedule.FullPercent:
		return []string{fmt.Sprintf("that a replica is full at the autoscaler's own target for %s, so that it aims at %s of capacity", aim.Metric, prose.Percent(share))}
	default:
		return []string{fmt.Sprintf("that the autoscaler's metric %q measures the same as the signal, so that it aims at %s", aim.Metric, prose.Percent(share))}
	}
}

// shares returns each aim as a share of capacity, given the autoscaler's target, and 0 for an aim that
// cannot be told. A target that the owner states corrects the guesses, or stands in for them.
func (l Live) shares(target float64, c *schedule.Contract) []float64 {
	shares := make([]float64, len(l.Aims))
	leading, lowest := l.leading(c)
	for i, aim := range l.Aims {
		switch shares[i] = l.share(aim, c); {
		case lowest == 0 && aim.Unit != schedule.Unrelated:
			shares[i] = target
			return shares
		case lowest > 0 && !l.certain(leading):
			shares[i] *= target / lowest
		}
	}
	return shares
}

// Retargeted returns the value of each aim with which the autoscaler goes from one target to another,
// or nil if that cannot be told. It also returns the cores at which a pod is full, if discovery would
// derive another capacity from the changed autoscaler.
func (l Live) Retargeted(from, to float64, c *schedule.Contract) (values []float64, cores float64) {
	shares, changed := l.shares(from, c), false
	lowest := math.Inf(1)
	for _, share := range shares {
		if share > 0 {
			lowest = min(lowest, share)
		}
	}
	for i, aim := range l.Aims {
		value := aim.Value
		if share := shares[i]; share > 0 && (share == lowest || share < to) {
			value, changed = tidy(value*to/share), true
			switch {
			case aim.Unit.Percent() || value >= 100:
				value = max(1, math.Floor(value+1e-3))
			default:
				value = max(0.001, math.Floor(1000*value+1e-3)/1000)
			}
			if full := c.Signals[0].Capacity; (l.certain(aim) || aim.Unit == schedule.Cores) && full != l.CPURequest {
				cores = full
			}
		}
		values = append(values, value)
	}
	if !changed {
		return nil, 0
	}
	return values, cores
}

// HottestTarget is the highest that is worth trying: above it, an HPA's 10% tolerance
// lets replicas fill up before it acts.
const HottestTarget = 0.9

// Hottest returns the highest target that keeps every percentage within [HottestTarget] of a whole replica.
func (l Live) Hottest(target float64, c *schedule.Contract) float64 {
	hottest := HottestTarget
	for i, share := range l.shares(target, c) {
		if aim := l.Aims[i]; share > 0 && aim.Unit.Percent() && !l.certain(aim) {
			hottest = min(hottest, tidy(share*100*HottestTarget/aim.Value))
		}
	}
	return hottest
}
