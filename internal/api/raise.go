package api

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// RaiseCommand returns a shell command that raises the target's own maximum to what the workload
// needs, or "" unless that maximum caps the floor. It never proposes more than a dependency's
// ceiling allows, since the autoscaler would then be free to pass it.
func RaiseCommand(st *service.Status) string {
	limit, capped := st.Decision.Find(schedule.ReasonTargetMax)
	if !capped || st.Config == nil || st.Config.Target == nil {
		return ""
	}
	needed := st.Decision.Wanted
	for _, ceiling := range st.Config.Contract().Ceilings {
		needed = min(needed, ceiling.Replicas())
	}
	if needed <= limit.Replicas {
		return ""
	}
	return shellescape.QuoteCommand(raiseWords(st.Config.Target, needed))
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
