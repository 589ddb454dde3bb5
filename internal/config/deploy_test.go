package config

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

var writeSchemas = flag.Bool("write-schemas", false, "rewrite the schemas in the Helm chart")

const chart = "../../deploy/helm/floorcast/"

func requireFresh(t *testing.T, path, want string) {
	t.Helper()
	if *writeSchemas {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	shipped, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, want == string(shipped), "%s is stale; run `go test ./internal/config -run Shipped -write-schemas`, or `make generate`", path)
}

func TestTheShippedCRDHasTheConfigsSchema(t *testing.T) {
	const (
		path   = chart + "crds/scalingcontracts.yaml"
		indent = "              "
		marker = "# `make generate` writes the rest from the config's types.\n"
	)
	shipped, err := os.ReadFile(path)
	require.NoError(t, err)
	head, _, found := strings.Cut(string(shipped), marker)
	require.True(t, found)
	spec, err := yaml.Marshal(teamSchema())
	require.NoError(t, err)
	requireFresh(t, path, head+marker+indent+strings.ReplaceAll(strings.TrimSpace(string(spec)), "\n", "\n"+indent)+"\n")
}

func TestTheShippedChartHasTheConfigsSchema(t *testing.T) {
	text, err := Schema()
	require.NoError(t, err)
	var file map[string]any
	require.NoError(t, json.Unmarshal(text, &file))
	asTheDecoderReads(file)
	definitions := file["$defs"].(map[string]any)
	delete(definitions["config.TLS"].(map[string]any), "required") // tlsSecret fills them in
	delete(file, "$defs")
	delete(file, "$schema")
	values, err := json.MarshalIndent(map[string]any{
		"$schema":     "http://json-schema.org/draft-07/schema#",
		"description": "`make generate` writes this file from the config's types.",
		"properties":  map[string]any{"config": file},
		"$defs":       definitions,
	}, "", " ")
	require.NoError(t, err)
	requireFresh(t, chart+"values.schema.json", string(values)+"\n")
}

// asTheDecoderReads widens each type of a schema to what the decoder takes for it. Helm guesses the
// types of values, so that `--set capacity=0.5` is text and the label `tier: 1` is a number.
func asTheDecoderReads(schema any) {
	if list, ok := schema.([]any); ok {
		for _, item := range list {
			asTheDecoderReads(item)
		}
	}
	s, _ := schema.(map[string]any)
	for _, below := range s {
		asTheDecoderReads(below)
	}
	switch kind, _ := s["type"].(string); kind {
	case "string":
		if s["type"] = []string{kind, "number", "boolean", "null"}; s["pattern"] == durationPattern {
			s["maximum"] = 0 // any other number lacks its unit
		}
	case "integer", "number":
		s["type"], s["pattern"] = []string{kind, "string", "null"}, `^[-+0-9._eE]+$`
	case "boolean":
		s["type"], s["pattern"] = []string{kind, "string", "null"}, `^(true|false)$`
	case "array", "object":
		s["type"] = []string{kind, "null"}
	}
}
