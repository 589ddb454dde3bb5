package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v4"
)

// teamKeys are the keys of a [Spec] that a team may write in a ScalingContract, by the path of what
// holds them. None can carry a URL, a secret or another namespace. A key that is not here is
// refused, and a test asks for a decision on each new one.
var teamKeys = map[string]string{
	"": "target mode labels owner goal review signals model step history timezone holidays days_off exclude drop_surges objective utilization " +
		"quantile warmup measure_warmup lead min max baseline spare zones ceilings windows events guards fall autoscaler price replicas cpu_request resources",
	"resources":        "cores memory_gib gpus",
	"target":           "hpa keda knative",
	"target.hpa":       "name",
	"target.keda":      "name",
	"target.knative":   "name",
	"signals":          "name source query per capacity capacity_per threshold empty_is_zero queue forecast",
	"signals.forecast": "source query p98 ahead",
	"signals.queue":    "per_message max_wait backlog",
	"guards":           "name source query blocks",
	"replicas":         "source query",
	"exclude":          "from to",
	"ceilings":         "name per_replica limit",
	"windows":          "name days from to min",
	"events":           "name days from to like multiplier min",
	"fall":             "hold fraction interval",

	"autoscaler":                              "kind target min max metric_delay idle_after tolerance behavior before",
	"autoscaler.before":                       "target min",
	"autoscaler.behavior":                     "scale_up scale_down",
	"autoscaler.behavior.scale_up":            "stabilization select policies tolerance",
	"autoscaler.behavior.scale_up.policies":   "replicas percent period",
	"autoscaler.behavior.scale_down":          "stabilization select policies tolerance",
	"autoscaler.behavior.scale_down.policies": "replicas percent period",
}

// Limits of a ScalingContract, so that no team's slows down the others'.
const (
	maxTeamEntries = 100    // of a list, or of its labels
	maxTeamText    = 10_000 // characters of a value
)

var (
	wordBreak = regexp.MustCompile(`_[a-z]`)
	snakeCase = regexp.MustCompile(`\b[a-z]+(_[a-z]+)+\b`)
)

func camelCase(key string) string {
	return wordBreak.ReplaceAllStringFunc(key, func(s string) string { return strings.ToUpper(s[1:]) })
}

// fileKeys holds each of the [teamKeys] by its spelling in a ScalingContract.
var fileKeys = sync.OnceValue(func() map[string]string {
	keys := map[string]string{}
	for _, list := range teamKeys {
		for key := range strings.FieldsSeq(list) {
			keys[camelCase(key)] = key
		}
	}
	return keys
})

// InTeamWords spells the keys in a message about a spec as a ScalingContract does.
func InTeamWords(message string) string {
	return snakeCase.ReplaceAllStringFunc(message, func(word string) string {
		if fileKeys()[camelCase(word)] == word {
			return camelCase(word)
		}
		return word
	})
}

// teamSchema returns the schema of a ScalingContract's spec, in the form that Kubernetes calls
// structural. It must not be changed.
var teamSchema = sync.OnceValue(func() *jsonschema.Schema {
	s := forTeams(specSchema(), "")
	s.Required = []string{"target"}
	target := s.Properties.Value("target")
	target.MinProperties, target.MaxProperties = new(uint64(1)), new(uint64(1))
	// With no limit it would draw on a shared ceiling, where one wrong number cuts the floors of others.
	s.Properties.Value("ceilings").Items.Required = []string{"name", "perReplica", "limit"}
	return s
})

func specSchema() *jsonschema.Schema { return schema().Properties.Value("workloads").Items }

func dereference(s *jsonschema.Schema) *jsonschema.Schema {
	if name, ok := strings.CutPrefix(s.Ref, "#/$defs/"); ok {
		return schema().Definitions[name]
	}
	return s
}

// forTeams returns the part of the config's schema at path, cut down to the [teamKeys].
func forTeams(whole *jsonschema.Schema, path string) *jsonschema.Schema {
	if whole = dereference(whole); whole.AnyOf != nil {
		whole = whole.AnyOf[0] // Kubernetes wants one type
	}
	s := &jsonschema.Schema{Type: whole.Type, Pattern: whole.Pattern, Enum: whole.Enum}
	switch {
	case s.Type == "string" && s.Enum == nil:
		s.MaxLength = new(uint64(maxTeamText))
	case s.Type == "array":
		s.Items, s.MaxItems = forTeams(whole.Items, path), new(uint64(maxTeamEntries))
	case s.Type == "object" && whole.Properties == nil:
		s.AdditionalProperties, s.MaxProperties = forTeams(whole.AdditionalProperties, path), new(uint64(maxTeamEntries))
	case s.Type == "object":
		s.Properties = jsonschema.NewProperties()
		for key := range strings.FieldsSeq(teamKeys[path]) {
			s.Properties.Set(camelCase(key), forTeams(whole.Properties.Value(key), strings.TrimPrefix(path+"."+key, ".")))
			if slices.Contains(whole.Required, key) {
				s.Required = append(s.Required, camelCase(key))
			}
		}
	}
	return s
}

// DecodeTeamSpec reads the spec of a ScalingContract, in YAML or JSON. Its target is in namespace.
func DecodeTeamSpec(text []byte, namespace string) (Spec, error) {
	doc, err := parseDocument("spec", text)
	if errors.Is(err, errEmpty) {
		return Spec{}, errors.New("spec.target: is missing")
	} else if err != nil {
		return Spec{}, err
	}
	var spec Spec
	root, m := asInFile(doc.root, teamSchema())
	if m != nil {
		return Spec{}, fmt.Errorf("spec%s: %s", m.path, m.problem)
	}
	if m := fill(root, reflect.ValueOf(&spec).Elem()); m != nil {
		return Spec{}, fmt.Errorf("spec%s: %s", InTeamWords(m.path), m.problem)
	}
	spec.Target.Object().Namespace = namespace
	return spec, nil
}

// asInFile returns a copy of n with the config's spelling of each key. It refuses what the API
// server would, so that a team's pipeline comes to the same verdict.
func asInFile(n *yaml.Node, s *jsonschema.Schema) (*yaml.Node, *decodeError) {
	n = unalias(n)
	out := *n
	out.Content = nil
	switch {
	case n.Kind == yaml.ScalarNode && !isNull(n) && !hasForm(n, s):
		return nil, errorAt(n, "needs %s", cmp.Or(formsInWords[s.Pattern], formsInWords[s.Type]))
	case n.Kind == yaml.ScalarNode && utf8.RuneCountInString(n.Value) > maxTeamText:
		return nil, errorAt(n, "is over the limit of %d characters", maxTeamText)
	case n.Kind == yaml.SequenceNode && s.Items != nil:
		if len(n.Content) > maxTeamEntries {
			return nil, errorAt(n, "has %d entries, over the limit of %d", len(n.Content), maxTeamEntries)
		}
		for i, item := range n.Content {
			item, m := asInFile(item, s.Items)
			if m != nil {
				return nil, m.under(fmt.Sprintf("[%d]", i))
			}
			out.Content = append(out.Content, item)
		}
	case n.Kind == yaml.MappingNode && s.Type == "object":
		var m *decodeError
		if out.Content, m = entriesAsInFile(n, s); m != nil {
			return nil, m
		}
	}
	return &out, nil
}

// formsInWords describes each type and pattern of the schema.
var formsInWords = map[string]string{
	"string": "text; put it in quotes", "integer": "a whole number", "number": "a number", "boolean": "true or false",
	"array": "a list", "object": "keys and values", durationPattern: "a duration, such as 10m", objectivePattern: "a share such as 99.5%",
}

var patterns = map[string]*regexp.Regexp{durationPattern: regexp.MustCompile(durationPattern), objectivePattern: regexp.MustCompile(objectivePattern)}

func hasForm(scalar *yaml.Node, s *jsonschema.Schema) bool {
	switch scalar.ShortTag() {
	case "!!bool":
		return s.Type == "boolean"
	case "!!int":
		return s.Type == "integer" || s.Type == "number"
	case "!!float":
		return s.Type == "number"
	}
	return s.Type == "string" && (s.Pattern == "" || patterns[s.Pattern].MatchString(scalar.Value))
}

func entriesAsInFile(n *yaml.Node, s *jsonschema.Schema) (content []*yaml.Node, m *decodeError) {
	all, m := entries(n)
	if m != nil {
		return nil, m
	}
	given := map[string]bool{}
	for _, e := range all {
		key, of := *e.key, s.AdditionalProperties
		if of == nil {
			if of, key.Value = s.Properties.Value(key.Value), fileKeys()[key.Value]; of == nil {
				return nil, errorAt(e.key, "a contract has no such key; here it takes %s", keysOf(s)).under(fmt.Sprintf(".%.80s", e.key.Value))
			}
		}
		value, m := asInFile(e.value, of)
		if m != nil {
			return nil, m.under("." + e.key.Value)
		}
		if !isNull(value) { // the API server drops it too
			content, given[e.key.Value] = append(content, &key, value), true
		}
	}
	for _, key := range s.Required {
		if !given[key] {
			return nil, errorAt(n, "is missing").under("." + key)
		}
	}
	switch {
	case s.MinProperties != nil && len(given) != 1:
		return nil, errorAt(n, "needs exactly one of %s, but has %q", keysOf(s), slices.Sorted(maps.Keys(given)))
	case len(given) > maxTeamEntries:
		return nil, errorAt(n, "has %d keys, over the limit of %d", len(given), maxTeamEntries)
	}
	return content, nil
}

func keysOf(s *jsonschema.Schema) string {
	return strings.Join(slices.Collect(s.Properties.KeysFromOldest()), ", ")
}
