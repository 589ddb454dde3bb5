package service

import (
	"context"
	"maps"
	"reflect"
	"time"
)

// followEvery is how often a replica looks at what the others have put in the shared control store.
const followEvery = time.Second

// unpublished returns the floors that the other replicas lack, and the workloads that have gone.
func (s *Service) unpublished(o *controlState) (changed map[string]int, gone []string) {
	changed = map[string]int{}
	for _, st := range s.Statuses() {
		if floor, ok := o.Floors[st.Name]; st.Decided && (!ok || floor != st.Floor) {
			changed[st.Name] = st.Floor
		}
	}
	complete := s.plan.Load().complete()
	for name := range o.Floors {
		if complete && s.roster.get(name) == nil {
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

// follow takes up what other replicas have stored: the leader's floors, and people's overrides and releases.
func (s *Service) follow(ctx context.Context) {
	old := s.orders.Load()
	if s.loadControl(ctx) != nil {
		return // the next cycle reports it
	}
	o := s.orders.Load()
	if !reflect.DeepEqual(old.Overrides, o.Overrides) || !maps.Equal(old.Released, o.Released) {
		s.enqueue()
	}
	if s.Leading() {
		s.tidyControl(ctx, s.now())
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
func (s *Service) asLeader(st Status, r *role, o *controlState) Status {
	if floor, ok := o.Floors[st.Name]; ok {
		st.Floor, st.Decided = floor, true
	}
	st.Pulled = r.pulled(o, st.Baseline)
	return st
}
