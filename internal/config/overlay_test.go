package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

const oneSource = "sources: {main: {prometheus: {url: 'http://127.0.0.1'}}}\n"

func TestLaterOverlaysWinOwnSettingsWinOverAllAndListsAddUp(t *testing.T) {
	c, err := parse(oneSource + `
overlays:
  - {owner: platform, spare: 1, zones: 3, max: 50, fall: {hold: 20m, fraction: 0.1}}
  - match: {names: ["shop/*"]}
    owner: shop
    fall: {hold: 30m}
    events: [{name: sale, from: 2027-11-26, to: 2027-11-26, multiplier: 3}]
    signals: [{name: load, empty_is_zero: true}, {name: absent, capacity: 1}]
  - {match: {namespaces: [shop], labels: {tier: web}}, warmup: 7m}
workloads:
  - name: shop/cart/v2
    labels: {tier: web}
    spare: 0
    signals: [{query: q, capacity: 80}]
    events: [{name: sale, from: 2027-12-24, to: 2027-12-24, min: 9}]
    target: {hpa: {namespace: shop, name: cart}}
  - {name: search, labels: {tier: web}, signals: [{query: q, capacity: 80}]}
`)
	require.NoError(t, err)
	cart, search := c.Workloads[0].Contract(), c.Workloads[1].Contract()
	assert.Equal(t, []string{"shop", "platform"}, []string{cart.Owner, search.Owner})
	assert.Equal(t, []int{0, 3, 50, 1}, []int{cart.Spare, cart.Zones, cart.Max, search.Spare})
	assert.Equal(t, []time.Duration{7 * time.Minute, 3 * time.Minute}, []time.Duration{cart.Warmup, search.Warmup})
	assert.Equal(t, schedule.Fall{Hold: 30 * time.Minute, Fraction: 0.1}, cart.Fall)
	assert.Len(t, cart.Events, 2)
	assert.Empty(t, search.Events)
	assert.Len(t, cart.Signals, 1)
	assert.True(t, c.Workloads[0].Feed(0).Query.EmptyIsZero)
	assert.Len(t, c.Specs[0].Events, 1, "the spec stays as it was written")

	origins := c.Workloads[0].Origins()
	assert.Equal(t, []string{"the workload"}, origins["spare"])
	assert.Equal(t, []string{"overlays[2]"}, origins["warmup"])
	assert.Equal(t, []string{"overlays[1]", "overlays[0]"}, origins["fall"])
}

func TestAnOverlayCorrectsWhatWasDerivedButNotWhatWasDeclared(t *testing.T) {
	c, err := parse(oneSource + "overlays: [{warmup: 9m, max: 20, signals: [{name: jobs, query: jobs, capacity: 5}, {name: cpu, capacity: 2}]}]")
	require.NoError(t, err)
	w, err := c.Admit(config.Spec{Name: "web", Max: 7, Derived: &config.Spec{
		Warmup: new(time.Minute), Max: 40, Signals: []config.Signal{{Name: "cpu", Question: config.Question{Query: "cores"}, Capacity: 0.5}},
	}})
	require.NoError(t, err)
	assert.Equal(t, 9*time.Minute, w.Contract().Warmup)
	assert.Equal(t, 7, w.Contract().Max)
	assert.Equal(t, []schedule.Signal{{Name: "cpu", Capacity: 2}, {Name: "jobs", Capacity: 5}}, w.Contract().Signals)
}

func TestAHigherLayersSizingTakesThePlaceOfALowerOnes(t *testing.T) {
	c, err := parse(oneSource + `
overlays: [{quantile: 0.9}, {match: {names: [a, b]}, objective: 99.5%}]
workloads:
  - {name: a, signals: &signals [{query: q, capacity: 1}]}
  - {name: b, signals: *signals, utilization: 0.6}
  - {name: c, signals: *signals, objective: 99%}`)
	require.NoError(t, err)
	for i, want := range [][]float64{{0.995, 0, 0}, {0, 0.6, 0.9}, {0.99, 0, 0}} {
		got := c.Workloads[i].Contract()
		assert.InDeltaSlice(t, want, []float64{float64(got.Objective), got.Utilization, got.Quantile}, 1e-9)
	}
}

func TestOverlaysPickMembersOfAFleet(t *testing.T) {
	c, err := parse(oneSource + `
overlays:
  - {match: {names: [web-$app]}, owner: web}
  - {match: {labels: {app: cart}}, min: 5}
  - {match: {names: ["*-b?"]}, step: 5m}
  - {match: {names: [web-tiny]}, min: 99}
workloads: [{name: web-$app, for_each: app, max: 9, signals: [{query: q, capacity: 80}]}]`)
	require.NoError(t, err)
	member := func(value string) *config.Workload {
		m, err := c.Workloads[0].Member(value)
		require.NoError(t, err)
		assert.Equal(t, []string{"web-" + value, "web"}, []string{m.Name, m.Owner})
		return m
	}
	assert.Equal(t, 5, member("cart").Contract().Min)
	assert.Same(t, c.Workloads[0], member("other").Template())
	assert.Same(t, member("b1").Template(), member("b2").Template())
	assert.Equal(t, 5*time.Minute, member("b1").Feed(0).Query.Step)
	_, err = c.Workloads[0].Member("tiny")
	assert.ErrorContains(t, err, `workload "web-tiny": min: is 99, above the max of 9; lower min or raise max (min comes from overlays[3])`)
}

func TestAFaultyOverlayStopsTheFileThoughItMatchesNothingYet(t *testing.T) {
	for overlay, want := range map[string]string{
		"events: [{name: sale, from: 26.11.2027, to: 2027-11-26, min: 3}]": "floorcast.yaml:2: overlays[0].events[0].from: ",
		"name: shop":                  "overlays[0].name: belongs to one workload",
		"match: {names: []}":          "overlays[0].match.names: is empty",
		"match: {namespaces: ['[a']}": "overlays[0].match.namespaces[0]: \"[a\" is not a pattern",
		"match: {name: shop}":         "overlays[0].match.name: unknown key",
		"signals: [{capacity: 2}]":    "overlays[0].signals[0]: needs a query",
	} {
		_, err := parse(oneSource + "overlays: [{" + overlay + "}]")
		assert.ErrorContains(t, err, want)
	}
}

func TestAFolderIsOneConfig(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	_, err := config.Load(dir)
	require.ErrorContains(t, err, "has no .yaml or .yml file")

	write("00-base.yaml", oneSource+"instance: prod\noverlays: [{owner: platform}]\nworkloads: [{name: a, signals: [{query: q, capacity: 1}]}]")
	write("10-empty.yaml", "# nothing yet\n")
	write("20-team.yml", "overlays: [{match: {names: [b]}, owner: team}]\nworkloads:\n- {name: b, signals: [{query: q, capacity: 1}]}")
	write(".20-team.yaml", "an editor's: [")
	write("README.md", "not: [yaml")
	c, err := config.Load(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"prod", "platform", "team"}, []string{c.Instance, c.Workloads[0].Owner, c.Workloads[1].Owner})
	assert.Equal(t, []string{"overlays[0] in 20-team.yml"}, c.Workloads[1].Origins()["owner"])

	for text, want := range map[string]string{
		"workloads:\n- {name: c, signals: [{query: q, capacity: 1}],\n  min: -1}": "30-bad.yaml:3: workloads[0].min: ",
		"workloads: [{name: a, signals: [{query: q, capacity: 1}]}]":              `30-bad.yaml:1: workloads[0].name: "a" is also`,
		"instance: test": "30-bad.yaml: instance: it is also in ",
		oneSource:        "30-bad.yaml: sources.main: it is also in ",
	} {
		write("30-bad.yaml", text)
		_, err := config.Load(dir)
		assert.ErrorContains(t, err, want)
	}
}
