package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule"
)

// A controlState is the control store as it was last read, with the changes that it still lacks.
type controlState struct {
	control.State
	stored   control.State
	index    *control.Index // the workloads to which it has been carried
	carried  control.Change // by that
	behind   bool           // the store lacks something
	revision int64          // every ownership saved up to this count is in it
	sequence int64          // of the load that made it
}

// deferred are changes that are in force though the control store has refused them.
type deferred struct {
	saving *semaphore.Weighted

	mu      sync.Mutex
	changes []control.Change // oldest first
}

func (d *deferred) list() []control.Change {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.changes
}

func (d *deferred) edit(edit func([]control.Change) []control.Change) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes = edit(d.changes)
}

// loadControl reads the control store. If it cannot, it goes on from the last reading.
func (s *Service) loadControl(ctx context.Context) (err error) {
	next := &controlState{sequence: s.updates.Add(1), index: s.index.Load()}
	deferred := s.deferred.list() // before the store is read, or a save in between would hide them
	next.revision = next.sequence
	if next.stored, err = s.control.Load(ctx); err != nil {
		old := s.controlState.Load()
		if old == nil {
			return err
		}
		next.stored, next.revision = old.stored, old.revision
	}
	next.State = next.stored
	for _, change := range deferred {
		next.State = next.With(change)
	}
	next.carried = next.Carry(*next.index)
	next.State, next.behind = next.With(next.carried), len(deferred) > 0 || !next.carried.Empty()
	for old := s.controlState.Load(); old == nil || old.sequence < next.sequence; old = s.controlState.Load() {
		if s.controlState.CompareAndSwap(old, next) {
			s.interruptPaused(next)
			break
		}
	}
	return err
}

// writeControl stores a change, after all that the store lacks.
func (s *Service) writeControl(ctx context.Context, change control.Change) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	return s.control.Update(ctx, change)
}

func (s *Service) catchUp(ctx context.Context) error {
	if !s.controlState.Load().behind {
		return nil
	}
	if err := s.deferred.saving.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.deferred.saving.Release(1)
	if !s.controlState.Load().behind {
		return nil // whoever came first has done it
	}
	for _, change := range s.deferred.list() {
		if err := s.control.Update(ctx, change); err != nil {
			return err
		}
		s.deferred.edit(func(all []control.Change) []control.Change { return all[1:] })
	}
	if err := s.loadControl(ctx); err != nil {
		return err
	}
	return cmp.Or(s.control.Update(ctx, s.controlState.Load().carried), s.loadControl(ctx))
}

// updateControl stores a change and puts it in force, or does neither.
func (s *Service) updateControl(ctx context.Context, c control.Change) error {
	if err := cmp.Or(s.writeControl(ctx, c), s.loadControl(ctx)); err != nil {
		return fmt.Errorf("the change could not be stored: %w", err)
	}
	// A new entry needs the identity of its workload, before a restart under another name.
	_ = s.catchUp(ctx) // the next cycle tries again
	return nil
}

// insist puts a change in force even if it cannot be stored, and then returns why.
func (s *Service) insist(ctx context.Context, c control.Change) error {
	updating, cancel := context.WithTimeout(ctx, holdTimeout)
	defer cancel()
	err := s.updateControl(updating, c)
	if err != nil {
		s.deferred.edit(func(all []control.Change) []control.Change { return append(slices.Clip(all), c) })
		_ = s.loadControl(ctx) // which takes the change in even so
	}
	return err
}

// overrides returns those that have not expired, for a workload or, given nil, for any.
func (o *controlState) overrides(w *workload, now time.Time) []schedule.Override {
	var live []schedule.Override
	for _, override := range o.Overrides {
		if now.Before(override.Expires) && (w == nil || w.isCoveredBy(override)) {
			live = append(live, override)
		}
	}
	return live
}

func (w *workload) isCoveredBy(o schedule.Override) bool {
	id := schedule.Identity{Name: w.name}
	switch r := w.role.Load(); {
	case o.Match == nil:
	case r.spec != nil:
		id = r.spec.Identity()
	case r.left != nil:
		id.Namespace = r.left.Ref.Namespace()
	}
	return o.Covers(id)
}

// intent returns what is wanted of a workload's target. A release leaves alone a target that
// is only watched, unless it carries marks.
func (o *controlState) intent(workload string, mode config.Mode, marked bool) schedule.Intent {
	one, asked := o.Released[workload]
	all, askedOfAll := o.Released[""]
	switch released := (asked || askedOfAll) && (mode == config.Enforce || marked); {
	case released && (one.Now || all.Now):
		return schedule.ReleaseNow
	case released:
		return schedule.Release
	case mode == config.Enforce:
		return schedule.Enforce
	}
	return schedule.Shadow
}

// tidyControl stores what the control store lacks, removes expired overrides, and publishes the leader's floors to the other replicas.
func (s *Service) tidyControl(ctx context.Context, now time.Time) {
	if !s.Leading() || !s.tidying.TryLock() {
		return
	}
	defer s.tidying.Unlock()
	if s.updates.Load() != s.controlState.Load().sequence {
		_ = s.loadControl(ctx) // a target that was just taken may need its workload's identity stored
	}
	o := s.controlState.Load()
	var change control.Change
	var expired []schedule.Override
	for _, override := range o.Overrides {
		if !now.Before(override.Expires) {
			change.RemoveOverrides, expired = append(change.RemoveOverrides, override.ID), append(expired, override)
		}
	}
	if s.shared {
		change.Floors, change.DropFloors = s.unpublished(o)
	}
	if change.Empty() && !o.behind {
		return
	}
	if err := s.writeControl(ctx, change); err != nil {
		s.metrics.controlFailures.Inc()
		s.log.Warn("the control store cannot be written", "error", err)
		return
	}
	for _, override := range expired {
		s.auditOverride(override, now, "", "expired")
	}
	_ = s.loadControl(ctx) // the next cycle reports a failure
}
