package aws

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A Target is the minimum of one group or service.
type Target struct {
	resource resource
	raised   atomic.Bool // it was above its baseline when last observed
}

// A resource is what differs between a group and a service.
type resource interface {
	// read describes it, with others, or alone and at this moment if fresh is set.
	read(ctx context.Context, fresh bool) (schedule.Observation, error)
	// rollingOut asks about a rollout that read cannot see. It takes a call for each resource.
	rollingOut(ctx context.Context) (bool, error)
	obstacle(ctx context.Context) (string, error)
	setMinimum(ctx context.Context, n int) error
	setMarks(ctx context.Context, text string) error
	removeMarks(ctx context.Context) error
	forget()
}

// Observe reads the target, from a describe that it shares with others.
func (t *Target) Observe(ctx context.Context) (schedule.Observation, error) {
	o, err := t.resource.read(ctx, false)
	if err != nil {
		return o, err
	}
	// A rollout only holds up a fall, so it matters only while the minimum can fall. That includes
	// the cycle in which the marks are gone: one Terraform run may delete them and start a refresh.
	raised := o.Marks != nil && o.Min > o.Marks.Baseline
	if wasRaised := t.raised.Swap(raised); !o.Rollout && (raised || wasRaised && o.Marks == nil) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		var unknown error
		if o.Rollout, unknown = t.resource.rollingOut(ctx); unknown != nil {
			o.Rollout, o.Unread = true, fmt.Errorf("a rollout cannot be ruled out, so the floor does not fall: %w", unknown)
		}
	}
	return o, nil
}

// Check makes every reading call. AWS has no dry run for the writing ones.
func (t *Target) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	_, err := t.resource.read(ctx, false)
	if err == nil {
		_, err = t.resource.rollingOut(ctx)
	}
	return err
}

// Apply takes two calls, in an order that never leaves a floor without its marks: those are set
// before the minimum, and removed after it. AWS has no conditional write, so Apply first reads
// the target anew.
func (t *Target) Apply(ctx context.Context, w schedule.Write) error {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	now, err := t.resource.read(ctx, true)
	if err != nil {
		return err
	}
	if err := target.Admit(w, now); err != nil {
		return err
	}
	if now.Illegible != "" || now.Marks != nil && w.Marks != nil && now.Marks.Instance != w.Marks.Instance {
		return schedule.ErrConflict
	}

	defer t.resource.forget() // even a call that fails may have taken effect
	if w.Marks != nil && (now.Marks == nil || *now.Marks != *w.Marks) {
		text, err := target.EncodeMarks(*w.Marks)
		if err != nil {
			return err
		}
		if err := t.resource.setMarks(ctx, text); err != nil {
			return err
		}
	}
	if w.Min != now.Min {
		if err := t.resource.setMinimum(ctx, w.Min); err != nil {
			return err
		}
	}
	if w.Marks == nil && now.Marks != nil {
		return t.resource.removeMarks(ctx)
	}
	return nil
}

// readTags sets all of o that comes from tags.
func readTags(o *schedule.Observation, tags map[string]string) {
	target.ReadMarks(o, tags)
	for key, value := range tags {
		switch strings.ToLower(key + "=" + value) {
		case "managedby=terraform", "managed-by=terraform", "managed_by=terraform", "terraform=true":
			o.Manager = "Terraform"
		}
	}
	if tags["aws:cloudformation:stack-name"] != "" {
		o.Manager = "CloudFormation"
	}
}

// rules are the scaling policies and the scheduled actions of one group or service.
type rules struct {
	scalesIn  bool
	reaction  schedule.Reaction
	schedules []string // the scheduled actions' names
}

func addSchedule(all map[string]rules, resource, action *string) {
	r := all[sdk.ToString(resource)]
	r.schedules = append(r.schedules, sdk.ToString(action))
	all[sdk.ToString(resource)] = r
}

// A rulesCache holds the rules of a whole Region, because AWS describes those for one resource or for all.
type rulesCache = batch[map[string]rules]

const wholeRegion = ""

func newRulesCache(a *Account, read func(ctx context.Context, into map[string]rules) error) *rulesCache {
	return &rulesCache{size: 1, maxAge: rulesSlowdown * a.maxAge, describe: func(ctx context.Context, _ []string) (map[string]map[string]rules, error) {
		all := map[string]rules{}
		return map[string]map[string]rules{wholeRegion: all}, read(ctx, all)
	}}
}

const noScaleIn = "no policy scales it in, so what a floor adds would stay; add a target tracking or step policy that scales in"

func applyRules(ctx context.Context, cache *rulesCache, name string, o *schedule.Observation, scaledInOtherwise bool) error {
	all, err := cache.get(ctx, wholeRegion, false)
	if err != nil {
		return err
	}
	r := all[name]
	r.reaction.Warmup = cmp.Or(r.reaction.Warmup, o.Reaction.Warmup) // a policy's own comes before the group's
	o.Reaction = r.reaction
	if !r.scalesIn && !scaledInOtherwise && o.Refusal == "" {
		o.Refusal = noScaleIn
	}
	if r.schedules != nil {
		o.Notes = append(o.Notes, fmt.Sprintf("scheduled actions also manage it (%s); each minimum that they set becomes the baseline", strings.Join(r.schedules, ", ")))
	}
	return nil
}

// shrinks reports whether a step or simple policy's adjustment can lower the capacity.
func shrinks(adjustmentType string, adjustment *int32) bool {
	return adjustment != nil && (*adjustment < 0 || adjustmentType == "ExactCapacity")
}

func count(n *int32) int { return int(sdk.ToInt32(n)) }
