//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/testbed"
)

const chart = "../deploy/helm/floorcast"

func tryHelm(k *testbed.Kube, args ...string) (string, error) {
	cmd := exec.Command("helm", append(args, "--kubeconfig", k.Admin, "--namespace", "ops")...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(output), err
}

func helm(t *testing.T, k *testbed.Kube, args ...string) string {
	t.Helper()
	output, err := tryHelm(k, args...)
	require.NoError(t, err, output)
	return output
}

// restricted starts a cluster whose namespace ops warns of any pod that is not locked down.
func restricted(t *testing.T) *testbed.Kube {
	k := testbed.StartKube(t)
	k.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: ops, labels: {pod-security.kubernetes.io/warn: restricted}}}")
	return k
}

func dryRun(t *testing.T, k *testbed.Kube, manifests string, more ...string) {
	t.Helper()
	output, err := k.Try(manifests, append([]string{"apply", "--dry-run=server", "--warnings-as-errors", "-f", "-"}, more...)...)
	require.NoError(t, err, output)
}

// standInCRD adds a kind that takes any fields.
func standInCRD(k *testbed.Kube, group, version, kind string) {
	k.Apply(fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]ss.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {plural: %[4]ss, kind: %[3]s}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
		group, version, kind, strings.ToLower(kind)))
	k.Kubectl("wait", "--for=condition=Established", "crd", "--all")
}

func TestE2EManifestsPassAServerSideDryRun(t *testing.T) {
	k := restricted(t)
	k.Namespace("knative-serving")
	standInCRD(k, "monitoring.coreos.com", "v1", "ServiceMonitor")
	standInCRD(k, "monitoring.coreos.com", "v1", "PrometheusRule")

	dryRun(t, k, helm(t, k, "template", "floorcast", chart))
	whole := helm(t, k, "template", "other", chart, "--include-crds", "--set", "prometheusRule.enabled=true,priorityClassName=high,config.discovery.selector=a", "--set", "replicas=2,serviceMonitor.enabled=true,serviceMonitor.labels.team=a,"+
		"tlsSecret=tls,tokenSecret=mine,persistence.enabled=false,rbac.roles={hpa,keda,knative,discovery},rbac.namespaces={default,ops}")
	dryRun(t, k, whole)
	for _, part := range []string{"kind: PodDisruptionBudget", "kind: ServiceMonitor", "alert: FloorcastPushFailing", "name: ops-other-contract-editor"} {
		assert.Contains(t, whole, part)
	}
	assert.Equal(t, 3, strings.Count(whole, `priorityClassName: "high"`), "in the service and in both jobs")
	moved := helm(t, k, "template", "floorcast", chart, "--set", "rbac.knativeNamespace=serverless")
	assert.Equal(t, 3, strings.Count(moved, `{"name":"FLOORCAST_KNATIVE_NAMESPACE","value":"serverless"}`), "in the service and in both jobs")
	k.Kubectl("apply", "-n", "ops", "-f", "../deploy/cronjob", "--warnings-as-errors")
	_, err := config.Parse("cronjob", strings.NewReader(k.Field("ops", "configmap/floorcast", `.data.floorcast\.yaml`)))
	require.NoError(t, err)
}
