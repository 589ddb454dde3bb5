package schedule

import "time"

// A Decision is a floor with the reasons for it. It holds no NaN, and all that
// [Decision.Explain] needs, so it can be stored as JSON and explained later.
type Decision struct {
	At       time.Time `json:"at"`
	Floor    int       `json:"floor"`
	Previous int       `json:"previous"` // the floor before this decision
	Wanted   int       `json:"wanted"`   // the largest need, before any cap or limit on movement
	Baseline int       `json:"baseline"`

	Utilization float64       `json:"utilization,omitempty"` // 0 unless the contract is sized by hand
	Quantile    float64       `json:"quantile,omitempty"`
	Lead        time.Duration `json:"lead,omitempty"`
	Margin      float64       `json:"margin,omitempty"`
	Objective   Objective     `json:"objective,omitempty"`
	Tuning      Tuning        `json:"tuning,omitzero"`

	Reasons []Reason `json:"reasons"` // in the order in which they were applied
	Decider int      `json:"decider"` // the index of the reason that settled the floor
}

// A Reason is one term of a decision. Its kind says which of the other fields it uses.
type Reason struct {
	Kind     ReasonKind `json:"kind"`
	Name     string     `json:"name,omitempty"`
	Replicas int        `json:"replicas,omitempty"`
	Expected float64    `json:"expected,omitempty"` // load
	High     float64    `json:"high,omitempty"`     // load
	Usual    float64    `json:"usual,omitempty"`    // load
	Capacity float64    `json:"capacity,omitempty"`
	Value    float64    `json:"value,omitempty"`
	Time     time.Time  `json:"time,omitzero"`
	Detail   string     `json:"detail,omitempty"`
}

// A ReasonKind names a rule.
type ReasonKind string

// Reasons that ask for at least Replicas.
const (
	ReasonBaseline ReasonKind = "baseline" // not known if there is a Detail, which says why
	ReasonMin      ReasonKind = "min"
	ReasonForecast ReasonKind = "forecast" // signal Name peaks at Expected and High, against Capacity; Value is its usual sharp rise, and Usual a day's peak
	ReasonRise     ReasonKind = "rise"     // signal Name is seen to rise sharply, to High
	ReasonSurge    ReasonKind = "surge"    // signal Name surges to Expected and High from Time, by the rule Detail
	ReasonBacklog  ReasonKind = "backlog"  // with Value messages waiting, of which a worker clears Capacity in time
	ReasonZones    ReasonKind = "zones"    // with one of Value zones lost
	ReasonSpare    ReasonKind = "spare"    // with Value spare
	ReasonWindow   ReasonKind = "window"   // window Name
	ReasonEvent    ReasonKind = "event"    // event Name, until Time
	ReasonRamp     ReasonKind = "ramp"     // to reach Value replicas by Time at the owner's scale-up rate
	ReasonKept     ReasonKind = "kept"     // the floor when the forecast was lost
	ReasonPin      ReasonKind = "pin"      // by Name, because of Detail, until Time; as are all overrides
)

// Reasons that say how the forecast of signal Name was made.
const (
	ReasonNoForecast ReasonKind = "no_forecast" // because of Detail
	ReasonStale      ReasonKind = "stale"       // no data since Time, because of Detail if known
	ReasonExpired    ReasonKind = "expired"     // no data since Time, which is too long
	ReasonCollapse   ReasonKind = "collapse"    // load is only Value
	ReasonRecovery   ReasonKind = "recovery"    // load is back from a collapse to Value
	ReasonGlitch     ReasonKind = "glitch"      // load read Value at Time
	ReasonSpikeOver  ReasonKind = "spike_over"  // load read Value until Time, which was followed
	ReasonAbsurd     ReasonKind = "absurd"      // a sample at Time read Value, and is a gap
	ReasonShift      ReasonKind = "shift"       // load changed by the factor Value at Time, and stayed so
	ReasonClipped    ReasonKind = "clipped"     // load stops at Expected, for a share Value of the time
	ReasonOutside    ReasonKind = "outside"     // it comes from another program, as Detail says
	ReasonOwnModel   ReasonKind = "own_model"   // it should, but does not, as Detail says
	ReasonFlat       ReasonKind = "flat"        // the model's error is Value times a flat line's
	ReasonLike       ReasonKind = "like"        // event Detail repeats the load from Time, times Value
	ReasonNoLike     ReasonKind = "no_like"     // event Detail is like the load from Time, which is not stored
	ReasonMultiplied ReasonKind = "multiplied"  // event Detail multiplies the ordinary forecast by Value
	ReasonCoarse     ReasonKind = "coarse"      // samples come every Value seconds, which is more than a step
	ReasonPerReplica ReasonKind = "per_replica" // the load stays near one replica's, though Replicas run
)

// Reasons that tell of the objective, which is Name.
const (
	ReasonTuning      ReasonKind = "tuning"      // history is yet to be replayed, and the margin is Value
	ReasonUntuned     ReasonKind = "untuned"     // history is too short
	ReasonOverBudget  ReasonKind = "over_budget" // Value minutes were short, and it allows Capacity
	ReasonUnreachable ReasonKind = "unreachable" // only Value can be kept, because of the [Obstacle] Detail
)

// Reasons that cap the floor at Replicas.
const (
	ReasonMax         ReasonKind = "max"
	ReasonCapOverride ReasonKind = "cap_override"
	ReasonCeiling     ReasonKind = "ceiling"        // Name allows Value, and a replica takes Capacity
	ReasonShare       ReasonKind = "shared_ceiling" // likewise, and Detail says who has the rest
	ReasonTargetMax   ReasonKind = "target_max"
)

// Reasons that limit how the floor moves.
const (
	ReasonHold        ReasonKind = "hold"         // no fall before Time
	ReasonInterval    ReasonKind = "interval"     // no further fall before Time
	ReasonStep        ReasonKind = "step"         // a fall goes no lower than Replicas: by the share Value, which is 0 after a spike
	ReasonGuard       ReasonKind = "guard"        // guard Name stops falls
	ReasonGuardUnread ReasonKind = "guard_unread" // guard Name cannot be read, which stops falls until Time
	ReasonGuardLapsed ReasonKind = "guard_lapsed" // guard Name cannot be read, and stops nothing
	ReasonGuardStuck  ReasonKind = "guard_stuck"  // guard Name stops falls, and less has been needed since Time
	ReasonRiseGuard   ReasonKind = "rise_guard"   // guard Name stops rises
	ReasonRate        ReasonKind = "rate"         // the owner's scale-up rate allows Replicas
	ReasonRollout     ReasonKind = "rollout"      // stops falls until Time at the latest
	ReasonFreeze      ReasonKind = "freeze"
	ReasonPause       ReasonKind = "pause"
)

// Reasons that tell of the target.
const (
	ReasonReturning     ReasonKind = "returning"
	ReasonReleased      ReasonKind = "released"
	ReasonOtherInstance ReasonKind = "other_instance" // instance Name holds it
	ReasonOtherWriter   ReasonKind = "other_writer"   // Name keeps setting Replicas; the next try is at Time
	ReasonRival         ReasonKind = "rival"          // another copy of this instance wrote it at Time
	ReasonStrayMarks    ReasonKind = "stray_marks"    // it is at Replicas, with marks that give a baseline of Value, but is not held
	ReasonUnseen        ReasonKind = "unseen"         // it cannot be read, because of Detail
	ReasonRefused       ReasonKind = "refused"        // it must not be raised, because of Detail
	ReasonInert         ReasonKind = "inert"          // a floor has no effect, because of Detail
	ReasonNotReady      ReasonKind = "not_ready"      // only Value of Replicas are ready, asked for at Time
)

// Find returns the first reason of the given kind.
func (d *Decision) Find(kind ReasonKind) (Reason, bool) {
	for i := range d.Reasons {
		if d.Reasons[i].Kind == kind {
			return d.Reasons[i], true
		}
	}
	return Reason{}, false
}

// Has reports whether d has a reason of the given kind.
func (d *Decision) Has(kind ReasonKind) bool {
	_, ok := d.Find(kind)
	return ok
}

// KnowsBaseline reports whether there is a decision, and its Baseline is more than a stand-in.
func (d *Decision) KnowsBaseline() bool {
	r, ok := d.Find(ReasonBaseline)
	return ok && r.Detail == ""
}

// Cause returns the reason that settled the floor.
func (d *Decision) Cause() Reason {
	if d.Decider < 0 || d.Decider >= len(d.Reasons) {
		return Reason{}
	}
	return d.Reasons[d.Decider]
}
