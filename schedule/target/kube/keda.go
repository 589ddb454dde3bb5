package kube

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

type scaledObject struct {
	Spec   ScaledObjectSpec `json:"spec"`
	Status struct {
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

// KEDA returns the `minReplicaCount` of a ScaledObject.
func (c *Cluster) KEDA(name target.Object) *Target {
	return &Target{cluster: c, name: name, named: ScaledObjects, edited: ScaledObjects, read: func(ctx context.Context) (snapshot, error) {
		o, cache, err := find(ctx, c.scaledObjects, name)
		if err != nil {
			return snapshot{}, err
		}
		spec := o.Body.Spec
		v := snapshot{Observation: schedule.Observation{Min: spec.MinReplicaCount, Max: spec.Max(), Replicas: schedule.Unknown, Reaction: spec.Reaction()}}
		c.readWorkload(ctx, &v, name.Namespace, spec.Scales())
		spec.Advanced.HPA.Behavior.limit(&v.Observation)

		if !slices.ContainsFunc(spec.Triggers, func(t Trigger) bool { return !t.resource() }) {
			v.Least = min(1, v.Min) // nothing could wake it, so KEDA rejects a minimum of 0
		}
		if idle := spec.IdleReplicaCount; idle != nil {
			v.Least = min(*idle+1, v.Min) // KEDA wants the idle count below the minimum
			if o.Body.Status.Conditions.find("Active").Status == "True" {
				v.Notes = append(v.Notes, "idleReplicaCount is set, so KEDA ignores the floor whenever no trigger is active")
			} else {
				v.Inert = fmt.Sprintf("no trigger is active, so KEDA keeps idleReplicaCount (%d) whatever the minimum; remove it", *idle)
			}
		}
		if ready := o.Body.Status.Conditions.find("Ready"); ready.Status == "False" && v.Replicas == 0 {
			v.Inert = "it is not Ready, so KEDA leaves the workload at 0 whatever the minimum; `kubectl describe` shows why"
		}
		v.readPauses(o.Annotations)
		holdInSpec(&v, o, cache, "minReplicaCount")
		return v, nil
	}}
}

func (v *snapshot) readPauses(annotations map[string]string) {
	const pause = "autoscaling.keda.sh/paused"
	set := func(key string) bool {
		text, ok := annotations[key]
		value, err := strconv.ParseBool(text)
		return ok && (value || err != nil) // KEDA takes what is no boolean for true
	}
	if set(pause) {
		v.Inert = "it is paused by the annotation " + pause
	}
	if _, ok := annotations[pause+"-replicas"]; ok {
		v.Inert = "it is paused by the annotation " + pause + "-replicas"
	}
	if set(pause + "-scale-in") {
		v.Notes = append(v.Notes, "scaling in is paused, so replicas stay after the floor falls")
	}
	if set(pause + "-scale-out") {
		v.Refusal = "scaling out is paused, and a raised minimum would bypass that; remove the annotation " + pause + "-scale-out"
	}
}
