package schedule

import (
	"cmp"
	"fmt"
)

// A Notice is something that happened to a target, for the audit log and the target's own events.
type Notice struct {
	Kind NoticeKind `json:"kind"`
	Text string     `json:"text"`
}

// A NoticeKind says what happened.
type NoticeKind string

// Things that were found. They hold whether or not the write that follows succeeds.
const (
	NoticeBaselineChanged NoticeKind = "baseline_changed"
	NoticeMinimumChanged  NoticeKind = "minimum_changed" // by someone else, but the baseline stays
	NoticeMarksLost       NoticeKind = "marks_lost"
	NoticeBackingOff      NoticeKind = "backing_off"
)

// Things that the write does. They hold only once it has succeeded.
const (
	NoticeReleased NoticeKind = "released"
	NoticeResumed  NoticeKind = "resumed"
	NoticeReturned NoticeKind = "returned"
)

// NeedsWrite reports whether the notice is true only once the outcome's write has succeeded.
func (n Notice) NeedsWrite() bool {
	return n.Kind == NoticeReleased || n.Kind == NoticeResumed || n.Kind == NoticeReturned
}

const (
	someWriter  = "another writer"
	fightRemedy = "Take the minimum out of the manifest or have that tool ignore it, or let the autoscaler pull the floor"
)

// findings tells what others have done to the target since we last looked.
func (v *assessment) findings() []Notice {
	var notices []Notice
	add := func(kind NoticeKind, format string, args ...any) {
		notices = append(notices, Notice{kind, fmt.Sprintf(format, args...)})
	}
	m := &v.marks
	if v.restored {
		add(NoticeMarksLost, "floorcast's marks were deleted from the target; the store has a copy, with the baseline of %d", v.Ownership.Marks.Baseline)
	}
	switch {
	case !v.changed:
	case m.Baseline != v.was.Baseline && m.Baseline == v.obs.Min:
		add(NoticeBaselineChanged, "someone else changed the minimum from %d to %d, which is the new baseline (it was %d)", v.was.Floor, v.obs.Min, v.was.Baseline)
	default:
		add(NoticeMinimumChanged, "someone else changed the minimum from %d to %d; the baseline is %d", v.was.Floor, v.obs.Min, m.Baseline)
	}
	if v.changed && v.standing == Contested && m.Resets != v.was.Resets {
		add(NoticeBackingOff, "%s has reset the minimum %d times in a row, so floorcast leaves it alone until %s. %s",
			cmp.Or(v.obs.Manager, someWriter), m.Resets, stamp(m.backOffEnd()), fightRemedy)
	}
	return notices
}

func (v *assessment) commandNotices(next *Marks) []Notice {
	switch {
	case next.Released && !v.marks.Released:
		return []Notice{{NoticeReleased, fmt.Sprintf("released: the minimum returns to the baseline of %d, and stays there until a resume", v.baseline())}}
	case v.Intent == Resume && (v.marks.Released || v.marks.Resets >= fightResets):
		return []Notice{{NoticeResumed, "resumed: floorcast may raise the minimum again"}}
	}
	return nil
}

func returnedNotice(baseline int) Notice {
	return Notice{NoticeReturned, fmt.Sprintf("given back: the minimum is at the baseline of %d, and floorcast's marks are gone", baseline)}
}
