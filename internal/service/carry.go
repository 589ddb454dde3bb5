package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/fleet"
)

// carry has the control state follow the workloads of a resolution, before any of them takes a step.
// It reports whether they differ from the last ones, so that the held targets may too.
func (r *resolver) carry(resolution *fleet.Resolution) bool {
	configured := slices.DeleteFunc(slices.Clone(resolution.Workloads), func(w fleet.Workload) bool { return w.Config == nil })
	if slices.Equal(configured, r.indexed) {
		return false
	}
	r.indexed = configured
	workloads := make([]control.Workload, len(configured))
	for i, w := range configured {
		workloads[i] = control.Workload{Name: w.Name, Load: loadDigest(w.Config), Enforced: w.Config.Mode == config.Enforce, Member: w.Entry.IsFleet()}
		if w.Config.Target != nil {
			workloads[i].Ref = *w.Config.Target
		}
	}
	r.index.Store(new(control.NewIndex(workloads)))
	_ = r.loadControl(context.Background()) // it reads memory, and the next cycle reports a failure
	for _, id := range r.controlState.Load().carried.Drop {
		if t := r.targetStates[id]; t != nil {
			t.moved.Store(true)
			delete(r.targetStates, id)
		}
	}
	return true
}

// loadDigest is the same for workloads that need the same replicas for the same queries, on one kind of target.
func loadDigest(w *config.Workload) string {
	text := []byte(w.MemberName())
	if w.Target != nil {
		text = append(text, " "+w.Target.Kind()...)
	}
	for i, signal := range w.Signals {
		text = fmt.Appendf(text, "\n%s %v", w.Feed(i).ID, signal.Capacity)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}
