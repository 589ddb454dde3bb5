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
	r := s.registry.Load()
	for name := range o.Floors {
		if r.Complete && r.byName[name] == nil {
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
	old := s.controlState.Load()
	if s.loadControl(ctx) != nil {
		return // the next cycle reports it
	}
	o := s.controlState.Load()
	if !reflect.DeepEqual(old.Overrides, o.Overrides) || !maps.Equal(old.Released, o.Released) {
		s.enqueue()
	}
	if s.Leading() {
		s.tidyControl(ctx, s.now())
		return
	}
	for _, w := range s.workloads() {
		st := w.status.Load()
		if floor, ok := o.Floors[w.name]; ok && (floor != st.Floor || !st.Decided) || w.role.Load().pulled(o, st.Baseline) != st.Pulled {
			s.publish(w, nil)
		}
	}
}
