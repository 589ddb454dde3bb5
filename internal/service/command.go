package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// MaxOverrides bounds the overrides in force.
const MaxOverrides = 1000

// Overrides returns those that are in force or yet to start, for a workload or, given "", for any.
func (s *Service) Overrides(workload string) []schedule.Override {
	w := s.registry.Load().byName[workload]
	if w == nil && workload != "" {
		return nil
	}
	return s.controlState.Load().overrides(w, s.clock())
}

func (s *Service) coveredBy(o schedule.Override) []*workload {
	return slices.DeleteFunc(slices.Clone(s.workloads()), func(w *workload) bool { return !w.isCoveredBy(o) })
}

// Covered returns the workloads that an override is meant for.
func (s *Service) Covered(o schedule.Override) (statuses []*Status) {
	for _, w := range s.coveredBy(o) {
		statuses = append(statuses, w.status.Load())
	}
	return statuses
}

// AddOverride gives o its time of creation, stores it, and acts on it before it returns. A start that
// has passed is taken as now. A caller that may repeat itself sets the ID, and gets the override that
// already has it, if there is one.
func (s *Service) AddOverride(ctx context.Context, o schedule.Override) (schedule.Override, error) {
	if _, err := s.chosen(o.Workload); err != nil {
		return o, err
	}
	o.ID, o.Created = cmp.Or(o.ID, strings.ToLower(rand.Text()[:8])), s.tick()
	if !o.Starts.After(o.Created) {
		o.Starts = time.Time{}
	}
	if err := o.Validate(); err != nil {
		return o, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	workloads := s.coveredBy(o)
	if o.Match != nil && len(workloads) == 0 {
		return o, fmt.Errorf("%.200s: %w; `floorcast status` lists those that there are", o.Match, ErrNotFound)
	}
	o, err := s.storeOverride(ctx, o)
	if err == nil {
		s.stepNow(ctx, workloads, false)
	}
	return o, err
}

func (s *Service) storeOverride(ctx context.Context, o schedule.Override) (schedule.Override, error) {
	if err := s.adding.Acquire(ctx, 1); err != nil {
		return o, err
	}
	defer s.adding.Release(1)
	all := s.Overrides("")
	if i := slices.IndexFunc(all, func(other schedule.Override) bool { return other.ID == o.ID }); i >= 0 {
		return all[i], nil
	}
	if len(all) >= MaxOverrides {
		return o, fmt.Errorf("%w: %d overrides are in force, which is the limit; undo some, or set one for all workloads", ErrInvalid, MaxOverrides)
	}
	if err := s.updateControl(ctx, control.Change{AddOverrides: []schedule.Override{o}}); err != nil {
		return o, err
	}
	s.auditOverride(o, o.Created, o.By, "set")
	return o, nil
}

// RemoveOverride undoes the override with the given ID, and returns it.
func (s *Service) RemoveOverride(ctx context.Context, id, by string) (schedule.Override, error) {
	all := s.Overrides("")
	i := slices.IndexFunc(all, func(o schedule.Override) bool { return o.ID == id })
	if i < 0 {
		return schedule.Override{}, fmt.Errorf("override %.40q: %w; it may have expired", id, ErrNotFound)
	}
	if err := s.updateControl(ctx, control.Change{RemoveOverrides: []string{id}}); err != nil {
		return all[i], err
	}
	s.auditOverride(all[i], s.tick(), by, "undone")
	s.stepNow(ctx, s.coveredBy(all[i]), false)
	return all[i], nil
}

func (s *Service) chosen(name string) ([]*workload, error) {
	if name == "" {
		return s.workloads(), nil
	}
	w, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return []*workload{w}, nil
}

// stepNow steps the workloads outside a cycle, each as soon as it has finished any step under way.
func (s *Service) stepNow(ctx context.Context, workloads []*workload, resume bool) []*Status {
	statuses := make([]*Status, len(workloads))
	var steps sync.WaitGroup
	for i, w := range workloads {
		_ = holding(ctx, s.computing, func() {}) // paces the steps, as in a cycle
		steps.Go(func() {
			_ = holding(ctx, w.turn, func() { s.step(ctx, w, resume, nil) }) // else the status shows that it has not settled
			statuses[i] = w.status.Load()
		})
	}
	steps.Wait()
	_ = s.flush() // it logs its own failure; the change itself is stored
	return statuses
}

// Stored returns the history in the service's store, for commands. The service takes up what they import.
func (s *Service) Stored() store.History { return storedHistory{s.store, s.imported} }

type storedHistory struct {
	store.History
	imported func(store.Key)
}

func (h storedHistory) Import(k store.Key, load series.Series) error {
	err := h.History.Import(k, load)
	if err == nil {
		h.imported(k)
	}
	return err
}
