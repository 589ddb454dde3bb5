package service

import (
	"fmt"
	"slices"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// adoptOrphans returns a workload for each held target that is no longer in the config. Such a
// workload steps its target down to the baseline, and then goes.
func (s *Service) adoptOrphans(p *plan) []*workload {
	loading := slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool { return !g.unsure() })
	return s.adoptHeld(p, loading, p.partial)
}

// adoptHeld passes over targets that may yet turn up in a fleet that is loading, or through discovery.
func (s *Service) adoptHeld(p *plan, loading []*group, discovering bool) []*workload {
	s.roster.changing.Lock()
	defer s.roster.changing.Unlock()
	if p != s.plan.Load() {
		return nil
	}
	o := s.orders.Load()
	for id, held := range o.Held {
		h := s.holdingOf(id)
		awaited := discovering && held.Ref.HPA != nil || slices.ContainsFunc(loading, func(g *group) bool { return g.spec.MayName(held.Workload) })
		if h.user == nil && !awaited && h.recall(o).Held {
			s.adopt(h, held)
		}
	}

	var orphans []*workload
	for id, h := range s.roster.holdings {
		w := h.user
		if w != nil && w.role.Load().group != nil {
			continue
		}
		if held := h.recall(o).Held; w != nil && held {
			orphans = append(orphans, w)
		} else if !held {
			if w != nil {
				s.dismiss(w)
			}
			delete(s.roster.holdings, id)
		}
	}
	return orphans
}

func (s *Service) adopt(h *holding, held store.Held) {
	r := &role{mode: config.Shadow, holding: h, opened: h.opened}
	if r.target == nil {
		if err := r.open(s.targets, held.Ref, held.Workload); err != nil {
			// Replicas share no webhook's address, so only one that once had it in its config can tell it.
			r.opened = opened{ref: &held.Ref, label: held.Ref.Kind(), target: unreachable{err}}
		}
	}
	name := held.Workload
	if s.roster.get(name) != nil { // it lives on with another target
		name = fmt.Sprintf("%s (%s)", name, r.label)
	}
	if s.roster.get(name) == nil {
		s.cast(name, r)
	}
}
