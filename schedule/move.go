package schedule

import (
	"cmp"
	"time"
)

const (
	// GuardPatience is how long a guard that cannot be read goes on stopping falls, and how long
	// one that is true may do so without an alert.
	GuardPatience = 6 * time.Hour
	// RolloutPatience is how long a rollout stops falls. One that takes longer waits for a person.
	RolloutPatience = 2 * time.Hour
)

// move limits the way from the present floor to the wanted one, which is within the limit.
func (x *deciding) move(limit Reason) {
	wanted := x.d.Floor
	from := max(min(x.s.Floor, limit.Replicas), x.d.Baseline)
	if wanted >= from {
		x.s.LowSince = time.Time{}
	} else if x.s.LowSince.IsZero() {
		x.s.LowSince = x.d.At
	}
	unread := x.watchGuards()
	x.watchRollout(wanted < from)

	switch t := &x.in.Target; {
	case t.Standing == ReleasedNow:
	case x.pause != nil:
		from = x.s.Floor // not even a cap or a new baseline is written
		x.settle(from, x.pause.reason(ReasonPause))
	case !t.Rival.IsZero() && wanted < x.s.Floor && t.Standing != Released && limit.Kind != ReasonCapOverride:
		from = x.s.Floor // the higher of the two copies' floors stands, or they would take turns
		x.settle(from, Reason{Kind: ReasonRival, Time: t.Rival})
	case wanted > from:
		x.rise(from)
	case wanted < from:
		x.fall(from, unread)
	}
	if x.d.Floor <= wanted {
		x.s.LowSince = time.Time{}
	} else if x.d.Floor == from && from < x.s.Floor {
		x.settle(from, limit)
	}
	if x.freeze != nil && !x.d.Has(ReasonFreeze) {
		x.note(x.freeze.reason(ReasonFreeze))
	}
}

// watchRollout times a rollout from the first fall that it stops.
func (x *deciding) watchRollout(falling bool) {
	t, s := &x.in.Target, x.s
	switch {
	case !t.Rollout:
		s.RolloutSince = time.Time{}
	case !falling || !s.RolloutSince.IsZero():
	case x.fresh:
		s.RolloutSince = s.LowSince // which the marks keep for a process with no state
	default:
		s.RolloutSince = x.d.At
	}
}

func (x *deciding) guard(i int) Truth {
	if i < len(x.in.Guards) {
		return x.in.Guards[i]
	}
	return Unreadable
}

// guarding returns a guard that is true and blocks the direction, or nil.
func (x *deciding) guarding(way Direction) *Guard {
	for i := range x.c.Guards {
		if g := &x.c.Guards[i]; g.blocks() == way && x.guard(i) == True {
			return g
		}
	}
	return nil
}

func (g *Guard) blocks() Direction { return cmp.Or(g.Blocks, Falls) }

// watchGuards notes the guards that cannot be read. It returns the index of a reason for which
// one of them stops falls, or -1.
func (x *deciding) watchGuards() int {
	s := x.s
	// A release must work with the service down, when nobody runs the guards' queries.
	if x.in.Target.Standing.released() {
		s.Unread, s.UnreadSince = 0, time.Time{}
		return -1
	}
	var unread uint64
	for i := range x.c.Guards {
		if x.c.Guards[i].blocks() == Falls && x.guard(i) == Unreadable {
			unread |= 1 << i
		}
	}
	switch {
	case unread == 0:
		s.UnreadSince = time.Time{}
	case s.UnreadSince.IsZero(), !x.fresh && unread&^s.Unread != 0:
		s.UnreadSince = x.d.At
	}
	s.Unread = unread

	stopper := -1
	for i := range x.c.Guards {
		if x.guard(i) != Unreadable {
			continue
		}
		r := Reason{Kind: ReasonGuardLapsed, Name: x.c.Guards[i].Name}
		if until := s.UnreadSince.Add(GuardPatience); unread&(1<<i) != 0 && x.d.At.Before(until) {
			r.Kind, r.Time, stopper = ReasonGuardUnread, until, len(x.d.Reasons)
		}
		x.note(r)
	}
	return stopper
}

func (x *deciding) rise(from int) {
	t := &x.in.Target
	if t.Refusal != "" && t.Standing == Enforced {
		x.settle(from, Reason{Kind: ReasonRefused, Detail: t.Refusal})
		return
	}
	// A pin is a person's command, and waits for neither a guard nor a rate.
	if x.pin != nil {
		from = max(from, min(x.pin.Replicas, x.d.Floor))
	}
	if from == x.d.Floor {
		return
	}
	if g := x.guarding(Rises); g != nil {
		x.settle(from, Reason{Kind: ReasonRiseGuard, Name: g.Name})
	} else if len(t.ScaleUp) > 0 {
		// Up to the replicas that already run, a higher minimum adds none.
		allowed := max(from, x.rate().next(max(x.s.Floor, t.Replicas), x.d.At.Sub(x.s.LastRise)))
		if allowed < x.d.Floor {
			x.settle(allowed, Reason{Kind: ReasonRate, Replicas: allowed})
		}
	}
}

func (x *deciding) fall(from, unread int) {
	t, limits := &x.in.Target, x.c.fall()
	if t.Standing.givingBack() {
		limits = x.c.Fall.WithDefaults()
	}
	held, rested := x.s.LowSince.Add(limits.Hold), x.s.LastFall.Add(limits.Interval)
	guard, rolledOut := x.guarding(Falls), x.s.RolloutSince.Add(RolloutPatience)
	switch {
	case x.freeze != nil:
		x.settle(from, x.freeze.reason(ReasonFreeze))
	case guard != nil:
		x.settle(from, Reason{Kind: ReasonGuard, Name: guard.Name})
		if x.d.At.Sub(x.s.LowSince) >= GuardPatience {
			x.note(Reason{Kind: ReasonGuardStuck, Name: guard.Name, Time: x.s.LowSince})
		}
	case unread >= 0:
		x.d.Floor, x.d.Decider = from, unread
	case t.Rollout && x.d.At.Before(rolledOut):
		x.settle(from, Reason{Kind: ReasonRollout, Time: rolledOut})
	case t.Standing == Unseen:
		x.settle(from, Reason{Kind: ReasonUnseen, Detail: t.Problem})
	case x.d.At.Before(held) && !t.Standing.givingBack():
		x.settle(from, Reason{Kind: ReasonHold, Time: held})
	case x.d.At.Before(rested):
		x.settle(from, Reason{Kind: ReasonInterval, Time: rested})
	default:
		// The step counts from the floor itself, so a cap's cut and a step do not add up.
		step := Reason{Kind: ReasonStep, Value: limits.Fraction}
		step.Replicas = min(from, x.s.Floor-max(1, int(float64(x.s.Floor)*limits.Fraction+roundoff)))
		if x.d.Has(ReasonSpikeOver) && 2*x.d.Floor < step.Replicas {
			step = Reason{Kind: ReasonStep, Replicas: 2 * x.d.Floor}
		}
		if step.Replicas > x.d.Floor {
			x.settle(step.Replicas, step)
		}
	}
}
