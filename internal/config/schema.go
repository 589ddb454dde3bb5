package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/invopop/jsonschema"
)

const durationPattern = `^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$`

var schema = sync.OnceValue(func() *jsonschema.Schema {
	r := jsonschema.Reflector{
		Anonymous:      true,
		ExpandedStruct: true,
		Namer: func(t reflect.Type) string {
			if t.Name() == "" {
				return ""
			}
			return path.Base(t.PkgPath()) + "." + t.Name()
		},
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			if t == reflect.TypeFor[time.Duration]() {
				return &jsonschema.Schema{Type: "string", Pattern: durationPattern}
			}
			return nil
		},
	}
	return r.Reflect(&Config{})
})

// Schema returns the JSON Schema of the file, for editors and CI.
func Schema() ([]byte, error) { return json.MarshalIndent(schema(), "", "  ") }

type keyKind int

const (
	durationKey keyKind = iota + 1
	wholeKey
	textKey
)

// keyKinds says which keys take a duration, a whole number or text, wherever they stand.
var keyKinds = sync.OnceValue(func() map[string]keyKind {
	kinds := map[string]keyKind{}
	for _, s := range append(slices.Collect(maps.Values(schema().Definitions)), schema()) {
		for p := s.Properties.Oldest(); p != nil; p = p.Next() {
			switch {
			case p.Value.Pattern == durationPattern:
				kinds[p.Key] = durationKey
			case p.Value.Type == "integer":
				kinds[p.Key] = wholeKey
			case kinds[p.Key] == 0 && cmp.Or(p.Value.Items, p.Value).Type == "string":
				kinds[p.Key] = textKey
			}
		}
	}
	return kinds
})

// describe names a Go type as the file's author knows it.
func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Int:
		return "a whole number"
	case reflect.Int64:
		return "a duration, such as 10m"
	case reflect.Float64:
		return "a number, with no unit or per cent sign"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text; put it in quotes"
	case reflect.Slice:
		return "a list"
	default:
		return "keys and values"
	}
}
