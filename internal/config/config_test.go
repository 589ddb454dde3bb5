package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

// base ends inside its only workload, at line 8, so that a case can add keys to it.
const base = `sources:
  main:
    prometheus: {url: "http://localhost:9090"}
workloads:
  - name: checkout
    signals:
      - query: sum(rate(requests_total[2m]))
        capacity: 80
`

func parse(text string) (*config.Config, error) {
	return config.Parse("floorcast.yaml", strings.NewReader(text))
}

func workload(t *testing.T, more string) *config.Workload {
	t.Helper()
	c, err := parse(base + more)
	require.NoError(t, err)
	return c.Workloads[0]
}

func TestDefaults(t *testing.T) {
	w := workload(t, "")
	c := w.Contract()
	assert.Equal(t, config.Shadow, w.Mode)
	assert.False(t, c.SizedByHand())
	assert.Equal(t, 10*time.Minute, c.Lead)
	assert.Equal(t, 2, c.Min)
	assert.Equal(t, 28*24*time.Hour, w.TrackerOptions(0).Window)

	assert.Zero(t, workload(t, "    max: 9\n    target: {hpa: {namespace: a, name: b}}").Contract().Min)
	assert.Zero(t, workload(t, "    baseline: 1").Contract().Min)
	assert.Equal(t, 14*time.Minute, workload(t, "    warmup: 9m\ncycle: '*/5 * * * *'").Contract().Lead)
	assert.NotNil(t, workload(t, "    mode: enforce").Target.Pull)
	assert.Equal(t, new(2), workload(t, "    max: 9\n    target: {webhook: {url: 'http://h'}}").Contract().Baseline)
}

func TestFaultsNameFileLineAndField(t *testing.T) {
	const hpa = "    max: 9\n    target: {hpa: {namespace: a, name: b}}\n"
	const second = "    signals: [{query: up, capacity: 1}]\n"
	for more, want := range map[string]string{
		"    utilisation: 0.7":        "floorcast.yaml:9: workloads[0].utilisation: unknown key",
		"    min: 5\n    max: 4":      "floorcast.yaml:9: workloads[0].min: ",
		"    timezone: Mars/Olympus":  `floorcast.yaml:9: workloads[0].timezone: "Mars/Olympus" is not a time zone`,
		"    holidays: XX":            "floorcast.yaml:9: workloads[0].holidays: ",
		"    utilization: 70%":        "floorcast.yaml:9: workloads[0].utilization: needs a number",
		"    utilization: 0":          "floorcast.yaml:9: workloads[0].utilization: ",
		"    max: 80\n    warmup: 80": `floorcast.yaml:10: workloads[0].warmup: "80" is not a duration`,
		"    max: 2.5":                "floorcast.yaml:9: workloads[0].max: needs a whole number",
		"    max: 010":                "floorcast.yaml:9: workloads[0].max: needs a whole number",
		"    max: '2.5'":              "floorcast.yaml:9: workloads[0].max: needs a whole number",
		"    mode: on":                "floorcast.yaml:9: workloads[0].mode: ",
		"    model: arima":            "floorcast.yaml:9: workloads[0].model: unknown model",
		"    max: 1\n    max: 2":      `floorcast.yaml:10: workloads[0]: the key "max" is also at line 9`,
		"        per: 1m":             "floorcast.yaml:7: workloads[0].signals[0]: give both per and capacity_per",
		"        source: other":       `floorcast.yaml:9: workloads[0].signals[0].source: "other" is not under sources`,
		"    for_each: app":           "floorcast.yaml:5: workloads[0].name: must hold $app",
		"cycle: every minute":         "floorcast.yaml:9: cycle: ",
		"cycle: TZ=UTC":               "floorcast.yaml:9: cycle: ",
		"cycle: 0 0 30 2 *":           "floorcast.yaml:9: cycle: ",
		"---\ncycle: '* * * * *'":     "floorcast.yaml:10: a second YAML document",

		"  - name: checkout\n" + second:                             `floorcast.yaml:9: workloads[1].name: "checkout" is also the name`,
		hpa + "  - name: cart\n" + second + hpa:                     `floorcast.yaml:14: workloads[1].target: hpa a/b is also the target of "checkout"`,
		"    target: {hpa: {namespace: a, name: b}}":                "floorcast.yaml:5: workloads[0].max: is required with a target",
		"    windows: [{from: 8am, to: '19:00', min: 3}]":           `floorcast.yaml:9: workloads[0].windows[0].from: "8am" is not a time of day`,
		"    exclude: [{from: 2026-03-04, to: 2026-03-01}]":         "floorcast.yaml:9: workloads[0].exclude[0].to: 2026-03-01 is not after",
		"api: {tokens: [{name: a, token: '${FLOORCAST_NOT_SET}'}]}": "floorcast.yaml:9: api.tokens[0].token: uses the environment variable FLOORCAST_NOT_SET",
	} {
		_, err := parse(base + more)
		assert.ErrorContains(t, err, want, more)
	}
}

func TestTextThatLooksLikeANumberStaysAsWritten(t *testing.T) {
	c, err := parse(base + `    max: 9
    owner: 1.10
    target: {webhook: {url: "http://localhost", secret: 0x1F}}
discovery: {namespaces: [007], labels: {step: 1.10}}`)
	require.NoError(t, err)
	w, d := c.Workloads[0], c.Discovery
	assert.Equal(t, []string{"1.10", "0x1F", "007", "1.10"}, []string{w.Owner, w.Target.Webhook.Secret, d.Namespaces[0], d.Labels["step"]})
}

func TestOneAWSTargetWithAndWithoutItsRegionIsRefused(t *testing.T) {
	const fleet = "}, for_each: app, name: $app"
	for _, c := range []struct {
		first, second string
		refused       bool
	}{
		{"asg: {name: web}", "asg: {name: web, region: eu-west-1}}, name: b", true},
		{"ecs: {cluster: c, service: web, region: eu-west-1}", "ecs: {cluster: c, service: web}}, name: b", true},
		{"asg: {name: web}", "asg: {name: $app, region: eu-west-1}" + fleet, true},
		{"asg: {name: web}", "asg: {name: api, region: eu-west-1}}, name: b", false},
		{"asg: {name: web, region: us-east-1}", "asg: {name: web, region: eu-west-1}}, name: b", false},
	} {
		_, err := parse(base + "    max: 9\n    target: {" + c.first + "}\n  - {signals: [{query: up, capacity: 1}], max: 9, target: {" + c.second + "}")
		if c.refused {
			require.ErrorContains(t, err, `floorcast.yaml:11: workloads[1].target: may also be the target of "checkout"`, c)
		} else {
			require.NoError(t, err, c)
		}
	}
}

func TestFaultsHoldNoSecret(t *testing.T) {
	for _, source := range []string{
		"{url: 'http://h', token: *hunter2}", "{url: 'http://h', token: [hunter2]}", "{url: 'ftp://u:hunter2@h'}",
		"{url: 'http://h', token: 'hunter2}", "{url: 'http://u:hunter2@h', tokn: hunter2}", "{url: 'http://h', token: @hunter2}",
	} {
		_, err := parse("sources:\n  main:\n    prometheus: " + source)
		require.Error(t, err, source)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	c, err := parse("\ufeff" + strings.ReplaceAll(base+"    warmup: 3m # caf\xe9\n", "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, workload(t, "    warmup: 3m").Contract().Warmup, c.Workloads[0].Contract().Warmup)
	assert.Equal(t, workload(t, "").Feed(0), c.Workloads[0].Feed(0))
}

func TestCapacityIsPutInTheUnitOfTheQuery(t *testing.T) {
	c, err := parse(strings.Replace(base, "80", "40000", 1) + "        per: 1s\n        capacity_per: 1m")
	require.NoError(t, err)
	assert.InDelta(t, 6, 4000/c.Workloads[0].Contract().Signals[0].Capacity, 1e-12)
}

func TestTimesFollowTheWorkloadsClock(t *testing.T) {
	c := workload(t, `    timezone: Europe/Berlin
    windows: [{days: fri-mon, from: "22:30", to: "24:00", min: 3}]
    events: [{name: sale, from: 2026-11-27 08:30, to: 2026-11-27, multiplier: 2}]`).Contract()
	assert.Equal(t, "Mon and Fri-Sun", c.Windows[0].Days.String())
	assert.Equal(t, 22*time.Hour+30*time.Minute, c.Windows[0].From)
	assert.Equal(t, "2026-11-27T07:30:00Z", c.Events[0].From.UTC().Format(time.RFC3339))
	assert.Equal(t, "2026-11-27T23:00:00Z", c.Events[0].To.UTC().Format(time.RFC3339))
}

func TestFleetMembers(t *testing.T) {
	c, err := parse(strings.Replace(base, "checkout", "web-$app", 1) + "    for_each: app\n    max: 9\n    target: {hpa: {namespace: shop, name: $app}}")
	require.NoError(t, err)
	fleet := c.Workloads[0]
	m, err := fleet.Member("cart")
	require.NoError(t, err)
	assert.Equal(t, "web-cart", m.Name)
	assert.Equal(t, "hpa shop/cart", m.Target.String())
	assert.True(t, fleet.IsFleet() && !m.IsFleet())
	assert.True(t, fleet.MayName("web-x") && !fleet.MayName("api-x"))
	_, err = fleet.Member("../secrets")
	assert.ErrorContains(t, err, "cannot name a target")
}

// Stored history is found by this ID, so a release that changed it would lose users' history.
func TestFeedIDIsStable(t *testing.T) {
	assert.Equal(t, "a30a7f2de06218b5", workload(t, "").Feed(0).ID)
	assert.NotEqual(t, workload(t, "").Feed(0).ID, workload(t, "    step: 5m").Feed(0).ID)
}

func TestSecretsComeFromTheEnvironmentAndFiles(t *testing.T) {
	t.Setenv("HOOK", "https://hooks.example/abc")
	path := filepath.Join(t.TempDir(), "floorcast.yaml")
	require.NoError(t, os.WriteFile(path, []byte(base+"    max: 9\n    target: {webhook: {url: '${HOOK}', secret_file: key}}"), 0o600))
	c, err := config.Load(path)
	require.NoError(t, err)
	assert.Equal(t, "https://hooks.example/abc", c.Workloads[0].Target.Webhook.URL)
	assert.Equal(t, filepath.Join(filepath.Dir(path), "key"), c.Workloads[0].Target.Webhook.SecretFile)
}

func TestSchemaHasInlinedKeys(t *testing.T) {
	text, err := config.Schema()
	require.NoError(t, err)
	var schema struct {
		Defs map[string]struct{ Properties map[string]json.RawMessage } `json:"$defs"`
	}
	require.NoError(t, json.Unmarshal(text, &schema))
	assert.Contains(t, schema.Defs["config.Signal"].Properties, "query")
	assert.Contains(t, schema.Defs["config.Source"].Properties, "timeout")
}

func FuzzParse(f *testing.F) {
	f.Add(base)
	f.Add(base + "    windows: [{days: weekdays, from: '08:30', to: '19:00', min: 3}]\ncycle: '@every 5s'")
	f.Add("workloads: [&a {name: x}, *a, null]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil {
			assert.Contains(t, err.Error(), "floorcast.yaml")
		}
	})
}

func BenchmarkParse10000Workloads(b *testing.B) {
	var text strings.Builder
	text.WriteString(base)
	for i := range 10_000 {
		fmt.Fprintf(&text, "  - name: w%d\n    signals:\n      - query: load{app=\"%[1]d\"}\n        capacity: 80\n    warmup: 3m\n    timezone: Europe/Berlin\n    holidays: DE\n", i)
	}
	for b.Loop() {
		_, err := parse(text.String())
		require.NoError(b, err)
	}
}
