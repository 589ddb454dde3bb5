package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/floorcast/floorcast/schedule"
)

// An Overlay gives settings to every workload that it matches.
type Overlay struct {
	Match schedule.Selector `json:"match,omitzero"`
	Spec  `json:",inline"`

	origin string // its place, where the config is a folder
}

// ownKeys say which workload a spec is, so no overlay has them.
var ownKeys = []string{"name", "for_each", "labels", "target"}

// JSONSchemaExtend leaves [ownKeys] out of the schema of an overlay.
func (Overlay) JSONSchemaExtend(s *jsonschema.Schema) {
	for _, key := range ownKeys {
		s.Properties.Delete(key)
	}
	s.Required = nil
}

// checkOverlays tries each overlay on a workload that has nothing else. A fault then stops the
// file, and does not wait to stop the workloads that discovery will find.
func (c *Config) checkOverlays(at field) {
	for i := range c.Overlays {
		o, at := &c.Overlays[i], at.index(i)
		at.key("match").check(o.Match.Validate())
		for _, key := range ownKeys {
			at.key(key).require(fieldOf(&o.Spec, key).IsZero(), "belongs to one workload, so an overlay cannot set it; to choose workloads, use match")
		}
		for k, s := range o.Signals {
			at.key("signals").index(k).require(s.Name != "" || s.Query != "", "needs a query, to add a signal, or the name of the signal that it corrects")
		}
		trial := o.Spec
		trial.Name, trial.ForEach, trial.Target = "$any", "any", nil
		trial.Signals = slices.DeleteFunc(slices.Clone(o.Signals), func(s Signal) bool { return s.Query == "" || s.Capacity == 0 && s.Threshold == 0 && s.Queue == nil })
		for source := range c.Sources {
			trial.Signals = append(trial.Signals, Signal{Name: "any signal", Question: Question{Source: source, Query: "any"}, Capacity: 1})
			c.prepareWorkload(at, trial)
			break
		}
	}
}

// Identity returns what selectors see of the workload.
func (w *Workload) Identity() schedule.Identity {
	id := schedule.Identity{Name: w.Name, Labels: w.Labels}
	if w.Target != nil {
		id.Namespace = w.Target.Namespace()
	}
	if w.template != nil {
		id.Fleet, id.Labels = w.template.Name, map[string]string{w.ForEach: w.member}
		maps.Copy(id.Labels, w.Labels)
	}
	return id
}

// overlaysOf returns the indexes of the overlays that match a workload.
func (c *Config) overlaysOf(w *Workload) (matched []int) {
	if len(c.Overlays) == 0 {
		return nil
	}
	id := w.Identity()
	for i := range c.Overlays {
		if c.Overlays[i].Match.Selects(id) {
			matched = append(matched, i)
		}
	}
	return matched
}

// layersOf returns the layers of a workload's settings, the highest first.
func (c *Config) layersOf(spec *Spec, overlays []int) []layer {
	layers := []layer{{spec, cmp.Or(spec.Origin, "the workload")}}
	if spec.Annotated != nil {
		layers = append(layers, layer{spec.Annotated, spec.Annotated.Origin})
	}
	for _, i := range slices.Backward(overlays) {
		layers = append(layers, layer{&c.Overlays[i].Spec, cmp.Or(c.Overlays[i].origin, fmt.Sprintf("overlays[%d]", i))})
	}
	if spec.Derived != nil {
		layers = append(layers, layer{spec.Derived, "discovery"})
	}
	return layers
}

// admit returns the workload of a spec under the overlays that match it.
func (c *Config) admit(at field, spec Spec) *Workload {
	return c.admitUnder(at, spec, c.overlaysOf(&Workload{Spec: spec}))
}

func (c *Config) admitUnder(at field, spec Spec, overlays []int) *Workload {
	merged, origins := merge(c.layersOf(&spec, overlays))
	if spec.Derived != nil && c.Discovery != nil {
		c.applyRules(at, &spec, &merged)
	}
	before := len(*at.faults)
	w := c.prepareWorkload(at, merged)
	w.derived.file, w.derived.written, w.derived.overlays = c, spec, overlays
	if faults := (*at.faults)[before:]; len(faults) > 0 && origins != nil {
		for _, f := range faults {
			if f != nil {
				f.message += origins.aside(at.firstKeyOf(f.path))
			}
		}
	}
	return w
}

// Origins says which layers gave each of the workload's settings. It is nil if the workload has no
// layer but its own.
func (w *Workload) Origins() Origins {
	merged, origins := merge(w.derived.file.layersOf(&w.derived.written, w.derived.overlays))
	if merged.Max != w.Max {
		origins["max"] = []string{"discovery.highest_max"}
	}
	return origins
}
