package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/floorcast/floorcast/internal/prose"
)

// assumedTarget is the share of capacity at which an autoscaler is taken to aim, where nothing says more.
const assumedTarget = 0.7

// LeftOut says why some of the autoscaler's metrics have no signal.
func (w *Workload) LeftOut() []string { return w.derived.leftOut }

// remarks returns what was taken for granted and no layer has corrected, and what was left out.
func (w *Workload) remarks() (remarks []string) {
	for _, text := range w.derived.assumptions {
		remarks = append(remarks, "it assumes "+text)
	}
	for _, text := range w.derived.leftOut {
		remarks = append(remarks, "one metric of its autoscaler is not forecast: "+text)
	}
	return remarks
}

// AssumesCapacity reports whether the signal's capacity follows from its threshold.
func (s Signal) AssumesCapacity() bool { return s.Threshold > 0 && s.Capacity == 0 }

// Unfinished reports whether the signal still lacks what discovery could not give it.
func (s Signal) Unfinished() bool {
	return s.Missing != "" && (s.Query == "" || s.Queue != nil && s.Queue.PerMessage == 0)
}

// leaveOutUnfinished removes the signals that discovery began and no layer has finished.
func (w *Workload) leaveOutUnfinished() {
	for _, s := range w.Signals {
		if s.Unfinished() {
			w.derived.leftOut = append(w.derived.leftOut, s.Missing)
		}
	}
	w.Signals = slices.DeleteFunc(w.Signals, Signal.Unfinished)
}

// applyThresholds takes a capacity that is not given from the autoscaler's target, or else that
// target from the capacities. The autoscaler follows the signal that asks for most replicas.
func (w *Workload) applyThresholds(at field) {
	d, stated := w.derived, w.Autoscaler.Target
	for i, s := range w.Signals {
		at := at.key("signals").index(i).key("threshold")
		if s.Threshold == 0 || !at.require(s.Threshold > 0, "cannot be negative") || !at.require(s.Queue == nil, "does not go with queue") {
			continue
		}
		capacity := &d.contract.Signals[i].Capacity
		if s.Capacity == 0 {
			*capacity = s.Threshold / cmp.Or(stated, assumedTarget)
		}
		switch {
		case stated != 0 || *capacity <= 0:
			continue
		case s.Capacity == 0:
			d.assumptions = append(d.assumptions, fmt.Sprintf(
				"that the threshold of %g on signal %q is %.0f%% of what a replica can carry, which makes that %.6g (to correct it, set the signal's capacity or autoscaler.target)",
				s.Threshold, s.Name, 100*assumedTarget, *capacity))
		}
		share := math.Round(1e6*s.Threshold / *capacity) / 1e6
		w.Autoscaler.Target = min(share, cmp.Or(w.Autoscaler.Target, 1))
	}
}

// noteGuesses records the settings that discovery did not read, but learned or guessed.
func (w *Workload) noteGuesses() {
	found := w.Derived
	if found == nil {
		return
	}
	assume := func(uncorrected bool, format string, args ...any) {
		if uncorrected {
			w.derived.assumptions = append(w.derived.assumptions, fmt.Sprintf(format, args...))
		}
	}
	for _, s := range w.Signals {
		if i := signalNamed(found.Signals, s.Name); i >= 0 && s.Queue != nil && found.Signals[i].Queue != nil {
			q := found.Signals[i].Queue
			assume(s.Queue.PerMessage == q.PerMessage, "that a message of signal %q takes %v, as it did under a backlog (queue.per_message)", s.Name, q.PerMessage)
			assume(s.Queue.MaxWait == q.MaxWait, "that a message of signal %q may wait %v (queue.max_wait)", s.Name, prose.Duration(q.MaxWait))
		}
	}
	assume(found.Autoscaler.Max == 0 && found.Max > 0 && w.Max == found.Max, "a max of %d, since the autoscaler has none", w.Max)
}
