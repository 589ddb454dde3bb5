package aws_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

func TestAGroupShowsItsPolicyAndWarmup(t *testing.T) {
	const (
		cooldown = "<DefaultCooldown>300</DefaultCooldown>"
		warmup   = "<DefaultInstanceWarmup>120</DefaultInstanceWarmup>"
	)
	steps := members("StepAdjustments", "<ScalingAdjustment>-1</ScalingAdjustment>")
	for name, c := range map[string]struct {
		group, policy string
		kind          schedule.AutoscalerKind
		warmup        time.Duration
	}{
		"the cooldown stands in": {cooldown, tracking, schedule.TargetTracking, 5 * time.Minute},
		"the group's warm-up":    {cooldown + warmup, steps, schedule.StepScaling, 2 * time.Minute},
		"the policy's warm-up":   {cooldown + warmup, tracking + "<EstimatedInstanceWarmup>60</EstimatedInstanceWarmup>", schedule.TargetTracking, time.Minute},
		"simple scaling":         {"", "<ScalingAdjustment>-1</ScalingAdjustment>", schedule.SimpleScaling, 0},
		"a disabled policy":      {"", tracking + "<Enabled>false</Enabled>", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			startStub(t, map[string]answer{
				"DescribeAutoScalingGroups": always(members("AutoScalingGroups", groupXML("web", c.group))),
				"DescribePolicies":          always(policyXML(c.policy)),
			})
			o, err := group().Observe(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.kind, o.Reaction.Kind)
			assert.Equal(t, c.warmup, o.Reaction.Warmup)
		})
	}
}

func TestAServiceShowsWhatItTracks(t *testing.T) {
	startStub(t, map[string]answer{"DescribeScalingPolicies": always(`"ScalingPolicies":[{"ResourceId":"service/prod/web","PolicyName":"rps",
		"TargetTrackingScalingPolicyConfiguration":{"TargetValue":3000,"PredefinedMetricSpecification":{"PredefinedMetricType":"ALBRequestCountPerTarget"}}}]`)})
	o, err := service().Observe(t.Context())
	require.NoError(t, err)
	require.Len(t, o.Reaction.Aims, 1)
	aim := o.Reaction.Aims[0]
	assert.Equal(t, schedule.LoadAMinute, aim.Unit)
	assert.InDelta(t, 3000, aim.Value, 0)
	assert.JSONEq(t, `{"PolicyName":"rps","ResourceId":"service/prod/web","ScalableDimension":"ecs:service:DesiredCount","ServiceNamespace":"ecs",
		"TargetTrackingScalingPolicyConfiguration":{"TargetValue":3000,"PredefinedMetricSpecification":{"PredefinedMetricType":"ALBRequestCountPerTarget"}}}`, aim.Spec)
}
