package service

import (
	"context"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule"
)

// A controlState is the control store as it was last read.
type controlState struct {
	control.State
	revision int64 // every ownership saved up to this count is in it
}

func (s *Service) loadControl(ctx context.Context) error {
	revision := s.updates.Add(1)
	state, err := s.control.Load(ctx)
	if err != nil {
		return err
	}
	next := &controlState{State: state, revision: revision}
	for old := s.controlState.Load(); old == nil || old.revision < revision; old = s.controlState.Load() {
		if s.controlState.CompareAndSwap(old, next) {
			break
		}
	}
	return nil
}

// overrides returns those in force for a workload, or for any if the name is empty.
func (o *controlState) overrides(workload string, now time.Time) []schedule.Override {
	var active []schedule.Override
	for _, override := range o.Overrides {
		if override.Active(now) && (workload == "" || override.Covers(workload)) {
			active = append(active, override)
		}
	}
	return active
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

// tidyControl removes expired overrides, and publishes the leader's floors to the other replicas.
func (s *Service) tidyControl(ctx context.Context, now time.Time) {
	if !s.Leading() || !s.tidying.TryLock() {
		return
	}
	defer s.tidying.Unlock()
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
	if len(expired)+len(change.Floors)+len(change.DropFloors) == 0 {
		return
	}
	if err := s.control.Update(ctx, change); err != nil {
		s.metrics.controlFailures.Inc()
		s.log.Warn("the control store cannot be written", "error", err)
		return
	}
	for _, override := range expired {
		s.auditOverride(override, now, "", "expired")
	}
	_ = s.loadControl(ctx) // the next cycle reports a failure
}
