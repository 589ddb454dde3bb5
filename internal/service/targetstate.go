package service

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A targetState is what the service remembers of one target, whichever workload names it.
type targetState struct {
	id        string
	turn      sync.Mutex       // held from observing the target to storing what was written
	watchedIn *context.Context // under turn: the term in which this process last saw the target, as its writer
	moved     atomic.Bool      // its floor has been carried to another ID

	// Only the resolver uses these two, which are of the last workload to name the target.
	workload string
	opened   opened

	mu        sync.Mutex
	ownership schedule.Ownership
	unsaved   bool               // the control store lacks it
	stored    schedule.Ownership // what the control store has, as far as we know
	revision  int64              // of [Service.updates] when it was last saved
}

// An opened target is ready to be observed.
type opened struct {
	ref    *target.Ref
	label  string
	target schedule.Target
}

func (o *opened) open(targets Targets, ref target.Ref, workload string) error {
	t, err := targets.Open(ref, workload)
	if err != nil {
		return fmt.Errorf("workload %q: %w", workload, err)
	}
	*o = opened{ref: &ref, label: ref.String(), target: t}
	return nil
}

// unreachable stands for a held target whose address is lost. It counts as missing, which ends the hold.
type unreachable struct{ cause error }

func (u unreachable) Observe(context.Context) (schedule.Observation, error) {
	return schedule.Observation{}, fmt.Errorf("%w: its address is no longer known, so it keeps its last floor: %w", schedule.ErrTargetMissing, u.cause)
}

func (u unreachable) Apply(context.Context, schedule.Write) error { return u.cause }

// recall returns the ownership: that of the control store, which other replicas write too, unless ours is newer.
func (h *targetState) recall(o *controlState) schedule.Ownership {
	h.mu.Lock()
	defer h.mu.Unlock()
	// An unsaved ownership gives way once the store has changed, as under a new leader.
	if stored := o.Held[h.id].Ownership; h.revision <= o.revision && (!h.unsaved || stored != h.stored) {
		h.ownership, h.stored, h.unsaved = stored, stored, false
	}
	return h.ownership
}

// idle reports whether nothing would be lost with h.
func (h *targetState) idle() bool {
	if !h.turn.TryLock() {
		return false
	}
	defer h.turn.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.ownership.Held
}

// hold makes ownership durable. If it cannot, it is kept in memory and tried again at the next step.
func (s *Service) hold(ctx context.Context, w *workload, r *role, ownership schedule.Ownership) {
	h := r.targetState
	held := control.Held{Workload: w.name, Ref: *r.ref, Ownership: ownership}
	if r.left != nil {
		held.Workload = r.left.Workload
	}
	if s.shared || held.Settled() {
		held = held.WithoutSecrets()
	}
	stored, known := s.controlState.Load().Held[h.id]
	h.mu.Lock()
	due := h.unsaved || ownership != h.ownership || known && held.Ref.Webhook != nil && !reflect.DeepEqual(stored.Ref, held.Ref)
	h.ownership, h.unsaved = ownership, due
	h.mu.Unlock()
	if !due || h.moved.Load() {
		return
	}

	change := control.Change{Drop: []string{h.id}}
	if ownership.Held {
		change = control.Change{Hold: map[string]control.Held{h.id: held}}
	}
	updating, cancel := context.WithTimeout(ctx, holdTimeout)
	defer cancel()
	err := s.writeControl(updating, change)
	if err != nil && ctx.Err() == nil {
		s.metrics.controlFailures.Inc()
		s.log.Debug("a held target could not be recorded", "workload", w.name, "error", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unsaved, h.revision = err != nil, s.updates.Add(1); err == nil {
		h.stored = ownership
	}
}
