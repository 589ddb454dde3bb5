//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/testbed"
)

const chart = "../deploy/helm/floorcast"

func helm(t *testing.T, k *testbed.Kube, args ...string) string {
	t.Helper()
	cmd := exec.Command("helm", append(args, "--kubeconfig", k.Admin, "--namespace", "ops")...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	require.NoError(t, err, "%s", output)
	return string(output)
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

func TestE2EManifestsPassAServerSideDryRun(t *testing.T) {
	k := restricted(t)
	k.Namespace("knative-serving")
	k.Apply(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: servicemonitors, kind: ServiceMonitor}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
	k.Kubectl("wait", "--for=condition=Established", "crd", "--all")

	dryRun(t, k, helm(t, k, "template", "floorcast", chart))
	dryRun(t, k, helm(t, k, "template", "other", chart, "--set", "replicas=2,serviceMonitor.enabled=true,serviceMonitor.labels.team=a,"+
		"tlsSecret=tls,tokenSecret=mine,persistence.enabled=false,rbac.roles={hpa,keda,knative,discovery},rbac.namespaces={default,ops}"))
	moved := helm(t, k, "template", "floorcast", chart, "--set", "rbac.knativeNamespace=serverless")
	assert.Equal(t, 2, strings.Count(moved, `{"name":"FLOORCAST_KNATIVE_NAMESPACE","value":"serverless"}`), "in the service and in the release job")
	k.Kubectl("apply", "-n", "ops", "-f", "../deploy/cronjob", "--warnings-as-errors")
	_, err := config.Parse("cronjob", strings.NewReader(k.Field("ops", "configmap/floorcast", `.data.floorcast\.yaml`)))
	require.NoError(t, err)
}

// There is no kubelet, so the test runs what the pods would: their config, under their account.
func TestE2EChartHoldsFloorsAndReleasesThemForGood(t *testing.T) {
	k, prometheus := restricted(t), steady(t)
	k.Autoscaled("shop", "web", 3, 40)
	dir := t.TempDir()
	values := filepath.Join(dir, "values.yaml")
	indented := strings.ReplaceAll(webConfig(prometheus, 10), "\n", "\n  ")
	require.NoError(t, os.WriteFile(values, fmt.Appendf(nil, "rbac: {namespaces: [shop]}\nconfig:\n  %s", indented), 0o600))
	helm(t, k, "install", "floorcast", chart, "-f", values)
	tokens := k.Field("ops", "secret/floorcast", ".data")
	helm(t, k, "upgrade", "floorcast", chart, "-f", values)
	assert.Equal(t, tokens, k.Field("ops", "secret/floorcast", ".data"), "an upgrade keeps the tokens")
	for _, role := range []string{"read", "write"} {
		token, err := base64.StdEncoding.DecodeString(k.Field("ops", "secret/floorcast", ".data."+role))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, role), token, 0o600))
	}

	access, err := clientcmd.LoadFromFile(k.Admin)
	require.NoError(t, err)
	for _, user := range access.AuthInfos {
		user.Impersonate = "system:serviceaccount:ops:floorcast"
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*access, kubeconfig))
	rendered := strings.ReplaceAll(k.Field("ops", "configmap/floorcast", `.data.floorcast\.yaml`), "/etc/floorcast/tokens", dir)
	s := shop{newSite(t, kubeconfig, rendered), k, prometheus}
	s.serve()
	s.awaitMinimum(10)

	assert.Contains(t, helm(t, k, "get", "hooks", "floorcast"), "args: [release, --now, --config=")
	s.elsewhere().run("release", "--now", "--config", s.config)
	assert.Equal(t, 3, s.minimum())
	eventually(t, "the service to see the release", func() bool { return strings.Contains(s.run("explain", "web"), "released") })
	assert.Equal(t, 3, s.minimum())
}
