package schedule

import (
	"errors"
	"time"
)

// An Outcome is what to do to a target. [Step] says in which order.
type Outcome struct {
	Write         *Write    // nil for none
	Before, After Ownership // to store before the write and once it has succeeded; equal with no write
	Minimum       int       // the target's minimum after the write, which is also the floor to serve to one that pulls
	Done          bool      // after the write, a release, resume or return has nothing left to do
	Notices       []Notice  // what was found or done, each reported once
}

// Reconcile turns a decision into a write, or none. The decision is the one that [Decide]
// made from [Assess] of the same situation, going from the state prev to next.
func Reconcile(c *Contract, sit Situation, d *Decision, prev, next State) Outcome {
	v := examine(c, &sit, d.At)
	return v.reconcile(d, prev, next)
}

func (v *assessment) reconcile(d *Decision, prev, next State) Outcome {
	out := Outcome{Before: v.Ownership, After: v.Ownership, Minimum: v.obs.Min}
	missing := errors.Is(v.Err, ErrTargetMissing)
	switch {
	case v.standing == Unwritten:
		out.Done = true
		return out
	case v.standing == Foreign, missing && v.Intent == Shadow:
		out.Before, out.After, out.Done = Ownership{}, Ownership{}, v.Intent == Shadow
		return out
	case missing:
		// It may be in the middle of being recreated, and must then find its release again.
		out.Done = true
		return out
	case v.standing == Unseen, v.lagging && !v.Intent.commanded():
		return out
	}

	paused := d.Has(ReasonPause) && !v.Intent.commanded()
	floor := v.floor(d, paused)
	if !v.marked && !v.worthHolding(d, floor, paused) {
		out.Done = true
		return out
	}
	out.Minimum, out.Notices = floor, v.findings()
	if paused || v.abstains(floor) {
		out.Before = v.remember(v.marks)
		out.After = out.Before
		return out
	}

	marks := v.nextMarks(floor, d.At, prev, next)
	out.Notices = append(out.Notices, v.commandNotices(&marks)...)
	home := floor == v.baseline()
	out.Done = v.Intent == Resume || v.standing.givingBack() && home
	out.Write = &Write{Min: floor, From: v.obs.Min, Marks: &marks, Version: v.obs.Version}
	out.Before = Ownership{Held: true, Marks: marks, Pending: true, Wrote: d.At, Rival: v.Ownership.Rival}
	out.After = Ownership{Held: true, Marks: marks, Wrote: d.At, Version: v.obs.Version, Rival: v.Ownership.Rival}

	if v.Intent == Shadow && home {
		v.letGo(&out)
	}
	if !v.needs(out.Write) {
		out.Write = nil
		if out.After.Held {
			marks.Writer = v.marks.Writer
			out.After = v.remember(marks)
		}
		out.Before = out.After
		return out
	}
	if v.obs.Blind && (!v.marked || v.Ownership.Pending) {
		out.Write.From = Unknown
	}
	out.Write.Cause = d.Summary()
	if n := len(out.Notices); n > 0 && floor == v.obs.Min {
		out.Write.Cause = out.Notices[n-1].Text
	}
	return out
}

// letGo ends the ownership of a target whose write brings it to its baseline.
func (v *assessment) letGo(out *Outcome) {
	w := out.Write
	switch {
	case v.marks.Released:
		// The release stays on the target until a resume; a blind one has only our memory.
		if !v.obs.Blind {
			out.After = Ownership{}
		}
	case !v.obs.Blind && v.obs.Version == "" && w.Min != w.From:
		// Where marks go first, removing them before the minimum is home could strand our floor.
		out.Done = false
	default:
		w.Marks, out.After = nil, Ownership{}
		out.Notices = append(out.Notices, returnedNotice(w.Min))
	}
}

// abstains reports whether a write that is due would do more harm than good.
func (v *assessment) abstains(floor int) bool {
	if v.standing == Contested {
		return v.obs.Marks == nil // marks that the other writer deletes too are not fought over either
	}
	// Repeating the higher of a blind target's two possible floors could raise it after a release.
	return v.obs.Blind && v.marks.Released && v.Intent != Resume && floor > v.marks.Floor
}

// floor returns the minimum that the target should have after this cycle.
func (v *assessment) floor(d *Decision, paused bool) int {
	switch {
	case paused, v.standing == Contested, v.Intent == Resume:
		return v.obs.Min
	case v.obs.Refusal != "":
		return min(d.Floor, v.obs.Min)
	}
	return d.Floor
}

// worthHolding reports whether there is cause to take a target that nobody holds.
func (v *assessment) worthHolding(d *Decision, floor int, paused bool) bool {
	switch {
	case paused, v.Intent == Resume:
		return false
	case v.standing.givingBack(), floor != v.obs.Min, floor > v.baseline():
		return true
	}
	// A blind target may still be at a floor that a process before us sent. It is told the
	// floor once, though not while that is only a guess.
	return v.obs.Blind && v.Observation != nil && !d.Has(ReasonNoForecast)
}

// nextMarks returns the marks that go with the given floor.
func (v *assessment) nextMarks(floor int, now time.Time, prev, next State) Marks {
	m, from := v.marks, v.obs.Min
	m.Instance, m.Writer = v.Instance, v.Writer
	switch {
	case floor > from:
		m.Previous, m.LastRise = from, now
	case floor < from:
		m.Previous, m.LastFall = from, now
	case floor != m.Floor, floor == m.Baseline && v.obs.Version == "" && !v.obs.Blind:
		// At rest, the old floor is forgotten, so that an owner who picks it is not taken for us.
		m.Previous = floor
	}
	m.Floor = floor

	switch v.Intent {
	case Release, ReleaseNow:
		m.Released = true
	case Resume:
		m.Released, m.Resets, m.LastReset = false, 0, time.Time{}
	}

	// A process that keeps its state would only add writes by recording its timers.
	if v.standing != Enforced && !v.obs.Rollout {
		next.LowSince = time.Time{}
	}
	if !prev.Started || !m.LowSince.IsZero() {
		m.LowSince = next.LowSince
	}
	if !prev.Started || !m.UnreadSince.IsZero() {
		m.UnreadSince = next.UnreadSince
	}
	return m
}

// needs reports whether w would tell the target anything new.
func (v *assessment) needs(w *Write) bool {
	switch {
	case v.Observation == nil:
		return false
	case w.Min != w.From, v.obs.Partial && v.standing != Contested:
		return true
	case v.obs.Blind:
		return !v.marked || v.Ownership.Pending
	case w.Marks == nil || v.obs.Marks == nil:
		return w.Marks != v.obs.Marks
	}
	return !w.Marks.equal(*v.obs.Marks)
}

// equal compares what marks say, whoever wrote them. Their times may have been parsed into any location.
func (m Marks) equal(other Marks) bool {
	m.Writer = other.Writer
	return m.inUTC() == other.inUTC()
}

func (m Marks) inUTC() Marks {
	m.LastRise, m.LastFall, m.LastReset = m.LastRise.UTC(), m.LastFall.UTC(), m.LastReset.UTC()
	m.LowSince, m.UnreadSince = m.LowSince.UTC(), m.UnreadSince.UTC()
	return m
}

// remember returns the ownership of a target that has the given marks, in a cycle with no write.
func (v *assessment) remember(m Marks) Ownership {
	k := v.Ownership
	k.Held, k.Marks = true, m.inUTC()
	if !v.obs.Blind {
		k.Pending = v.obs.Min != m.Floor || v.obs.Marks == nil
	}
	return k
}
