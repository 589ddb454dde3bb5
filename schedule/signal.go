package schedule

import "time"

const (
	// StaleLimit is how long after its last sample a signal's seasonal forecast is followed.
	StaleLimit = 7 * day
	// GlitchLimit is how long an implausible spike is disbelieved. Meanwhile the autoscaler still reacts to it.
	GlitchLimit = 30 * time.Minute
)

// A SignalInput is all that [Decide] needs of one signal, in the units of its load. The package
// demand makes one from samples. The zero value has no forecast.
type SignalInput struct {
	Backlog float64 // messages waiting, for a queue; NaN if not known
	Failure string  // why the latest read of the source failed; empty if it did not

	Knowledge Knowledge
	Peak      Peak        // over the lead
	Estimate  Estimate    // the same for a contract that is not sized by hand; Peak stands in for the zero value
	Surge     Surge       // the tallest that is foreseen within the lead, if any
	Later     []LaterPeak // each new high after the lead, if the target limits its scale-up rate
	Notes     []Reason    // what is wrong with the signal, and why Peak is not simply the live forecast
	Measured  time.Time   // the end of the newest sample
}

// Knowledge says what is known of a signal's coming load.
type Knowledge int8

// The degrees of knowledge.
const (
	NoForecast Knowledge = iota // the floor stays where it is
	Forecasted                  // Peak holds
	Expired                     // data stopped over StaleLimit ago, and the signal needs nothing
)

// A Peak is the highest median, and the highest bad case, over some steps.
type Peak struct{ Expected, High float64 }

// AtLeast returns the larger of each value.
func (p Peak) AtLeast(q Peak) Peak { return Peak{max(p.Expected, q.Expected), max(p.High, q.High)} }

// AtMost returns the smaller of each value.
func (p Peak) AtMost(q Peak) Peak { return Peak{min(p.Expected, q.Expected), min(p.High, q.High)} }

// Times returns p multiplied by k.
func (p Peak) Times(k float64) Peak { return Peak{k * p.Expected, k * p.High} }

// A Surge is a run of a surge that has recurred in the signal's history.
type Surge struct {
	Peak
	Rule  string // in words; empty for no surge
	Start time.Time
}

// A LaterPeak is the peak up to a step that begins some time After the lead ends.
type LaterPeak struct {
	After time.Duration
	Peak  Peak
}

// TrackerReach returns the reach that a forecaster needs in order to read no history for a decision.
func (c *Contract) TrackerReach() time.Duration { return c.Lead + time.Hour }
