package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

const (
	scalablesPerCall = 50
	servicesPerCall  = 10

	namespace = scalingtypes.ServiceNamespaceEcs
	dimension = scalingtypes.ScalableDimensionECSServiceDesiredCount
)

// services are the ECS services of one Region. Their bounds are in Application Auto Scaling. Their
// marks are tags on the service, which come with a batched describe, as a scalable target's do not.
type services struct {
	scaling   func(context.Context) (*scaling.Client, error)
	ecs       func(context.Context) (*ecs.Client, error)
	scalables *batch[*scalingtypes.ScalableTarget]
	clusters  map[string]*batch[*serviceState]
	rules     *rulesCache
}

type serviceState struct {
	schedule.Observation
	arn       string
	tags      map[string]string
	lastEvent string
}

// Service returns the `MinCapacity` of an ECS service.
func (a *Account) Service(ref target.Service) *Target { return &Target{resource: a.service(ref)} }

func (a *Account) service(ref target.Service) *service {
	ss := a.servicesIn(ref.Region)
	a.mu.Lock()
	defer a.mu.Unlock()
	if ss.clusters[ref.Cluster] == nil {
		ss.clusters[ref.Cluster] = &batch[*serviceState]{size: servicesPerCall, maxAge: a.maxAge,
			describe: func(ctx context.Context, names []string) (map[string]*serviceState, error) {
				return ss.describe(ctx, ref.Cluster, names)
			}}
	}
	s := &service{services: ss, ref: ref, id: serviceID(ref), described: ss.clusters[ref.Cluster]}
	s.scalables.want(s.id)
	s.described.want(ref.Service)
	return s
}

// serviceID names a service in Application Auto Scaling.
func serviceID(ref target.Service) string { return "service/" + ref.Cluster + "/" + ref.Service }

func (a *Account) servicesIn(region string) *services {
	a.mu.Lock()
	defer a.mu.Unlock()
	ss := a.services[region]
	if ss == nil {
		ss = &services{
			scaling:  client(a, region, func(c sdk.Config) *scaling.Client { return scaling.NewFromConfig(c) }),
			ecs:      client(a, region, func(c sdk.Config) *ecs.Client { return ecs.NewFromConfig(c) }),
			clusters: map[string]*batch[*serviceState]{},
		}
		ss.scalables = &batch[*scalingtypes.ScalableTarget]{size: scalablesPerCall, maxAge: a.maxAge, describe: ss.describeScalables}
		ss.rules = newRulesCache(a, ss.readRules)
		a.services[region] = ss
	}
	return ss
}

// describeScalables describes all of the Region's if there are no ids.
func (ss *services) describeScalables(ctx context.Context, ids []string) (map[string]*scalingtypes.ScalableTarget, error) {
	c, err := ss.scaling(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]*scalingtypes.ScalableTarget{}
	input := &scaling.DescribeScalableTargetsInput{ServiceNamespace: namespace, ScalableDimension: dimension, ResourceIds: ids}
	return found, eachPage(ctx, "application-autoscaling:DescribeScalableTargets", scaling.NewDescribeScalableTargetsPaginator(c, input),
		func(page *scaling.DescribeScalableTargetsOutput) {
			for _, t := range page.ScalableTargets {
				found[sdk.ToString(t.ResourceId)] = &t
			}
		})
}

func (ss *services) describe(ctx context.Context, cluster string, names []string) (map[string]*serviceState, error) {
	c, err := ss.ecs(ctx)
	if err != nil {
		return nil, err
	}
	out, err := c.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: names, Include: []ecstypes.ServiceField{ecstypes.ServiceFieldTags}})
	if _, gone := errors.AsType[*ecstypes.ClusterNotFoundException](err); gone {
		return nil, fmt.Errorf("%w: this account and Region have no ECS cluster %s", schedule.ErrTargetMissing, cluster)
	} else if err != nil {
		return nil, explain("ecs:DescribeServices", err)
	}
	found := map[string]*serviceState{}
	for _, svc := range out.Services {
		if sdk.ToString(svc.Status) == "INACTIVE" { // a deleted service is still described for a while
			continue
		}
		s := &serviceState{arn: sdk.ToString(svc.ServiceArn)}
		s.Replicas, s.Ready = int(svc.DesiredCount), int(svc.RunningCount)
		s.Rollout = len(svc.Deployments) > 1 || len(svc.TaskSets) > 1 ||
			slices.ContainsFunc(svc.Deployments, func(d ecstypes.Deployment) bool { return d.RolloutState == ecstypes.DeploymentRolloutStateInProgress })
		if len(svc.Events) > 0 { // the newest comes first
			s.lastEvent = sdk.ToString(svc.Events[0].Message)
		}
		if strings.Count(s.arn, "/") == 1 { // service/NAME, and not service/CLUSTER/NAME
			s.Refusal = "it has a short ARN, so it cannot be tagged with floorcast's marks; migrate the service to the long ARN format"
		}
		tags := map[string]string{}
		for _, tag := range svc.Tags {
			tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
		}
		readTags(&s.Observation, tags)
		s.tags = tags
		found[sdk.ToString(svc.ServiceName)] = s
	}
	return found, nil
}

func (ss *services) readRules(ctx context.Context, all map[string]rules) error {
	c, err := ss.scaling(ctx)
	if err != nil {
		return err
	}
	err = eachPage(ctx, "application-autoscaling:DescribeScalingPolicies", scaling.NewDescribeScalingPoliciesPaginator(c, &scaling.DescribeScalingPoliciesInput{ServiceNamespace: namespace}),
		func(page *scaling.DescribeScalingPoliciesOutput) {
			for _, p := range page.ScalingPolicies {
				r := all[sdk.ToString(p.ResourceId)]
				r.scalesIn = r.scalesIn || servicePolicyScalesIn(p)
				addServicePolicy(&r.reaction, p)
				all[sdk.ToString(p.ResourceId)] = r
			}
		})
	if err != nil {
		return err
	}
	return eachPage(ctx, "application-autoscaling:DescribeScheduledActions", scaling.NewDescribeScheduledActionsPaginator(c, &scaling.DescribeScheduledActionsInput{ServiceNamespace: namespace}),
		func(page *scaling.DescribeScheduledActionsOutput) {
			for _, action := range page.ScheduledActions {
				addSchedule(all, action.ResourceId, action.ScheduledActionName)
			}
		})
}

func servicePolicyScalesIn(p scalingtypes.ScalingPolicy) bool {
	if tracking := p.TargetTrackingScalingPolicyConfiguration; tracking != nil {
		return !sdk.ToBool(tracking.DisableScaleIn)
	}
	steps := p.StepScalingPolicyConfiguration
	return steps != nil && slices.ContainsFunc(steps.StepAdjustments, func(s scalingtypes.StepAdjustment) bool {
		return shrinks(string(steps.AdjustmentType), s.ScalingAdjustment)
	})
}

type service struct {
	*services
	ref       target.Service
	id        string // in Application Auto Scaling
	described *batch[*serviceState]
}

func (s *service) state(ctx context.Context, fresh bool) (*serviceState, error) {
	state, err := s.described.get(ctx, s.ref.Service, fresh)
	if err == nil && state == nil {
		err = fmt.Errorf("%w: cluster %s has no service %s", schedule.ErrTargetMissing, s.ref.Cluster, s.ref.Service)
	}
	return state, err
}

func (s *service) read(ctx context.Context, fresh bool) (schedule.Observation, error) {
	state, err := s.state(ctx, fresh)
	if err != nil {
		return schedule.Observation{}, err
	}
	scalable, err := s.scalables.get(ctx, s.id, fresh)
	if err != nil {
		return schedule.Observation{}, err
	}
	if scalable == nil {
		return schedule.Observation{}, fmt.Errorf("%w: %s is not registered with Application Auto Scaling; set up the service's auto scaling first", schedule.ErrTargetMissing, s.id)
	}
	o := state.Observation
	o.Min, o.Max = count(scalable.MinCapacity), count(scalable.MaxCapacity)
	if suspended := scalable.SuspendedState; suspended != nil && sdk.ToBool(suspended.DynamicScalingInSuspended) {
		o.Notes = []string{"scaling in is suspended, so tasks stay after the floor falls"}
	}
	err = applyRules(ctx, s.rules, s.id, &o, false)
	return o, err
}

// rollingOut has nothing to add: deployments come with the service's description.
func (*service) rollingOut(context.Context) (bool, error) { return false, nil }

func (s *service) setMinimum(ctx context.Context, n int) error {
	c, err := s.scaling(ctx)
	if err == nil {
		// Without MaxCapacity, this can only update a scalable target, never create one.
		_, err = c.RegisterScalableTarget(ctx, &scaling.RegisterScalableTargetInput{
			ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: &s.id, MinCapacity: sdk.Int32(int32(n)),
		})
	}
	return explain("application-autoscaling:RegisterScalableTarget", err)
}

func (s *service) tagging(ctx context.Context, action string, call func(c *ecs.Client, arn *string) error) error {
	c, err := s.ecs(ctx)
	if err != nil {
		return err
	}
	state, err := s.state(ctx, false)
	if err != nil {
		return err
	}
	return explain(action, call(c, &state.arn))
}

func (s *service) setMarks(ctx context.Context, text string) error {
	return s.tagging(ctx, "ecs:TagResource", func(c *ecs.Client, arn *string) error {
		_, err := c.TagResource(ctx, &ecs.TagResourceInput{ResourceArn: arn, Tags: []ecstypes.Tag{{Key: sdk.String(target.MarksKey), Value: &text}}})
		return err
	})
}

func (s *service) removeMarks(ctx context.Context) error {
	return s.tagging(ctx, "ecs:UntagResource", func(c *ecs.Client, arn *string) error {
		_, err := c.UntagResource(ctx, &ecs.UntagResourceInput{ResourceArn: arn, TagKeys: []string{target.MarksKey}})
		return err
	})
}

func (s *service) forget() {
	s.described.forget(s.ref.Service)
	s.scalables.forget(s.id)
}
