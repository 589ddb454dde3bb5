// Package discover derives workloads from the autoscalers of a cluster and an AWS account. One
// [Watcher] does that for the service and for every command.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/client-go/dynamic"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// A Finding is what discovery makes of one autoscaler.
type Finding struct {
	// Spec holds what the annotations set, over Spec.Derived. That is nil if nothing could be derived.
	Spec     config.Spec
	Workload *config.Workload // the spec under the config's overlays; nil if Reason is set
	Reason   string           // why there is no workload
	Ignored  string           // the annotations that are not valid, for which the last good ones stand in
	Notes    []string         // for whoever reads the printed config
	Unread   error            // a failure to read, without which there might have been more to derive

	inputs inputs
	good   *annotated // the last good annotations; nil if there have been none
}

// A deriver turns autoscalers into workloads, under one config.
type deriver struct {
	file    *config.Config
	client  dynamic.Interface
	readers map[string]*ingest.Reader // by the source's name
	cache   *lookupCache
	pods    podLister // of the pass under way
	all     bool      // every autoscaler is derived, and not only those that opt in
}

func (d *deriver) settings() *config.Discovery { return d.file.Discovery }

// An autoscaler is what every kind has in common, and the way to derive the rest.
type autoscaler struct {
	ref         target.Ref
	id, name    string // of the target, and of its workload
	labels      map[string]string
	annotations map[string]string // or tags
	manager     string
	inputs      inputs
	// describe fills in the draft. It fails where not even a stub can be made.
	describe func(context.Context, *draft) error
}

// inputs are the cached objects from which an autoscaler is derived. A change to one replaces it.
type inputs struct {
	object *kube.Meta // nil in AWS
	scaled *kube.Object[scaled]
}

// A draft is a derived spec in the making.
type draft struct {
	config.Spec
	*deriver
	annotated annotated
	notes     []string
	unread    error
}

// add appends a signal, under a name that no other has. With err, it is one for a layer to finish.
func (w *draft) add(s config.Signal, err error) {
	for name, n := s.Name, 2; slices.ContainsFunc(w.Signals, func(o config.Signal) bool { return o.Name == s.Name }); n++ {
		s.Name = fmt.Sprint(name, "-", n)
	}
	if err != nil {
		s.Missing = err.Error()
	}
	if isOutage(err) {
		w.unread = err
	}
	w.Signals = append(w.Signals, s)
}

var errMemory = errors.New("it scales on memory, which grows with the replicas and so is no signal of demand; write a signal for its traffic")

// ask returns a query to the cluster's Prometheus.
func (d *deriver) ask(query string) config.Question {
	return config.Question{Source: d.settings().Source, Query: query}
}

// derive returns the finding for an autoscaler, given the one before it, if any.
func (d *deriver) derive(ctx context.Context, a autoscaler, old Finding) Finding {
	f := Finding{Spec: config.Spec{Name: a.name, Labels: a.labels, Target: &a.ref}, inputs: a.inputs}
	settings, faults := readAnnotations(a.annotations, annotated{})
	if faults != "" { // a typo must not take a live floor away
		last := cmp.Or(old.good, impliedByMarks(a.annotations))
		if last == nil || d.all {
			f.Reason = faults
			return f
		}
		settings, _ = readAnnotations(a.annotations, *last)
		f.Ignored = faults + "; floorcast goes on without that change"
	}
	f.good = &settings

	w := &draft{deriver: d, annotated: settings, Spec: f.Spec}
	w.Mode, w.Timezone, w.Holidays = config.Shadow, d.settings().Timezone, d.settings().Holidays
	if err := a.describe(ctx, w); err != nil {
		if f.Reason = err.Error(); isOutage(err) {
			f.Unread = err
		}
		return f
	}
	f.Spec, f.Notes, f.Unread = settings.over(w.Spec), w.notes, w.unread
	if a.manager != "" {
		f.Notes = append(f.Notes, a.manager+" manages this autoscaler. "+recipe(a.manager, a.ref)+" See docs/targets.md.")
	}
	return f
}

// recipe says what keeps a tool from undoing a floor.
func recipe(manager string, ref target.Ref) string {
	field := "minReplicas"
	switch {
	case ref.Knative != nil:
		return "Floors go on its Revisions, so it needs no change."
	case ref.Object() == nil:
		return "Before you enforce, have it ignore the minimum and the tag " + target.MarksKey + "."
	case ref.KEDA != nil:
		field = "minReplicaCount"
	}
	return "Before you enforce, " + map[string]string{
		kube.ArgoCD:    "add /spec/" + field + " to the Application's ignoreDifferences, with the sync option RespectIgnoreDifferences=true.",
		kube.Flux:      "add /spec/" + field + " to the Kustomization's spec.ignore, or to the HelmRelease's driftDetection.ignore.",
		kube.Terraform: "add the minimum and the annotation " + target.MarksKey + " to lifecycle.ignore_changes.",
		kube.Helm:      "declare " + target.BaselineKey + " in place of " + field + ", or each upgrade resets the floor for a moment.",
	}[manager]
}

// bound sets the autoscaler's own bounds. The minimum is the owner's, also while a floor is in force.
func (w *draft) bound(o schedule.Observation) {
	w.Max, w.Autoscaler.Max = o.Max, o.Max
	w.Autoscaler.Min = new(schedule.Assess(nil, schedule.Situation{Observation: &o}, time.Time{}).Baseline)
}

// boundInSpec is bound for an object that has its minimum in its spec, and the behavior of an HPA.
func (w *draft) boundInSpec(m kube.Meta, minimum, maximum int, r schedule.Reaction) {
	o := schedule.Observation{Min: minimum, Max: maximum, Version: m.Name}
	target.ReadMarks(&o, m.Annotations)
	w.bound(o)
	w.Autoscaler.Kind, w.Autoscaler.Behavior, w.Autoscaler.IdleAfter = r.Kind, r.Behavior, r.IdleAfter
}

// estimateWarmup gives the warm-up that holds until the service has measured it.
func (w *draft) estimateWarmup(took time.Duration) {
	if took > 0 {
		w.Warmup, w.MeasureWarmup = &took, true
	}
}

func rounded(v float64) float64 { return math.Round(v*1e6) / 1e6 }
