//go:build e2e

package driver_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	grouptypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

func request[T any](t *testing.T, p schedule.Patch) (input *T) {
	require.NoError(t, json.Unmarshal([]byte(p.Body), &input))
	return input
}

// The AWS CLI's input has the names of the SDK's requests, so the SDK stands in for it.
func TestE2EAWSPatches(t *testing.T) {
	testbed.StartMoto(t)
	ctx := t.Context()
	cfg := must(config.LoadDefaultConfig(ctx))(t)
	a := account{autoscaling.NewFromConfig(cfg), scaling.NewFromConfig(cfg), ecs.NewFromConfig(cfg)}
	must(a.groups.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: new("any"), ImageId: new("ami-12c6146b"), InstanceType: new("t3.micro"),
	}))(t)
	must(a.ecs.CreateCluster(ctx, &ecs.CreateClusterInput{ClusterName: new("prod")}))(t)
	must(a.ecs.RegisterTaskDefinition(ctx, &ecs.RegisterTaskDefinitionInput{
		Family: new("any"), ContainerDefinitions: []ecstypes.ContainerDefinition{{Name: new("app"), Image: new("none"), Memory: new(int32(128))}},
	}))(t)
	group, service := a.group(t, "web", 3).ref, a.service(t, "web", 3).ref
	must(a.groups.PutScalingPolicy(ctx, &autoscaling.PutScalingPolicyInput{
		AutoScalingGroupName: new("web"), PolicyName: new("cpu"), PolicyType: new("TargetTrackingScaling"), EstimatedInstanceWarmup: new(int32(240)),
		TargetTrackingConfiguration: &grouptypes.TargetTrackingConfiguration{
			TargetValue: new(70.0), PredefinedMetricSpecification: &grouptypes.PredefinedMetricSpecification{PredefinedMetricType: grouptypes.MetricTypeASGAverageCPUUtilization},
		},
	}))(t)

	drivers := driver.New(driver.Options{AWSMaxAge: time.Nanosecond})
	observe := func(ref target.Ref) schedule.Observation {
		return must(must(drivers.Open(ref, "web"))(t).Observe(ctx))(t)
	}
	patches := func(ref target.Ref) []schedule.Patch {
		all := must(driver.Patches(ref, schedule.Retuning{Min: new(2), Aims: observe(ref).Reaction.Aims, Values: []float64{85}}))(t)
		require.Len(t, all, 2)
		return all
	}
	p := patches(group)
	must(a.groups.UpdateAutoScalingGroup(ctx, request[autoscaling.UpdateAutoScalingGroupInput](t, p[0])))(t)
	must(a.groups.PutScalingPolicy(ctx, request[autoscaling.PutScalingPolicyInput](t, p[1])))(t)
	p = patches(service)
	must(a.scaling.RegisterScalableTarget(ctx, request[scaling.RegisterScalableTargetInput](t, p[0])))(t)
	must(a.scaling.PutScalingPolicy(ctx, request[scaling.PutScalingPolicyInput](t, p[1])))(t)

	for _, ref := range []target.Ref{group, service} {
		o := observe(ref)
		require.Len(t, o.Reaction.Aims, 1, ref)
		assert.Equal(t, schedule.TargetTracking, o.Reaction.Kind, ref)
		assert.Equal(t, []int{2, maximum, 85}, []int{o.Min, o.Max, int(o.Reaction.Aims[0].Value)}, ref)
	}
	assert.Equal(t, 4*time.Minute, observe(group).Reaction.Warmup)
}
