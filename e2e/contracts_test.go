//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/internal/testbed"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// contract is a ScalingContract for the HPA of the same name, with more settings in YAML's flow style.
func contract(namespace, name, settings string) string {
	return fmt.Sprintf(`apiVersion: floorcast.io/v1alpha1
kind: ScalingContract
metadata: {namespace: %s, name: %s}
spec: {target: {hpa: {name: %[2]s}}, %s}
`, namespace, name, settings)
}

func installContracts(k *testbed.Kube) {
	k.Kubectl("apply", "-f", "../deploy/crds")
	k.Kubectl("wait", "--for=condition=Established", "crd", "--all")
	k.Grant("", "floorcast-contracts")
}

func TestE2EATeamOwnsItsContract(t *testing.T) {
	k := testbed.StartKube(t)
	k.StartControllers("--controllers=namespace,clusterrole-aggregation")
	var metrics []testbed.Metric
	for _, team := range []string{"shop", "bank"} {
		k.Autoscaled(team, "web", 3, 40)
		k.Kubectl("create", "rolebinding", "team", "-n", team, "--clusterrole=edit", "--user="+team)
		metrics = append(metrics, testbed.Metric{
			Name: fmt.Sprintf(`container_cpu_usage_seconds_total{namespace=%q,pod="web-5d8f7c9b6d-x2x4q",container="app",image="none"}`, team),
			Load: history(func(time.Duration) float64 { return 3.8 }), Counter: true, Scrape: 30 * time.Second,
		})
	}
	k.Grant("", "floorcast-discovery", "floorcast-hpa", "floorcast-keda")
	standInCRD(k, "keda.sh", "v1alpha1", "ScaledObject")
	k.Apply(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {namespace: bank, name: worker}, spec: {
  scaleTargetRef: {name: web}, minReplicaCount: 2, triggers: [{type: cpu, metricType: Utilization, metadata: {value: "80"}}]}}`)
	s := newSite(t, k.User, fmt.Sprintf(`cycle: "@every 1s"
sources: {main: {prometheus: {url: %q}}}
discovery: {highest_max: 30, enforce_in: [shop]}
overlays: [{utilization: 0.8, history: 3d, fall: {hold: 1s, interval: 1s}}]
`, testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: metrics}).URL))
	apply := func(team, manifest string) error {
		_, err := k.Try(manifest, "apply", "--as", team, "-f", "-")
		return err
	}
	const (
		object, floor = "scalingcontract/web", ".spec.minReplicas"
		ready         = `.status.conditions[?(@.type=="Ready")]`
	)
	warnings := func(team string) string {
		return k.Kubectl("get", "events", "-n", team, "--field-selector=involvedObject.kind=ScalingContract,type=Warning", "-o", "jsonpath={.items[*].message}")
	}

	s.run("serve", "--config", s.config, "--once") // with no right to read contracts
	k.Grant("", "floorcast-contracts")
	running := s.serve() // with no CRD
	installContracts(k)
	require.NoError(t, apply("shop", contract("shop", "web", "mode: enforce, events: [{name: sale, from: 2127-11-26, to: 2127-11-26, multiplier: 3}]")))
	k.Await("shop", "hpa/web", floor, "10")
	k.Await("shop", object, ready+".status", "True")
	assert.Regexp(t, `NAME +MODE +FLOOR +BASELINE +OBJECTIVE +HEALTH +AGE\nweb +enforce +10 +3 +ok `, k.Kubectl("get", "scalingcontracts", "-n", "shop", "--as", "shop"))
	version := k.Field("shop", object, ".metadata.resourceVersion")

	assert.ErrorContains(t, apply("bank", contract("shop", "web", "max: 4")), "forbidden")
	assert.ErrorContains(t, apply("bank", contract("bank", "web", "warmUp: 3m")), `unknown field "spec.warmUp"`)
	assert.ErrorContains(t, apply("bank", contract("bank", "web", "warmup: soon")), "spec.warmup")
	assert.ErrorContains(t, apply("bank", strings.Replace(contract("bank", "web", ""), "{name: web}", "{name: web, namespace: shop}", 1)), "spec.target.hpa.namespace")
	for settings, want := range map[string]string{
		"mode: enforce": "may not enforce", "max: 31": "allows at most 30", "signals: [{query: up, capacity: 1}]": "runs no queries",
	} {
		require.NoError(t, apply("bank", contract("bank", "web", settings)))
		eventually(t, want, func() bool { return strings.Contains(warnings("bank"), want) })
		assert.Contains(t, k.Field("bank", object, ready+".message"), want)
	}
	assert.Equal(t, 3, minimum(t, k, "bank", "web"))
	require.NoError(t, apply("bank", strings.Replace(contract("bank", "worker", "objective: 99%"), "hpa", "keda", 1)))
	k.Await("bank", "scalingcontract/worker", ".status['target','mode','baseline','health']", "keda bank/worker shadow 2 ok")
	assert.Regexp(t, `^99% \w+`, k.Field("bank", "scalingcontract/worker", ".status.objective"))
	running.awaitCycles(2)
	assert.Equal(t, version, k.Field("shop", object, ".metadata.resourceVersion"), "the other contract is not even written to")

	require.Zero(t, running.Stop(syscall.SIGTERM))
	require.NoError(t, apply("shop", contract("shop", "web", "mode: enforce, timezone: Mars")))
	running = s.elsewhere().serve()
	eventually(t, "a warning", func() bool { return strings.Contains(warnings("shop"), "The last good settings stay in force") })
	running.awaitCycles(4)
	assert.Equal(t, 10, minimum(t, k, "shop", "web"))
	assert.Equal(t, "10 warning", k.Field("shop", object, ".status['floor','health']"))

	k.Kubectl("delete", "-n", "shop", object, "--as", "shop")
	eventually(t, "the way down", func() bool { return minimum(t, k, "shop", "web") < 10 })

	require.Zero(t, running.Stop(syscall.SIGTERM))
	k.Kubectl("delete", "namespace", "bank", "--timeout=2m")
}

// BenchmarkContracts edits one of 2,000 contracts at a time, for a whole cycle, and waits for its HPA to follow.
func BenchmarkContracts(b *testing.B) {
	const size, teams, edits = 2000, 100, 15
	k, source, ctx := testbed.StartKube(b), generatedPrometheus(b, 1), b.Context()
	installContracts(k)
	k.Grant("", "floorcast-discovery", "floorcast-hpa")
	client, err := kube.NewClient(k.Config(k.Admin))
	require.NoError(b, err)
	place := func(n int) (namespace, name string) { return fmt.Sprint("team-", n%teams), fmt.Sprint("web-", n) }
	var namespaces []string
	for n := range teams {
		namespaces = append(namespaces, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: team-%d}}", n))
	}
	k.Apply("---\n" + strings.Join(namespaces, "\n---\n"))
	var creating errgroup.Group
	creating.SetLimit(16)
	for n := range size {
		namespace, name := place(n)
		for kind, manifest := range map[kube.Resource]string{
			kube.ScalingContracts: contract(namespace, name, "mode: enforce"),
			kube.HPAs:             fmt.Sprintf("spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}, maxReplicas: 90}", name),
			kube.Deployments: `spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}},
  spec: {containers: [{name: app, image: none, resources: {requests: {cpu: "80"}}}]}}}`,
		} {
			var u unstructured.Unstructured
			require.NoError(b, yaml.Unmarshal([]byte(manifest), &u.Object))
			u.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind))
			u.SetName(name)
			creating.Go(func() error {
				_, err := client.Resource(kind.GroupVersionResource).Namespace(namespace).Create(ctx, &u, metav1.CreateOptions{})
				return err
			})
		}
	}
	require.NoError(b, creating.Wait())

	site := newSite(b, k.User, fmt.Sprintf("sources: {main: {prometheus: {url: %q}}}\ndiscovery: {}\noverlays: [{step: 5m, history: 3d}]", source.URL))
	binary(b)
	began := time.Now()
	s := site.serve()
	(&trial{B: b, size: size}).awaitWorkloads(s, size, forecasted(began))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(began).Seconds(), "s/cold-start")
	time.Sleep(untilSecond(55))

	process, err := procfs.NewProc(s.Pid())
	require.NoError(b, err)
	before, err := process.Stat()
	require.NoError(b, err)
	var delays []time.Duration
	for i, ticks := 0, time.Tick(time.Minute/edits); i < edits; i++ {
		<-ticks
		namespace, name := place(i * 131)
		edited := time.Now()
		_, err := client.Resource(kube.ScalingContracts.GroupVersionResource).Namespace(namespace).Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"min":77}}`), metav1.PatchOptions{})
		require.NoError(b, err)
		eventually(b, "the floor", func() bool {
			hpa, err := client.Resource(kube.HPAs.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
			require.NoError(b, err)
			floor, _, _ := unstructured.NestedInt64(hpa.Object, "spec", "minReplicas")
			return floor == 77
		})
		if delays = append(delays, time.Since(edited)); i == edits*2/3 { // well between two cycles
			stepped := slices.DeleteFunc(s.workloads(), func(w *v1.Workload) bool { return w.GetDecidedAt().AsTime().Before(edited.Truncate(time.Second)) })
			b.ReportMetric(float64(len(stepped)), "steps/edit")
		}
	}
	after, err := process.Stat()
	require.NoError(b, err)
	slices.Sort(delays)
	b.ReportMetric(delays[edits/2].Seconds(), "s/edit-median")
	b.ReportMetric(delays[edits-1].Seconds(), "s/edit-slowest")
	b.ReportMetric(after.CPUTime()-before.CPUTime(), "CPU-s/minute")
	b.ReportMetric(float64(after.ResidentMemory())/1e6, "MB")
}
