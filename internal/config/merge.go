package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A layer is one source of a workload's settings.
type layer struct {
	spec *Spec
	name string
}

// Origins holds, by key, the names of the layers that gave a setting, the highest first.
type Origins map[string][]string

// aside tells the reader of a fault where else to look.
func (o Origins) aside(key string) string {
	if len(o[key]) == 0 {
		return ""
	}
	return " (" + key + " comes from " + strings.Join(o[key], " and ") + ")"
}

// replaces holds, for a key, those that it takes the place of in lower layers.
var replaces = map[string][]string{
	"objective":   {"utilization", "quantile"},
	"utilization": {"objective"},
	"quantile":    {"objective"},
	"warmup":      {"measure_warmup"}, // which speaks only of the warmup of its own layer, or of a lower one
}

var specKeys = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(fieldsOf(reflect.TypeFor[Spec]()))) })

func fieldOf(spec *Spec, key string) reflect.Value {
	return reflect.ValueOf(spec).Elem().FieldByIndex(fieldsOf(reflect.TypeFor[Spec]())[key])
}

// merge returns the settings of the layers, which come highest first, and changes none of them. The
// highest layer that has a key wins. Lists add up, and autoscaler and fall merge key by key.
func merge(layers []layer) (Spec, Origins) {
	merged := *layers[0].spec
	if len(layers) == 1 {
		return merged, nil
	}
	merged.Signals = withDerivedNames(merged)
	origins, closed := Origins{}, map[string]bool{}
	for i, l := range layers {
		closing := slices.Clone(l.spec.Zeroed)
		for _, key := range specKeys() {
			from := fieldOf(l.spec, key)
			if from.IsZero() || closed[key] || i > 0 && !mergeKey(&merged, key, from) {
				continue
			}
			origins[key], closing = append(origins[key], l.name), append(closing, replaces[key]...)
		}
		for _, key := range l.spec.Zeroed {
			if len(origins[key]) == 0 && !closed[key] {
				origins[key] = []string{l.name}
			}
		}
		for _, key := range closing {
			closed[key] = true
		}
	}
	for _, key := range ownKeys {
		delete(origins, key)
	}
	return merged, origins
}

// mergeKey adds a lower layer's value, and reports whether any of it counted.
func mergeKey(merged *Spec, key string, from reflect.Value) bool {
	into := fieldOf(merged, key)
	if signals, ok := reflect.TypeAssert[[]Signal](from); ok {
		return mergeSignals(merged, signals)
	}
	if into.Kind() != reflect.Slice {
		return fillUnset(into, from)
	}
	before := into.Len()
	sum := into.Slice3(0, before, before) // so that appending copies it
	for i := range from.Len() {
		repeated := false
		for k := 0; k < before && !repeated; k++ {
			repeated = reflect.DeepEqual(sum.Index(k).Interface(), from.Index(i).Interface())
		}
		if !repeated {
			sum = reflect.Append(sum, from.Index(i))
		}
	}
	into.Set(sum)
	return sum.Len() > before
}

// fillUnset gives into what it lacks of from, and reports whether there was any.
func fillUnset(into, from reflect.Value) (filled bool) {
	switch {
	case from.IsZero():
	case into.IsZero():
		into.Set(from)
		return true
	case into.Kind() == reflect.Struct:
		for i := range into.NumField() {
			filled = into.Field(i).CanSet() && fillUnset(into.Field(i), from.Field(i)) || filled
		}
	}
	return filled
}

// withDerivedNames returns a place for each derived signal, so that those keep their order ahead of
// any that a layer adds, and the spec's own signals in theirs.
func withDerivedNames(spec Spec) []Signal {
	if spec.Derived == nil {
		return slices.Clone(spec.Signals)
	}
	signals := make([]Signal, len(spec.Derived.Signals))
	for i, s := range spec.Derived.Signals {
		signals[i].Name = s.Name
	}
	places := len(signals)
	for i, s := range spec.Signals {
		s.Name = cmp.Or(s.Name, defaultSignalName(i))
		if place := signalNamed(signals[:places], s.Name); place >= 0 {
			signals[place] = s
		} else {
			signals = append(signals, s)
		}
	}
	return signals
}

func signalNamed(signals []Signal, name string) int {
	for i, s := range signals {
		if cmp.Or(s.Name, defaultSignalName(i)) == name {
			return i
		}
	}
	return -1
}

// mergeSignals merges signals of one name, and adds the others. One with no query only corrects another.
func mergeSignals(merged *Spec, lower []Signal) (counted bool) {
	for _, s := range lower {
		if i := signalNamed(merged.Signals, s.Name); i >= 0 {
			if q := merged.Signals[i].Queue; q != nil && s.Queue != nil {
				merged.Signals[i].Queue = new(*q) // a layer's own must not change
				counted = fillUnset(reflect.ValueOf(merged.Signals[i].Queue).Elem(), reflect.ValueOf(*s.Queue)) || counted
			}
			counted = fillUnset(reflect.ValueOf(&merged.Signals[i]).Elem(), reflect.ValueOf(s)) || counted
		} else if s.Query != "" {
			merged.Signals, counted = append(merged.Signals, s), true
		}
	}
	return counted
}
