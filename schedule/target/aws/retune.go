package aws

import (
	"cmp"
	"encoding/json"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// GroupPatches returns the inputs of the AWS CLI that retune an Auto Scaling group.
func GroupPatches(ref target.Group, r schedule.Retuning) ([]schedule.Patch, error) {
	request := autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &ref.Name, MinSize: bound(r.Min), MaxSize: bound(r.Max)}
	return patches("autoscaling", "update-auto-scaling-group", cliInput(request), ref.Region, r)
}

// ServicePatches returns the inputs of the AWS CLI that retune an ECS service.
func ServicePatches(ref target.Service, r schedule.Retuning) ([]schedule.Patch, error) {
	request := scaling.RegisterScalableTargetInput{ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: new(serviceID(ref)), MinCapacity: bound(r.Min), MaxCapacity: bound(r.Max)}
	return patches("application-autoscaling", "register-scalable-target", cliInput(request), ref.Region, r)
}

func bound(n *int) *int32 {
	if n == nil {
		return nil
	}
	return new(int32(*n))
}

func patches(service, setBounds, bounds, region string, r schedule.Retuning) (all []schedule.Patch, err error) {
	add := func(name, action string, input json.RawMessage) {
		words := []string{"aws", service, action}
		if region != "" {
			words = append(words, "--region", region)
		}
		body, failure := json.MarshalIndent(input, "", "  ")
		err = cmp.Or(err, failure)
		all = append(all, schedule.Patch{Name: name + ".json", Command: shellescape.QuoteCommand(words) + " --cli-input-json file://", Body: string(body) + "\n"})
	}
	if r.Min != nil {
		add("minimum", setBounds, json.RawMessage(bounds))
	} else if r.Max != nil {
		add("maximum", setBounds, json.RawMessage(bounds))
	}
	for i, aim := range r.Aims {
		if r.Changes(i) {
			policy, failure := target.Respecified(aim, r.Values[i])
			err = cmp.Or(err, failure)
			add(fmt.Sprint("policy-", i+1), "put-scaling-policy", policy)
		}
	}
	return all, err
}
