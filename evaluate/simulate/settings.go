package simulate

import (
	"cmp"

	"github.com/floorcast/floorcast/schedule"
)

// Settings are the knobs of one strategy. Those that it lacks are zero.
type Settings struct {
	Target      float64            `json:"target,omitempty"` // the autoscaler's
	Min         int                `json:"min"`              // the autoscaler's, or the size of a fixed fleet
	Objective   schedule.Objective `json:"objective,omitempty"`
	Utilization float64            `json:"utilization,omitempty"`
	Quantile    float64            `json:"quantile,omitempty"`
}

// Settings returns the target and the minimum of a, with the contract's defaults for what it leaves out.
func (a Autoscaler) Settings(c *schedule.Contract) Settings {
	a = a.WithDefaults(c)
	return Settings{Target: a.Target, Min: *a.Min}
}

// At returns a with another target and minimum.
func (a Autoscaler) At(s Settings, c *schedule.Contract) Autoscaler {
	a = a.WithDefaults(c)
	return a.Retuned(s.Target, min(s.Min, a.Max))
}

// Before is what an owner says of an autoscaler's settings before it was retuned for floors.
type Before struct {
	Target float64 `json:"target,omitempty"`
	Min    *int    `json:"min,omitempty"`
}

// Or returns b, with what it leaves out taken from s.
func (b Before) Or(s Settings) Settings {
	return Settings{Target: cmp.Or(b.Target, s.Target), Min: valueOr(b.Min, s.Min)}
}
