package discover

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

type hpa struct {
	Spec struct {
		ScaleTargetRef kube.ScaleTarget `json:"scaleTargetRef"`
		MinReplicas    int              `json:"minReplicas"`
		MaxReplicas    int              `json:"maxReplicas"`
		Metrics        []kube.Metric    `json:"metrics"`
		Behavior       kube.Behavior    `json:"behavior"`
	} `json:"spec"`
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
		if r := m.Source(); r != nil && r.Name == "cpu" {
			aims = append(aims, cpuAim{r.Container, float64(r.Target.AverageUtilization), r.Average()})
		}
	}
	w.addCPU(pods, aims)
	for _, m := range spec.Metrics {
		switch r := m.Source(); {
		case r == nil || r.Name == "cpu":
		case r.Name != "":
			w.add(config.Signal{Name: r.Name}, errMemory)
		default:
			s := config.Signal{Name: r.Metric.Name, Threshold: r.Average()}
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
func (w *draft) totalOf(ctx context.Context, m kube.Metric, pods podSet) (string, error) {
	custom := m.Source()
	name := custom.Metric.Name
	if custom.Average() == 0 {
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
