package fleet

import (
	"fmt"
	"slices"

	"github.com/floorcast/floorcast/internal/config"
)

// Inputs are what [Resolve] needs beside the entries.
type Inputs struct {
	// Members returns the values of a fleet's label.
	Members func(fleet *config.Workload) Members
	Held    []Held
	// Previous is the resolution before this one, or nil. A fleet whose members are not known keeps
	// those that it had there, and a member that has not changed is the same pointer.
	Previous *Resolution
}

// Members are the values of a fleet's label.
type Members struct {
	Values []string // in order, each once
	Known  bool     // a value that is not listed does not exist
}

// A Resolution is the workloads that there are. It never changes.
type Resolution struct {
	*Entries
	Workloads []Workload // in the order of the entries, and then those that have left
	Refusals  []Refusal  // with those of the entries
	Complete  bool       // no workload is missing because discovery or a fleet has yet to list it

	fleets map[string]*resolvedFleet // by name
}

// A Workload has either a config or, once it has left that, a target to give back.
type Workload struct {
	Name   string
	Config *config.Workload
	Entry  *config.Workload // its fleet, or else Config
	Left   *Left
}

// A Refusal says why something has no workload.
type Refusal struct {
	Kind  RefusalKind
	Entry *config.Workload // nil for what discovery could not use
	Text  string
}

// A RefusalKind groups refusals that have one remedy.
type RefusalKind int8

// The kinds of refusal.
const (
	Invalid RefusalKind = iota
	NameTaken
	TargetTaken
)

type resolvedFleet struct {
	entry   *config.Workload
	listed  Members
	members map[string]*config.Workload // by the label's value; nil for one that can name nothing
}

// Lists reports whether r was made from just these members of a fleet.
func (r *Resolution) Lists(fleet *config.Workload, m Members) bool {
	f := r.fleets[fleet.Name]
	return f != nil && f.entry == fleet && f.listed.Known == m.Known && slices.Equal(f.listed.Values, m.Values)
}

type resolver struct {
	Resolution
	names   map[string]bool
	targets map[string]string  // the name of the workload that has each
	unsure  []*config.Workload // fleets whose members are not known
}

// Resolve gives each name and each target to one workload. One that the config writes out comes
// first, then a member of a fleet, in the config's order, and last a discovered one.
func Resolve(e *Entries, in Inputs) *Resolution {
	r := &resolver{
		Resolution: Resolution{Entries: e, Refusals: slices.Clone(e.Refusals), fleets: map[string]*resolvedFleet{}},
		names:      map[string]bool{}, targets: map[string]string{},
	}
	for _, w := range e.Config.Workloads {
		if !w.IsFleet() {
			r.reserve(w)
		}
	}
	for i, entry := range e.All {
		switch {
		case entry.IsFleet():
			r.expand(entry, in)
		case i < len(e.Config.Workloads):
			r.Workloads = append(r.Workloads, Workload{Name: entry.Name, Config: entry, Entry: entry})
		case r.targets[entry.TargetID()] == "": // else a fleet has taken it over from discovery
			r.add(entry, entry)
		}
	}
	r.Complete = !e.partial && len(r.unsure) == 0
	r.addLeft(in.Held)
	return &r.Resolution
}

func (r *resolver) expand(entry *config.Workload, in Inputs) {
	f := &resolvedFleet{entry: entry, listed: in.Members(entry), members: map[string]*config.Workload{}}
	r.fleets[entry.Name] = f
	before := &resolvedFleet{}
	if in.Previous != nil && in.Previous.fleets[entry.Name] != nil {
		before = in.Previous.fleets[entry.Name]
	}
	values := f.listed.Values
	if !f.listed.Known {
		r.unsure, values = append(r.unsure, entry), slices.Clone(values)
		for value := range before.members {
			values = append(values, value)
		}
		slices.Sort(values)
		values = slices.Compact(values)
	}
	for _, value := range values {
		member, err := before.members[value], error(nil)
		if member == nil || before.entry != entry {
			member, err = entry.Member(value)
		}
		if f.members[value] = member; err != nil {
			r.refuse(Invalid, entry, "%v; leave it out of the query", err)
		} else {
			r.add(member, entry)
		}
	}
}

func (r *resolver) add(w, entry *config.Workload) {
	remedy := "rename the other"
	if entry.IsFleet() {
		remedy = "leave this one out of the fleet's query"
	}
	switch other := r.targets[w.TargetID()]; {
	case r.names[w.Name]:
		r.refuse(NameTaken, entry, "there is already a workload named %q; %s", w.Name, remedy)
	case other != "":
		r.refuse(TargetTaken, entry, "%s is already the target of %q, so it cannot be that of %q; %s", w.Target, other, w.Name, remedy)
	default:
		r.reserve(w)
		r.Workloads = append(r.Workloads, Workload{Name: w.Name, Config: w, Entry: entry})
	}
}

func (r *resolver) reserve(w *config.Workload) {
	if r.names[w.Name] = true; w.Target != nil {
		r.targets[w.TargetID()] = w.Name
	}
}

func (r *resolver) refuse(kind RefusalKind, entry *config.Workload, format string, args ...any) {
	r.Refusals = append(r.Refusals, Refusal{kind, entry, fmt.Sprintf(format, args...)})
}
