package simulate

import (
	"cmp"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

// scaleInMargin is how far below its target AWS target tracking puts the alarm that scales in.
const scaleInMargin = 0.9

// An awsPolicy scales when utilization has been past a threshold for as long as an alarm asks.
// As on AWS, replicas that are warming up count towards a scale-out, and hold back a scale-in.
type awsPolicy struct {
	Autoscaler
	tick            time.Duration
	high, low       float64       // the alarms' thresholds
	above, below    time.Duration // how long each has been breached
	coolingDownTill time.Duration
}

func newAWSPolicy(a Autoscaler, tick time.Duration) *awsPolicy {
	a.Alarms = Delays{Up: cmp.Or(a.Alarms.Up, 3*time.Minute), Down: cmp.Or(a.Alarms.Down, 15*time.Minute)}
	a.Cooldowns = Delays{Up: cmp.Or(a.Cooldowns.Up, time.Minute), Down: cmp.Or(a.Cooldowns.Down, 5*time.Minute)}
	p := &awsPolicy{Autoscaler: a, tick: tick, high: a.Target, low: scaleInMargin * a.Target}
	if a.Kind != schedule.TargetTracking {
		p.high, p.low = MostReplicas, 0
		for _, s := range a.Steps {
			if s.Above > 0 {
				p.high = min(p.high, s.Above)
			}
			p.low = max(p.low, s.Below)
		}
	}
	return p
}

func (p *awsPolicy) scale(r reading) int {
	utilization := r.pressure / max(float64(r.served), Slack)
	p.above, p.below = p.breach(p.above, utilization > p.high+Slack), p.breach(p.below, utilization < p.low)
	if r.at < p.coolingDownTill {
		return max(r.replicas, r.min)
	}
	wanted, cooldown := r.replicas, p.Cooldowns.Up
	switch {
	case p.above >= p.Alarms.Up:
		wanted = max(r.replicas, p.respond(r, utilization))
	case p.below >= p.Alarms.Down && r.ready == r.replicas:
		wanted, cooldown = min(r.replicas, p.respond(r, utilization)), p.Cooldowns.Down
	}
	if p.Kind == schedule.SimpleScaling && min(max(wanted, r.min), p.Max) != r.replicas {
		p.coolingDownTill = r.at + cooldown
	}
	return min(max(wanted, r.min), p.Max)
}

func (p *awsPolicy) calm(int) (low, high float64) { return 1, 0 }

func (p *awsPolicy) breach(soFar time.Duration, breached bool) time.Duration {
	if breached {
		return soFar + p.tick
	}
	return 0
}

// respond returns the replicas that the policy asks for when an alarm fires.
func (p *awsPolicy) respond(r reading, utilization float64) int {
	if p.Kind == schedule.TargetTracking {
		return WholeReplicas(r.pressure / p.Target)
	}
	var step Adjustment
	for _, s := range p.Steps {
		up := s.Above > step.Above && utilization > s.Above
		down := utilization < s.Below && (step.Below == 0 || s.Below < step.Below)
		if up || down {
			step = s
		}
	}
	from := r.ready
	if p.Kind == schedule.SimpleScaling {
		from = r.replicas // it knows nothing of warm-up: the cooldown stands in for that
	}
	by := max(1, step.Replicas+from*step.Percent/100) // AWS rounds a percentage down, but not to 0
	if step.Below > 0 {
		return from - by
	}
	return from + by
}

// defaultSteps are steps such as people write around a target utilization.
func defaultSteps(kind schedule.AutoscalerKind, target float64) []Adjustment {
	if kind == schedule.SimpleScaling {
		return []Adjustment{{Above: target, Percent: 20}, {Below: 0.7 * target, Percent: 10}}
	}
	return []Adjustment{
		{Above: target, Percent: 10}, {Above: 1.2 * target, Percent: 30}, {Above: 1.5 * target, Percent: 60},
		{Below: 0.7 * target, Percent: 10},
	}
}
