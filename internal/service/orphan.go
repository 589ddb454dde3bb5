package service

import (
	"fmt"
	"slices"
	"sync"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule"
)

// adoptOrphans returns a workload for each held target that is no longer in the config. Such a
// workload steps its target down to the baseline, and then goes.
func (s *Service) adoptOrphans(p *plan) []*workload {
	loading := slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool { return g.spec.Mode != config.Enforce || !g.unsure() })
	return s.adoptHeld(p, loading, p.partial)
}

// adoptHeld passes over targets that may yet turn up in a fleet that is loading, or through
// discovery, unless a person has released them.
func (s *Service) adoptHeld(p *plan, loading []*group, discovering bool) []*workload {
	s.roster.changing.Lock()
	defer s.roster.changing.Unlock()
	if p != s.plan.Load() {
		return nil
	}
	o := s.orders.Load()
	awaited := func(id string) bool {
		held := o.Held[id]
		return o.intent(held.Workload, config.Shadow, true) == schedule.Shadow &&
			(discovering && held.Ref.HPA != nil || slices.ContainsFunc(loading, func(g *group) bool { return g.spec.MayTarget(id) }))
	}
	for id, held := range o.Held {
		if h := s.targetStateOf(id); h.user == nil && !awaited(id) && h.recall(o).Held {
			s.adopt(h, held)
		}
	}

	var orphans []*workload
	enforced := sync.OnceValue(s.enforcedTargets)
	for id, h := range s.roster.targetStates {
		w := h.user
		switch {
		case w != nil && w.role.Load().group != nil:
		case !h.recall(o).Held:
			if w != nil {
				s.dismiss(w)
			}
			delete(s.roster.targetStates, id)
		case w != nil && !awaited(id):
			s.yieldToHeir(w, o.Held[id].Workload, enforced())
			orphans = append(orphans, w)
		}
	}
	return orphans
}

func (s *Service) enforcedTargets() config.Spellings {
	targets := config.Spellings{}
	for _, w := range s.roster.all() {
		if r := w.role.Load(); r.mode == config.Enforce {
			targets.Add(*r.ref, w.name)
		}
	}
	return targets
}

// yieldToHeir ends an orphan's hold without a write, where a workload may have its target under
// another spelling. Stepping it down would take away the floor that this one has set.
func (s *Service) yieldToHeir(w *workload, formerName string, enforced config.Spellings) {
	r := *w.role.Load()
	heir, ok := enforced.Other(*r.ref, formerName)
	if _, yielded := r.target.(unreachable); ok && !yielded {
		s.log.Warn("a target is taken to have a new spelling, and is not given back", "target", r.label, "workload", heir)
		r.target = unreachable{fmt.Errorf("workload %q has taken it over", heir)}
		s.cast(w.name, &r)
	}
}

func (s *Service) adopt(h *targetState, held control.Held) {
	r := &role{mode: config.Shadow, targetState: h, opened: h.opened}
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
