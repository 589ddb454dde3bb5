package config

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule/target"
)

// withheld are the keys that no ScalingContract may have, each with the reason.
var withheld = map[string]string{
	"name":                     "it is the contract's namespace and name",
	"for_each":                 "a contract is one workload",
	"ceilings.priority":        "it would put one team before the others",
	"guards.per_workload":      "it needs for_each",
	"target.hpa.namespace":     "it is the contract's",
	"target.keda.namespace":    "it is the contract's",
	"target.knative.namespace": "it is the contract's",
	"target.asg":               "it is outside the namespace",
	"target.ecs":               "it is outside the namespace",
	"target.webhook":           "it has a URL and a secret",
	"target.pull":              "it is no object in the namespace",
	"signals.forecast.file":    "it is a file",
	"signals.forecast.max_age": "it goes with a file",
	"autoscaler.alarms":        "only AWS has them",
	"autoscaler.cooldowns":     "only AWS has them",
	"autoscaler.steps":         "only AWS has them",
}

func TestEveryKeyIsGivenToTeamsOrWithheld(t *testing.T) {
	var met []string
	var walk func(s *jsonschema.Schema, holder string)
	walk = func(s *jsonschema.Schema, holder string) {
		if s = dereference(s); s.Items != nil {
			s = dereference(s.Items)
		}
		if s.Properties == nil {
			return
		}
		for key, below := range s.Properties.FromOldest() {
			path, given := strings.TrimPrefix(holder+"."+key, "."), slices.Contains(strings.Fields(teamKeys[holder]), key)
			assert.NotEqual(t, given, withheld[path] != "", "may a team write %s? Put it in teamKeys or in withheld, and run `make generate`", path)
			if met = append(met, path); given {
				walk(below, path)
			}
		}
	}
	walk(specSchema(), "")
	for path := range withheld {
		assert.Contains(t, met, path)
	}
}

func TestATeamsSpecHasTheConfigsKeysInCamelCase(t *testing.T) {
	spec, err := DecodeTeamSpec([]byte(`{"target": {"keda": {"name": "web"}}, "labels": {"cost_center": "7", "daysOff": "x"},
		"daysOff": ["2027-12-24"], "signals": [{"queue": {"perMessage": "2s", "maxWait": "1m"}}], "spare": 0, "min": null}`), "shop")
	require.NoError(t, err)
	assert.Equal(t, Spec{
		Target: &target.Ref{KEDA: &target.Object{Namespace: "shop", Name: "web"}}, Labels: map[string]string{"cost_center": "7", "daysOff": "x"},
		DaysOff: []string{"2027-12-24"}, Signals: []Signal{{Queue: &Queue{PerMessage: 2 * time.Second, MaxWait: time.Minute}}}, Zeroed: []string{"spare"},
	}, spec)
}

func TestATeamsSpecIsRefused(t *testing.T) {
	const web = "target: {hpa: {name: web}}\n"
	for text, want := range map[string]string{
		"":                    "spec.target: is missing",
		"mode: enforce":       "spec.target: is missing",
		"[1]":                 "spec: needs keys and values",
		"target: web":         "spec.target: needs keys and values",
		"target: {hpa: null}": "spec.target: needs exactly one of hpa, keda, knative",
		"target: {hpa: {}}":   "spec.target.hpa.name: is missing",
		"target: {hpa: {name: a}, keda: {name: a}}":          `but has ["hpa" "keda"]`,
		"target: {hpa: {name: web, namespace: bank}}":        "spec.target.hpa.namespace: a contract has no such key; here it takes name",
		"target: {webhook: {url: 'http://127.0.0.1/'}}":      "spec.target.webhook: a contract has no such key",
		web + "days_off: []":                                 "spec.days_off: a contract has no such key",
		web + "<<: {forEach: pod}":                           "spec.forEach: a contract has no such key",
		web + "cpuRequest: lots":                             "spec.cpuRequest: needs a number",
		web + "ceilings: [{name: postgres, perReplica: 2}]":  "spec.ceilings[0].limit: is missing",
		web + "goal: " + strings.Repeat("x", 10_001):         "spec.goal: is over the limit of 10000 characters",
		web + "daysOff: [" + strings.Repeat("x,", 101) + "]": "spec.daysOff: has 101 entries, over the limit of 100",
	} {
		_, err := DecodeTeamSpec([]byte(text), "shop")
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}
