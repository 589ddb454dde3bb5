package kube

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/floorcast/floorcast/schedule"
)

// KEDA's defaults: of maxReplicaCount, and of the backlog for each replica in Kafka and in SQS.
const (
	KEDADefaultMax         = 100
	kedaDefaultLag         = 10
	kedaDefaultQueueLength = 5
)

// ScaledObjectSpec is what is read of the spec of a KEDA ScaledObject.
type ScaledObjectSpec struct {
	ScaleTargetRef   ScaleTarget `json:"scaleTargetRef"`
	MinReplicaCount  int         `json:"minReplicaCount"`
	MaxReplicaCount  *int        `json:"maxReplicaCount"`
	IdleReplicaCount *int        `json:"idleReplicaCount"`
	CooldownPeriod   int         `json:"cooldownPeriod"`
	Triggers         []Trigger   `json:"triggers"`
	Advanced         struct {
		HPA struct {
			Behavior *Behavior `json:"behavior"`
		} `json:"horizontalPodAutoscalerConfig"`
		ScalingModifiers struct {
			Formula string `json:"formula"`
		} `json:"scalingModifiers"`
	} `json:"advanced"`
}

// Scales returns the workload that it scales.
func (s ScaledObjectSpec) Scales() ScaleTarget {
	s.ScaleTargetRef.Kind = cmp.Or(s.ScaleTargetRef.Kind, Deployments.Kind)
	return s.ScaleTargetRef
}

// Max returns its maximum of replicas.
func (s ScaledObjectSpec) Max() int { return ptr.Deref(s.MaxReplicaCount, KEDADefaultMax) }

// Reaction returns how it follows load, with an aim for each trigger, in their order.
func (s ScaledObjectSpec) Reaction() schedule.Reaction {
	r := s.Advanced.HPA.Behavior.Reaction()
	r.IdleAfter = time.Duration(s.CooldownPeriod) * time.Second
	for i, t := range s.Triggers {
		aim := t.aim(i)
		if s.Advanced.ScalingModifiers.Formula != "" && !t.resource() {
			aim = schedule.Aim{Metric: aim.Metric} // the formula's target replaces its threshold
		}
		r.Aims = append(r.Aims, aim)
	}
	return r
}

// A Trigger is what is read of one of KEDA's.
type Trigger struct {
	Type       string `json:"type"`
	Name       string `json:"name"`
	MetricType string `json:"metricType"`
	Metadata   struct {
		Value         Amount `json:"value"`
		ContainerName string `json:"containerName"`
		Type          string `json:"type"` // the former place of metricType

		ServerAddress   string `json:"serverAddress"`
		Query           string `json:"query"`
		Threshold       Amount `json:"threshold"`
		Namespace       string `json:"namespace"`
		QueryParameters string `json:"queryParameters"`
		CustomHeaders   string `json:"customHeaders"` // may hold a secret

		ConsumerGroup       string `json:"consumerGroup"`
		Topic               string `json:"topic"`
		TopicFromEnv        string `json:"topicFromEnv"`
		LagThreshold        Amount `json:"lagThreshold"`
		PartitionLimitation string `json:"partitionLimitation"`

		QueueURL    string `json:"queueURL"`
		AWSRegion   string `json:"awsRegion"`
		QueueLength Amount `json:"queueLength"`
	} `json:"metadata"`
}

// resource reports whether the trigger measures the pods themselves.
func (t Trigger) resource() bool { return t.Type == "cpu" || t.Type == "memory" }

// aim returns what the trigger at position i aims at.
func (t Trigger) aim(i int) schedule.Aim {
	aim, m := schedule.Aim{Metric: t.Type}, t.Metadata
	unit, key, value := schedule.Load, "", Amount(0)
	switch t.Type {
	case "prometheus":
		key, value = "threshold", m.Threshold
	case "kafka", "apache-kafka":
		key, value = "lagThreshold", cmp.Or(m.LagThreshold, kedaDefaultLag)
	case "aws-sqs-queue":
		key, value = "queueLength", cmp.Or(m.QueueLength, kedaDefaultQueueLength)
	case "cpu":
		unit, key, value = schedule.CPUPercent, "value", m.Value
		if cmp.Or(t.MetricType, m.Type) == "AverageValue" {
			unit = schedule.Cores
		}
	}
	if value > 0 && t.MetricType != "Value" {
		aim.Unit, aim.Value, aim.Path = unit, float64(value), fmt.Sprintf("/spec/triggers/%d/metadata/%s", i, key)
	}
	return aim
}
