package discover

import (
	"fmt"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// The annotations on an HPA that discovery reads. Each is parsed into a number or a fixed word, so
// that whoever may annotate an HPA still cannot choose a query, a URL or another's target.
const (
	ModeKey     = target.KeyPrefix + "mode" // opts in to the service's watch
	WarmupKey   = target.KeyPrefix + "warmup"
	MaxKey      = target.KeyPrefix + "max"
	CapacityKey = target.KeyPrefix + "capacity"
)

// annotated is what an HPA's annotations set. What they leave out is zero.
type annotated struct {
	mode     config.Mode
	warmup   time.Duration
	max      int
	capacity float64 // cores
}

// over returns the annotations as a workload's own settings, above those that were derived.
func (a annotated) over(derived config.Spec) config.Spec {
	own := config.Spec{Name: derived.Name, Labels: derived.Labels, Target: derived.Target, Mode: a.mode, Derived: &derived, Origin: "an annotation"}
	if a.warmup > 0 {
		own.Warmup = &a.warmup
	}
	if a.max > 0 {
		own.Max = derived.Max
	}
	if a.capacity > 0 {
		own.Signals = []config.Signal{{Name: derived.Signals[0].Name, Capacity: a.capacity}}
	}
	return own
}

// readAnnotations parses an HPA's annotations. For each one that is not valid, it returns a fault
// and keeps the value in last.
func readAnnotations(annotations map[string]string, last annotated) (a annotated, faults []string) {
	invalid := func(key string, valid bool, want string) bool {
		text, set := annotations[key]
		if set && !valid {
			faults = append(faults, fmt.Sprintf("%s is %.64q, but must be %s", key, text, want))
		}
		return set && !valid
	}
	a.mode = config.Mode(annotations[ModeKey])
	if invalid(ModeKey, a.mode == config.Shadow || a.mode == config.Enforce, "shadow or enforce") {
		a.mode = last.mode
	}
	var err error
	a.warmup, err = config.ParseDuration(annotations[WarmupKey])
	if invalid(WarmupKey, err == nil && a.warmup > 0 && a.warmup <= time.Hour, "a duration of up to 1h, such as 90s") {
		a.warmup = last.warmup
	}
	var ok bool
	a.max, ok = target.Count(annotations[MaxKey])
	if invalid(MaxKey, ok && a.max > 0, "a number of replicas above 0") {
		a.max = last.max
	}
	a.capacity = float64(kube.ParseAmount(annotations[CapacityKey]))
	if invalid(CapacityKey, a.capacity > 0, "the CPU at which a pod is full, such as 1500m") {
		a.capacity = last.capacity
	}
	return a, faults
}

// impliedByMarks stands in for the last good annotations of an HPA that this process has not seen
// with any. If it carries a floor, it was enforced, under a cap that allowed that floor.
// Otherwise the result is nil.
func impliedByMarks(annotations map[string]string) *annotated {
	marks, err := target.DecodeMarks(annotations[target.MarksKey])
	if err != nil {
		return nil
	}
	return &annotated{mode: config.Enforce, max: max(1, marks.Floor)}
}
