package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

// Kinds returns every kind of autoscaler.
func Kinds() []schedule.AutoscalerKind {
	return []schedule.AutoscalerKind{schedule.HPA, schedule.TargetTracking, schedule.StepScaling, schedule.SimpleScaling, schedule.QueueWorkers}
}

// An Autoscaler describes the reactive autoscaler that a workload has today, for the simulator. The
// zero value is an HPA with Kubernetes' defaults; for a workload whose signals are all queues, it is
// [schedule.QueueWorkers].
type Autoscaler struct {
	Kind        schedule.AutoscalerKind `json:"kind,omitempty"`
	Target      float64                 `json:"target,omitempty"`       // the share of capacity at which it aims; default the contract's utilization, else 0.7
	Min         *int                    `json:"min,omitempty"`          // 0 scales to zero; default the contract's baseline, else 1
	Max         int                     `json:"max,omitempty"`          // default the contract's
	MetricDelay *time.Duration          `json:"metric_delay,omitempty"` // the age of the load that it sees; default 1m
	IdleAfter   time.Duration           `json:"idle_after,omitempty"`   // time without load before the last replica goes; default 5m

	Tolerance *float64          `json:"tolerance,omitempty"` // hpa and queue; default 0.1
	Behavior  schedule.Behavior `json:"behavior,omitzero"`   // hpa and queue

	Alarms    Delays       `json:"alarms,omitzero"`    // AWS: how long a threshold must be breached; default 3m up, 15m down
	Cooldowns Delays       `json:"cooldowns,omitzero"` // simple: the pause after a change; default 1m up, 5m down
	Steps     []Adjustment `json:"steps,omitempty"`    // step and simple; default around the target

	Before Before `json:"before,omitzero"` // only a report of savings reads it
}

// Delays are a duration for each direction. Zero takes the default.
type Delays struct {
	Up   time.Duration `json:"up,omitempty"`
	Down time.Duration `json:"down,omitempty"`
}

// An Adjustment is one step of step or simple scaling. It adds replicas while utilization is
// above Above, or removes them while it is below Below. The farthest threshold passed applies.
type Adjustment struct {
	Above    float64 `json:"above,omitempty"`
	Below    float64 `json:"below,omitempty"`
	Replicas int     `json:"replicas,omitempty"`
	Percent  int     `json:"percent,omitempty"`
}

// longestDelay bounds every window and period of an autoscaler. Kubernetes allows an hour.
const longestDelay = 24 * time.Hour

// Validate reports the first setting that cannot be simulated. A [schedule.FieldError] names its key.
func (a Autoscaler) Validate() error {
	switch {
	case a.Kind != "" && !slices.Contains(Kinds(), a.Kind):
		return faultAt("kind", "is %q; use one of %v", a.Kind, Kinds())
	case !(a.Target >= 0 && a.Target <= 1):
		return faultAt("target", "is %v, which is not a share of capacity; write 0.7 for 70%%", a.Target)
	case a.Min != nil && *a.Min < 0, a.Max < 0:
		return errors.New("min and max cannot be negative")
	case a.Min != nil && a.Max > 0 && *a.Min > a.Max:
		return faultAt("min", "is %d, which is above max, %d", *a.Min, a.Max)
	case !(a.Before.Target >= 0 && a.Before.Target <= 1):
		return faultAt("before.target", "is %v, which is not a share of capacity; write 0.7 for 70%%", a.Before.Target)
	case valueOr(a.Before.Min, 0) < 0:
		return faultAt("before.min", "cannot be negative")
	case len(a.Steps) > 0 && a.Kind != schedule.StepScaling && a.Kind != schedule.SimpleScaling:
		return faultAt("steps", "need kind %s or %s", schedule.StepScaling, schedule.SimpleScaling)
	}
	return cmp.Or(
		checkTolerance("tolerance", a.Tolerance),
		checkDelay("metric_delay", valueOr(a.MetricDelay, 0)), checkDelay("idle_after", a.IdleAfter),
		checkDelay("alarms.up", a.Alarms.Up), checkDelay("alarms.down", a.Alarms.Down),
		checkDelay("cooldowns.up", a.Cooldowns.Up), checkDelay("cooldowns.down", a.Cooldowns.Down),
		validateRules("behavior.scale_up", a.Behavior.ScaleUp), validateRules("behavior.scale_down", a.Behavior.ScaleDown),
		validateSteps(a.Steps),
	)
}

func faultAt(key, format string, args ...any) error {
	return &schedule.FieldError{Field: key, Problem: fmt.Sprintf(format, args...)}
}

func validateRules(key string, r schedule.Rules) error {
	if !slices.Contains([]schedule.Select{"", schedule.SelectMax, schedule.SelectMin, schedule.SelectDisabled}, r.Select) {
		return faultAt(key+".select", "is %q; use max, min or disabled", r.Select)
	}
	for i, p := range r.Policies {
		if !oneOf(p.Replicas, p.Percent) || p.Period <= 0 || p.Period > longestDelay {
			return faultAt(fmt.Sprintf("%s.policies[%d]", key, i), "needs a period of up to %v, and either replicas or percent above 0", longestDelay)
		}
	}
	return cmp.Or(checkDelay(key+".stabilization", valueOr(r.Stabilization, 0)), checkTolerance(key+".tolerance", r.Tolerance))
}

func checkTolerance(key string, t *float64) error {
	if t != nil && !(*t >= 0 && *t < 1) {
		return faultAt(key, "is %v, which is not a share below 1; write 0.1 for 10%%", *t)
	}
	return nil
}

func validateSteps(steps []Adjustment) error {
	for i, s := range steps {
		key := fmt.Sprintf("steps[%d]", i)
		if !oneOf(s.Above, s.Below) || !oneOf(s.Replicas, s.Percent) {
			return faultAt(key, "needs either above or below, and either replicas or percent, each above 0")
		}
		if max(s.Above, s.Below) > 2 {
			return faultAt(key, "has a threshold that is not a share of capacity; write 0.7 for 70%%")
		}
		if slices.ContainsFunc(steps, func(o Adjustment) bool { return s.Above > 0 && o.Below > s.Above }) {
			return faultAt(key, "adds replicas above %v, where another step removes them", s.Above)
		}
	}
	return nil
}

func checkDelay(key string, d time.Duration) error {
	if d < 0 || d > longestDelay {
		return faultAt(key, "is %v; it must be from 0 to %v", d, longestDelay)
	}
	return nil
}

// oneOf reports whether one of a and b is positive and the other unset.
func oneOf[T int | float64](a, b T) bool { return a > 0 && b == 0 || a == 0 && b > 0 }

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// WithDefaults returns a with its kind, target, bounds and steps filled in from the contract.
func (a Autoscaler) WithDefaults(c *schedule.Contract) Autoscaler {
	if a.Kind == "" {
		a.Kind = schedule.QueueWorkers
		if slices.ContainsFunc(c.Signals, func(s schedule.Signal) bool { return s.Queue == nil }) {
			a.Kind = schedule.HPA
		}
	}
	if a.Kind == schedule.QueueWorkers {
		a.Target = cmp.Or(a.Target, 1)
	}
	a.Target = cmp.Or(a.Target, c.Utilization, schedule.DefaultUtilization)
	a.Max = cmp.Or(a.Max, c.Max, MostReplicas)
	a.Min = new(min(valueOr(a.Min, valueOr(c.Baseline, 1)), a.Max))
	if len(a.Steps) == 0 && (a.Kind == schedule.StepScaling || a.Kind == schedule.SimpleScaling) {
		a.Steps = defaultSteps(a.Kind, a.Target)
	}
	return a
}

// Retuned returns a with another target and minimum. The thresholds of steps move in proportion.
func (a Autoscaler) Retuned(target float64, minimum int) Autoscaler {
	a.Steps = slices.Clone(a.Steps)
	for i := range a.Steps {
		a.Steps[i].Above *= target / a.Target
		a.Steps[i].Below *= target / a.Target
	}
	a.Target, a.Min = target, &minimum
	return a
}

// Status is the autoscaler as a target in shadow mode, with the given baseline.
func (a Autoscaler) Status(baseline int) schedule.TargetStatus {
	up := a.Behavior.ScaleUp
	s := schedule.TargetStatus{Baseline: baseline, Floor: baseline, Max: a.Max, Bounded: a.Max < MostReplicas, Fastest: up.Select != schedule.SelectMin}
	for _, p := range up.Policies {
		s.ScaleUp = append(s.ScaleUp, schedule.RiseLimit(p))
	}
	if up.Select == schedule.SelectDisabled {
		s.ScaleUp = []schedule.RiseLimit{{}}
	}
	return s
}

// Baseline returns the owner's minimum under a contract. a has its defaults.
func (a Autoscaler) Baseline(c *schedule.Contract) int { return valueOr(c.Baseline, *a.Min) }
