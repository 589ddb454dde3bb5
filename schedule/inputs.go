package schedule

import (
	"fmt"
	"time"
)

// Inputs are what one decision knows of the world.
type Inputs struct {
	Signals   []SignalInput // one for each of the contract's; a missing one has no forecast
	Guards    []Truth       // one for each of the contract's; a missing one is Unreadable
	Overrides []Override    // those that cover this workload; one that has expired or is yet to start is ignored
	Target    TargetStatus
	Tuning    Tuning // for a contract with an objective
	Share     Reason // the cap from [Allocate]; with none, the whole of each shared ceiling is the workload's
}

// A Truth is the answer of a guard's query.
type Truth int8

// The answers of a guard.
const (
	Unreadable Truth = iota
	False
	True
)

// A TargetStatus is what [Decide] needs to know of the target; [Assess] makes one. The zero
// value stands for no target: a baseline of 0, no bound, and the floor that the [State] holds.
type TargetStatus struct {
	Standing Standing
	Baseline int
	Floor    int // the minimum now on the target
	Undone   int // the floor that another writer has just undone by putting the baseline back, or 0
	Max      int // the target's own maximum, if Bounded
	Bounded  bool

	Replicas int // replicas asked for; 0 if not known
	Ready    int // replicas that serve, if Counted
	Counted  bool
	Rollout  bool
	ScaleUp  []RiseLimit
	Fastest  bool

	LastRise, LastFall    time.Time // from the marks, as are the next two
	LowSince, UnreadSince time.Time

	NoBaseline bool      // the baseline is not known, since the target cannot be read and nothing is remembered
	Unsure     bool      // the target cannot be read back, and the latest write may not have reached it
	Stray      bool      // the target has this instance's marks, but is neither enforced nor remembered
	Rival      time.Time // when another copy of this instance last wrote the target, if that was lately

	Holder   string    // the other instance, if Foreign; the other writer's name, if Contested and known
	Retry    time.Time // when a Contested target is tried again
	Problem  string    // why the target cannot be read
	Inert    string
	Obstacle string
	Refusal  string
}

func (t *TargetStatus) baselineReason() Reason {
	r := Reason{Kind: ReasonBaseline, Replicas: t.Baseline}
	if t.NoBaseline {
		r.Detail = "the target cannot be read"
	}
	return r
}

// A Standing says how far this installation may act on a target.
type Standing int8

// The standings of a target.
const (
	Unwritten   Standing = iota // the floor is only shown
	Enforced                    // the floor is written
	Returning                   // the floor steps down to the baseline, and then the marks go
	Released                    // the floor steps down to the baseline, and stays until a resume
	ReleasedNow                 // as Released, in one step
	Foreign                     // another instance holds the target
	Contested                   // another writer keeps undoing the floor, so floorcast has backed off
	Unseen                      // the target or its marks cannot be read
)

func (s Standing) String() string {
	names := [...]string{"shadow", "enforced", "returning", "released", "released", "foreign", "contested", "unseen"}
	if s < 0 || int(s) >= len(names) {
		return fmt.Sprintf("Standing(%d)", int(s))
	}
	return names[s]
}

// written reports whether decisions reach the target, whose minimum is then the present floor.
func (s Standing) written() bool { return s == Enforced || s.givingBack() }

func (s Standing) givingBack() bool { return s == Returning || s.released() }

func (s Standing) released() bool { return s == Released || s == ReleasedNow }

// State is what one decision leaves for the next. It compares with ==, also after a trip
// through JSON, and stays the same while nothing happens. With the zero State, a decision
// takes up the timers in the target's marks.
type State struct {
	Started  bool      `json:"started,omitempty"`
	Floor    int       `json:"floor"`
	LastRise time.Time `json:"last_rise,omitzero"` // only where no marks hold it, as is LastFall
	LastFall time.Time `json:"last_fall,omitzero"`
	LowSince time.Time `json:"low_since,omitzero"` // since when the need has been below the floor

	Unread      uint64    `json:"unread,omitempty"` // a bit for each guard against falls that cannot be read
	UnreadSince time.Time `json:"unread_since,omitzero"`

	RolloutSince time.Time `json:"rollout_since,omitzero"` // since when a rollout has stood in the way of a fall

	Yielded time.Time `json:"yielded,omitzero"` // when a shared ceiling last cut the floor

	Keeping bool `json:"keeping,omitempty"` // a signal has no forecast
	Kept    int  `json:"kept,omitempty"`    // the floor when it lost its forecast

	Tuned  bool    `json:"tuned,omitempty"`
	Margin float64 `json:"margin,omitempty"` // the last that was tuned for the objective

	Awaited      int       `json:"awaited,omitempty"` // a floor that the ready replicas have yet to reach
	AwaitedSince time.Time `json:"awaited_since,omitzero"`
}

// notAfter restarts timers that were set by a clock far ahead of ours, and would otherwise hold
// the floor until that time came.
func notAfter(now time.Time, timers ...*time.Time) {
	for _, t := range timers {
		if t.Unix() > now.Unix()+60 {
			*t = now
		}
	}
}

// whole drops what marks and JSON would lose of t, so that stored times compare with ==.
func whole(t time.Time) time.Time { return time.Unix(t.Unix(), 0).UTC() }
