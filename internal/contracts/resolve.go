package contracts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule/target"
)

// A list is contracts, the oldest first.
type list []*contract

// updated returns the list of the objects. A contract that was in l keeps its last good spec.
func (l list) updated(objects []*object) list {
	known := make(map[string]*contract, len(l))
	for _, k := range l {
		known[k.Body.Metadata.UID] = k
	}
	next := make(list, len(objects))
	for i, o := range objects {
		next[i] = cmp.Or(known[o.Body.Metadata.UID], &contract{})
		next[i].update(o)
	}
	slices.SortFunc(next, func(a, b *contract) int {
		return cmp.Or(a.created().Compare(b.created()), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return next
}

// targets returns what discovery must derive.
func (l list) targets() (refs []target.Ref) {
	for _, k := range l {
		for _, v := range []*version{k.latest, k.accepted} {
			if v.targetID() != "" {
				refs = append(refs, *v.spec.Target)
			}
		}
	}
	return refs
}

func (l list) pending() bool {
	return slices.ContainsFunc(l, func(k *contract) bool { return k.pending })
}

type resolver struct {
	config    *config.Config
	found     discover.Set
	holders   map[string]*contract   // by the target's ID
	annotated map[string]*target.Ref // by the workload's name
}

// resolve settles what is in force of each contract, and returns that with the rest of what was found.
// A target stays with the contract that has it, and a free one goes to the oldest that names it.
func (l list) resolve(c *config.Config, found discover.Set) fleet.Discovery {
	r := resolver{config: c, found: found, holders: map[string]*contract{}, annotated: map[string]*target.Ref{}}
	for _, spec := range found.Workloads {
		r.annotated[spec.Name] = spec.Target
	}
	for _, k := range slices.Backward(l) {
		r.holders[k.accepted.targetID()] = k
	}
	d := found.Discovery()
	d.Specs = slices.Clone(d.Specs)
	unclaimed := maps.Clone(found.Wanted)
	for _, k := range l {
		if r.settle(k); k.inForce != nil {
			d.Specs = append(d.Specs, *k.inForce)
			delete(unclaimed, k.inForce.Target.ID(""))
		}
		if k.refusal.message != "" && !k.elsewhere(c) {
			d.Refusals = append(d.Refusals, fmt.Sprintf("ScalingContract %s: %s", k.name(), k.refusal.message))
		}
	}
	// A contract that is refused, or was just deleted, takes nothing away from its target's annotations.
	for _, id := range slices.Sorted(maps.Keys(unclaimed)) {
		if f := unclaimed[id]; f.Spec.Mode != "" && f.Reason == "" {
			d.Specs = append(d.Specs, f.Spec)
		}
	}
	return d
}

func (r *resolver) settle(k *contract) {
	k.inForce = nil
	if k.refusal, k.pending = r.try(k, k.latest); k.inForce != nil {
		k.accepted = k.latest
	} else if k.accepted != nil && k.accepted != k.latest {
		_, pending := r.try(k, k.accepted)
		if k.pending = k.pending || pending; k.inForce != nil && k.refusal.message != "" {
			k.refusal.message += ". The last good settings stay in force"
		}
	}
}

// try puts a version in force, unless it is refused or its target has not been looked for.
func (r *resolver) try(k *contract, v *version) (_ refusal, pending bool) {
	if v.err != nil {
		return refusal{invalidSettings, v.err.Error()}, false
	}
	f, looked := r.found.Wanted[v.targetID()]
	if !looked {
		return refusal{}, true
	}
	if holder := r.holders[v.targetID()]; holder != nil && holder != k {
		return refusal{targetTaken, fmt.Sprintf("spec.target: %s is already the target of the contract %s; keep one", v.spec.Target, holder.Name)}, false
	}
	if other := r.annotated[k.name()]; other != nil {
		return refusal{nameTaken, fmt.Sprintf("its name is that of the workload of %s, which is annotated; rename the contract", other)}, false
	}
	refused := k.admit(v, r.config, f)
	if refused == (refusal{}) {
		k.inForce, r.holders[v.targetID()] = new(v.layered), k
	}
	return refused, false
}

// elsewhere reports whether the contract may be another installation's, since a selector hides its target.
func (k *contract) elsewhere(c *config.Config) bool {
	return c.Discovery.Selector != "" && k.inForce == nil && k.refusal.reason == targetUnusable && k.Body.Status.Instance != c.Instance
}
