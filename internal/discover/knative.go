package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// The defaults of Knative's autoscaler.
const (
	knativeConcurrency = 100
	knativeRPS         = 200
)

// unboundedMax caps the floor of an autoscaler that has no maximum. It is KEDA's default.
const unboundedMax = kube.KEDADefaultMax

type knativeService struct {
	Spec kube.KnativeSpec `json:"spec"`
}

type knativeDefaults struct {
	Data kube.KnativeDefaults `json:"data"`
}

func (d *deriver) readKnativeDefaults(ctx context.Context) (knativeDefaults, error) {
	place := kube.KnativeSettings()
	found, _, err := kube.List[knativeDefaults](ctx, d.client, kube.Scope{Resource: kube.ConfigMaps, Namespace: place.Namespace, Name: place.Name})
	if len(found) == 0 {
		return knativeDefaults{}, err
	}
	return found[0].Body, found[0].Err
}

func (w *draft) describeKnative(ctx context.Context, o *kube.Object[knativeService]) error {
	cluster, err := cached(withWaitLimit(ctx, nil), w.cache, cacheKey{topic: "Knative's defaults"}, adapterLife, w.readKnativeDefaults)
	if err != nil {
		w.notes = append(w.notes, "Knative's settings could not be read, so they are taken to be its defaults: "+err.Error())
	}
	template, defaults := o.Body.Spec.Template, cluster.Data
	a := template.Metadata.Annotations
	bounds := schedule.Observation{Version: o.Name}
	bounds.Min, _ = target.Count(cmp.Or(a.Min, a.FormerMin, defaults.Min))
	bounds.Max, _ = target.Count(cmp.Or(a.Max, a.FormerMax, defaults.Max))
	target.ReadMarks(&bounds, o.Annotations)
	w.bound(bounds)
	w.Max = cmp.Or(w.Max, max(unboundedMax, bounds.Min))
	reaction := o.Body.Spec.Reaction(defaults)
	w.Autoscaler.Kind, w.Autoscaler.Behavior = reaction.Kind, reaction.Behavior
	w.readPods(ctx, o.Namespace, labels.SelectorFromSet(labels.Set{kube.KnativeServiceLabel: o.Name}), podSpec{})

	// Knative 1.19 renamed every series and label.
	now := func(metric string) string {
		return w.series(metric, matcher{"k8s_namespace_name", "=", o.Namespace}, matcher{"kn_service_name", "=", o.Name})
	}
	former := func(metric string) string {
		return w.series(metric, matcher{"namespace_name", "=", o.Namespace}, matcher{"service_name", "=", o.Name})
	}
	w.Replicas = new(w.ask(fmt.Sprintf("sum(%s) or sum(%s)", now("kn_revision_pods_count"), former("autoscaler_actual_pods"))))

	// The load is what the pods' proxies count. Without those, as while no pod runs, it is what
	// Knative's autoscaler sees. The time that requests take, a second, is how many are under way.
	const load = "sum(rate(%s[2m]))\nor sum(rate(%s[2m]))%s\nor sum(%s)\nor sum(%s)"
	s := config.Signal{Name: cmp.Or(a.Metric, "concurrency")}
	switch {
	case len(reaction.Aims) == 0:
		w.add(config.Signal{Name: cmp.Or(a.Metric, "cpu")}, errors.New("it has the autoscaler class hpa, which does not count requests; write a signal for its traffic"))
		return nil
	case s.Name == "rps":
		s.Capacity = float64(cmp.Or(a.Target, defaults.RPS, knativeRPS))
		s.Question = w.ask(fmt.Sprintf(load, now("kn_serving_invocation_duration_seconds_count"), former("revision_request_count"), "",
			now("kn_revision_rps_stable_per_second"), former("autoscaler_stable_requests_per_second")))
	default:
		limit := template.Spec.ContainerConcurrency
		s.Capacity = cmp.Or(float64(a.Target), limit, float64(defaults.Concurrency), knativeConcurrency)
		s.Capacity = min(s.Capacity, cmp.Or(limit, s.Capacity))
		s.Question = w.ask(fmt.Sprintf(load, now("kn_serving_invocation_duration_seconds_sum"), former("revision_app_request_latencies_sum"), " / 1000",
			now("kn_revision_concurrency_stable"), former("autoscaler_stable_request_concurrency")))
	}
	s.Threshold = rounded(s.Capacity * reaction.Aims[0].Value / 100)
	w.add(s, nil)
	return nil
}
