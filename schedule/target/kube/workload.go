package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A ScaleTarget names the workload that an autoscaler scales.
type ScaleTarget struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func (s ScaleTarget) String() string { return s.Kind + " " + s.Name }

// Is reports whether the workload is an r. Other groups have kinds named StatefulSet and Rollout too.
func (s ScaleTarget) Is(r Resource) bool {
	return s.Kind == r.Kind && (s.APIVersion == "" || strings.HasPrefix(s.APIVersion, r.Group+"/"))
}

// A workload is what a Deployment, a StatefulSet and an Argo Rollout have in common.
type workload struct {
	Spec struct {
		Replicas       *int                  `json:"replicas"`
		Selector       *metav1.LabelSelector `json:"selector"`
		Paused         bool                  `json:"paused"`
		UpdateStrategy struct {
			Type          string `json:"type"`
			RollingUpdate struct {
				Partition int `json:"partition"`
			} `json:"rollingUpdate"`
		} `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		Replicas        int        `json:"replicas"`
		UpdatedReplicas int        `json:"updatedReplicas"`
		ReadyReplicas   int        `json:"readyReplicas"`
		Conditions      conditions `json:"conditions"`
	} `json:"status"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

type conditions []condition

func (cs conditions) find(name string) condition {
	for _, c := range cs {
		if c.Type == name {
			return c
		}
	}
	return condition{}
}

// rollingOut reports whether pods of an older template are being replaced. Mere scaling is no
// rollout, and neither is one that has given up or waits for a person: it could last for weeks.
func (w workload) rollingOut() bool {
	strategy := w.Spec.UpdateStrategy
	return w.Status.Replicas-strategy.RollingUpdate.Partition > w.Status.UpdatedReplicas &&
		!w.Spec.Paused && strategy.Type != "OnDelete" && w.Status.Conditions.find("Progressing").Status != "False"
}

// readWorkload adds the replicas, readiness and rollout of what an autoscaler scales.
func (c *Cluster) readWorkload(ctx context.Context, v *snapshot, namespace string, scaled ScaleTarget) {
	v.Ready = schedule.Unknown
	set := c.workloads[scaled.Kind]
	if set == nil || !scaled.Is(set.scope.Resource) {
		v.Notes = append(v.Notes, fmt.Sprintf("floorcast cannot see the readiness or the rollouts of a %s", scaled.Kind))
		return
	}
	o, _, err := find(ctx, set, target.Object{Namespace: namespace, Name: scaled.Name})
	switch {
	case errors.Is(err, schedule.ErrTargetMissing):
		v.Inert = fmt.Sprintf("%s, which it scales, does not exist", scaled)
	case err != nil:
		v.Unread = fmt.Errorf("the readiness and rollouts of %s are unknown: %w", scaled, err)
	default:
		v.Replicas, v.Ready, v.Rollout = ptr.Deref(o.Body.Spec.Replicas, 1), o.Body.Status.ReadyReplicas, o.Body.rollingOut()
		v.pods, v.notCreated = o.Body.Spec.Selector, o.Body.Status.Conditions.find("ReplicaFailure").Message
	}
}
