// Package control is the state that must outlive a replica: overrides, releases, held targets and
// published floors. It is kept in a [File], or shared between replicas by package cluster.
package control

import (
	"context"
	"time"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A Store keeps a [State]. It is safe for concurrent use.
type Store interface {
	// Load returns the present state, from memory. It includes every update that this process has
	// finished. Its maps and slices are shared: the caller must not change them.
	Load(ctx context.Context) (State, error)
	// Update returns once the change is durable. What changes nothing is not written, and
	// concurrent updates share their writes. After an error some of the change may have been made,
	// and it may be repeated.
	Update(ctx context.Context, c Change) error
}

// State is the whole of a [Store].
type State struct {
	Overrides []schedule.Override // oldest first; an expired one stays until it is removed
	Held      map[string]Held     // by target ID
	Released  map[string]Release  // by workload; "" is all
	Floors    map[string]int      // by workload: the leader's, for other replicas to serve

	Identities map[string]Identity // by workload, for those that [State.Carry] must know again
}

// Held is a target that this installation must one day give back.
type Held struct {
	Workload  string             `json:"workload"`
	Ref       target.Ref         `json:"ref"` // ConfigMaps keep only that a webhook is one, not its URL or secret
	Ownership schedule.Ownership `json:"custody"`
}

// A Release is a request to give a baseline back. It stands until a resume.
type Release struct {
	Now bool      `json:"now,omitempty"` // at once, not in steps
	By  string    `json:"by,omitempty"`
	At  time.Time `json:"at"`
}

// A Change sets and removes entries, and leaves all others alone. Where it does both to one entry,
// the entry is set.
type Change struct {
	AddOverrides    []schedule.Override // replaces one with the same ID
	RemoveOverrides []string            // IDs

	Hold map[string]Held
	Drop []string // target IDs

	Release map[string]Release
	Resume  []string // workloads

	Floors     map[string]int
	DropFloors []string // workloads

	Identify map[string]Identity
	Forget   []string // workloads
}

// Empty reports whether c names no entry.
func (c Change) Empty() bool {
	return len(c.AddOverrides)+len(c.RemoveOverrides)+len(c.Hold)+len(c.Drop)+len(c.Release)+len(c.Resume)+
		len(c.Floors)+len(c.DropFloors)+len(c.Identify)+len(c.Forget) == 0
}

// Unusable stands in for a store that could not be opened. It is empty, and every update fails with the cause.
type Unusable struct{ Cause error }

// Load implements [Store].
func (Unusable) Load(context.Context) (State, error) { return State{}, nil }

// Update implements [Store].
func (u Unusable) Update(context.Context, Change) error { return u.Cause }
