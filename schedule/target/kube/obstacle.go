package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type stuckPod struct {
	Status struct {
		Conditions conditions        `json:"conditions"`
		Init       []containerStatus `json:"initContainerStatuses"`
		Containers []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	State struct {
		Waiting struct {
			Reason  string `json:"reason"`
			Message string `json:"message"`
		} `json:"waiting"`
	} `json:"state"`
}

// Obstacle gives the reason why pods are not made, or else the scheduler's or the kubelet's for one
// that does not start.
func (t *Target) Obstacle(ctx context.Context) (string, error) {
	v, err := t.read(ctx)
	if err != nil || v.notCreated != "" || v.pods == nil {
		return v.notCreated, err
	}
	pods, _, err := List[stuckPod](ctx, t.cluster.client, Scope{Resource: Pods, Namespace: t.name.Namespace, Labels: metav1.FormatLabelSelector(v.pods)})
	var unscheduled, waiting string
	for _, p := range slices.Backward(pods) {
		if c := p.Body.Status.Conditions.find("PodScheduled"); c.Status == "False" {
			unscheduled = fmt.Sprintf("pod %s is not scheduled: %s", p.Name, c.Message)
		}
		for _, c := range slices.Concat(p.Body.Status.Init, p.Body.Status.Containers) {
			if w := c.State.Waiting; w.Message != "" { // a container that is merely starting has none
				waiting = fmt.Sprintf("pod %s is in %s: %s", p.Name, w.Reason, w.Message)
			}
		}
	}
	return cmp.Or(unscheduled, waiting), err
}
