package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A Search lists the targets that carry an instance's marks. The known ones tell it where to look.
type Search func(ctx context.Context, instance string, known []target.Ref) target.Search

const (
	searchTimeout = 15 * time.Second // within a command's own timeout
	// Strays are looked for hourly, and more often while there are any, so that their alert ends soon.
	patrolEvery, recheckEvery = time.Hour, 5 * time.Minute
)

// KnownTargets returns what tells a [Search] where to look.
func (s *Service) KnownTargets() (known []target.Ref) {
	for _, w := range s.workloads() {
		if ref := w.role.Load().ref; ref != nil {
			known = append(known, *ref)
		}
	}
	c := s.Config()
	if c.Discovery != nil {
		for _, namespace := range c.Discovery.Namespaces {
			known = append(known, target.Ref{HPA: &target.Object{Namespace: namespace}})
		}
	}
	return known
}

// searchStrays finds the targets that have this instance's marks, but are neither named nor held.
func (s *Service) searchStrays(ctx context.Context, search Search) target.Search {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	found := search(ctx, s.Config().Instance, s.KnownTargets())
	_ = s.loadControl(ctx) // the next cycle reports a failure
	found.Found = s.unknown(found.Found)
	return found
}

func (s *Service) unknown(found []target.Marked) []target.Marked {
	state := s.controlState.Load()
	return slices.DeleteFunc(slices.Clone(found), func(m target.Marked) bool {
		id := m.Ref.ID("")
		return state.index.HasTarget(id) || state.Held[id].Ownership.Held
	})
}

// heldAs returns a stray target as it is held, under the name of the target itself.
func heldAs(m target.Marked) control.Held {
	return control.Held{Workload: m.Ref.String(), Ref: m.Ref, Ownership: schedule.Ownership{Held: true, Marks: m.Marks}}
}

// adoptStrays holds those that a release or a resume concerns, and returns their workloads.
func (s *Service) adoptStrays(ctx context.Context, resume bool, report *Report) []*workload {
	found := s.searchStrays(ctx, s.search)
	for _, gap := range found.Gaps {
		if gap.OutOfReach {
			report.Notes = append(report.Notes, "no known target is affected, but "+gap.Error())
		} else {
			report.Failures = append(report.Failures, gap.Error())
		}
	}
	change := control.Change{Hold: map[string]control.Held{}}
	for _, m := range found.Found {
		if held := heldAs(m); resume && m.Marks.Released || !resume && !held.Settled() {
			change.Hold[m.Ref.ID("")] = held
		}
	}
	if change.Empty() {
		return nil
	}
	_ = s.insist(ctx, change) // their marks have all that this would store
	s.strays.Store(new([]target.Marked))
	return slices.DeleteFunc(slices.Clone(s.refresh(nil)), func(w *workload) bool { return !change.Hold[w.role.Load().targetID()].Ownership.Held })
}

// Patrol looks for stray targets until ctx ends. It writes nothing to them: this may be a trial on
// a laptop, while the real service runs elsewhere.
func (s *Service) Patrol(ctx context.Context, search Search) {
	for wait := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if !s.cycled.Load() || !s.registry.Load().Complete {
			continue // a fleet or discovery may yet name them
		}
		strays := slices.DeleteFunc(s.searchStrays(ctx, search).Found, func(m target.Marked) bool { return heldAs(m).Settled() })
		if old := s.strays.Swap(&strays); len(strays) > len(*old) {
			s.log.Warn("floors are stranded", "problem", s.Stranded())
		}
		if wait = patrolEvery; len(strays) > 0 {
			wait = recheckEvery
		}
	}
}

func (s *Service) strayTargets() []target.Marked { return s.unknown(*s.strays.Load()) }

// Stranded describes the stray targets that [Service.Patrol] has found, or is empty.
func (s *Service) Stranded() string {
	strays := s.strayTargets()
	if len(strays) == 0 {
		return ""
	}
	var names []string
	for _, m := range strays {
		names = append(names, fmt.Sprintf("%s (at %d, with a baseline of %d)", m.Ref, m.Marks.Floor, m.Marks.Baseline))
	}
	return fmt.Sprintf("this instance's marks are on %s, which this copy neither enforces nor remembers, and does not write. "+
		"If no other copy looks after that, run `floorcast release`", prose.List(names))
}
