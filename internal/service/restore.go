package service

import (
	"context"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
)

// maxUndone is how many undone floors can queue. Any more wait for the next cycle.
const maxUndone = 1024

// Undone asks [Service.Run] to step the target's workload at once, because another writer has
// lowered its minimum. An HPA would remove the replicas long before the next cycle. It never blocks.
func (s *Service) Undone(ref target.Ref) {
	select {
	case s.undone <- ref:
	default:
	}
}

func (s *Service) restore(ctx context.Context, ref target.Ref) {
	id := ref.ID("") // that of a Kubernetes target names no workload
	for _, w := range s.workloads() {
		if r := w.role.Load(); r.mode == config.Enforce && r.targetState != nil && r.targetState.id == id {
			s.tick()
			s.stepNow(ctx, []*workload{w}, false)
			return
		}
	}
}
