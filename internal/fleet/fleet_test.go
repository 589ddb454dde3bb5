package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule/target"
)

func workload(name, hpa string) string {
	return fmt.Sprintf("name: %q, mode: enforce, max: 9, signals: [{source: main, query: q, capacity: 1}], target: {hpa: {namespace: shop, name: %q}}", name, hpa)
}

var apps = workload("$app", "$app") + ", for_each: app"

func parse(t *testing.T, workloads ...string) *config.Config {
	t.Helper()
	lines := []string{"sources: {main: {prometheus: {url: 'http://127.0.0.1'}}, aws: {cloudwatch: {region: eu-west-1}}}", "discovery: {aws: {tags: {team: shop}}}", "workloads:"}
	for _, w := range workloads {
		lines = append(lines, "- {"+w+"}")
	}
	c, err := config.Parse("test.yaml", strings.NewReader(strings.Join(lines, "\n")))
	require.NoError(t, err)
	return c
}

// held is the HPA x, held for a workload.
func held(name string) []fleet.Held {
	ref := target.Ref{HPA: &target.Object{Namespace: "shop", Name: "x"}}
	return []fleet.Held{{ID: ref.ID(name), Workload: name, Ref: ref}}
}

func listing(values ...string) func(*config.Workload) fleet.Members {
	return func(*config.Workload) fleet.Members { return fleet.Members{Values: values, Known: len(values) > 0} }
}

func describe(r *fleet.Resolution) (lines []string) {
	for _, w := range r.Workloads {
		switch {
		case w.Left == nil:
			lines = append(lines, w.Name)
		case w.Left.Awaits != "":
			lines = append(lines, w.Name+" awaits "+w.Left.Awaits)
		default:
			lines = append(lines, w.Name+" has left")
		}
	}
	for _, refusal := range r.Refusals {
		lines = append(lines, [...]string{"invalid", "name taken", "target taken"}[refusal.Kind])
	}
	return lines
}

func TestEachNameAndTargetHasOneWorkload(t *testing.T) {
	for name, tc := range map[string]struct {
		config, discovered, members []string
		partial                     bool
		held                        []fleet.Held
		want                        []string
	}{
		"a written workload beats a member":  {config: []string{apps, workload("a", "x")}, members: []string{"a", "b", "x"}, want: []string{"b", "a", "name taken", "target taken"}},
		"a label that can name no HPA":       {config: []string{apps}, members: []string{"Bad/Name", "a"}, want: []string{"a", "invalid"}},
		"the config takes over in silence":   {config: []string{apps, workload("w", "w")}, members: []string{"a"}, discovered: []string{workload("d1", "w"), workload("d2", "a"), workload("d3", "d")}, want: []string{"a", "w", "d3"}},
		"a discovered name that is taken":    {config: []string{workload("w", "w")}, discovered: []string{workload("w", "d")}, want: []string{"w", "name taken"}},
		"a renamed workload keeps its HPA":   {config: []string{workload("new", "x")}, held: held("old"), want: []string{"new"}},
		"a removed workload gives it back":   {held: held("old"), want: []string{"old has left"}},
		"so does one with another HPA":       {config: []string{workload("w", "y")}, held: held("w"), want: []string{"w", "w (hpa shop/x) has left"}},
		"unless a fleet may still claim it":  {config: []string{apps}, held: held("old"), want: []string{`old awaits the fleet "$app"`}},
		"or discovery has not listed it yet": {partial: true, held: held("old"), want: []string{"old awaits discovery"}},
	} {
		t.Run(name, func(t *testing.T) {
			entries := fleet.List(parse(t, tc.config...), fleet.Discovery{Specs: parse(t, tc.discovered...).Specs, Complete: !tc.partial}, nil)
			assert.Equal(t, tc.want, describe(fleet.Resolve(entries, fleet.Inputs{Members: listing(tc.members...), Held: tc.held})))
		})
	}
}

func TestWhatHasNotChangedIsTheSameWorkload(t *testing.T) {
	c, found := parse(t, apps), parse(t, workload("d1", "d1"), workload("d2", "d2")).Specs
	entries := fleet.List(c, fleet.Discovery{Specs: found, Complete: true}, nil)
	before := fleet.Resolve(entries, fleet.Inputs{Members: listing("a")})
	require.True(t, before.Complete)

	changed := found[1]
	changed.Max++
	discovery := fleet.Discovery{Specs: []config.Spec{changed}}.After(fleet.Discovery{Specs: found})
	after := fleet.Resolve(fleet.List(c, discovery, entries), fleet.Inputs{Members: listing(), Previous: before})
	require.Equal(t, []string{"a", "d1", "d2"}, describe(after), "what is merely not listed yet stays")
	assert.False(t, after.Complete)
	assert.Same(t, before.Workloads[0].Config, after.Workloads[0].Config)
	assert.Same(t, before.Workloads[1].Config, after.Workloads[1].Config)
	assert.Equal(t, 10, after.Workloads[2].Config.Max)
}

func TestEveryKindThatDiscoveryFindsAwaitsIt(t *testing.T) {
	object := &target.Object{Namespace: "shop", Name: "x"}
	for ref, want := range map[target.Ref]string{
		{KEDA: object}:    "old awaits discovery",
		{Knative: object}: "old awaits discovery",
		{ASG: &target.Group{Name: "x", Region: "eu-west-1"}}:                    "old awaits discovery",
		{ECS: &target.Service{Cluster: "c", Service: "x", Region: "eu-west-1"}}: "old awaits discovery",
		{Webhook: &target.Webhook{URL: "http://127.0.0.1"}}:                     "old has left",
	} {
		in := fleet.Inputs{Held: []fleet.Held{{ID: ref.ID("old"), Workload: "old", Ref: ref}}}
		assert.Equal(t, []string{want}, describe(fleet.Resolve(fleet.List(parse(t), fleet.Discovery{}, nil), in)), ref)
	}
}

func TestAGroupWithNoRegionIsNotDiscoveredBesideItself(t *testing.T) {
	const group = "mode: enforce, max: 9, signals: [{source: main, query: q, capacity: 1}], target: {asg: {name: web%s}}"
	found := parse(t, "name: found, "+fmt.Sprintf(group, ", region: eu-west-1")).Specs
	r := fleet.Resolve(fleet.List(parse(t, "name: written, "+fmt.Sprintf(group, "")), fleet.Discovery{Specs: found, Complete: true}, nil), fleet.Inputs{})
	require.Equal(t, []string{"written", "invalid"}, describe(r))
	assert.Contains(t, r.Refusals[0].Text, `may also be the target of "written"`)
}
