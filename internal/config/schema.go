package config

import (
	"encoding/json"
	"path"
	"reflect"
	"sync"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/floorcast/floorcast/schedule"
)

const (
	durationPattern  = `^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$`
	objectivePattern = `^9[0-9](\.[0-9]+)? ?%$`
)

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
			switch t {
			case reflect.TypeFor[time.Duration]():
				return &jsonschema.Schema{Type: "string", Pattern: durationPattern}
			case reflect.TypeFor[schedule.Objective]():
				return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string", Pattern: objectivePattern}, {Type: "number"}}}
			}
			return nil
		},
	}
	return r.Reflect(&Config{})
})

// Schema returns the JSON Schema of the file, for editors and CI.
func Schema() ([]byte, error) { return json.MarshalIndent(schema(), "", "  ") }
