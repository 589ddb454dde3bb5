package evaluate

import (
	"fmt"
	"strings"

	"github.com/floorcast/floorcast/schedule"
)

// Paste is the advised settings, as text for the places where they go. A part with nothing to set is empty.
type Paste struct {
	Floorcast  string `json:"floorcast,omitempty"`  // keys of the workload in floorcast's config
	Autoscaler string `json:"autoscaler,omitempty"` // fields of the autoscaler itself
	// Patches make the change to the autoscaler, where its target could be read. They are left for the caller to fill in.
	Patches []schedule.Patch `json:"patches,omitempty"`
}

func paste(w *Workload, today Autoscaler, t Trial) Paste {
	var p Paste
	s := t.Settings
	changed := s.Target != today.Target || s.Min != *today.Min
	if t.Strategy == Floors || t.Strategy == Tuned {
		if s.Objective != 0 {
			p.Floorcast = fmt.Sprintf("objective: %s\n", s.Objective)
		}
		if s.Utilization != 0 {
			p.Floorcast += fmt.Sprintf("utilization: %g\n", s.Utilization)
		}
		if s.Quantile != 0 {
			p.Floorcast += fmt.Sprintf("quantile: %g\n", s.Quantile)
		}
		if w.Contract.Baseline != nil && s.Min != *w.Contract.Baseline {
			p.Floorcast += fmt.Sprintf("baseline: %d\n", s.Min)
		}
		p.Floorcast += fmt.Sprintf("autoscaler:\n  target: %g\n  min: %d\n", s.Target, s.Min)
	}
	if changed {
		p.Autoscaler = autoscalerFields(w, today, s)
	}
	return p
}

// autoscalerFields describes a change to an autoscaler whose metric is not known. The target is given
// for CPU, in the unit of each signal, and as a factor for any other unit.
func autoscalerFields(w *Workload, today Autoscaler, s Settings) string {
	var b strings.Builder
	minKey, cpuKey, loadKey := "minReplicas", "averageUtilization", "averageValue"
	if today.Kind != schedule.HPA && today.Kind != schedule.QueueWorkers {
		minKey, cpuKey, loadKey = "MinSize", "TargetValue", "TargetValue"
	}
	if s.Min != *today.Min {
		fmt.Fprintf(&b, "%s: %d\n", minKey, s.Min)
	}
	switch {
	case s.Target == today.Target:
		return b.String()
	case len(today.Steps) > 0:
		fmt.Fprintf(&b, "# Multiply each alarm's threshold and each step's bounds by %.3g.\n", s.Target/today.Target)
		return b.String()
	}
	b.WriteString("# The target, whichever fits its metric:\n")
	if today.Kind != schedule.QueueWorkers {
		fmt.Fprintf(&b, "#   CPU, if a replica is full at 100%%: %s: %.0f\n", cpuKey, 100*s.Target)
	}
	for i, signal := range w.Contract.Signals {
		full, unit := signal.Capacity, "the load"
		if signal.Queue != nil {
			full, unit = signal.Queue.MaxWait.Seconds()*capacity(signal), "waiting messages"
		}
		if len(w.Signals) > 1 {
			unit += fmt.Sprintf(" of %q", w.Signals[i].Name)
		}
		fmt.Fprintf(&b, "#   %s: %s: %s\n", unit, loadKey, strings.ReplaceAll(Figure(full*s.Target), ",", ""))
	}
	fmt.Fprintf(&b, "#   any other: today's value × %.3g\n", s.Target/today.Target)
	return b.String()
}
