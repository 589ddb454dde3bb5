package service

import (
	"context"
	"maps"
	"reflect"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// orders are the control store as it was last read.
type orders struct {
	store.ControlState
	revision int64 // every custody saved up to this count is in it
}

func (s *Service) loadOrders(ctx context.Context) error {
	revision := s.updates.Add(1)
	state, err := s.control.Load(ctx)
	if err != nil {
		return err
	}
	next := &orders{ControlState: state, revision: revision}
	for old := s.orders.Load(); old == nil || old.revision < revision; old = s.orders.Load() {
		if s.orders.CompareAndSwap(old, next) {
			break
		}
	}
	return nil
}

// overrides returns those in force for a workload, or for any if the name is empty.
func (o *orders) overrides(workload string, now time.Time) []schedule.Override {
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
func (o *orders) intent(workload string, mode config.Mode, marked bool) schedule.Intent {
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

// tidyOrders removes expired overrides, and publishes the leader's floors to the other replicas.
func (s *Service) tidyOrders(ctx context.Context, now time.Time) {
	if !s.Leading() {
		return
	}
	o := s.orders.Load()
	var change store.Change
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
	_ = s.loadOrders(ctx) // the next cycle reports a failure
}

func (s *Service) unpublished(o *orders) (changed map[string]int, gone []string) {
	changed = map[string]int{}
	for _, st := range s.Statuses() {
		if floor, ok := o.Floors[st.Name]; st.Decided && (!ok || floor != st.Floor) {
			changed[st.Name] = st.Floor
		}
	}
	for name := range o.Floors {
		if s.roster.get(name) == nil && s.plan.Load().complete() {
			gone = append(gone, name)
		}
	}
	return changed, gone
}

// Lead lets the service write to targets until ctx ends. It is for replicas that elect a leader.
func (s *Service) Lead(ctx context.Context) {
	s.term.Store(&ctx)
	s.log.Info("this replica leads")
	s.enqueue()
	<-ctx.Done()
	s.log.Info("this replica no longer leads")
}

// Leading reports whether this replica writes to targets.
func (s *Service) Leading() bool {
	term := s.term.Load()
	return term != nil && (*term).Err() == nil
}

// follow takes up what other replicas have stored: the leader's floors, and people's orders.
func (s *Service) follow(ctx context.Context) {
	old := s.orders.Load()
	if s.loadOrders(ctx) != nil {
		return // the next cycle reports it
	}
	o := s.orders.Load()
	if !reflect.DeepEqual(old.Overrides, o.Overrides) || !maps.Equal(old.Released, o.Released) {
		s.enqueue()
	}
	if s.Leading() {
		s.tidyOrders(ctx, s.now())
		return
	}
	for _, w := range s.roster.all() {
		old := w.status.Load()
		if st := s.asLeader(*old, w.role.Load(), o); st.Floor != old.Floor || st.Pulled != old.Pulled || st.Decided != old.Decided {
			w.status.CompareAndSwap(old, new(st))
			s.watchers.signal(w.name)
		}
	}
}

// asLeader puts the leader's floor in place of this replica's own.
func (s *Service) asLeader(st Status, r *role, o *orders) Status {
	if floor, ok := o.Floors[st.Name]; ok {
		st.Floor, st.Decided = floor, true
	}
	st.Pulled = r.pulled(o, st.Baseline)
	return st
}
