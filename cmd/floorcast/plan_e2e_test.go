//go:build e2e

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2EAPlansPatchesLiftTheMaximums(t *testing.T) {
	kube := testbed.StartKube(t)
	kube.Kubectl("apply", "-f", "../../schedule/target/driver/testdata/crds.yaml")
	kube.Kubectl("wait", "--for=condition=Established", "crd", "--all")
	kube.Autoscaled("shop", "hpa", 3, 10, testbed.ExternalMetric("rps", 25))
	kube.Apply(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {namespace: shop, name: keda}
spec: {minReplicaCount: 3, maxReplicaCount: 10, scaleTargetRef: {name: hpa}, triggers: [{type: prometheus, metadata: {threshold: "25"}}]}`)
	kube.Grant("shop", "floorcast-hpa", "floorcast-keda")
	t.Setenv("KUBECONFIG", kube.User)

	var workloads, rows string
	for _, kind := range []string{"hpa", "keda"} {
		workloads += "- {name: " + kind + ", signals: [{query: q, capacity: 50}], max: 900, target: {" + kind + ": {namespace: shop, name: " + kind + "}}}\n"
		rows += backtestRows(kind, demo.Shop(), 9)
	}
	limits := func() (all []plan.Limit) {
		status, stdout, stderr := planCSV(t, rows, "--config", backtestConfig(t, workloads), "--format", "json")
		require.Equal(t, 0, status, stderr)
		var p plan.Plan
		require.NoError(t, json.Unmarshal([]byte(stdout), &p))
		for _, w := range p.Workloads {
			all = append(all, w.Limits[0]) // the target's own
		}
		require.Len(t, all, 2)
		return all
	}
	before := limits()
	for _, l := range before {
		require.Len(t, l.Patches, 1)
		path := filepath.Join(t.TempDir(), l.Patches[0].Name)
		require.NoError(t, os.WriteFile(path, []byte(l.Patches[0].Body), 0o600))
		kube.Kubectl(strings.Fields(l.Patches[0].Command + path)[1:]...)
	}
	for i, l := range limits() {
		assert.InDelta(t, before[i].Lift, l.Replicas, 0)
		assert.False(t, l.Reached())
	}
	assert.Equal(t, "3", kube.Field("shop", "hpa/hpa", ".spec.minReplicas"))
}
