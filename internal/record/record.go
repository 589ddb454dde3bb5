// Package record names what the service stores about its own work.
package record

import (
	"math"
	"time"
)

// The service's own feeds, whose members are workloads. Their names and steps are part of the stored format.
const (
	Floor    = "floor"    // whether or not it was enforced
	Replicas = "replicas" // that were ready, where the target counts them
	Enforced = "enforced" // 1 in enforce mode, and a gap otherwise
	Step     = time.Minute

	Target       = "autoscaler-target" // in thousandths, which the store keeps exactly
	Min          = "autoscaler-min"
	Warmup       = "warmup" // in seconds, once the target's scale-ups have shown it
	SettingsStep = time.Hour
)

// Thousandths returns an autoscaler's target as it is stored.
func Thousandths(target float64) float64 { return max(1, math.Round(1000*target)) }
