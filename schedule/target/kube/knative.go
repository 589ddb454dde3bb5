package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

const (
	knativePrefix = "autoscaling.knative.dev/"
	minScaleKey   = knativePrefix + "min-scale"
	// Knative copies a Revision's annotations into its pod template, which restarts the pods. It
	// leaves out only those under its own prefix, so floorcast's are there too.
	revisionMarksKey = knativePrefix + "floorcast-marks"
	// shareKey records the min-scale that floorcast set on a Revision. Under a traffic split that
	// is not the floor in the marks, so only this tells our own write from another's.
	shareKey = knativePrefix + "floorcast-share"
	// Earlier releases used this and [target.MarksKey]. Both are read, and moved by the next write.
	// That restarts nothing, since Knative never takes a foreign annotation out of a pod template.
	formerShareKey = target.KeyPrefix + "share"

	// knativeNamespaceVariable names the namespace in which Knative Serving is installed.
	knativeNamespaceVariable = "FLOORCAST_KNATIVE_NAMESPACE"
	settingsName             = "config-autoscaler"
)

// KnativeServiceLabel names, on a pod, the Service that it belongs to.
const KnativeServiceLabel = "serving.knative.dev/service"

// Before this release, any change to a Revision's annotations restarts its pods.
var oldestKnative = version.MajorMinor(1, 21)

// encodedMarks returns the object's marks, or "" if it has none.
func (m Meta) encodedMarks() string {
	return cmp.Or(m.Annotations[revisionMarksKey], m.Annotations[target.MarksKey])
}

type knativeSettings struct {
	Metadata struct {
		Labels struct {
			Version string `json:"app.kubernetes.io/version"`
		} `json:"labels"`
	} `json:"metadata"`
	Data KnativeDefaults `json:"data"`
}

type service struct {
	Spec   KnativeSpec `json:"spec"`
	Status struct {
		Traffic []struct {
			RevisionName string `json:"revisionName"`
			Percent      int    `json:"percent"`
		} `json:"traffic"`
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

type revision struct {
	Status struct {
		ActualReplicas  int `json:"actualReplicas"`
		DesiredReplicas int `json:"desiredReplicas"`
	} `json:"status"`
}

// A part is a Revision that gets traffic, or that still carries a floor from when it did.
type part struct {
	*Object[revision]
	percent  int
	min      int
	unset    int // the minimum without a min-scale annotation
	limit    int // the highest min-scale that Knative admits; 0 for any
	baseline int // the owner's min-scale
	marks    *schedule.Marks
	ours     bool // min is what floorcast set
}

func firstCount(texts ...string) int {
	n, _ := target.Count(cmp.Or(texts...))
	return n
}

func newPart(o *Object[revision], percent int, defaults knativeSettings) part {
	a := o.Annotations
	p := part{Object: o, percent: percent, unset: firstCount(a[knativePrefix+"minScale"], defaults.Data.Min)}
	p.min = firstCount(a[minScaleKey], strconv.Itoa(p.unset))
	p.limit = firstCount(a[knativePrefix+"max-scale"], a[knativePrefix+"maxScale"], defaults.Data.Max)
	if activation := firstCount(a[knativePrefix+"activation-scale"]); activation > 0 {
		p.limit = min(activation, cmp.Or(p.limit, activation))
	}
	p.baseline, p.ours = p.min, cmp.Or(a[shareKey], a[formerShareKey]) == strconv.Itoa(p.min)
	if m, err := target.DecodeMarks(o.encodedMarks()); err == nil {
		p.marks = &m
		if p.ours {
			p.baseline = m.Baseline
		}
	}
	return p
}

// share returns the min-scale and the marks that a floor for the whole Service comes to on p.
// The Service's baseline is that of the Revision with most traffic; the others keep their own.
func (p part) share(floor int, marks *schedule.Marks, leads bool) (int, *schedule.Marks) {
	switch {
	case leads && (marks == nil || floor <= marks.Baseline):
		return floor, marks
	case marks == nil || p.percent == 0:
		return p.baseline, nil
	}
	own := *marks
	if !leads {
		own.Baseline = p.baseline
	}
	if floor <= marks.Baseline {
		return own.Baseline, &own
	}
	return max(own.Baseline, (floor*p.percent+99)/100), &own
}

// Knative returns the `min-scale` of the Revisions to which a Knative Service routes. Each takes
// its traffic's share of the floor. The Service's template is left alone, since a change to it
// would make a new Revision.
func (c *Cluster) Knative(name target.Object) *Target {
	return &Target{cluster: c, name: name, named: KnativeServices, edited: revisions, read: func(ctx context.Context) (snapshot, error) {
		svc, _, err := find(ctx, c.services, name)
		if err != nil {
			return snapshot{}, err
		}
		cache, err := c.revisions.of(ctx, name.Namespace)
		if err != nil {
			return snapshot{}, err
		}
		var defaults knativeSettings
		if o, _, err := find(ctx, c.settings, c.knativeSettings); err == nil {
			defaults = o.Body
		} else if !errors.Is(err, schedule.ErrTargetMissing) {
			return snapshot{}, err
		}
		// A Revision's controller is the Configuration, which has the Service's name.
		parts, err := partsOf(svc.Body, cache.ownedBy(name), defaults)
		if err != nil {
			return snapshot{}, err
		}
		v := knativeSnapshot(svc, parts, cache)
		v.Reaction = svc.Body.Spec.Reaction(defaults.Data)
		if v.Refusal = defaults.refusal(c.knativeSettings); v.Refusal != "" {
			v.barred = errors.New(v.Refusal)
		}
		return v, nil
	}}
}

func (s knativeSettings) refusal(name target.Object) string {
	label := s.Metadata.Labels.Version
	switch v, err := version.ParseGeneric(label); {
	case err != nil:
		return fmt.Sprintf("Knative's version is unknown, and before %s a new min-scale restarts the pods; set the label app.kubernetes.io/version on the ConfigMap %s, or %s if Knative is in another namespace", oldestKnative, name, knativeNamespaceVariable)
	case !v.AtLeast(oldestKnative):
		return fmt.Sprintf("Knative %s restarts a Revision's pods when its min-scale changes; upgrade to %s or later", v, oldestKnative)
	}
	return ""
}

// partsOf lists the Revisions that matter, by falling share of the traffic.
func partsOf(svc service, all []*Object[revision], defaults knativeSettings) ([]part, error) {
	percents := map[string]int{}
	for _, t := range svc.Status.Traffic {
		if t.Percent > 0 {
			percents[t.RevisionName] += t.Percent
		}
	}
	if len(percents) == 0 {
		return nil, errors.New("no Revision gets traffic yet; see why the Service is not ready")
	}
	var parts []part
	for _, o := range all {
		if o.encodedMarks() != "" || percents[o.Name] > 0 {
			parts = append(parts, newPart(o, percents[o.Name], defaults))
			delete(percents, o.Name)
		}
	}
	for name := range percents {
		return nil, fmt.Errorf("it routes to Revision %s, which is not one of its own", name)
	}
	// Names count upwards, so of equals the newest comes first.
	slices.SortFunc(parts, func(a, b part) int { return cmp.Or(b.percent-a.percent, cmp.Compare(b.Name, a.Name)) })
	return parts, nil
}

func knativeSnapshot(svc *Object[service], parts []part, cache *InformerCache[revision]) snapshot {
	lead := parts[0]
	v := snapshot{subject: svc.Meta, Observation: schedule.Observation{
		Min: lead.min, Max: schedule.Unbounded, Rollout: svc.Body.Status.Conditions.find("Ready").Status == "Unknown",
	}}
	v.pods = &metav1.LabelSelector{MatchLabels: map[string]string{KnativeServiceLabel: svc.Name}}
	identity := []byte(svc.uid)
	for _, p := range parts {
		identity = fmt.Appendf(identity, " %s:%d:%d", p.Name, p.percent, p.min)
		if p.percent == 0 {
			continue
		}
		v.Replicas += p.Body.Status.DesiredReplicas
		v.Ready += p.Body.Status.ActualReplicas
		if most := p.limit * 100 / p.percent; most > 0 && (v.Max == schedule.Unbounded || most < v.Max) {
			v.Max = most
		}
	}

	tags := map[string]string{}
	if declared, ok := svc.Annotations[target.BaselineKey]; ok {
		tags[target.BaselineKey] = declared
	}
	holder := slices.IndexFunc(parts, func(p part) bool { return p.encodedMarks() != "" })
	if holder >= 0 {
		tags[target.MarksKey] = parts[holder].encodedMarks()
	}
	target.ReadMarks(&v.Observation, tags)
	switch {
	case v.Marks != nil && holder > 0:
		// A new Revision takes over the floor, and its template may bring a new baseline.
		v.Min, v.Marks.Baseline = max(v.Marks.Floor, lead.min), lead.min
	case v.Marks != nil && lead.ours:
		v.Min = v.Marks.Floor
	}
	if v.Marks != nil {
		for i, p := range parts {
			want, marks := p.share(v.Min, v.Marks, i == 0)
			v.Partial = v.Partial || want != p.min || (marks == nil) != (p.marks == nil) || p.Annotations[target.MarksKey] != ""
		}
	}
	v.Version = target.Version(string(identity), v.Observation, tags)

	v.edits = func(w schedule.Write) []edit {
		edits := make([]edit, len(parts))
		for i, p := range parts {
			n, marks := p.share(w.Min, w.Marks, i == 0)
			text := strconv.Itoa(n)
			annotations := map[string]*string{minScaleKey: &text, shareKey: &text, target.MarksKey: nil, formerShareKey: nil}
			if marks == nil {
				annotations[shareKey] = nil
			}
			if marks == nil && n == p.unset {
				annotations[minScaleKey] = nil
			}
			edits[i] = edit{of: p.Meta, cache: cache, marksKey: revisionMarksKey, marks: marks, annotations: annotations}
		}
		return edits
	}
	return v
}
