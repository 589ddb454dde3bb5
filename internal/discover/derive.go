// Package discover derives workloads from a cluster's HPAs: once, for `floorcast discover`, or
// through a watch, for the service.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// A pod is full when it uses what it requests. An HPA that aims above that shows that its pods can
// use more, and its aim is then taken to be this share of their capacity.
const overRequest = 0.8

// A Finding is what discovery makes of one HPA.
type Finding struct {
	HPA      target.Object
	Workload config.Spec // in shadow mode; void if Reason is set
	Reason   string      // why no workload can be derived
	Notes    []string

	tentative bool // its pods could not be read or did not show their warm-up, as they may later
}

// A deriver turns HPAs into workloads.
type deriver struct {
	client   dynamic.Interface
	settings config.Discovery
}

// A subject is an HPA and what it scales.
type subject struct {
	hpa    *kube.Object[hpa]
	scaled *kube.Object[scaled] // nil if it does not exist, or is of an unknown kind
	annotated
}

func scaledKind(h *kube.Object[hpa]) (kube.Resource, bool) {
	i := slices.IndexFunc(scaledKinds, h.Body.Spec.ScaleTargetRef.Is)
	if i < 0 {
		return kube.Resource{}, false
	}
	return scaledKinds[i], true
}

func scaledName(h *kube.Object[hpa]) target.Object {
	return target.Object{Namespace: h.Namespace, Name: h.Body.Spec.ScaleTargetRef.Name}
}

func (d deriver) derive(ctx context.Context, s subject) Finding {
	f := Finding{HPA: s.hpa.Object}
	m, err := s.metric()
	if err != nil {
		f.Reason = err.Error()
		return f
	}
	pods, unread := d.pods(ctx, s.scaled)
	if f.Workload, err = d.workload(s, m, pods); err != nil {
		f.Reason = err.Error()
	}
	if unread != nil {
		f.Notes, f.tentative = append(f.Notes, "Its pods could not be read, so injected sidecars are not counted: "+unread.Error()), true
	}
	if f.Reason == "" && f.Workload.Warmup == nil {
		f.tentative = true
		f.Notes = append(f.Notes, "No pod shows how long it took to start, so warmup is left at its default. Set the real one.")
	}
	if len(s.hpa.Body.Spec.Metrics) > 1 {
		f.Notes = append(f.Notes, "The HPA has more metrics than CPU. Only CPU is forecast and backtested.")
	}
	if recipe, ok := recipes[s.hpa.Manager]; ok {
		f.Notes = append(f.Notes, s.hpa.Manager+" manages this HPA. Before you enforce, "+recipe+". See docs/targets.md.")
	}
	return f
}

var recipes = map[string]string{
	kube.ArgoCD:    "add /spec/minReplicas to the Application's ignoreDifferences, with the sync option RespectIgnoreDifferences=true",
	kube.Flux:      "add /spec/minReplicas to the Kustomization's spec.ignore, or to the HelmRelease's driftDetection.ignore",
	kube.Terraform: "add min_replicas and the annotation " + target.MarksKey + " to lifecycle.ignore_changes",
}

// metric returns the HPA's CPU metric, or the reason why no workload can be derived.
func (s subject) metric() (*resourceMetric, error) {
	if err := s.hpa.Err; err != nil {
		return nil, err
	}
	if superior := s.hpa.Superior(); superior != "" {
		return nil, errors.New(superior)
	}
	spec := s.hpa.Body.Spec
	var found *resourceMetric
	reason := "it scales on memory, which grows with the replicas and so is no signal of demand; write a signal for its traffic"
	for _, m := range spec.Metrics {
		switch r := cmp.Or(m.Resource, m.ContainerResource); {
		case r == nil:
			reason = fmt.Sprintf("it scales on a metric of type %s, whose query only the metrics adapter knows; write a signal for its total", m.Type)
		case r.Name == "cpu" && (found == nil || r.Container == ""):
			found = r
		}
	}
	_, known := scaledKind(s.hpa)
	switch {
	case found == nil:
		return nil, errors.New(reason)
	case !known:
		return nil, fmt.Errorf("it scales a %q, whose pods cannot be told by their names; write its query yourself", spec.ScaleTargetRef.Kind)
	case s.scaled == nil:
		return nil, fmt.Errorf("it scales the %s %q, which does not exist", spec.ScaleTargetRef.Kind, spec.ScaleTargetRef.Name)
	case s.scaled.Err != nil:
		return nil, s.scaled.Err
	}
	return found, nil
}

func (d deriver) pods(ctx context.Context, of *kube.Object[scaled]) ([]pod, error) {
	if of.Body.Spec.Selector == nil {
		return nil, nil
	}
	labels, err := metav1.LabelSelectorAsSelector(of.Body.Spec.Selector)
	if err != nil {
		return nil, err
	}
	objects, _, err := kube.List[pod](ctx, d.client, kube.Scope{Resource: kube.Pods, Namespace: of.Namespace, Labels: labels.String()})
	var pods []pod
	for _, o := range objects {
		if o.Err == nil {
			pods = append(pods, o.Body)
		}
	}
	return pods, err
}

func (d deriver) workload(s subject, m *resourceMetric, pods []pod) (config.Spec, error) {
	spec := s.hpa.Body.Spec
	requested, err := request(s.scaled.Body.Spec.Template.Spec, pods, m.Container)
	aim := m.Target.AverageValue.AsApproximateFloat64() // cores a pod
	if m.Target.AverageUtilization > 0 {
		if err != nil {
			return config.Spec{}, err
		}
		aim = requested * float64(m.Target.AverageUtilization) / 100
	}
	pattern, err := podPattern(spec.ScaleTargetRef)
	if err != nil {
		return config.Spec{}, err
	}
	capacity := cmp.Or(s.capacity, capacityOf(requested, aim))
	reaction := spec.Behavior.Reaction()
	w := config.Spec{
		Name: s.hpa.String(), Labels: s.hpa.Labels, Mode: config.Shadow, Target: &target.Ref{HPA: new(s.hpa.Object)},
		Timezone: d.settings.Timezone, Holidays: d.settings.Holidays,
		Max: min(spec.MaxReplicas, cmp.Or(s.max, spec.MaxReplicas)), CPURequest: requested,
		Autoscaler: evaluate.Autoscaler{
			Kind: schedule.HPA, Target: min(1, rounded(aim/capacity)), Min: new(baseline(s.hpa)), Max: spec.MaxReplicas,
			Behavior: reaction.Behavior,
		},
	}
	took := cmp.Or(s.warmup, warmup(pods))
	if took > 0 {
		w.Warmup = &took
	}
	// The query stays the same whichever pods happen to be there, unless they start slowly: it is
	// derived anew at each start and by each command, and all must find one history.
	assumed := cmp.Or(s.warmup, max(took, usualWarmup))
	series := selector(d.settings.Labels, s.hpa.Namespace, pattern, m.Container)
	w.Signals = []config.Signal{{Name: "cpu", Capacity: capacity, Question: config.Question{Source: d.settings.Source, Query: loadQuery(series, assumed)}}}
	w.Replicas = &config.Replicas{Source: d.settings.Source, Query: replicasQuery(series)}
	return w, nil
}

// capacityOf returns the cores at which a pod is full. It does not move with the HPA's aim, up to the
// request: or else each advice to run hotter would raise the capacity, and so bring the next.
func capacityOf(requested, aim float64) float64 {
	if rounded(aim) > requested {
		return rounded(aim / overRequest)
	}
	return requested
}

func rounded(v float64) float64 { return math.Round(v*1e6) / 1e6 }

// baseline returns the owner's minimum, also while a floor is in force.
func baseline(h *kube.Object[hpa]) int {
	o := schedule.Observation{Min: h.Body.Spec.MinReplicas, Max: h.Body.Spec.MaxReplicas, Version: h.Name}
	target.ReadMarks(&o, h.Annotations)
	return schedule.Assess(nil, schedule.Situation{Observation: &o}, time.Time{}).Baseline
}
