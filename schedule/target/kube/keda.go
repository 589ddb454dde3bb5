package kube

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"k8s.io/utils/ptr"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

const kedaDefaultMax = 100

type scaledObject struct {
	Spec struct {
		ScaleTargetRef   ScaleTarget `json:"scaleTargetRef"`
		MinReplicaCount  int         `json:"minReplicaCount"`
		MaxReplicaCount  *int        `json:"maxReplicaCount"`
		IdleReplicaCount *int        `json:"idleReplicaCount"`
		CooldownPeriod   int         `json:"cooldownPeriod"`
		Triggers         []trigger   `json:"triggers"`
		Advanced         struct {
			HPA struct {
				Behavior *Behavior `json:"behavior"`
			} `json:"horizontalPodAutoscalerConfig"`
		} `json:"advanced"`
	} `json:"spec"`
	Status struct {
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

// KEDA returns the `minReplicaCount` of a ScaledObject.
func (c *Cluster) KEDA(name target.Object) *Target {
	return &Target{cluster: c, name: name, named: scaledObjects, edited: scaledObjects, read: func(ctx context.Context) (view, error) {
		o, cache, err := find(ctx, c.scaledObjects, name)
		if err != nil {
			return view{}, err
		}
		spec := o.Body.Spec
		v := view{Observation: schedule.Observation{
			Min: spec.MinReplicaCount, Max: ptr.Deref(spec.MaxReplicaCount, kedaDefaultMax), Replicas: schedule.Unknown,
		}}
		spec.ScaleTargetRef.Kind = cmp.Or(spec.ScaleTargetRef.Kind, Deployments.Kind)
		c.readWorkload(ctx, &v, name.Namespace, spec.ScaleTargetRef)
		spec.Advanced.HPA.Behavior.limit(&v.Observation)
		v.Reaction = spec.Advanced.HPA.Behavior.Reaction()
		v.Reaction.IdleAfter = time.Duration(spec.CooldownPeriod) * time.Second
		for i, t := range spec.Triggers {
			v.Reaction.Aims = append(v.Reaction.Aims, t.aim(i))
		}

		if idle := spec.IdleReplicaCount; idle != nil {
			v.Least = min(*idle+1, v.Min) // KEDA wants the idle count below the minimum
			if o.Body.Status.Conditions.find("Active").Status == "True" {
				v.Notes = append(v.Notes, "idleReplicaCount is set, so KEDA ignores the floor whenever no trigger is active")
			} else {
				v.Inert = fmt.Sprintf("no trigger is active, so KEDA keeps idleReplicaCount (%d) whatever the minimum; remove it", *idle)
			}
		}
		const pause = "autoscaling.keda.sh/paused"
		if paused, _ := strconv.ParseBool(o.Annotations[pause]); paused {
			v.Inert = "it is paused by the annotation " + pause
		}
		if _, ok := o.Annotations[pause+"-replicas"]; ok {
			v.Inert = "it is paused by the annotation " + pause + "-replicas"
		}
		if paused, _ := strconv.ParseBool(o.Annotations[pause+"-scale-in"]); paused {
			v.Notes = append(v.Notes, "scaling in is paused, so replicas stay after the floor falls")
		}
		if paused, _ := strconv.ParseBool(o.Annotations[pause+"-scale-out"]); paused {
			v.Refusal = "scaling out is paused, and a raised minimum would bypass that; remove the annotation " + pause + "-scale-out"
		}
		holdInSpec(&v, o, cache, "minReplicaCount")
		return v, nil
	}}
}
