package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// The annotations or tags on an autoscaler that discovery reads. Each is parsed into a number or a
// fixed word, so that whoever may set them still cannot choose a query, a URL or another's target.
const (
	ModeKey   = target.KeyPrefix + "mode" // opts in to the service's watch
	warmupKey = target.KeyPrefix + "warmup"
	maxKey    = target.KeyPrefix + "max"
)

var ownersKeys = []string{ModeKey, warmupKey, maxKey, target.CapacityKey, target.BaselineKey}

// unknownAnnotations names the annotations under floorcast's prefix that mean nothing to it.
func unknownAnnotations(annotations map[string]string) string {
	var unknown []string
	for key := range annotations {
		if strings.HasPrefix(key, target.KeyPrefix) && key != target.MarksKey && !slices.Contains(ownersKeys, key) {
			unknown = append(unknown, key)
		}
	}
	if unknown == nil {
		return ""
	}
	slices.Sort(unknown)
	return fmt.Sprintf("floorcast ignores %s; it knows only %s", strings.Join(unknown, " and "), strings.Join(ownersKeys, ", "))
}

// annotated is what an autoscaler's annotations set. What they leave out is zero.
type annotated struct {
	mode     config.Mode
	warmup   time.Duration
	max      int
	capacity float64 // of the first signal, which is CPU if there is one
}

// over returns the annotations as a workload's own settings, above those that were derived.
func (a annotated) over(derived config.Spec) config.Spec {
	own := config.Spec{Name: derived.Name, Labels: derived.Labels, Target: derived.Target, Mode: a.mode, Derived: &derived, Origin: "an annotation"}
	if a.warmup > 0 {
		own.Warmup = &a.warmup
	}
	if a.max > 0 {
		own.Max = min(a.max, cmp.Or(derived.Autoscaler.Max, a.max))
	}
	if i := slices.IndexFunc(derived.Signals, func(s config.Signal) bool { return s.Threshold > 0 }); a.capacity > 0 && i >= 0 {
		own.Signals = []config.Signal{{Name: derived.Signals[i].Name, Capacity: a.capacity}}
	}
	return own
}

// readAnnotations parses an autoscaler's annotations. It names each one that is not valid among the
// faults, and keeps its value in last.
func readAnnotations(annotations map[string]string, last annotated) (a annotated, faults string) {
	var all []string
	invalid := func(key string, valid bool, want string) bool {
		text, set := annotations[key]
		if set && !valid {
			all = append(all, fmt.Sprintf("%s is %.64q, but must be %s", key, text, want))
		}
		return set && !valid
	}
	a.mode = config.Mode(annotations[ModeKey])
	if invalid(ModeKey, a.mode == config.Shadow || a.mode == config.Enforce, "shadow or enforce") {
		a.mode = last.mode
	}
	var err error
	a.warmup, err = config.ParseDuration(annotations[warmupKey])
	if invalid(warmupKey, err == nil && a.warmup > 0 && a.warmup <= time.Hour, "a duration of up to 1h, such as 90s") {
		a.warmup = last.warmup
	}
	var ok bool
	a.max, ok = target.Count(annotations[maxKey])
	if invalid(maxKey, ok && a.max > 0, "a number of replicas above 0") {
		a.max = last.max
	}
	a.capacity = float64(kube.ParseAmount(annotations[target.CapacityKey]))
	if invalid(target.CapacityKey, a.capacity > 0, "the load at which a replica is full, such as 80, or 1500m of CPU") {
		a.capacity = last.capacity
	}
	return a, strings.Join(all, "; ")
}

// impliedByMarks stands in for the last good annotations of an autoscaler that this process has not
// seen with any. If it carries a floor, it was enforced, under a cap that allowed that floor.
// Otherwise the result is nil.
func impliedByMarks(annotations map[string]string) *annotated {
	marks, err := target.DecodeMarks(annotations[target.MarksKey])
	if err != nil {
		return nil
	}
	return &annotated{mode: config.Enforce, max: max(1, marks.Floor)}
}
