package evaluate

import (
	"fmt"
	"strings"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// Paste is the advised settings, as text for the places where they go. A part with nothing to set is empty.
type Paste struct {
	Floorcast  string `json:"floorcast,omitempty"`  // keys of the workload in floorcast's config
	Autoscaler string `json:"autoscaler,omitempty"` // fields of the autoscaler itself
	// Overlay says that the config has no entry for the workload, so that its keys go in an overlay. It is left for the caller to fill in.
	Overlay bool `json:"in_overlay,omitempty"`
	// Enforce is the command that enforces the floors, or a comment that says how, where the target itself
	// asks for shadow mode and so outranks the config. It is left for the caller to fill in.
	Enforce string `json:"enforce,omitempty"`
	// Patches make the change to the autoscaler, where its target could be read. They are left for the caller to fill in.
	Patches []schedule.Patch `json:"patches,omitempty"`
}

func paste(w *Workload, today Autoscaler, t Trial) Paste {
	s, c := t.Settings, &w.Contract
	var keys strings.Builder
	if s.Objective != 0 {
		fmt.Fprintf(&keys, "objective: %s", s.Objective)
		if c.SizedByHand() {
			keys.WriteString(" # and remove utilization and quantile")
		}
		keys.WriteString("\n")
	}
	if s.Target == today.Target && s.Min == *today.Min {
		return Paste{Floorcast: keys.String()}
	}
	if c.Baseline != nil && s.Min != *c.Baseline {
		fmt.Fprintf(&keys, "baseline: %d\n", s.Min)
	}
	// What floorcast reads from the target is better left out of the config, where it would go stale.
	var own strings.Builder
	if s.Target != today.Target && (w.Live == nil || w.Stated.Target != 0 || w.Autoscaler.Target == 0) {
		fmt.Fprintf(&own, "  target: %g\n", s.Target)
	}
	if s.Min != *today.Min && (w.Live == nil || w.Stated.Min != nil) {
		fmt.Fprintf(&own, "  min: %d\n", s.Min)
	}
	if today.Before == (simulate.Before{}) && (t.Strategy == Floors || t.Strategy == Tuned) {
		fmt.Fprintf(&own, "  before: {target: %g, min: %d}\n", today.Target, *today.Min)
	}
	if own.Len() > 0 {
		keys.WriteString("autoscaler:\n" + own.String())
	}
	return Paste{Floorcast: keys.String(), Autoscaler: autoscalerFields(w, today, s)}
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
	b.WriteString("# The target. For its metric, take one:\n")
	if today.Kind != schedule.QueueWorkers {
		fmt.Fprintf(&b, "# %s: %.0f (CPU, if full at 100%%)\n", cpuKey, 100*s.Target)
	}
	for i, signal := range w.Contract.Signals {
		full, unit := signal.Capacity, "load"
		if signal.Queue != nil {
			full, unit = signal.Queue.MaxWait.Seconds()*signal.FullAt(), "waiting messages"
		}
		if len(w.Signals) > 1 {
			unit += fmt.Sprintf(" of %q", w.Signals[i].Name)
		}
		fmt.Fprintf(&b, "# %s: %s (%s a replica)\n", loadKey, strings.ReplaceAll(prose.Figure(full*s.Target), ",", ""), unit)
	}
	fmt.Fprintf(&b, "# or today's value × %.3g\n", s.Target/today.Target)
	return b.String()
}
