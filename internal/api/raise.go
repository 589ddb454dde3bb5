package api

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// RaiseCommand returns a shell command that raises the target's own maximum to the most that the
// workload needs within a day, and lifts the contract's max if that is too low as well. It is "" unless
// the floor is capped now, and the target's maximum is too low. It never proposes more than a
// dependency's ceiling allows, since the autoscaler would then be free to pass it, nor more than a
// person's cap.
func RaiseCommand(st *service.Status) string {
	if !st.Decision.Alerting(schedule.AlertCapped) || !st.TargetStatus.Bounded || st.Config == nil || st.Config.Target == nil {
		return ""
	}
	contract, needed := st.Config.Contract(), st.Decision.Wanted
	for _, warning := range st.Ceilings {
		if warning.Event == "" {
			needed = max(needed, warning.Needed)
		}
	}
	for _, ceiling := range contract.Ceilings {
		needed = min(needed, ceiling.Replicas())
	}
	if share, ok := st.Decision.Find(schedule.ReasonShare); ok {
		needed = min(needed, share.Replicas)
	}
	override := contract.CapAt(st.Overrides, st.Decision.At)
	if override != nil {
		needed = min(needed, override.Replicas)
	}
	if needed <= st.TargetStatus.Max {
		return ""
	}
	command := shellescape.QuoteCommand(raiseWords(st.Config.Target, needed))
	if override == nil && contract.Max > 0 && contract.Max < needed {
		command += " && " + shellescape.QuoteCommand([]string{"floorcast", "override", "cap", st.Name, fmt.Sprint(needed), "--for=24h", "--reason=the coming peak passes max"})
	}
	return command
}

func raiseWords(ref *target.Ref, maximum int) []string {
	patch := func(resource string, o *target.Object, field string) []string {
		return []string{"kubectl", "patch", resource, o.Name, "-n", o.Namespace, "--type=merge", "-p", fmt.Sprintf(`{"spec":{%q:%d}}`, field, maximum)}
	}
	aws := func(region string, words ...string) []string {
		if region != "" {
			words = append(words, "--region="+region)
		}
		return append([]string{"aws"}, words...)
	}
	switch {
	case ref.HPA != nil:
		return patch("hpa", ref.HPA, "maxReplicas")
	case ref.KEDA != nil:
		return patch("scaledobject", ref.KEDA, "maxReplicaCount")
	case ref.Knative != nil:
		return []string{
			"kubectl", "annotate", "revisions.serving.knative.dev", "-n", ref.Knative.Namespace, "--overwrite",
			"-l", "serving.knative.dev/service=" + ref.Knative.Name + ",serving.knative.dev/routingState=active",
			fmt.Sprint("autoscaling.knative.dev/max-scale=", maximum),
		}
	case ref.ASG != nil:
		return aws(ref.ASG.Region, "autoscaling", "update-auto-scaling-group", "--auto-scaling-group-name="+ref.ASG.Name, fmt.Sprint("--max-size=", maximum))
	case ref.ECS != nil:
		return aws(ref.ECS.Region, "application-autoscaling", "register-scalable-target", "--service-namespace=ecs",
			"--scalable-dimension=ecs:service:DesiredCount", "--resource-id=service/"+ref.ECS.Cluster+"/"+ref.ECS.Service, fmt.Sprint("--max-capacity=", maximum))
	}
	return nil
}
