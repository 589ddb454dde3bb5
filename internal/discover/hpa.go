package discover

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

type hpa struct {
	Spec struct {
		ScaleTargetRef kube.ScaleTarget `json:"scaleTargetRef"`
		MinReplicas    int              `json:"minReplicas"`
		MaxReplicas    int              `json:"maxReplicas"`
		Metrics        []hpaMetric      `json:"metrics"`
		Behavior       kube.Behavior    `json:"behavior"`
	} `json:"spec"`
}

// An hpaMetric has one field set.
type hpaMetric struct {
	Resource          *resourceMetric `json:"resource"`
	ContainerResource *resourceMetric `json:"containerResource"`
	Pods              *customMetric   `json:"pods"`
	Object            *customMetric   `json:"object"`
	External          *customMetric   `json:"external"`
}

type resourceMetric struct {
	Name      string       `json:"name"`
	Container string       `json:"container"`
	Target    metricTarget `json:"target"`
}

type customMetric struct {
	Metric struct {
		Name     string                `json:"name"`
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"metric"`
	DescribedObject kube.ScaleTarget `json:"describedObject"`
	Target          metricTarget     `json:"target"`
}

type metricTarget struct {
	AverageUtilization int               `json:"averageUtilization"`
	AverageValue       resource.Quantity `json:"averageValue"`
}

func (w *draft) describeHPA(ctx context.Context, h *kube.Object[hpa], scaled *kube.Object[scaled]) error {
	spec := h.Body.Spec
	pods, err := w.podsOf(ctx, h.Namespace, spec.ScaleTargetRef, scaled)
	if err != nil {
		return err
	}
	w.boundInSpec(h.Meta, spec.MinReplicas, spec.MaxReplicas, spec.Behavior.Reaction())
	var aims []cpuAim
	for _, m := range spec.Metrics {
		if r := cmp.Or(m.Resource, m.ContainerResource); r != nil && r.Name == "cpu" {
			aims = append(aims, cpuAim{r.Container, float64(r.Target.AverageUtilization), r.Target.AverageValue.AsApproximateFloat64()})
		}
	}
	w.addCPU(pods, aims)
	for _, m := range spec.Metrics {
		if r := cmp.Or(m.Resource, m.ContainerResource); r != nil && r.Name != "cpu" {
			w.add(config.Signal{Name: r.Name}, errMemory)
		} else if custom := cmp.Or(m.Pods, m.Object, m.External); custom != nil {
			s := config.Signal{Name: custom.Metric.Name, Threshold: rounded(custom.Target.AverageValue.AsApproximateFloat64())}
			query, err := w.totalOf(ctx, m, pods)
			if err == nil {
				s.Question = w.ask(query)
			}
			w.add(s, err)
		}
	}
	return nil
}

// totalOf returns the query for the total of a Pods, Object or External metric.
func (w *draft) totalOf(ctx context.Context, m hpaMetric, pods podSet) (string, error) {
	custom := cmp.Or(m.Pods, m.Object, m.External)
	name := custom.Metric.Name
	if custom.Target.AverageValue.IsZero() {
		return "", fmt.Errorf("its metric %q has a Value target, which gives no load for one replica; write a signal for its traffic", name)
	}
	selected, err := selectorMatchers(custom.Metric.Selector)
	if err != nil {
		return "", fmt.Errorf("the selector of its metric %q: %w", name, err)
	}
	if query, ok := w.settings().Metrics[name]; ok {
		if strings.Contains(query, "$pods") && pods.err != nil {
			return "", pods.err
		}
		return strings.NewReplacer("$namespace", pods.namespace, "$pods", escaped(pods.pattern),
			"$object", escaped(custom.DescribedObject.Name), "$selector", selected.String()).Replace(query), nil
	}
	r := adapterRequest{metric: name, namespace: pods.namespace, matchers: selected}
	switch {
	case m.Pods != nil && pods.err != nil:
		return "", pods.err
	case m.Pods != nil:
		r.kind, r.object = schema.FromAPIVersionAndKind("v1", kube.Pods.Kind), matcher{operator: "=~", value: pods.pattern}
	case m.Object != nil:
		r.kind, r.object = schema.FromAPIVersionAndKind(custom.DescribedObject.APIVersion, custom.DescribedObject.Kind), matcher{operator: "=", value: custom.DescribedObject.Name}
	}
	query, err := w.adapterQuery(ctx, r)
	if err != nil {
		return "", fmt.Errorf("the query of its metric %q is not known: %w; give it under discovery.metrics (--metric)", name, err)
	}
	return "sum(" + query + ")", nil
}
