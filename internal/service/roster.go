package service

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// The roster is the set of workloads, by name.
type roster struct {
	changing     sync.Mutex                     // held while workloads are added or removed
	stored       map[string]store.WorkloadState // of workloads that have yet to appear
	targetStates map[string]*targetState        // by target ID
	restored     bool                           // the store had floors

	mu     sync.RWMutex
	byName map[string]*workload
	sorted []*workload // nil after a change
}

// An enlisted member of a group has a workload, or a reason why not.
type enlisted struct {
	workload *workload
	refusal  error
	retired  time.Time // the stamp of its newest sample when its target was found deleted
}

func (r *roster) init(stored map[string]store.WorkloadState) {
	r.stored, r.restored = stored, len(stored) > 0
	r.byName, r.targetStates = map[string]*workload{}, map[string]*targetState{}
}

func (r *roster) size() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.byName)
}

func (r *roster) get(name string) *workload {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byName[name]
}

// set adds a workload or, given nil, removes one.
func (r *roster) set(name string, w *workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName[name], r.sorted = w, nil; w == nil {
		delete(r.byName, name)
	}
}

// all returns the workloads in the order of their names. The slice is shared.
func (r *roster) all() []*workload {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sorted == nil {
		r.sorted = slices.SortedFunc(maps.Values(r.byName), func(a, b *workload) int { return strings.Compare(a.name, b.name) })
	}
	return r.sorted
}

func (s *Service) find(name string) (*workload, error) {
	if w := s.roster.get(name); w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("workload %.100q: %w; `floorcast status` lists them", name, ErrNotFound)
}

// replaceRoster swaps in a plan. A workload that keeps its name keeps its floor and its trackers.
func (s *Service) replaceRoster(p, old *plan) {
	s.roster.changing.Lock()
	s.plan.Store(p)
	// A fleet whose query has changed keeps its members while the new history loads.
	known := map[string][]string{}
	for _, g := range old.groups {
		g.mu.Lock()
		known[g.spec.Name] = slices.Collect(maps.Keys(g.members))
		g.mu.Unlock()
	}
	for _, g := range p.groups {
		s.admit(g, known[g.spec.Name])
	}
	for _, w := range s.roster.all() {
		if g := w.role.Load().group; g != nil && g.plan != p {
			s.dismiss(w)
		}
	}
	s.roster.changing.Unlock()
	s.adoptOrphans(p)
}

// enlist returns a group's workloads, after bringing a fleet's up to date with its label's values.
func (s *Service) enlist(g *group) []*workload {
	s.roster.changing.Lock()
	defer s.roster.changing.Unlock()
	if g.plan != s.plan.Load() {
		return nil
	}
	return s.admit(g, nil)
}

func (s *Service) admit(g *group, also []string) []*workload {
	g.mu.Lock()
	defer g.mu.Unlock()
	seen := g.seen(also)
	workloads := make([]*workload, 0, len(seen))
	for value, e := range g.members {
		if _, ok := seen[value]; !ok {
			delete(g.members, value)
			if e.workload != nil {
				s.dismiss(e.workload)
			}
		}
	}
	for value, last := range seen {
		e := g.members[value]
		if e == nil {
			e = &enlisted{}
			g.members[value] = e
		}
		if w := e.workload; w != nil && g.spec.IsFleet() && w.status.Load().gone {
			s.dismiss(w)
			e.workload, e.retired = nil, last
		}
		if e.workload == nil && (e.retired.IsZero() || last.After(e.retired)) {
			w, err := s.appoint(g, value)
			if err != nil && e.refusal == nil {
				s.log.Error("a workload is left out", "entry", g.spec.Name, "error", err)
			}
			e.workload, e.refusal = w, err
		}
		if e.workload != nil {
			workloads = append(workloads, e.workload)
		}
	}
	return workloads
}

// seen returns the stamp of the newest sample of each member that the group should have.
func (g *group) seen(also []string) map[string]time.Time {
	if !g.spec.IsFleet() {
		return map[string]time.Time{"": {}}
	}
	seen := make(map[string]time.Time, len(g.members))
	if g.unsure() {
		for _, value := range slices.AppendSeq(slices.Clone(also), maps.Keys(g.members)) {
			seen[value] = time.Time{}
		}
	}
	for _, f := range g.signals {
		for value, stamps := range f.Snapshot().Members() {
			seen[value] = later(seen[value], stamps.To)
		}
	}
	return seen
}

// appoint gives one member of a group its workload.
func (s *Service) appoint(g *group, value string) (*workload, error) {
	spec := g.spec
	if spec.IsFleet() {
		var err error
		if spec, err = spec.Member(value); err != nil {
			return nil, err
		}
	}
	if w := s.roster.get(spec.Name); !s.makesWay(w, g) {
		return nil, fmt.Errorf("there is already a workload named %q", spec.Name)
	}
	r := &role{group: g, spec: spec, mode: spec.Mode}
	if spec.Target != nil {
		r.targetState = s.targetStateOf(spec.TargetID())
		if w := r.targetState.user; !s.makesWay(w, g) {
			return nil, fmt.Errorf("%s is already the target of %q, so it cannot be that of %q", spec.Target, w.name, spec.Name)
		}
		if err := r.open(s.targets, *spec.Target, spec.Name); err != nil {
			return nil, err
		}
	}
	return s.cast(spec.Name, r), nil
}

// makesWay reports whether a member of g may have the name or the target of w, which may be nil.
// A discovered workload is dismissed for one from the config.
func (s *Service) makesWay(w *workload, g *group) bool {
	if w == nil {
		return true
	}
	other := w.role.Load().group
	if other == nil || other.plan != g.plan {
		return true
	}
	if !other.discovered || g.discovered {
		return false
	}
	other.mu.Lock() // only the holder of roster.changing locks two groups
	defer other.mu.Unlock()
	clear(other.members)
	s.dismiss(w)
	return true
}

// cast gives the named workload a role, and creates it if it is new.
func (s *Service) cast(name string, r *role) *workload {
	w := s.roster.get(name)
	if w == nil {
		w = newWorkload(name, s.roster.stored[name])
		delete(s.roster.stored, name)
	} else {
		w.role.Load().vacate(w)
	}
	if h := r.targetState; h != nil {
		if h.user != nil && h.user.role.Load().group == nil {
			s.dismiss(h.user) // it was only giving this target back
		}
		h.user, h.opened, s.roster.targetStates[h.id] = w, r.opened, h
	}
	w.role.Store(r)
	s.present(w, r)
	s.roster.set(name, w)
	s.watchers.signal(name)
	return w
}

// dismiss ends a workload's place in the config. One that holds a target stays to give it back.
func (s *Service) dismiss(w *workload) {
	r := w.role.Load()
	if h := r.targetState; r.group != nil && h != nil && h.user == w && h.held() {
		s.cast(w.name, &role{mode: config.Shadow, targetState: h, opened: r.opened})
		return
	}
	r.vacate(w)
	w.removed.Store(true)
	s.roster.set(w.name, nil)
	s.writes.setState(w.name, nil)
	s.watchers.signal(w.name)
}

// Refusals says what the service does not run, and why: a new config, or some workloads.
func (s *Service) Refusals() []string {
	if err := *s.refused.Load(); err != nil {
		return append(s.leftOut(), "a change to the config was refused, and the one before it is in force: "+err.Error())
	}
	return s.leftOut()
}

// leftOut says why members of fleets, or discovered HPAs, have no workload.
func (s *Service) leftOut() []string {
	p := s.plan.Load()
	refusals := slices.Clone(p.refusals)
	for _, g := range p.groups {
		g.mu.Lock()
		for _, e := range g.members {
			if e.refusal != nil {
				refusals = append(refusals, e.refusal.Error())
			}
		}
		if v := g.signals[0].Snapshot(); len(g.members) == 0 {
			if err := v.Fault(""); err != nil {
				refusals = append(refusals, fmt.Sprintf("the fleet %q has no workloads: %v", g.spec.Name, err))
			}
		}
		g.mu.Unlock()
	}
	slices.Sort(refusals)
	return refusals
}
