package kube

import (
	"cmp"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

const (
	knativePercentKey = knativePrefix + "target-utilization-percentage"

	// The defaults of Knative's autoscaler.
	knativePercent = 70
	knativeWindow  = time.Minute
)

// A KnativeSpec is the part of a Knative Service's spec that says how it scales.
type KnativeSpec struct {
	Template struct {
		Metadata struct {
			Annotations KnativeAnnotations `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			ContainerConcurrency float64 `json:"containerConcurrency"`
		} `json:"spec"`
	} `json:"template"`
}

// KnativeAnnotations are those of a Service's template, with the former spellings, which Knative still reads.
type KnativeAnnotations struct {
	Class         string `json:"autoscaling.knative.dev/class"`
	Metric        string `json:"autoscaling.knative.dev/metric"`
	Target        Amount `json:"autoscaling.knative.dev/target"`
	Percent       Amount `json:"autoscaling.knative.dev/target-utilization-percentage"`
	FormerPercent Amount `json:"autoscaling.knative.dev/targetUtilizationPercentage"`
	Min           string `json:"autoscaling.knative.dev/min-scale"`
	FormerMin     string `json:"autoscaling.knative.dev/minScale"`
	Max           string `json:"autoscaling.knative.dev/max-scale"`
	FormerMax     string `json:"autoscaling.knative.dev/maxScale"`
}

// KnativeDefaults are the data of the ConfigMap at [KnativeSettings].
type KnativeDefaults struct {
	Class       string `json:"pod-autoscaler-class"`
	Concurrency Amount `json:"container-concurrency-target-default"`
	Percent     Amount `json:"container-concurrency-target-percentage"`
	RPS         Amount `json:"requests-per-second-target-default"`
	Min         string `json:"min-scale"`
	Max         string `json:"max-scale"`
}

// Reaction describes Knative's own autoscaler as an HPA with a short window. Its one aim is the target
// utilization. There is none under the autoscaler class hpa, which has no such setting.
func (s *KnativeSpec) Reaction(defaults KnativeDefaults) schedule.Reaction {
	a := &s.Template.Metadata.Annotations
	r := schedule.Reaction{Kind: schedule.HPA}
	r.Behavior.ScaleDown.Stabilization = new(knativeWindow)
	if cmp.Or(a.Class, defaults.Class) == "hpa.autoscaling.knative.dev" {
		return r
	}
	metric, percent := cmp.Or(a.Metric, "concurrency"), Amount(knativePercent)
	if metric != "rps" {
		if percent = cmp.Or(defaults.Percent, percent); percent <= 1 {
			percent *= 100 // the setting was once a fraction
		}
	}
	r.Aims = []schedule.Aim{{Metric: metric, Unit: schedule.FullPercent, Value: float64(cmp.Or(a.Percent, a.FormerPercent, percent))}}
	return r
}
