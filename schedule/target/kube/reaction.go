package kube

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/floorcast/floorcast/schedule"
)

// Reaction returns the behavior of an HPA in floorcast's terms. A nil one is Kubernetes' default.
func (b *Behavior) Reaction() schedule.Reaction {
	r := schedule.Reaction{Kind: schedule.HPA}
	if b == nil {
		return r
	}
	r.Behavior = schedule.Behavior{ScaleUp: b.ScaleUp.rules(), ScaleDown: b.ScaleDown.rules()}
	if b.ScaleUp.SelectPolicy != "Min" && slices.Equal(b.ScaleUp.Policies, defaultScaleUp) {
		r.Behavior.ScaleUp.Policies = nil
	}
	return r
}

func (r Rules) rules() schedule.Rules {
	out := schedule.Rules{Select: schedule.Select(strings.ToLower(r.SelectPolicy))}
	if seconds := r.StabilizationWindowSeconds; seconds != nil {
		out.Stabilization = new(time.Duration(*seconds) * time.Second)
	}
	if t := r.Tolerance; t != nil && *t < 1 {
		out.Tolerance = new(float64(*t))
	}
	for _, p := range r.Policies {
		out.Policies = append(out.Policies, schedule.Policy(p.limit()))
	}
	return out
}

// An Amount is a decimal quantity of Kubernetes, such as 1500m or 2k. Any other text reads as 0,
// since a metric that floorcast cannot read is no reason to refuse the floor.
type Amount float64

var decimalSuffixes = strings.NewReplacer("m", "e-3", "k", "e3", "M", "e6", "G", "e9")

// ParseAmount reads an [Amount].
func ParseAmount(text string) Amount {
	v, err := strconv.ParseFloat(decimalSuffixes.Replace(text), 64)
	if err != nil || !(v > 0 && v < 1e18) {
		return 0
	}
	return Amount(v)
}

// UnmarshalJSON reads a string or a number.
func (a *Amount) UnmarshalJSON(text []byte) error {
	*a = ParseAmount(strings.Trim(string(text), `"`))
	return nil
}

// hpaAims are an HPA's spec.metrics. They are read once, when the HPA is cached.
type hpaAims []schedule.Aim

// A Metric is one of an HPA's spec.metrics. It has the field that its Type names.
type Metric struct {
	Type              string        `json:"type"`
	Resource          *MetricSource `json:"resource"`
	ContainerResource *MetricSource `json:"containerResource"`
	Pods              *MetricSource `json:"pods"`
	Object            *MetricSource `json:"object"`
	External          *MetricSource `json:"external"`
}

// Source returns the field that is set, or nil.
func (m Metric) Source() *MetricSource {
	return cmp.Or(m.Resource, m.ContainerResource, m.Pods, m.Object, m.External)
}

// A MetricSource is a resource, which has a Name, or else a custom metric.
type MetricSource struct {
	Name      string `json:"name"`
	Container string `json:"container"`
	Metric    struct {
		Name     string                `json:"name"`
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"metric"`
	DescribedObject ScaleTarget `json:"describedObject"`
	Target          struct {
		AverageUtilization int                  `json:"averageUtilization"`
		AverageValue       apiresource.Quantity `json:"averageValue"`
	} `json:"target"`
}

// Average returns the value for each replica at which it aims, or 0. An HPA counts in thousandths.
func (s *MetricSource) Average() float64 { return float64(s.Target.AverageValue.MilliValue()) / 1000 }

func (aims *hpaAims) UnmarshalJSON(text []byte) error {
	var specs []json.RawMessage
	if err := json.Unmarshal(text, &specs); err != nil {
		return err
	}
	for _, spec := range specs {
		var m Metric
		if err := json.Unmarshal(spec, &m); err != nil {
			return err
		}
		aim := schedule.Aim{Metric: m.Type, Spec: string(spec)}
		if s := m.Source(); s != nil && m.Type != "" {
			field := "averageValue"
			aim.Metric, aim.Value = cmp.Or(s.Name, s.Metric.Name), s.Average()
			switch {
			case s.Name == "cpu" && s.Target.AverageUtilization > 0:
				aim.Unit, aim.Value, field = schedule.CPUPercent, float64(s.Target.AverageUtilization), "averageUtilization"
			case s.Name == "cpu":
				aim.Unit = schedule.Cores
			case s.Name == "" && aim.Value > 0:
				aim.Unit = schedule.Load
			}
			aim.Path = "/" + strings.ToLower(m.Type[:1]) + m.Type[1:] + "/target/" + field
		}
		*aims = append(*aims, aim)
	}
	return nil
}
