//go:build e2e

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/testbed"
)

const knativeService = "services.serving.knative.dev/knative"

// makeRevision does what Knative does when a Service's template changes.
func makeRevision(kube *testbed.Kube, name string) {
	kube.Apply(fmt.Sprintf(`apiVersion: serving.knative.dev/v1
kind: Revision
metadata: {namespace: shop, name: %s, annotations: %s,
  ownerReferences: [{apiVersion: serving.knative.dev/v1, kind: Configuration, name: knative, uid: any, controller: true}]}`,
		name, kube.Field("shop", knativeService, ".spec.template.metadata.annotations")))
	kube.Kubectl("-n", "shop", "patch", knativeService, "--type=merge", "-p", fmt.Sprintf(`{"status": {"traffic": [{"revisionName": %q, "percent": 100}]}}`, name))
}

func TestE2EEmittedPatchesApply(t *testing.T) {
	kube := testbed.StartKube(t)
	kube.Kubectl("apply", "-f", "../../schedule/target/driver/testdata/crds.yaml")
	kube.Kubectl("wait", "--for=condition=Established", "crd", "--all")
	kube.Autoscaled("shop", "cpu", 3, 200, "metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 75}}},"+
		" {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]")
	kube.Autoscaled("shop", "rps", 3, 200, testbed.ExternalMetric("rps", 25))
	kube.Kubectl("-n", "shop", "annotate", "hpa", "rps", "floorcast.io/baseline=4")
	kube.Apply(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {namespace: shop, name: keda}
spec: {minReplicaCount: 3, maxReplicaCount: 200, scaleTargetRef: {name: cpu},
  triggers: [{type: cron}, {type: prometheus, metadata: {threshold: "25", customHeaders: "Authorization=hunter2"}}]}`)
	kube.Apply(`apiVersion: serving.knative.dev/v1
kind: Service
metadata: {namespace: shop, name: knative}
spec: {template: {metadata: {annotations: {autoscaling.knative.dev/min-scale: "3", autoscaling.knative.dev/targetUtilizationPercentage: "50"}},
  spec: {containers: [{image: none}]}}}`)
	makeRevision(kube, "knative-00001")
	kube.Namespace("knative-serving")
	kube.Grant("knative-serving", "floorcast-knative-settings")
	kube.Grant("shop", "floorcast-hpa", "floorcast-keda", "floorcast-knative")
	t.Setenv("KUBECONFIG", kube.User)

	var workloads, rows string
	for name, kind := range map[string]string{"cpu": "hpa", "rps": "hpa", "keda": "keda", "knative": "knative"} {
		workloads += "- {name: " + name + ", signals: [{query: q, capacity: 50}], objective: 99.5%, warmup: 5m, max: 200, target: {" + kind + ": {namespace: shop, name: " + name + "}}}\n"
		rows += backtestRows(name, demo.Shop(), 13)
	}
	config, dir := backtestConfig(t, workloads), t.TempDir()
	advice := map[string]evaluate.Settings{}
	for _, r := range backtestJSON(t, rows, "--config", config, "--emit", dir).Results {
		today, advised := r.Scaling.Trial(evaluate.Reactive).Settings, r.Scaling.Trial(r.Verdict.Advised).Settings
		assert.InDelta(t, 0.5, today.Target, 0, r.Name)
		assert.Equal(t, map[bool]int{false: 3, true: 4}[r.Name == "rps"], today.Min, r.Name)
		require.Greater(t, advised.Target, today.Target, r.Name)
		advice[r.Name] = evaluate.Settings{Target: advised.Target, Min: advised.Min}
	}

	description, err := os.ReadFile(filepath.Join(dir, report.DescriptionFile))
	require.NoError(t, err)
	t.Chdir(dir)
	for line := range strings.Lines(string(description)) {
		if command, ok := strings.CutPrefix(line, "    kubectl "); ok {
			words := strings.Fields(command)
			kube.Kubectl(words...)
			patch, err := os.ReadFile(words[len(words)-1])
			require.NoError(t, err)
			assert.NotContains(t, string(patch), "hunter2")
		}
	}
	assert.Equal(t, "75", kube.Field("shop", "hpa/cpu", ".spec.metrics[0].resource.target.averageUtilization"), "memory is left alone")
	assert.Equal(t, "none", kube.Field("shop", knativeService, ".spec.template.spec.containers[0].image"))
	makeRevision(kube, "knative-00002")
	for _, r := range backtestJSON(t, rows, "--config", config).Results {
		assert.Equal(t, advice[r.Name], r.Scaling.Trial(evaluate.Reactive).Settings, r.Name)
		assert.True(t, r.Verdict.Finding.Helps(), r.Name)
		assert.Empty(t, r.Verdict.Paste.Autoscaler, "%s gets no further change", r.Name)
	}
}
