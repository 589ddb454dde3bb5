package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

type hpa struct {
	Spec struct {
		ScaleTargetRef ScaleTarget `json:"scaleTargetRef"`
		MinReplicas    *int        `json:"minReplicas"`
		MaxReplicas    int         `json:"maxReplicas"`
		Aims           hpaAims     `json:"metrics"`
		Behavior       *Behavior   `json:"behavior"`
	} `json:"spec"`
	Status struct {
		CurrentReplicas *int       `json:"currentReplicas"`
		Conditions      conditions `json:"conditions"`
	} `json:"status"`
}

func (h hpa) minimum() int { return ptr.Deref(h.Spec.MinReplicas, 1) }

// Behavior is an HPA's `behavior`.
type Behavior struct {
	ScaleUp   Rules `json:"scaleUp"`
	ScaleDown Rules `json:"scaleDown"`
}

// Rules limit scaling in one direction.
type Rules struct {
	StabilizationWindowSeconds *int     `json:"stabilizationWindowSeconds"`
	SelectPolicy               string   `json:"selectPolicy"`
	Policies                   []Policy `json:"policies"`
	Tolerance                  *Amount  `json:"tolerance"`
}

// A Policy allows a change of so many Pods, or so many Percent, in a period.
type Policy struct {
	Type          string `json:"type"`
	Value         int    `json:"value"`
	PeriodSeconds int    `json:"periodSeconds"`
}

func (p Policy) limit() schedule.RiseLimit {
	period := time.Duration(p.PeriodSeconds) * time.Second
	if p.Type == "Percent" {
		return schedule.RiseLimit{Percent: p.Value, Period: period}
	}
	return schedule.RiseLimit{Replicas: p.Value, Period: period}
}

// The API server fills these in wherever an HPA has any behavior, so they are not the owner's word.
var defaultScaleUp = []Policy{{"Pods", 4, 15}, {"Percent", 100, 15}}

// HPA returns the `minReplicas` of a HorizontalPodAutoscaler.
func (c *Cluster) HPA(name target.Object) *Target {
	return &Target{cluster: c, name: name, named: HPAs, edited: HPAs, read: func(ctx context.Context) (snapshot, error) {
		o, cache, err := find(ctx, c.hpas, name)
		if err != nil {
			return snapshot{}, err
		}
		spec, status := o.Body.Spec, o.Body.Status
		v := snapshot{Observation: schedule.Observation{
			Min: o.Body.minimum(), Max: spec.MaxReplicas, Least: 1,
			Replicas: ptr.Deref(status.CurrentReplicas, schedule.Unknown),
		}}
		if status.CurrentReplicas == nil && status.Conditions.find("AbleToScale").Status == "True" {
			v.Replicas = 0 // which the controller leaves out
		}
		// A cluster that lets an HPA scale to zero shows it by holding one with that minimum.
		v.Least = min(v.Least, v.Min)
		c.readWorkload(ctx, &v, name.Namespace, spec.ScaleTargetRef)
		spec.Behavior.limit(&v.Observation)
		v.Reaction = spec.Behavior.Reaction()
		v.Reaction.Aims = spec.Aims
		holdInSpec(&v, o, cache, "minReplicas")
		if v.Marks != nil {
			v.Least = min(v.Least, v.Marks.Baseline)
		}
		if v.Replicas == 0 && status.Conditions.find("ScaledToZero").Status != "True" {
			v.atZero(spec.ScaleTargetRef)
		}
		v.Refusal = cmp.Or(o.Superior(), v.Refusal)
		return v, nil
	}}
}

// atZero is for an HPA whose workload has no replica, and which does not say that this is its own
// doing. With a minimum above 0, the controller takes that for a person's wish and stops scaling.
func (v *snapshot) atZero(scaled ScaleTarget) {
	if v.Least > 0 {
		v.Inert = cmp.Or(v.Inert, fmt.Sprintf("%s is scaled to 0, which turns its HPA off", scaled))
		return
	}
	v.Refusal = fmt.Sprintf("%s is at 0 replicas and the HPA has no ScaledToZero condition, so a higher minimum would turn it off; give it a minimum of 1, or let it pull the floor", scaled)
	if v.Min > 0 && v.Marks.Floor == v.Min {
		v.Max = 0 // our floor arrived as the last replica left, and only taking it back turns the HPA on again
	}
}

// Superior says which controller would undo a change to this HPA, and what to target in its
// place. It is empty if there is none.
func (m Meta) Superior() string {
	switch m.ownerKind {
	case ScaledObjects.Kind:
		return fmt.Sprintf("KEDA owns this HPA and reverts changes to it; use the target keda: {namespace: %s, name: %s}", m.Namespace, m.ownerName)
	case "PodAutoscaler":
		return fmt.Sprintf("Knative owns this HPA and reverts changes to it; use a knative target that names the Service of Revision %s", m.ownerName)
	}
	return ""
}

// limit adds the owner's bounds on scaling up, which a raised minimum would bypass.
func (b *Behavior) limit(o *schedule.Observation) {
	if b == nil {
		return
	}
	up := b.ScaleUp
	if b.ScaleDown.SelectPolicy == "Disabled" {
		o.Refusal = "behavior.scaleDown is Disabled, so the replicas that a floor adds would never go; allow scaling down"
	}
	if up.SelectPolicy == "Disabled" {
		o.Refusal = "behavior.scaleUp is Disabled, and a raised minimum would bypass that; allow scaling up"
	}
	o.Fastest = up.SelectPolicy != "Min"
	if o.Fastest && slices.Equal(up.Policies, defaultScaleUp) {
		return
	}
	for _, p := range up.Policies {
		o.ScaleUp = append(o.ScaleUp, p.limit())
	}
}
