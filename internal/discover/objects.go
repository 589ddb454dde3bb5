package discover

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/floorcast/floorcast/schedule/target/kube"
)

// The types here declare the fields that are read of pods, and of what runs them.

// scaled is a Deployment, a StatefulSet or an Argo Rollout.
type scaled struct {
	Spec struct {
		Selector *metav1.LabelSelector `json:"selector"`
		Template struct {
			Spec podSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

var scaledKinds = []kube.Resource{kube.Deployments, kube.StatefulSets, kube.Rollouts}

type podSpec struct {
	Containers     []container `json:"containers"`
	InitContainers []container `json:"initContainers"`
	Resources      resources   `json:"resources"`
}

type container struct {
	Name          string    `json:"name"`
	RestartPolicy string    `json:"restartPolicy"`
	Resources     resources `json:"resources"`
}

type resources struct {
	Requests cpu `json:"requests"`
	Limits   cpu `json:"limits"`
}

type cpu struct {
	CPU resource.Quantity `json:"cpu"`
}

type pod struct {
	Metadata struct {
		Created metav1.Time `json:"creationTimestamp"`
		Labels  labels.Set  `json:"labels"`
	} `json:"metadata"`
	Spec   podSpec `json:"spec"`
	Status struct {
		Conditions []struct {
			Type   string      `json:"type"`
			Status string      `json:"status"`
			Since  metav1.Time `json:"lastTransitionTime"`
		} `json:"conditions"`
		ContainerStatuses []struct {
			RestartCount int `json:"restartCount"`
		} `json:"containerStatuses"`
	} `json:"status"`
}
