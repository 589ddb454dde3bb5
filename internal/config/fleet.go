package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// IsFleet reports whether w is the template of a fleet, and not a workload itself.
func (w *Workload) IsFleet() bool { return w.ForEach != "" && w.template == nil }

// Member returns the workload that the fleet w has for one value of its label.
func (w *Workload) Member(value string) (*Workload, error) {
	m, fill := *w, w.fill(value)
	m.template, m.member, m.Name = w, value, fill(w.Name)
	if !validName(m.Name) {
		return nil, fmt.Errorf("%s=%.80q cannot name a workload: it needs from 1 to %d printable characters", w.ForEach, value, maxNameLength)
	}
	if w.Target != nil {
		m.Target = new(w.Target.Expand(fill))
		if err := m.Target.Validate(); err != nil {
			return nil, fmt.Errorf("%s=%q cannot name a target: %w", w.ForEach, value, err)
		}
	}
	overlays := w.derived.file.overlaysOf(&m)
	if slices.Equal(overlays, w.derived.overlays) {
		return &m, nil
	}
	v := w.variant(overlays)
	if v.faults != nil {
		return nil, v.faults.err(func(path string) string { return fmt.Sprintf("workload %q: %s", m.Name, path) })
	}
	name, ref := m.Name, m.Target
	m = *v.Workload
	if m.template, m.member, m.Name = v.Workload, value, name; w.derived.written.Target != nil {
		m.Target = ref
	}
	return &m, nil
}

// A variant is a fleet under the overlays that some of its members match.
type variant struct {
	*Workload
	faults *field // nil if it is valid
}

func (w *Workload) variant(overlays []int) *variant {
	d, key := w.derived, fmt.Sprint(overlays)
	known, ok := d.variants.Load(key)
	if !ok {
		at := rootField()
		v := &variant{Workload: d.file.admitUnder(at, d.written, overlays)}
		if len(*at.faults) > 0 {
			v.faults = &at
		}
		known, _ = d.variants.LoadOrStore(key, v)
	}
	return known.(*variant)
}

// Template returns the workload whose contract and queries w shares. For a member that is its fleet
// or, where other overlays match it than the fleet as a whole, a variant of that. Else it is w.
func (w *Workload) Template() *Workload { return cmp.Or(w.template, w) }

// MayEnforce reports whether a workload of the fleet w could be in enforce mode.
func (w *Workload) MayEnforce() bool {
	return w.Mode == Enforce ||
		w.derived.written.Mode == "" && slices.ContainsFunc(w.derived.file.Overlays, func(o Overlay) bool { return o.Mode == Enforce })
}

// MayName reports whether the fleet w could have a workload of that name.
func (w *Workload) MayName(name string) bool { return fits(name, w.fill(wildcard)(w.Name)) }

// MayTarget reports whether a workload of the fleet w could have the target with that ID.
func (w *Workload) MayTarget(id string) bool {
	fill := w.fill(wildcard)
	return w.Target != nil && fits(id, w.Target.Expand(fill).ID(fill(w.Name)))
}

const wildcard = "\x00"

// fits reports whether text begins and ends as pattern does around its wildcards.
func fits(text, pattern string) bool {
	parts := strings.Split(pattern, wildcard)
	return strings.HasPrefix(text, parts[0]) && strings.HasSuffix(text, parts[len(parts)-1])
}

// MemberName returns the label value under which the feeds of w hold its samples. It is empty outside a fleet.
func (w *Workload) MemberName() string { return w.member }

// fill returns a function that replaces $label and ${label} with value.
func (w *Workload) fill(value string) func(string) string {
	return func(text string) string {
		return os.Expand(text, func(name string) string {
			if name == w.ForEach {
				return value
			}
			return "$" + name
		})
	}
}
