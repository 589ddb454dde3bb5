// Package plan adds up what workloads will need in the coming months: replica-hours, cost and peaks,
// the limits that they will reach, and how much to commit to at a discount. It does no I/O and reads
// no clock. docs/plan.md describes the method.
package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/forecast/series"
)

// Quarter is the default horizon, and the span over which a plan is checked against the past.
const Quarter = 91 * 24 * time.Hour

// ErrInvalid is wrapped by the error of a plan that cannot be asked for.
var ErrInvalid = errors.New("cannot plan that")

// A Request is what a person asks of a plan. The zero value is the coming quarter as it is forecast.
type Request struct {
	Horizon time.Duration // 0 is a quarter, or up to the end of the event if that is later
	Growth  *float64      // a share for each month, in place of the trend
	Event   string
	Commit  CommitPrice
}

// Validate refuses what no history could make sense of.
func (r Request) Validate() error {
	if r.Horizon != 0 && (r.Horizon < 24*time.Hour || r.Horizon > longrange.MaxHorizon) {
		return fmt.Errorf("%w: the horizon must be from a day to a year (366d)", ErrInvalid)
	}
	if g := r.Growth; g != nil && !(*g >= -0.5 && *g <= 1) {
		return fmt.Errorf("%w: the growth must be from -50%% to 100%% a month, such as 8%%", ErrInvalid)
	}
	return nil
}

// Options are a request that is settled for one fleet.
type Options struct {
	series.Range // whole hours, in the time zone of the months
	Growth       *float64
	Event        *Event
	CommitShare  float64 // the price of a committed hour over the usual one
	Unchecked    bool    // leaves out the check against the past quarter
}

// An Event is the next occurrence of a declared event.
type Event struct {
	Name string    `json:"name"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// A Plan is the figures of a fleet. Those that name no case are of the expected one.
type Plan struct {
	From       time.Time       `json:"from"`
	To         time.Time       `json:"to"`
	Total      Row             `json:"total"`
	Commitment Commitment      `json:"commitment"`
	Scenario   *Scenario       `json:"scenario,omitempty"`
	Check      *Check          `json:"check,omitempty"` // nil if no workload has the history for it
	Event      *Event          `json:"event,omitempty"`
	Ceilings   []SharedCeiling `json:"shared_ceilings,omitempty"`
	Owners     []Row           `json:"owners"`
	Workloads  []Workload      `json:"workloads"`
	Failures   []Failure       `json:"failures,omitempty"`

	// Days holds the fleet's peak of replicas on each day, in the low, the expected and the bad case.
	Days [cases]series.Series `json:"-"`
}

// A Failure is a workload that could not be planned, and is in no figure.
type Failure struct {
	Name   string `json:"name"`
	Reason string `json:"error"`
	cause  error
}

func (f Failure) Error() string { return fmt.Sprintf("workload %q: %s", f.Name, f.Reason) }

func (f Failure) Unwrap() error { return f.cause }

// A Scenario is what was changed for a plan, and the plan's figures without that.
type Scenario struct {
	Changes    []string   `json:"changes"`
	Total      Row        `json:"total_without"`
	Commitment Commitment `json:"commitment_without"`
}

// A Check sets the plan that would have been made a quarter earlier against the load that then came.
type Check struct {
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Workloads int       `json:"workloads"`
	Planned   Figures   `json:"planned"`
	Actual    Usage     `json:"actual"`

	Committed int     `json:"committed"`   // the replicas that it advised
	Best      int     `json:"best"`        // those that would have cost least
	Excess    float64 `json:"excess_cost"` // of the first over the second, as a share
}
