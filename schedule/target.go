package schedule

import (
	"context"
	"errors"
	"time"
)

// A Target is an autoscaler's minimum. It only observes and applies: [Reconcile] alone
// knows about baselines, other writers and release.
type Target interface {
	Observe(ctx context.Context) (Observation, error)
	Apply(ctx context.Context, w Write) error
}

// A Diagnoser is a [Target] that can say why replicas do not arrive.
type Diagnoser interface {
	// Obstacle returns the system's own reason, or "" if it gives none. It may take a request.
	Obstacle(ctx context.Context) (string, error)
}

// Errors of a [Target] on which callers act.
var (
	ErrTargetMissing = errors.New("the target does not exist")
	ErrConflict      = errors.New("the target changed after it was read")
)

// An Observation is a target as it was last seen.
type Observation struct {
	Min      int
	Max      int  // the highest minimum that the target accepts; [Unbounded] for any
	Least    int  // the lowest minimum that the target accepts: 1 for an HPA
	Blind    bool // the target cannot be read, like a webhook: its minimum is whatever was last sent
	Replicas int  // replicas asked for, or [Unknown]
	Ready    int  // replicas that serve, or [Unknown]
	Partial  bool // the target needs a write though it has Min, as when a new Knative Revision does not carry it yet
	Rollout  bool // a rollout, deployment or instance refresh is under way
	ScaleUp  []RiseLimit
	Fastest  bool // of several ScaleUp limits, the one that allows most applies, not the one that allows least

	Reaction Reaction // how its own autoscaler follows load

	Marks     *Marks // nil where the target carries none
	Illegible string // why the target's marks cannot be read, such as a newer version; nothing is then written
	Declared  *int   // a baseline that the owner declared on the target itself
	Version   string // what a write must expect; empty where marks and minimum are not written in one checked call

	Inert    string   // why a floor has no effect now, such as "paused"; empty if it has one
	Obstacle string   // what a [Diagnoser] has said; the caller asks only once replicas are overdue
	Refusal  string   // why the minimum must not be raised, with the way out; empty if it may be
	Manager  string   // the GitOps or provisioning tool that appears to manage the minimum
	Unread   error    // why its readiness or its rollouts are not known
	Notes    []string // what else the owner should know
}

// Stand-ins for counts that a target does not have.
const (
	Unknown   = -1
	Unbounded = -1
)

// A RiseLimit is the owner's bound on scaling up: so many replicas, or so many per cent, in a period.
type RiseLimit struct {
	Replicas, Percent int
	Period            time.Duration
}

// MarksVersion is the format version of [Marks].
const MarksVersion = 1

// Marks are what floorcast records on a target, so that a process with no memory carries on correctly.
// Times are whole seconds in UTC, so that marks compare with ==. A target keeps every field.
type Marks struct {
	Instance string    `json:"instance"` // the installation that holds the target
	Baseline int       `json:"baseline"` // the minimum that the owner set
	Previous int       `json:"previous"` // the floor before the latest write
	Floor    int       `json:"floor"`    // the floor that the latest write intended
	LastRise time.Time `json:"last_rise,omitzero"`
	LastFall time.Time `json:"last_fall,omitzero"`
	Released bool      `json:"released,omitempty"` // no writer may raise the minimum until a resume
	Writer   int       `json:"writer,omitempty"`   // the [Situation.Writer] of the latest write

	// Only a process that started with no [State] records these two, for the next such process.
	LowSince    time.Time `json:"low_since,omitzero"`    // since when the need has been below the floor
	UnreadSince time.Time `json:"unread_since,omitzero"` // since when a guard against falls has been unreadable

	Resets    int       `json:"resets,omitempty"` // how often in a row another writer has undone the floor
	LastReset time.Time `json:"last_reset,omitzero"`
}

// A Write is one change to a target.
type Write struct {
	Min     int
	From    int    // the minimum that was observed; where it equals Min, only the marks change
	Marks   *Marks // nil removes the marks
	Version string // the [Observation.Version] on which the write was decided
	Cause   string // one sentence, for the target's own event log
}
