package aws

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/floorcast/floorcast/schedule"
)

// addGroupPolicy adds a policy of a group to r. Target tracking outranks the other kinds, whose
// thresholds are in CloudWatch's alarms and are not read.
func addGroupPolicy(r *schedule.Reaction, p types.ScalingPolicy) {
	if p.Enabled != nil && !*p.Enabled {
		return
	}
	r.Warmup = max(r.Warmup, seconds(p.EstimatedInstanceWarmup))
	switch tracking := p.TargetTrackingConfiguration; {
	case tracking != nil:
		metric := ""
		if m := tracking.PredefinedMetricSpecification; m != nil {
			metric = string(m.PredefinedMetricType)
		} else if m := tracking.CustomizedMetricSpecification; m != nil {
			metric = sdk.ToString(m.MetricName)
		}
		track(r, cmp.Or(metric, sdk.ToString(p.PolicyName)), tracking.TargetValue, "/TargetTrackingConfiguration/TargetValue", autoscaling.PutScalingPolicyInput{
			AutoScalingGroupName: p.AutoScalingGroupName, PolicyName: p.PolicyName, PolicyType: p.PolicyType,
			EstimatedInstanceWarmup: p.EstimatedInstanceWarmup, TargetTrackingConfiguration: tracking,
		})
	case len(p.StepAdjustments) > 0 && r.Kind != schedule.TargetTracking:
		r.Kind = schedule.StepScaling
	case p.ScalingAdjustment != nil:
		r.Kind = cmp.Or(r.Kind, schedule.SimpleScaling)
	}
}

// addServicePolicy adds a policy of an ECS service to r.
func addServicePolicy(r *schedule.Reaction, p scalingtypes.ScalingPolicy) {
	switch tracking := p.TargetTrackingScalingPolicyConfiguration; {
	case tracking != nil:
		metric := ""
		if m := tracking.PredefinedMetricSpecification; m != nil {
			metric = string(m.PredefinedMetricType)
		} else if m := tracking.CustomizedMetricSpecification; m != nil {
			metric = sdk.ToString(m.MetricName)
		}
		track(r, cmp.Or(metric, sdk.ToString(p.PolicyName)), tracking.TargetValue, "/TargetTrackingScalingPolicyConfiguration/TargetValue", scaling.PutScalingPolicyInput{
			ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: p.ResourceId,
			PolicyName: p.PolicyName, PolicyType: p.PolicyType, TargetTrackingScalingPolicyConfiguration: tracking,
		})
	case p.StepScalingPolicyConfiguration != nil:
		r.Kind = cmp.Or(r.Kind, schedule.StepScaling)
	}
}

// track adds a target tracking policy, which the request put would set again as it is.
func track[Request any](r *schedule.Reaction, metric string, value *float64, path string, put Request) {
	aim := schedule.Aim{Metric: metric, Unit: schedule.Load, Value: sdk.ToFloat64(value), Spec: cliInput(put), Path: path}
	switch {
	case strings.Contains(metric, "CPUUtilization"):
		aim.Unit = schedule.CPUPercent
	case strings.Contains(metric, "Memory"):
		aim.Unit = schedule.Unrelated
	case strings.Contains(metric, "RequestCount"), strings.Contains(metric, "Network"):
		aim.Unit = schedule.LoadAMinute
	}
	r.Kind, r.Aims = schedule.TargetTracking, append(r.Aims, aim)
}

// cliInput returns one of the SDK's requests as the AWS CLI's --cli-input-json takes it: under the
// same names, but without the fields that are not set.
func cliInput[Request any](request Request) string {
	var tree any
	text, _ := json.Marshal(request) // requests are plain data
	_ = json.Unmarshal(text, &tree)
	dropUnset(tree)
	text, _ = json.Marshal(tree)
	return string(text)
}

func dropUnset(tree any) {
	switch node := tree.(type) {
	case map[string]any:
		maps.DeleteFunc(node, func(_ string, v any) bool {
			dropUnset(v)
			return v == nil || v == ""
		})
	case []any:
		for _, v := range node {
			dropUnset(v)
		}
	}
}

func seconds(n *int32) time.Duration { return time.Duration(max(0, count(n))) * time.Second }
