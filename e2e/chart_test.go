//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/floorcast/floorcast/internal/testbed"
)

// A kubelet stands in for the one that the cluster lacks. It runs what the chart's pods would: their
// arguments and their config, under their account.
type kubelet struct {
	t       *testing.T
	k       *testbed.Kube
	dataDir string // the service's volume, which outlives an uninstall
	service *server
	logs    string // of the latest job
}

// mount returns the environment and the config file of a pod.
func (n *kubelet) mount(pod corev1.PodSpec) (env []string, config string) {
	dir := n.t.TempDir()
	for _, role := range []string{"read", "write"} {
		token, err := base64.StdEncoding.DecodeString(n.k.Field("ops", "secret/floorcast", ".data."+role))
		require.NoError(n.t, err)
		require.NoError(n.t, os.WriteFile(filepath.Join(dir, role), token, 0o600))
	}
	kubeconfig := ""
	if pod.ServiceAccountName != "" {
		access, err := clientcmd.LoadFromFile(n.k.Admin)
		require.NoError(n.t, err)
		for _, user := range access.AuthInfos {
			user.Impersonate = "system:serviceaccount:ops:" + pod.ServiceAccountName
		}
		kubeconfig = filepath.Join(dir, "kubeconfig")
		require.NoError(n.t, clientcmd.WriteToFile(*access, kubeconfig))
	}
	text := n.k.Field("ops", "configmap/"+pod.Volumes[0].ConfigMap.Name, `.data.floorcast\.yaml`)
	s := newSite(n.t, kubeconfig, strings.ReplaceAll(text, "/etc/floorcast/tokens", dir))
	return s.env, s.config
}

func (n *kubelet) setPods(count int) {
	n.k.Kubectl("patch", "-n", "ops", "statefulset/floorcast", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":{"replicas":%d}}`, count))
}

func (n *kubelet) startService() {
	var pod corev1.PodSpec
	require.NoError(n.t, json.Unmarshal([]byte(n.k.Field("ops", "statefulset/floorcast", ".spec.template.spec")), &pod))
	env, config := n.mount(pod)
	n.service = start(n.t, env, "serve", "--config", config, "--data-dir", n.dataDir)
	n.setPods(1)
}

// helm runs Helm, and meanwhile the jobs that it creates.
func (n *kubelet) helm(args ...string) (err error) {
	await := func(work func() error, meanwhile func()) error {
		done := make(chan error, 1)
		go func() { done <- work() }()
		for ; len(done) == 0; time.Sleep(200 * time.Millisecond) {
			meanwhile()
		}
		return <-done
	}
	return await(func() error { _, err := tryHelm(n.k, args...); return err }, func() {
		var jobs batchv1.JobList
		require.NoError(n.t, json.Unmarshal([]byte(n.k.Kubectl("get", "-n", "ops", "jobs", "-o", "json")), &jobs))
		for _, job := range jobs.Items {
			if job.Status.StartTime != nil {
				continue
			}
			env, config := n.mount(job.Spec.Template.Spec)
			cmd := exec.Command(binary(n.t))
			for _, arg := range job.Spec.Template.Spec.Containers[0].Args {
				cmd.Args = append(cmd.Args, strings.Replace(arg, "/etc/floorcast/config/floorcast.yaml", config, 1))
			}
			var logs strings.Builder
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = n.t.TempDir(), append(os.Environ(), env...), &logs, &logs
			failure := await(cmd.Run, n.followScale)
			n.logs = logs.String()
			n.finish(job.Name, failure == nil)
		}
	})
}

func (n *kubelet) followScale() {
	if n.service != nil && n.k.Field("ops", "statefulset/floorcast", ".spec.replicas") == "0" {
		require.Zero(n.t, n.service.Stop(syscall.SIGTERM))
		n.service = nil
		n.setPods(0)
	}
}

func (n *kubelet) finish(job string, succeeded bool) {
	status := `{"status":{"startTime":%[1]q,"failed":1,"conditions":[{"type":"FailureTarget","status":"True"},{"type":"Failed","status":"True"}]}}`
	if succeeded {
		status = `{"status":{"startTime":%[1]q,"completionTime":%[1]q,"succeeded":1,"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}}`
	}
	n.k.Kubectl("patch", "-n", "ops", "job/"+job, "--subresource=status", "--type=merge", "-p", fmt.Sprintf(status, time.Now().UTC().Format(time.RFC3339)))
}

func TestE2EChartFromInstallToUninstallAndBack(t *testing.T) {
	testbed.NoAWS(t)
	k, prometheus := restricted(t), steady(t)
	k.Autoscaled("shop", "web", 3, 40)
	k.Autoscaled("shop", "api", 2, 40)
	values := filepath.Join(t.TempDir(), "values.yaml")
	config := strings.ReplaceAll(webConfig(prometheus, 10)+"discovery: {namespaces: [shop]}", "\n", "\n  ")
	require.NoError(t, os.WriteFile(values, fmt.Appendf(nil, "rbac: {namespaces: [shop]}\nconfig:\n  %s", config), 0o600))
	n := &kubelet{t: t, k: k, dataDir: t.TempDir()}
	deploy := func(more ...string) error {
		return n.helm(append([]string{"upgrade", "--install", "floorcast", chart, "-f", values}, more...)...)
	}
	awaitFloors := func() {
		k.Await("shop", "hpa/web", ".spec.minReplicas", "10")
		k.Await("shop", "hpa/api", ".spec.minReplicas", "7")
		k.Await("shop", "scalingcontract/api", ".status.floor", "7")
	}
	uninstall := func() {
		require.NoError(t, n.helm("uninstall", "floorcast"), n.logs)
		assert.Equal(t, []int{3, 2}, []int{minimum(t, k, "shop", "web"), minimum(t, k, "shop", "api")})
		assert.NotContains(t, k.Field("shop", "hpa", ".items[*].metadata.annotations"), "floorcast.io/marks")
		assert.Empty(t, k.Kubectl("get", "-n", "ops", "leases,configmaps,secrets,statefulsets,pdb,roles,jobs", "-o", "name"))
	}

	require.NoError(t, deploy())
	k.Apply(contract("shop", "api", "mode: enforce, min: 7"))
	n.startService()
	awaitFloors()
	tokens, inForce := k.Field("ops", "secret/floorcast", ".data"), k.Field("ops", "configmap/floorcast", ".data")
	assert.ErrorContains(t, deploy("--set", "config.workloads[0].mxa=3"), "mxa")
	assert.ErrorContains(t, deploy("--set", "config.workloads[0].timezone=Mars"), "pre-upgrade hooks failed")
	assert.Contains(t, n.logs, `"Mars" is not a time zone`)
	assert.Equal(t, inForce, k.Field("ops", "configmap/floorcast", ".data"))
	require.NoError(t, deploy("--set", "config.workloads[0].utilization=0.70"), n.logs)
	assert.Equal(t, tokens, k.Field("ops", "secret/floorcast", ".data"), "an upgrade keeps the tokens")

	uninstall()
	assert.Nil(t, n.service)
	assert.Empty(t, k.Field("shop", "scalingcontract/api", ".status.health"))

	require.NoError(t, deploy())
	n.startService()
	awaitFloors()

	require.NoError(t, deploy("--set", "config.workloads[0].timezone=Mars", "--no-hooks"))
	uninstall()
	assert.Contains(t, n.logs, "going on without the config")
}
