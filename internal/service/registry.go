package service

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// A registry is the workloads as the latest resolution left them. It never changes.
type registry struct {
	*fleet.Resolution
	groups   []*group            // of the entries
	variants map[*group][]*group // of a fleet, for members that overlays have given other settings
	sorted   []*workload         // by name
	byName   map[string]*workload
	byGroup  map[*group][]*workload // under nil are those that have left the config
	unopened []string               // why the targets of some workloads could not be opened
}

func (s *Service) find(name string) (*workload, error) {
	r := s.registry.Load()
	if w := r.byName[name]; w != nil {
		return w, nil
	}
	if meant := r.inAnyNamespace(name); len(meant) > 0 {
		return nil, fmt.Errorf("workload %.100q: %w; give the whole name: %s", name, ErrNotFound, prose.List(meant))
	}
	return nil, fmt.Errorf("workload %.100q: %w; `floorcast status` lists them", name, ErrNotFound)
}

// inAnyNamespace returns the names that are NAMESPACE/name, since people leave out what discovery puts first.
func (r *registry) inAnyNamespace(name string) (names []string) {
	if strings.Contains(name, "/") {
		return nil // KEDA's scaler tries such a name at every poll, so that miss must be cheap
	}
	for _, w := range r.sorted {
		if path.Base(w.name) == name {
			names = append(names, w.name)
		}
	}
	return names
}

// StillListing says why a workload that is unknown may exist, while the service is [Service.Listing].
func StillListing(workload string) error {
	return fmt.Errorf("workload %.100q: %w: fleets or discovery are still loading", workload, ErrNotReady)
}

// workloads returns them all, in the order of their names. The slice is shared.
func (s *Service) workloads() []*workload { return s.registry.Load().sorted }

// sharedBy returns the shared ceilings of an entry and of its variants.
func (r *registry) sharedBy(g *group) []schedule.Ceiling {
	ceilings := slices.Clip(g.shared)
	for _, variant := range r.variants[g] {
		ceilings = append(ceilings, variant.shared...)
	}
	return ceilings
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
	r := s.registry.Load()
	texts := r.refusals()
	for _, g := range r.groups {
		if g.spec.IsFleet() && len(r.byGroup[g]) == 0 {
			if err := g.signals[0].Snapshot().Fault(""); err != nil {
				texts = append(texts, fmt.Sprintf("the fleet %q has no workloads: %v", g.spec.Name, err))
			}
		}
	}
	slices.Sort(texts)
	return texts
}

// refusals returns those of the resolution and of the targets, in order.
func (r *registry) refusals() []string {
	texts := slices.Clone(r.unopened)
	for _, refusal := range r.Refusals {
		texts = append(texts, refusal.Text)
	}
	slices.Sort(texts)
	return texts
}
