package evaluate

import (
	"cmp"

	"github.com/floorcast/floorcast/schedule"
)

// Settings returns the target and the minimum of a, with the contract's defaults for what it leaves out.
func (a Autoscaler) Settings(c *schedule.Contract) Settings {
	a = a.withDefaults(c)
	return Settings{Target: a.Target, Min: *a.Min}
}

// At returns a with another target and minimum.
func (a Autoscaler) At(s Settings, c *schedule.Contract) Autoscaler {
	a = a.withDefaults(c)
	return a.retuned(s.Target, min(s.Min, a.Max))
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
