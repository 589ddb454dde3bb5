package schedule

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Selector picks workloads. One must fit each part that is given, so the zero value picks all.
type Selector struct {
	// Names and Namespaces are patterns, of which one must fit. In them, * stands for any text.
	Names      []string `json:"names,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Labels must all be among the workload's.
	Labels map[string]string `json:"labels,omitempty"`
}

// An Identity is what a [Selector] sees of a workload.
type Identity struct {
	Name      string
	Fleet     string // the name of its fleet, which selects it too; empty for none
	Namespace string // of its target; empty for none
	Labels    map[string]string
}

// Selects reports whether s picks the workload.
func (s Selector) Selects(w Identity) bool {
	for name, want := range s.Labels {
		if value, ok := w.Labels[name]; !ok || value != want {
			return false
		}
	}
	return (len(s.Names) == 0 || fitsOne(s.Names, w.Name) || w.Fleet != "" && slices.Contains(s.Names, w.Fleet)) &&
		(len(s.Namespaces) == 0 || w.Namespace != "" && fitsOne(s.Namespaces, w.Namespace))
}

// String describes what s picks, as in "workloads in shop or bank with tier=gold".
func (s Selector) String() string {
	text := "workloads"
	add := func(word string, parts []string, joint string) {
		if len(parts) > 0 {
			text += word + strings.Join(parts, joint)
		}
	}
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		labels = append(labels, name+"="+s.Labels[name])
	}
	add(" named ", s.Names, " or ")
	add(" in ", s.Namespaces, " or ")
	add(" with ", labels, " and ")
	return text
}

func fitsOne(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := glob(pattern, text) // Validate refuses a bad pattern
		return ok
	})
}

// glob is [path.Match], in which a slash is a character like any other.
func glob(pattern, text string) (bool, error) {
	return path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
}

// Validate returns the first fault of s as a [*FieldError]. An empty list is one, since whoever
// wrote it more likely meant no workload than all.
func (s Selector) Validate() error {
	for _, part := range []struct {
		key      string
		patterns []string
	}{{"names", s.Names}, {"namespaces", s.Namespaces}} {
		if part.patterns != nil && len(part.patterns) == 0 {
			return fieldErrorf(part.key, "is empty; give at least one, or leave it out to select all")
		}
		for i, pattern := range part.patterns {
			if _, err := glob(pattern, ""); err != nil || pattern == "" {
				return fieldErrorf(fmt.Sprintf("%s[%d]", part.key, i), "%q is not a pattern; write a name, in which * may stand for any text", pattern)
			}
		}
	}
	return nil
}
