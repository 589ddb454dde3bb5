package target

import (
	"encoding/json"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/floorcast/floorcast/schedule"
)

// An Operation is one step of a JSON Patch (RFC 6902).
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Respecified returns the spec of an aim with another value in it.
func Respecified[Value string | float64](aim schedule.Aim, value Value) (json.RawMessage, error) {
	text, err := json.Marshal([]Operation{{"replace", aim.Path, value}})
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(text)
	if err == nil {
		text, err = patch.Apply([]byte(aim.Spec))
	}
	if err != nil {
		return nil, fmt.Errorf("metric %q: %w", aim.Metric, err)
	}
	return text, nil
}
