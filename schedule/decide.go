package schedule

import (
	"cmp"
	"math"
	"time"
)

// Decide returns the floor at now, and the state for the next call. With the peak taken over
// [now, now + lead), each signal needs
//
//	ceil((expected peak + margin × headroom) / capacity)
//
// replicas or, if the contract is sized by hand,
//
//	ceil(max(peak p50 / (capacity × utilization), peak quantile / capacity))
//
// plus those for a lost zone and the spare ones. The floor is the largest of these,
// the scheduled minimums, any pin, Min and the baseline. It rises at once and falls in steps.
// Caps outrank the limits on falling, and the baseline outranks the caps.
//
// The contract must be valid. It is nil for a workload that has left the config.
func Decide(c *Contract, s State, in Inputs, now time.Time) (Decision, State) {
	if c == nil {
		c = &Contract{}
	}
	d := Decision{Reasons: make([]Reason, 0, c.usualReasons())}
	d.Make(c, &s, &in, now)
	return d, s
}

// Make is [Decide] in place, for a caller that makes many decisions in a row. It overwrites d, reuses the
// memory of its reasons, and moves s on. It leaves in as it is. The contract must not be nil.
func (d *Decision) Make(c *Contract, s *State, in *Inputs, now time.Time) {
	x := deciding{c: c, in: in, s: s, fresh: !s.Started, d: d}
	reasons := d.Reasons[:0]
	*d = Decision{}
	d.At, d.Baseline, d.Quantile, d.Lead, d.Reasons = whole(now), in.Target.Baseline, c.BadCase(), c.Lead, reasons
	x.resume()
	d.Previous = s.Floor
	if c.SizedByHand() {
		x.d.Utilization = cmp.Or(c.Utilization, 1)
	}
	x.takeMargin()
	x.ask(in.Target.baselineReason())
	x.readOverrides()
	if x.pause == nil {
		// A deploy must not cut short a hold or a freeze, and putting the floor back is no rise.
		x.s.Floor = max(x.s.Floor, in.Target.Undone)
	}

	switch in.Target.Standing {
	case Returning:
		x.settle(x.d.Baseline, Reason{Kind: ReasonReturning})
	case Released, ReleasedNow:
		x.settle(x.d.Baseline, Reason{Kind: ReasonReleased})
	default:
		x.askNeeds()
	}
	x.d.Wanted = x.d.Floor

	limit := c.limit(&in.Target, x.cap)
	if in.Share.Kind != "" && in.Share.Replicas <= limit.Replicas {
		limit = in.Share
	}
	x.capAt(limit)
	x.move(limit)
	if limit.Kind == ReasonShare && limit.Replicas < x.s.Floor && x.d.Floor < x.s.Floor {
		x.s.Yielded = x.d.At
	}
	x.reportTarget()

	switch {
	case in.Target.Standing.written():
		x.s.LastRise, x.s.LastFall = time.Time{}, time.Time{}
	case x.d.Floor > x.s.Floor:
		x.s.LastRise = x.d.At
	case x.d.Floor < x.s.Floor:
		x.s.LastFall = x.d.At
	}
	x.s.Floor = x.d.Floor
}

// usualReasons returns room for the reasons of an ordinary decision, which is then its only allocation.
func (c *Contract) usualReasons() int {
	perSignal := 1 + min(1, c.Spare) + min(1, c.Zones)
	return 2 + min(1, c.Min) + min(1, len(c.Windows)) + perSignal*len(c.Signals)
}

// deciding is a decision in the making. Until the end, s.Floor is the present floor and
// d.Floor the answer so far.
type deciding struct {
	c     *Contract
	in    *Inputs
	s     *State
	fresh bool
	d     *Decision

	pin, cap, freeze, pause *Override
}

// resume brings the state into line with the target, which knows better: a write may have
// failed, or come from an earlier process.
func (x *deciding) resume() {
	t := &x.in.Target
	x.s.Started = true
	if t.Standing.written() {
		x.s.Floor, x.s.LastRise, x.s.LastFall = t.Floor, t.LastRise, t.LastFall
		if x.fresh {
			x.s.LowSince, x.s.UnreadSince = t.LowSince, t.UnreadSince
		}
	} else if x.fresh {
		x.s.Floor = max(t.Floor, t.Baseline)
	}
	notAfter(x.d.At, &x.s.LastRise, &x.s.LastFall, &x.s.LowSince, &x.s.UnreadSince, &x.s.AwaitedSince, &x.s.RolloutSince, &x.s.Yielded)
}

func (x *deciding) readOverrides() {
	var capOfAll *Override
	for i := range x.in.Overrides {
		o := &x.in.Overrides[i]
		if !o.Active(x.d.At) {
			continue
		}
		switch {
		case o.Kind == Pin && (x.pin == nil || o.Replicas > x.pin.Replicas):
			x.pin = o
		case o.Kind == Cap && o.Workload == "" && (capOfAll == nil || o.began().After(capOfAll.began())):
			capOfAll = o
		case o.Kind == Cap && o.Workload != "" && (x.cap == nil || o.began().After(x.cap.began())):
			x.cap = o
		case o.Kind == Freeze && (x.freeze == nil || o.Expires.After(x.freeze.Expires)):
			x.freeze = o
		case o.Kind == Pause && (x.pause == nil || o.Expires.After(x.pause.Expires)):
			x.pause = o
		}
	}
	// One number cannot suit many workloads, so it never lifts what holds for one of them.
	switch {
	case capOfAll == nil:
	case x.cap == nil && (x.c.Max == 0 || capOfAll.Replicas < x.c.Max),
		x.cap != nil && capOfAll.Replicas < x.cap.Replicas && capOfAll.began().After(x.cap.began()):
		x.cap = capOfAll
	}
	if x.in.Target.Standing.released() {
		x.pause = nil // a release is a person's command too, and the one that takes floorcast out of the way
	}
}

// note records a reason that does not change the floor.
func (x *deciding) note(r Reason) { x.d.Reasons = append(x.d.Reasons, r) }

// settle records the reason for which the floor is now the given one.
func (x *deciding) settle(floor int, r Reason) {
	x.d.Floor, x.d.Decider = floor, len(x.d.Reasons)
	x.note(r)
}

// ask records a need, which raises the floor if it is the largest so far.
func (x *deciding) ask(r Reason) {
	if r.Replicas > x.d.Floor {
		x.settle(r.Replicas, r)
	} else {
		x.note(r)
	}
}

func (x *deciding) capAt(limit Reason) {
	switch {
	case x.d.Floor <= max(limit.Replicas, x.d.Baseline):
	case limit.Replicas < x.d.Baseline:
		x.note(limit)
		x.d.Floor, x.d.Decider = x.d.Baseline, 0
	default:
		x.settle(limit.Replicas, limit)
	}
}

// Limit returns the most replicas that a floor may ask for, or math.MaxInt if nothing caps it.
func (c *Contract) Limit(t *TargetStatus) int { return c.limit(t, nil).Replicas }

// limit returns the lowest cap, whose Replicas is math.MaxInt if there is none.
func (c *Contract) limit(t *TargetStatus, override *Override) Reason {
	r := Reason{Replicas: math.MaxInt}
	if override != nil {
		r = override.reason(ReasonCapOverride)
	} else if c.Max > 0 {
		r = Reason{Kind: ReasonMax, Replicas: c.Max}
	}
	for _, ceiling := range c.Ceilings {
		if ceiling.Replicas() < r.Replicas {
			r = ceiling.reason()
		}
	}
	// On a tie the target's maximum is named, since lifting ours alone would change nothing.
	if t.Bounded && t.Max <= r.Replicas {
		r = Reason{Kind: ReasonTargetMax, Replicas: t.Max}
	}
	return r
}

// reportTarget notes whatever keeps the floor from having its effect.
func (x *deciding) reportTarget() {
	t := &x.in.Target
	switch {
	case t.Standing == Foreign:
		x.note(Reason{Kind: ReasonOtherInstance, Name: t.Holder})
	case t.Standing == Contested:
		x.note(Reason{Kind: ReasonOtherWriter, Name: t.Holder, Replicas: t.Floor, Time: t.Retry})
	case t.Problem != "" && !x.d.Has(ReasonUnseen):
		x.note(Reason{Kind: ReasonUnseen, Detail: t.Problem})
	}
	if !t.Rival.IsZero() && !x.d.Has(ReasonRival) {
		x.note(Reason{Kind: ReasonRival, Time: t.Rival})
	}
	if t.Stray {
		x.note(Reason{Kind: ReasonStrayMarks, Replicas: t.Floor, Value: float64(t.Baseline)})
	}
	if t.Refusal != "" && !x.d.Has(ReasonRefused) {
		x.note(Reason{Kind: ReasonRefused, Detail: t.Refusal})
	}
	if t.Inert != "" {
		x.note(Reason{Kind: ReasonInert, Detail: t.Inert})
	}
	x.awaitReplicas()
}

// awaitReplicas follows one floor at a time until it is met. Timing from the latest rise would
// never catch a stuck target during a ramp, and timing from the first would blame a healthy one.
func (x *deciding) awaitReplicas() {
	t, s := &x.in.Target, x.s
	if t.Standing != Enforced || !t.Counted || t.Ready >= t.Floor {
		s.Awaited, s.AwaitedSince = 0, time.Time{}
		return
	}
	if t.Ready >= s.Awaited {
		s.Awaited, s.AwaitedSince = t.Floor, x.d.At
		if x.fresh && !t.LastRise.IsZero() {
			s.AwaitedSince = t.LastRise
		}
	}
	if t.Inert == "" && x.d.At.Sub(s.AwaitedSince) > x.c.Warmup+readyGrace {
		x.note(Reason{Kind: ReasonNotReady, Replicas: t.Floor, Value: float64(t.Ready), Time: s.AwaitedSince, Detail: t.Obstacle})
	}
}

// readyGrace covers the autoscaler's own delay in acting on a new minimum.
const readyGrace = time.Minute
