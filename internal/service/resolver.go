package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/store"
)

// The resolver applies [fleet.Resolve]. One goroutine owns it, and alone creates and removes
// workloads, changes their roles and replaces the registry.
type resolver struct {
	*Service
	discovery    fleet.Discovery
	entries      *fleet.Entries
	variants     []*config.Workload // see [config.Workload.Template]
	indexed      []fleet.Workload   // those in [Service.index]
	groups       map[*config.Workload]*group
	targetStates map[string]*targetState        // by target ID
	stored       map[string]store.WorkloadState // of workloads that have yet to appear
}

// serve does the work that [Service.resolve] hands it, until ctx ends.
func (r *resolver) serve(ctx context.Context) {
	defer close(r.resolverDone)
	for {
		select {
		case work := <-r.resolverWork:
			work(r)
		case <-ctx.Done():
			return
		}
	}
}

// resolve has the resolver's goroutine do work, and waits for it.
func (s *Service) resolve(work func(*resolver) error) error {
	done := make(chan error)
	select {
	case s.resolverWork <- func(r *resolver) { done <- work(r) }:
		return <-done
	case <-s.resolverDone:
		return fmt.Errorf("%w: the service has stopped", ErrNotReady)
	}
}

// refresh brings the workloads up to date with the members of a fleet or, given nil, with the held
// targets. It returns those of the group, or those that have left the config.
func (s *Service) refresh(g *group) []*workload {
	if g == nil || g.spec.IsFleet() {
		_ = s.resolve(func(r *resolver) error { // it fails only when the service stops
			if g == nil || r.groups[g.spec] == g && !r.registry.Load().Lists(g.spec, r.members(g.spec)) {
				r.apply()
			}
			return nil
		})
	}
	return s.registry.Load().byGroup[g]
}

// install puts c in force, together with the discovered workloads. After an error nothing has changed.
func (r *resolver) install(c *config.Config) error {
	entries := fleet.List(c, r.discovery, r.entries)
	var variants []*config.Workload
	if r.entries != nil && r.entries.Config == c {
		variants = r.variants
	}
	if err := r.follow(entries, variants); err != nil {
		return err
	}
	r.apply()
	return nil
}

// follow gives each entry, and each variant of a fleet, its feeds and its group.
func (r *resolver) follow(entries *fleet.Entries, variants []*config.Workload) error {
	all := slices.Concat(entries.All, variants)
	if err := r.feeds.Follow(entries.Config, all); err != nil {
		return err
	}
	groups := make(map[*config.Workload]*group, len(all))
	for _, spec := range all {
		if groups[spec] = r.groups[spec]; groups[spec] == nil {
			groups[spec] = r.newGroup(spec)
		}
	}
	r.entries, r.variants, r.groups = entries, variants, groups
	return nil
}

func (r *resolver) members(spec *config.Workload) fleet.Members {
	g := r.groups[spec]
	return g.members(r.registry.Load().byGroup[g])
}

// held lists the targets that are held, by the control store or by what we know better.
func (r *resolver) held() []fleet.Held {
	state := r.controlState.Load()
	for id := range state.Held {
		r.targetStateOf(id)
	}
	var all []fleet.Held
	for id, t := range r.targetStates {
		if !t.recall(state).Held {
			continue
		}
		stored := state.Held[id]
		all = append(all, fleet.Held{ID: id, Workload: cmp.Or(stored.Workload, t.workload), Ref: *cmp.Or(t.opened.ref, &stored.Ref)})
	}
	return all
}

func (r *resolver) targetStateOf(id string) *targetState {
	if r.targetStates[id] == nil {
		r.targetStates[id] = &targetState{id: id}
	}
	return r.targetStates[id]
}

// apply makes the registry what the inputs now resolve to. A workload that keeps its name keeps its
// floor and its trackers.
func (r *resolver) apply() {
	old := r.registry.Load()
	resolution := old.Resolution
	var unlisted []*group
	for _, spec := range r.entries.All {
		if g := r.groups[spec]; spec.IsFleet() && !g.loaded() {
			unlisted = append(unlisted, g)
		}
	}
	for again := true; again; again = r.carry(resolution) {
		resolution = fleet.Resolve(r.entries, fleet.Inputs{Members: r.members, Held: r.held(), Previous: resolution})
	}
	next := &registry{
		Resolution: resolution, byName: make(map[string]*workload, len(resolution.Workloads)),
		byGroup: map[*group][]*workload{}, variants: map[*group][]*group{},
	}
	for _, spec := range r.entries.All {
		next.groups = append(next.groups, r.groups[spec])
	}
	changed, used := map[*workload]*role{}, make(map[*targetState]bool, len(resolution.Workloads))
	for _, want := range resolution.Workloads {
		w, role, err := r.upsert(old.byName[want.Name], want)
		if err != nil {
			next.unopened = append(next.unopened, err.Error())
			continue
		}
		if role != w.role.Load() {
			changed[w] = role
		}
		next.sorted, next.byName[w.name], used[role.targetState] = append(next.sorted, w), w, true
		entry := r.groups[want.Entry]
		next.byGroup[entry] = append(next.byGroup[entry], w)
		if role.group != entry && !slices.Contains(next.variants[entry], role.group) {
			next.variants[entry] = append(next.variants[entry], role.group)
		}
	}
	slices.SortFunc(next.sorted, func(a, b *workload) int { return strings.Compare(a.name, b.name) })

	// Those that go stop first, so that no target has two workloads at once.
	removed := slices.DeleteFunc(slices.Clone(old.sorted), func(w *workload) bool { return next.byName[w.name] == w })
	for _, w := range removed {
		w.removed.Store(true)
		r.writes.setState(w.name, nil)
	}
	for w, role := range changed {
		w.role.Store(role)
		r.publish(w, nil)
	}
	r.sharing.setMembers(next.sorted, unlisted)
	r.registry.Store(next)
	for _, w := range slices.AppendSeq(removed, maps.Keys(changed)) {
		r.watchers.signal(w.name)
	}
	maps.DeleteFunc(r.targetStates, func(_ string, t *targetState) bool { return !used[t] && t.idle() })
	r.logRefusals(old, next)
}

// upsert returns the workload, which is w unless that is nil, and the role that it should have.
func (r *resolver) upsert(w *workload, want fleet.Workload) (*workload, *role, error) {
	if w != nil && w.role.Load().is(want) {
		return w, w.role.Load(), nil
	}
	role, err := r.newRole(want)
	if err == nil && w == nil {
		w = newWorkload(want.Name, r.stored[want.Name])
		delete(r.stored, want.Name)
	}
	return w, role, err
}

func (r *resolver) newRole(want fleet.Workload) (*role, error) {
	if want.Left != nil {
		return r.roleOfLeft(want.Left), nil
	}
	spec := want.Config
	if r.groups[spec.Template()] == nil {
		if err := r.follow(r.entries, append(r.variants, spec.Template())); err != nil {
			return nil, err
		}
	}
	next := &role{group: r.groups[spec.Template()], spec: spec, mode: spec.Mode}
	if spec.Target != nil {
		if err := next.open(r.targets, *spec.Target, spec.Name); err != nil {
			return nil, err
		}
		next.targetState = r.targetStateOf(spec.TargetID())
		next.targetState.workload, next.targetState.opened = spec.Name, next.opened
	}
	return next, nil
}

// roleOfLeft returns the role that steps a target down to its baseline.
func (r *resolver) roleOfLeft(left *fleet.Left) *role {
	t := r.targetStateOf(left.ID)
	next := &role{left: left, mode: config.Shadow, targetState: t, opened: t.opened}
	if next.target == nil {
		if err := next.open(r.targets, left.Ref, left.Workload); err != nil {
			// Replicas share no webhook's address, so only one that once had it in its config can tell it.
			next.opened = opened{ref: &left.Ref, label: left.Ref.Kind(), target: unreachable{err}}
		}
	}
	if left.Heir != "" {
		r.log.Warn("a target is taken to have a new spelling, and is not given back", "target", next.label, "workload", left.Heir)
		next.target = unreachable{fmt.Errorf("workload %q has taken it over", left.Heir)}
	}
	return next
}

func (r *resolver) logRefusals(old, next *registry) {
	logged := old.refusals()
	for _, text := range next.refusals() {
		if _, found := slices.BinarySearch(logged, text); !found {
			r.log.Warn("a workload is left out", "reason", text)
		}
	}
}
