package evaluate

import (
	"fmt"
	"slices"

	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// assumed returns what the replay takes for granted about today's autoscaler, each to follow "Assumed:".
func (w *Workload) assumed() []string {
	stated, today := w.Autoscaler, w.Autoscaler.WithDefaults(&w.Contract)
	var all []string
	switch {
	case today.Kind == schedule.QueueWorkers && len(today.Behavior.ScaleUp.Policies) == 0 && today.Behavior.ScaleUp.Stabilization == nil:
		all = append(all, "that today's workers follow the backlog with no damping, which overstates the saving if yours are damped")
	case stated.Kind == "" && today.Kind == schedule.HPA && (w.Live == nil || w.Live.Kind == ""):
		all = append(all, "that today's autoscaler is an HPA")
	case len(stated.Steps) == 0 && len(today.Steps) > 0:
		all = append(all, "that the autoscaler has the usual steps around its target")
	}
	switch {
	case stated.Target > 0:
	case today.Kind == schedule.QueueWorkers:
		all = append(all, "a worker for each backlog that it clears in the longest wait")
	default:
		all = append(all, "a target of "+prose.Percent(today.Target))
	}
	if stated.Min == nil && w.Contract.Baseline == nil {
		all = append(all, fmt.Sprint("a minimum of ", *today.Min))
	}
	return slices.Concat(all, w.Assumed)
}
