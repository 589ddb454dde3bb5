package schedule

import (
	"cmp"
	"time"
)

// An Override is an instruction from a person, which lasts until it expires.
type Override struct {
	ID       string       `json:"id"`
	Workload string       `json:"workload,omitempty"` // empty for all that Match selects
	Match    *Selector    `json:"match,omitempty"`    // nil selects all
	Kind     OverrideKind `json:"kind"`
	Replicas int          `json:"replicas,omitempty"`
	Reason   string       `json:"reason"`
	By       string       `json:"by,omitempty"`
	Created  time.Time    `json:"created"`
	Starts   time.Time    `json:"starts,omitzero"` // zero for at once
	Expires  time.Time    `json:"expires"`
}

// An OverrideKind says what an [Override] does.
type OverrideKind string

// The kinds of override. Of several pins the highest counts, and of several caps the newest.
const (
	Pin    OverrideKind = "pin"    // the floor is at least Replicas at once, within the caps
	Cap    OverrideKind = "cap"    // Replicas stands in for the contract's Max; a cap that names no workload only lowers it
	Freeze OverrideKind = "freeze" // the floor does not fall
	Pause  OverrideKind = "pause"  // nothing is written
)

// Active reports whether o is in force at now.
func (o Override) Active(now time.Time) bool { return !now.Before(o.Starts) && now.Before(o.Expires) }

// Covers reports whether o is meant for the workload.
func (o Override) Covers(w Identity) bool {
	return (o.Workload == "" || o.Workload == w.Name) && (o.Match == nil || o.Match.Selects(w))
}

func (o Override) began() time.Time { return cmp.Or(o.Starts, o.Created) }

// Validate checks an override that is about to be created.
func (o Override) Validate() error {
	switch o.Kind {
	case Pin, Cap:
		if o.Replicas < 1 || o.Replicas > MaxReplicas {
			return fieldErrorf("replicas", "is %d; a %s needs 1 to %d", o.Replicas, o.Kind, MaxReplicas)
		}
	case Freeze, Pause:
		if o.Replicas != 0 {
			return fieldErrorf("replicas", "is %d, but a %s takes none; to set a minimum, use a pin", o.Replicas, o.Kind)
		}
	default:
		return fieldErrorf("kind", "is %q; use pin, cap, freeze or pause", o.Kind)
	}
	if o.Reason == "" {
		return fieldErrorf("reason", "is empty; say why, for the next person on call")
	}
	if !o.Expires.After(o.Created) {
		return fieldErrorf("expires", "is %s, which is not in the future; every override must end", stamp(o.Expires))
	}
	if !o.Expires.After(o.Starts) {
		return fieldErrorf("expires", "is %s, which is not after the start, %s", stamp(o.Expires), stamp(o.Starts))
	}
	if o.Match == nil {
		return nil
	}
	if len(o.Match.Names)+len(o.Match.Namespaces)+len(o.Match.Labels) == 0 {
		return fieldErrorf("match", "is empty; give names, namespaces or labels")
	}
	return o.Match.Validate()
}

func (o Override) reason(kind ReasonKind) Reason {
	return Reason{Kind: kind, Name: o.By, Replicas: o.Replicas, Detail: o.Reason, Time: o.Expires}
}
