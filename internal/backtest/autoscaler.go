package backtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

// Targets opens the targets whose autoscalers are replayed. They are only read.
type Targets interface {
	Open(ref target.Ref, workload string) (schedule.Target, error)
}

const observeTimeout = 20 * time.Second

// A liveTarget is a workload's target, as it was read for a replay.
type liveTarget struct {
	evaluate.Live
	ref      target.Ref
	declared bool // its baseline is in a tag or an annotation
}

// observe returns nil where there is no target that shows an autoscaler.
func observe(ctx context.Context, targets Targets, spec *config.Workload) (*liveTarget, error) {
	if targets == nil || spec == nil || spec.Target == nil {
		return nil, nil
	}
	t, err := targets.Open(*spec.Target, spec.Name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	seen, err := t.Observe(ctx)
	if err != nil || seen.Blind {
		return nil, err
	}
	baseline := schedule.Assess(nil, schedule.Situation{Observation: &seen}, time.Time{}).Baseline
	live := evaluate.Live{Reaction: seen.Reaction, Min: baseline, Max: seen.Max, CPURequest: spec.CPURequest}
	return &liveTarget{Live: live, ref: *spec.Target, declared: seen.Declared != nil}, nil
}

// follow completes the workload's autoscaler from the target, and returns where the two disagree.
func (t *liveTarget) follow(w *evaluate.Workload) (notes []string) {
	stated := w.Autoscaler
	w.Autoscaler, w.Live, w.Stated = stated.Following(t.Live, &w.Contract), &t.Live, stated
	if stated.Target == 0 {
		w.Assumed = append(w.Assumed, t.Assumed(&w.Contract)...)
	}
	if stated.Min != nil && *stated.Min != t.Min {
		notes = append(notes, fmt.Sprintf("The replay takes the minimum of %d that you state, but %s has %d.", *stated.Min, t.ref, t.Min))
	}
	return notes
}

// keepCapacities adds the assumed capacities to advice that changes the autoscaler's target, since
// each would otherwise move with it.
func keepCapacities(spec *config.Workload, r *evaluate.Result) {
	if spec == nil || r.Verdict.Paste.Autoscaler == "" || !slices.ContainsFunc(spec.Signals, config.Signal.AssumesCapacity) {
		return
	}
	r.Verdict.Paste.Floorcast += "signals:\n"
	for i, s := range spec.Contract().Signals {
		if spec.Signals[i].AssumesCapacity() {
			r.Verdict.Paste.Floorcast += fmt.Sprintf("  - {name: %q, capacity: %.6g} # assumed\n", s.Name, s.Capacity)
		}
	}
}

// enforcement returns the step that takes a discovered workload out of the shadow mode that its owner
// has asked for, which no overlay can, or "" if there is none to take.
func enforcement(own config.Spec) string {
	switch {
	case own.Derived == nil:
	case own.Annotated != nil && own.Mode == config.Shadow:
		return "# Set mode: enforce in its ScalingContract.\n"
	case cmp.Or(own.Mode, cmp.Or(own.Annotated, &own).Mode) == config.Shadow:
		return driver.Tagging(*own.Target, discover.ModeKey, string(config.Enforce)) + "\n"
	}
	return ""
}

// patch replaces the description of an advised change with the patches that make it. Where it cannot
// write them all, it writes none, since half of the advice can do harm.
func (t *liveTarget) patch(w *evaluate.Workload, r *evaluate.Result) error {
	paste := &r.Verdict.Paste
	if paste.Autoscaler == "" {
		return nil
	}
	today, advised := r.Scaling.Trial(evaluate.Reactive).Settings, r.Scaling.Trial(r.Verdict.Advised).Settings
	change := schedule.Retuning{Aims: t.Aims, Declared: t.declared}
	if advised.Min != today.Min {
		change.Min = &advised.Min
		if t.declared && (t.ref.ASG != nil || t.ref.ECS != nil) {
			r.Notes = append(r.Notes, fmt.Sprintf("Also set its tag %s to %d.", target.BaselineKey, advised.Min))
		}
	}
	if advised.Target != today.Target {
		if change.Values, change.Cores = t.Retargeted(w.Autoscaler.Target, advised.Target, &w.Contract); change.Values == nil {
			return nil
		}
	}
	patches, err := driver.Patches(t.ref, change)
	if len(patches) == 0 || err != nil {
		return err
	}
	var text []string
	for _, p := range patches {
		text = append(text, "# "+p.Command+"FILE\n"+p.Body)
	}
	paste.Autoscaler, paste.Patches = strings.Join(text, "\n"), patches
	return nil
}
