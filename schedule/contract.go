// Package schedule turns forecasts into a floor under a workload's scaling contract, and a
// floor into a write to its target. It does no I/O and reads no clock.
package schedule

import (
	"cmp"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
)

// Defaults of a [Contract].
const (
	DefaultMargin      = 0.75 // of a contract with no objective, utilization or quantile
	DefaultUtilization = 0.7  // at which an autoscaler is taken to aim, if nothing says
	DefaultQuantile    = 0.98
	DefaultLead        = 10 * time.Minute

	DefaultFallHold     = 5 * time.Minute
	DefaultFallFraction = 0.25
	DefaultFallInterval = 5 * time.Minute
)

// A Contract is everything that an owner has said about how a workload may scale.
type Contract struct {
	Owner, Goal string
	Review      time.Time // zero for none

	Signals     []Signal
	Objective   Objective     // 0 for none; it rules out the next two
	Utilization float64       // the share of capacity at which the expected load runs; 0 if not set by hand
	Quantile    float64       // the bad case that must still fit; 0 if not set by hand
	Warmup      time.Duration // from asking for a replica to its being useful
	Lead        time.Duration // how far ahead the floor looks
	Cycle       time.Duration // the time between decisions; 0 for a minute

	Min      int
	Max      int  // 0 for no cap
	Baseline *int // a declared baseline, which wins over the one found on the target
	Spare    int  // replicas beyond the need
	Zones    int  // with 2 or more, the need still fits when one is lost

	Ceilings []Ceiling
	Windows  []Window
	Events   []Event
	Guards   []Guard
	Fall     Fall
	Calendar *calendar.Calendar // of Windows; nil for UTC
}

// A Signal is one measure of total demand.
type Signal struct {
	Name     string
	Capacity float64 // the load at which one replica is full; unused with Queue
	Queue    *Queue
}

// A Queue makes a signal's load an arrival rate, in messages a second.
type Queue struct {
	PerMessage time.Duration // one worker's time for one message
	MaxWait    time.Duration // the longest that a message should wait
}

// A Ceiling is a limit outside the workload of which each replica uses a share, such as
// a database's connections or an hourly budget.
type Ceiling struct {
	Name       string
	PerReplica float64
	Limit      float64
	Shared     bool // all workloads with a shared ceiling of this name draw on one limit; see [Allocate]
	Priority   int  // on a shared ceiling; the highest is served first
}

// A Window is a minimum that recurs by the local clock. One whose To is not after its From
// crosses midnight, and belongs to the day on which it starts.
type Window struct {
	Name     string
	Days     recur.Days
	From, To time.Duration // clock readings, counted from 00:00
	Min      int
}

// A Guard is an outside condition that, while true, stops the floor moving one way.
type Guard struct {
	Name   string
	Blocks Direction // empty for Falls
}

// A Direction is a way in which a floor moves.
type Direction string

// The directions that a guard can block.
const (
	Falls Direction = "falls"
	Rises Direction = "rises"
)

// Fall limits how quickly a floor comes down. A zero field takes its default.
type Fall struct {
	Hold     time.Duration // how long the need stays below the floor before the first step
	Fraction float64       // the largest step, as a share of the floor; a step is at least one replica
	Interval time.Duration // the least time between steps
}

// WithDefaults returns f with each zero field set to its default.
func (f Fall) WithDefaults() Fall {
	return Fall{
		Hold:     cmp.Or(f.Hold, DefaultFallHold),
		Fraction: cmp.Or(f.Fraction, DefaultFallFraction),
		Interval: cmp.Or(f.Interval, DefaultFallInterval),
	}
}

// fall returns the limits on falling. Under an objective a floor falls to the need in one step,
// unless the owner has set a fraction: the steps cost replicas, and prevent little shortage.
func (c *Contract) fall() Fall {
	f := c.Fall
	if c.Objective != 0 {
		f.Fraction = cmp.Or(f.Fraction, 1)
	}
	return f.WithDefaults()
}

func (c *Contract) cycle() time.Duration { return cmp.Or(c.Cycle, time.Minute) }
