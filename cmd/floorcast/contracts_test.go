package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rendered is a team's chart, as `helm template` prints it. It ends inside the contract's spec.
const rendered = `---
# Source: web/templates/empty.yaml
---
apiVersion: v1
kind: Service
metadata: {name: web}
---
apiVersion: floorcast.io/v1alpha1
kind: ScalingContract
metadata: {name: checkout, namespace: shop}
spec:
  target: {hpa: {name: checkout}}
`

func TestCheckTakesATeamsManifests(t *testing.T) {
	platform := filepath.Join(t.TempDir(), "platform.yaml")
	require.NoError(t, os.WriteFile(platform, []byte(`
sources: {main: {prometheus: {url: "http://127.0.0.1"}}}
discovery: {highest_max: 30, namespaces: [shop]}
overlays: [{objective: 99.5%}]
workloads: [{name: others, signals: [{query: up, capacity: 1}]}]`), 0o600))
	for _, test := range []struct {
		manifests string
		platform  bool
		status    int
		want      string
	}{
		{rendered, false, 0, "shop/checkout"},
		{rendered + "  signals: [{source: any, query: up, capacity: 5}]\n  events: [{name: sale, from: 2127-11-26, to: 2127-11-26, multiplier: 3}]", false, 0, "sale"},
		{rendered + "  warmUp: 3m", false, 1, "ScalingContract shop/checkout: spec.warmUp: a contract has no such key"},
		{rendered + "  objective: 99.5", false, 1, "spec.objective: needs a share such as 99.5%"},
		{rendered + "  timezone: Mars", false, 1, `spec.timezone: "Mars" is not a time zone`},
		{rendered + "  max: [", false, 1, "in the manifest after Service web"},
		{strings.Replace(rendered, "v1alpha1", "v1", 1), false, 1, "write `apiVersion: floorcast.io/v1alpha1`"},
		{strings.Replace(rendered, "name: checkout,", "name: Checkout,", 1), false, 1, `metadata: name "Checkout" is not valid`},
		{rendered + rendered, false, 1, "is there twice"},
		{"{apiVersion: v1, kind: Service}", false, 1, "none of its manifests is a ScalingContract"},
		{rendered, true, 0, "99.5%"},
		{rendered + "  max: 31", true, 1, "the platform allows at most 30"},
		{strings.Replace(rendered, "shop", "bank", 1), true, 1, "namespace bank is not among discovery.namespaces"},
	} {
		args := []string{"check", "--offline", "--config", "-"}
		if test.platform {
			args = append(args, "--platform", platform)
		}
		status, stdout, stderr := runWithInput(t, test.manifests, args...)
		assert.Equal(t, test.status, status, "%s\n%s%s", test.manifests, stdout, stderr)
		assert.Contains(t, stdout+stderr, test.want)
		assert.NotContains(t, stdout, "others")
	}
}

func TestBacktestTakesATeamsManifests(t *testing.T) {
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	load := []byte("time,load\n")
	for i := range 9 * 24 * 4 {
		load = fmt.Appendf(load, "%s,%d\n", time.Date(2026, 3, 2, 0, 15*i, 0, 0, time.UTC).Format(time.RFC3339), 100+900*(i%96/48))
	}
	csv := filepath.Join(t.TempDir(), "load.csv")
	require.NoError(t, os.WriteFile(csv, load, 0o600))
	backtest := func(spec string, flags ...string) (int, string) {
		status, stdout, stderr := runWithInput(t, rendered+spec, append([]string{"backtest", "--config", "-"}, flags...)...)
		return status, stdout + stderr
	}

	status, byContract := backtest("  signals: [{capacity: 80}]", "--csv", csv)
	require.Zero(t, status, byContract)
	assert.Contains(t, byContract, "shop/checkout")
	_, byFlag := backtest("", "--csv", csv, "--capacity", "80")
	assert.Equal(t, byContract, byFlag)

	status, output := backtest("", "--csv", csv)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "spec.signals[0].capacity")
	status, output = backtest("")
	assert.Equal(t, 2, status)
	assert.Contains(t, output, "--platform")
}
