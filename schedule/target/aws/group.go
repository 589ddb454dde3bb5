package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

const groupsPerCall = 100

// groups are the Auto Scaling groups of one Region.
type groups struct {
	client    func(context.Context) (*autoscaling.Client, error)
	described *batch[*groupState]
	rules     *rulesCache
}

type groupState struct {
	schedule.Observation
	tags              map[string]string
	unit              string // empty where the group counts instances
	clusterAutoscaler bool
}

// Group returns the `MinSize` of an Auto Scaling group.
func (a *Account) Group(ref target.Group) *Target {
	gs := a.groupsIn(ref.Region)
	gs.described.want(ref.Name)
	return &Target{resource: &group{gs, ref}}
}

func (a *Account) groupsIn(region string) *groups {
	a.mu.Lock()
	defer a.mu.Unlock()
	gs := a.groups[region]
	if gs == nil {
		gs = &groups{client: client(a, region, func(c sdk.Config) *autoscaling.Client { return autoscaling.NewFromConfig(c) })}
		gs.described = &batch[*groupState]{size: groupsPerCall, maxAge: a.maxAge, describe: func(ctx context.Context, names []string) (map[string]*groupState, error) {
			return gs.describe(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names})
		}}
		gs.rules = newRulesCache(a, gs.readRules)
		a.groups[region] = gs
	}
	return gs
}

func (gs *groups) describe(ctx context.Context, input *autoscaling.DescribeAutoScalingGroupsInput) (map[string]*groupState, error) {
	c, err := gs.client(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]*groupState{}
	input.MaxRecords = sdk.Int32(groupsPerCall)
	return found, eachPage(ctx, "autoscaling:DescribeAutoScalingGroups", autoscaling.NewDescribeAutoScalingGroupsPaginator(c, input),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) {
			for _, g := range page.AutoScalingGroups {
				found[sdk.ToString(g.AutoScalingGroupName)] = summarize(g)
			}
		})
}

func summarize(g types.AutoScalingGroup) *groupState {
	s := &groupState{unit: unitOf(g), Observation: schedule.Observation{Min: count(g.MinSize), Max: count(g.MaxSize), Replicas: count(g.DesiredCapacity)}}
	s.Reaction.Warmup = cmp.Or(seconds(g.DefaultInstanceWarmup), seconds(g.DefaultCooldown)) // as AWS falls back
	for _, i := range g.Instances {
		if i.LifecycleState == types.LifecycleStateInService {
			weight, _ := target.Count(sdk.ToString(i.WeightedCapacity))
			s.Ready += max(1, weight)
		}
	}
	tags := map[string]string{}
	for _, tag := range g.Tags {
		key := sdk.ToString(tag.Key)
		tags[key] = sdk.ToString(tag.Value)
		if strings.HasPrefix(key, target.KeyPrefix) && sdk.ToBool(tag.PropagateAtLaunch) {
			s.Notes = append(s.Notes, "its tag "+key+" propagates at launch, which fails every launch if instance metadata tags are on; turn the tag's propagation off")
		}
	}
	readTags(&s.Observation, tags)
	s.tags = tags
	if _, s.clusterAutoscaler = tags["k8s.io/cluster-autoscaler/enabled"]; s.clusterAutoscaler {
		s.Notes = append(s.Notes, "Cluster Autoscaler also manages it; a floor on the pods' own autoscaler brings nodes with it")
	}
	if g.Operator != nil {
		s.Refusal = fmt.Sprintf("only its operator, %s, may change it; set the minimum through that service, as with a webhook", sdk.ToString(g.Operator.Principal))
	}
	for _, p := range g.SuspendedProcesses {
		switch name := sdk.ToString(p.ProcessName); name {
		case "Launch":
			s.Inert = "its process Launch is suspended"
		case "Terminate", "AlarmNotification":
			s.Notes = append(s.Notes, "its process "+name+" is suspended, so instances stay after the floor falls")
		}
	}
	return s
}

func unitOf(g types.AutoScalingGroup) string {
	if unit := sdk.ToString(g.DesiredCapacityType); unit != "" && unit != "units" {
		return unit
	}
	if p := g.MixedInstancesPolicy; p != nil && p.LaunchTemplate != nil {
		for _, o := range p.LaunchTemplate.Overrides {
			if weight := sdk.ToString(o.WeightedCapacity); weight != "" && weight != "1" {
				return target.UnitWeight
			}
		}
	}
	return ""
}

func (gs *groups) readRules(ctx context.Context, all map[string]rules) error {
	c, err := gs.client(ctx)
	if err != nil {
		return err
	}
	limit := sdk.Int32(groupsPerCall)
	err = eachPage(ctx, "autoscaling:DescribePolicies", autoscaling.NewDescribePoliciesPaginator(c, &autoscaling.DescribePoliciesInput{MaxRecords: limit}),
		func(page *autoscaling.DescribePoliciesOutput) {
			for _, p := range page.ScalingPolicies {
				r := all[sdk.ToString(p.AutoScalingGroupName)]
				r.scalesIn = r.scalesIn || groupPolicyScalesIn(p)
				addGroupPolicy(&r.reaction, p)
				all[sdk.ToString(p.AutoScalingGroupName)] = r
			}
		})
	if err != nil {
		return err
	}
	return eachPage(ctx, "autoscaling:DescribeScheduledActions", autoscaling.NewDescribeScheduledActionsPaginator(c, &autoscaling.DescribeScheduledActionsInput{MaxRecords: limit}),
		func(page *autoscaling.DescribeScheduledActionsOutput) {
			for _, action := range page.ScheduledUpdateGroupActions {
				addSchedule(all, action.AutoScalingGroupName, action.ScheduledActionName)
			}
		})
}

func groupPolicyScalesIn(p types.ScalingPolicy) bool {
	if p.Enabled != nil && !*p.Enabled {
		return false
	}
	if tracking := p.TargetTrackingConfiguration; tracking != nil {
		return !sdk.ToBool(tracking.DisableScaleIn)
	}
	kind := sdk.ToString(p.AdjustmentType)
	return shrinks(kind, p.ScalingAdjustment) ||
		slices.ContainsFunc(p.StepAdjustments, func(s types.StepAdjustment) bool { return shrinks(kind, s.ScalingAdjustment) })
}

type group struct {
	*groups
	ref target.Group
}

func (g *group) read(ctx context.Context, fresh bool) (schedule.Observation, error) {
	s, err := g.described.get(ctx, g.ref.Name, fresh)
	if err != nil {
		return schedule.Observation{}, err
	}
	if s == nil {
		return schedule.Observation{}, fmt.Errorf("%w: this account and Region have no Auto Scaling group %s", schedule.ErrTargetMissing, g.ref.Name)
	}
	o := s.Observation
	o.Notes = slices.Clip(o.Notes)
	switch {
	case o.Refusal != "", s.unit == g.ref.Unit:
	case s.unit == "":
		o.Refusal = fmt.Sprintf("it counts instances, not %s; give capacity for one instance, and remove unit", g.ref.Unit)
	default:
		o.Refusal = fmt.Sprintf("it counts %s, not instances; give capacity, min and max in that unit, and confirm it with unit: %[1]s", s.unit)
	}
	err = applyRules(ctx, g.rules, g.ref.Name, &o, s.clusterAutoscaler)
	return o, err
}

func (g *group) rollingOut(ctx context.Context) (bool, error) {
	c, err := g.client(ctx)
	if err != nil {
		return false, err
	}
	// The newest comes first, and only one runs at a time.
	out, err := c.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &g.ref.Name, MaxRecords: sdk.Int32(1)})
	if err != nil {
		return false, explain("autoscaling:DescribeInstanceRefreshes", err)
	}
	return slices.ContainsFunc(out.InstanceRefreshes, func(r types.InstanceRefresh) bool {
		return slices.Contains([]types.InstanceRefreshStatus{
			types.InstanceRefreshStatusPending, types.InstanceRefreshStatusInProgress, types.InstanceRefreshStatusBaking,
			types.InstanceRefreshStatusCancelling, types.InstanceRefreshStatusRollbackInProgress,
		}, r.Status)
	}), nil
}

func (g *group) setMinimum(ctx context.Context, n int) error {
	c, err := g.client(ctx)
	if err == nil {
		_, err = c.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.ref.Name, MinSize: sdk.Int32(int32(n))})
	}
	return explain("autoscaling:UpdateAutoScalingGroup", err)
}

func (g *group) marksTag(value *string) []types.Tag {
	return []types.Tag{{
		ResourceId: &g.ref.Name, ResourceType: sdk.String("auto-scaling-group"),
		Key: sdk.String(target.MarksKey), Value: value, PropagateAtLaunch: sdk.Bool(false),
	}}
}

func (g *group) setMarks(ctx context.Context, text string) error {
	c, err := g.client(ctx)
	if err == nil {
		_, err = c.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: g.marksTag(&text)})
	}
	return explain("autoscaling:CreateOrUpdateTags", err)
}

func (g *group) removeMarks(ctx context.Context) error {
	c, err := g.client(ctx)
	if err == nil {
		_, err = c.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: g.marksTag(nil)})
	}
	return explain("autoscaling:DeleteTags", err)
}

func (g *group) forget() { g.described.forget(g.ref.Name) }
