package check

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

const targetTimeout = time.Minute

// target reads the target and tries its permissions. What stops only a write is a warning in shadow mode.
func (x *inspection) target(ctx context.Context, tryPermissions bool) {
	situation := schedule.Situation{Instance: x.config.Instance, Intent: schedule.Enforce}
	defer func() { x.status = schedule.Assess(&x.contract, situation, x.Now) }()
	ref := x.w.Target
	if ref == nil {
		return
	}
	x.out.Target = &Target{Name: ref.String()}
	ctx, cancel := context.WithTimeout(ctx, targetTimeout)
	defer cancel()

	var seen schedule.Observation
	t, unread := x.Targets.Open(*ref, x.w.Name)
	if unread == nil {
		seen, unread = t.Observe(ctx)
	}
	var denied error
	if tryPermissions {
		denied = x.Targets.Check(ctx, *ref)
	}
	if unread != nil {
		// A member of a fleet whose target was deleted is retired, and leaves its history behind.
		retired := x.w.ForEach != "" && errors.Is(unread, schedule.ErrTargetMissing) && !x.answers.current(x.w.MemberName(), x.Now)
		x.add(problemIf(!retired), "target", "%v", cmp.Or(denied, unread))
		return
	}
	situation.Observation = &seen
	x.describe(seen, schedule.Assess(&x.contract, situation, x.Now), denied)
}

func (x *inspection) describe(seen schedule.Observation, status schedule.TargetStatus, denied error) {
	writing := problemIf(x.w.Mode == config.Enforce)
	if denied != nil {
		x.add(writing, "target", "%v", denied)
	}
	if seen.Blind {
		return
	}
	x.out.Target.Min, x.out.Target.Baseline = &seen.Min, &status.Baseline
	if status.Bounded {
		x.out.Target.Max = &status.Max
	}
	if seen.Replicas != schedule.Unknown {
		x.out.Running = &seen.Replicas
	}
	if barred := cmp.Or(seen.Illegible, seen.Refusal); barred != "" {
		x.add(writing, "target", "%s", barred)
	}
	switch status.Standing {
	case schedule.Foreign:
		x.add(writing, "target", "the instance %q holds it, so this one will not write to it; release it there first", status.Holder)
	case schedule.Released:
		x.add(Warning, "target", "it was released, and no floor is written until `floorcast resume`")
	}
	if seen.Inert != "" {
		x.add(Warning, "target", "a floor has no effect now: %s", seen.Inert)
	}
	if seen.Manager != "" {
		x.add(Warning, "target", "%s manages it and may undo a floor; docs/targets.md has the setting that leaves the minimum alone", seen.Manager)
	}
	for _, note := range seen.Notes {
		x.add(Warning, "target", "%s", note)
	}
	if seen.Unread != nil && denied == nil { // a check of the permissions has met the same failure
		x.add(Warning, "target", "%v", seen.Unread)
	}
}
