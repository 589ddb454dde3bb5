package kube

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"al.essio.dev/pkg/shellescape"
	"github.com/go-openapi/jsonpointer"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A manifest is a merge patch that names its object, so that Kustomize takes it too.
type manifest[Spec any] struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       Spec     `json:"spec,omitzero"`
}

type metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func newManifest[Spec any](r Resource, name target.Object) manifest[Spec] {
	return manifest[Spec]{APIVersion: r.GroupVersion().String(), Kind: r.Kind, Metadata: metadata{name.Name, name.Namespace, map[string]string{}}}
}

func asPatch[Body any](file string, r Resource, name target.Object, patchType string, body Body) ([]schedule.Patch, error) {
	text, err := yaml.Marshal(body)
	command := shellescape.QuoteCommand([]string{"kubectl", "-n", name.Namespace, "patch", r.GroupResource().String(), name.Name, "--type", patchType, "--patch-file"})
	return []schedule.Patch{{Name: file + ".yaml", Command: command + " ", Body: string(text)}}, err
}

// Annotating returns the command that sets an annotation.
func Annotating(r Resource, name target.Object, key, value string) string {
	return shellescape.QuoteCommand([]string{"kubectl", "-n", name.Namespace, "annotate", "--overwrite", r.GroupResource().String(), name.Name, key + "=" + value})
}

// quantity writes v as Kubernetes does, to a thousandth.
func quantity(v float64) string {
	milli := int64(max(1, math.Round(1000*v)))
	if milli%1000 == 0 {
		return strconv.FormatInt(milli/1000, 10)
	}
	return fmt.Sprint(milli, "m")
}

// HPAPatch returns the patch that retunes an HPA. A patch replaces the whole list of metrics, so it holds them all.
func HPAPatch(name target.Object, r schedule.Retuning) ([]schedule.Patch, error) {
	type spec struct {
		MinReplicas *int              `json:"minReplicas,omitempty"`
		MaxReplicas *int              `json:"maxReplicas,omitempty"`
		Metrics     []json.RawMessage `json:"metrics,omitempty"`
	}
	m := newManifest[spec](HPAs, name)
	m.Spec.MaxReplicas = r.Max
	if r.Min != nil && r.Declared {
		m.Metadata.Annotations[target.BaselineKey] = strconv.Itoa(*r.Min)
	} else {
		m.Spec.MinReplicas = r.Min
	}
	if r.Cores > 0 {
		m.Metadata.Annotations[target.CapacityKey] = quantity(r.Cores)
	}
	for i, value := range r.Values {
		var err error
		metric := json.RawMessage(r.Aims[i].Spec)
		switch {
		case !r.Changes(i):
		case r.Aims[i].Unit == schedule.CPUPercent:
			metric, err = target.Respecified(r.Aims[i], value)
		default:
			metric, err = target.Respecified(r.Aims[i], quantity(value))
		}
		if err != nil {
			return nil, err
		}
		m.Spec.Metrics = append(m.Spec.Metrics, metric)
	}
	return asPatch("hpa", HPAs, name, "merge", m)
}

// KEDAPatch returns the patch that retunes a ScaledObject. It is a JSON Patch, since a merge patch
// would have to repeat every trigger, secrets included. It fails if the triggers have been reordered.
func KEDAPatch(name target.Object, r schedule.Retuning) ([]schedule.Patch, error) {
	var steps []target.Operation
	switch {
	case r.Min == nil:
	case r.Declared:
		steps = append(steps, target.Operation{Op: "add", Path: "/metadata/annotations/" + jsonpointer.Escape(target.BaselineKey), Value: strconv.Itoa(*r.Min)})
	default:
		steps = append(steps, target.Operation{Op: "add", Path: "/spec/minReplicaCount", Value: *r.Min})
	}
	if r.Max != nil {
		steps = append(steps, target.Operation{Op: "add", Path: "/spec/maxReplicaCount", Value: *r.Max})
	}
	for i, aim := range r.Aims {
		if !r.Changes(i) {
			continue
		}
		value := strconv.FormatFloat(r.Values[i], 'f', -1, 64)
		if aim.Unit == schedule.Cores {
			value = quantity(r.Values[i])
		}
		steps = append(steps,
			target.Operation{Op: "test", Path: fmt.Sprintf("/spec/triggers/%d/type", i), Value: aim.Metric},
			target.Operation{Op: "add", Path: aim.Path, Value: value})
	}
	return asPatch("keda", ScaledObjects, name, "json", steps)
}

// KnativePatch returns the patch that retunes a Knative Service. A change to its template makes a new Revision.
func KnativePatch(name target.Object, r schedule.Retuning) ([]schedule.Patch, error) {
	type spec struct {
		Template struct {
			Metadata metadata `json:"metadata"`
		} `json:"template"`
	}
	m, template := newManifest[spec](KnativeServices, name), map[string]string{}
	switch {
	case r.Min == nil:
	case r.Declared:
		m.Metadata.Annotations[target.BaselineKey] = strconv.Itoa(*r.Min)
	default:
		template[minScaleKey] = strconv.Itoa(*r.Min)
	}
	if r.Max != nil {
		template[knativePrefix+"max-scale"] = strconv.Itoa(*r.Max)
	}
	if r.Changes(0) {
		template[knativePercentKey] = strconv.FormatFloat(r.Values[0], 'f', -1, 64)
	}
	if len(template) > 0 {
		m.Spec.Template.Metadata.Annotations = template
	}
	return asPatch("knative", KnativeServices, name, "merge", m)
}
