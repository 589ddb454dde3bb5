package evaluate

import (
	"fmt"
	"strings"
)

// Paste is the advised settings, as text for the places where they go. A part with nothing to set is empty.
type Paste struct {
	Floorcast  string `json:"floorcast,omitempty"`  // keys of the workload in floorcast's config
	Autoscaler string `json:"autoscaler,omitempty"` // fields of the autoscaler itself
}

func paste(w *Workload, today Autoscaler, t Trial) Paste {
	var p Paste
	s := t.Settings
	changed := s.Target != today.Target || s.Min != *today.Min
	if s.Quantile > 0 {
		p.Floorcast = fmt.Sprintf("utilization: %g\nquantile: %g\n", s.Utilization, s.Quantile)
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

// autoscalerFields writes the target in the unit of each signal, and as a factor for any other unit.
func autoscalerFields(w *Workload, today Autoscaler, s Settings) string {
	var b strings.Builder
	minKey, targetKey := "minReplicas", "averageValue"
	if today.Kind != HPA && today.Kind != QueueWorkers {
		minKey, targetKey = "MinSize", "TargetValue"
	}
	fmt.Fprintf(&b, "%s: %d\n", minKey, s.Min)
	if s.Target == today.Target {
		return b.String()
	}
	if len(today.Steps) > 0 {
		fmt.Fprintf(&b, "# multiply each alarm's threshold and each step's bounds by %.3g\n", s.Target/today.Target)
		return b.String()
	}
	for i, signal := range w.Contract.Signals {
		full, unit := signal.Capacity, "load"
		if signal.Queue != nil {
			full, unit = signal.Queue.MaxWait.Seconds()*capacity(signal), "waiting messages"
		}
		if len(w.Signals) > 1 {
			unit += fmt.Sprintf(" of %q", w.Signals[i].Name)
		}
		fmt.Fprintf(&b, "%s: %s # %s a replica\n", targetKey, strings.ReplaceAll(Figure(full*s.Target), ",", ""), unit)
	}
	fmt.Fprintf(&b, "# in another unit: today's × %.3g\n", s.Target/today.Target)
	return b.String()
}
