package driver

import (
	"fmt"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/aws"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// Patches returns the files with which a target's owner makes a retuning. It does no I/O. A webhook
// or a pulled floor has none.
func Patches(ref target.Ref, r schedule.Retuning) ([]schedule.Patch, error) {
	switch {
	case r.Min == nil && r.Max == nil && r.Values == nil:
	case ref.HPA != nil:
		return kube.HPAPatch(*ref.HPA, r)
	case ref.KEDA != nil:
		return kube.KEDAPatch(*ref.KEDA, r)
	case ref.Knative != nil:
		return kube.KnativePatch(*ref.Knative, r)
	case ref.ASG != nil:
		return aws.GroupPatches(*ref.ASG, r)
	case ref.ECS != nil:
		return aws.ServicePatches(*ref.ECS, r)
	}
	return nil, nil
}

// Tagging returns the command that sets an annotation on a target or, for an AWS tag, a comment that asks for it.
func Tagging(ref target.Ref, key, value string) string {
	switch {
	case ref.HPA != nil:
		return kube.Annotating(kube.HPAs, *ref.HPA, key, value)
	case ref.KEDA != nil:
		return kube.Annotating(kube.ScaledObjects, *ref.KEDA, key, value)
	case ref.Knative != nil:
		return kube.Annotating(kube.KnativeServices, *ref.Knative, key, value)
	}
	return fmt.Sprintf("# Set the tag %s of %s to %s.", key, ref, value)
}
