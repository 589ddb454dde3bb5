//go:build e2e

package discover

import (
	"bytes"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

func resourceLine(name string, percent int) string {
	return fmt.Sprintf("metrics: [{type: Resource, resource: {name: %s, target: {type: Utilization, averageUtilization: %d}}}]", name, percent)
}

func asUser(k *testbed.Kube) func() (*rest.Config, error) {
	return func() (*rest.Config, error) { return k.Config(k.User), nil }
}

func TestE2EDiscovery(t *testing.T) {
	k := testbed.StartKube(t)
	k.StartControllers()
	t.Run("survey", func(t *testing.T) { survey(t, k.For(t)) })
	t.Run("watch", func(t *testing.T) { watch(t, k.For(t)) })
	t.Run("names of real pods", func(t *testing.T) {
		k := k.For(t)
		for _, length := range []int{3, 46, 47, 52, 56} {
			name := strings.Repeat("n", length)
			k.Autoscaled("names", name, 1, 2)
			k.Await("names", "deployment/"+name, ".status.replicas", "1")
			pattern, err := podPattern(kube.ScaleTarget{Kind: "Deployment", Name: name})
			require.NoError(t, err)
			matched := regexp.MustCompile("(?m)^pod/"+pattern+"$").FindAllString(k.Kubectl("get", "pods", "-n", "names", "-o", "name"), -1)
			assert.Equal(t, []string{k.Kubectl("get", "pods", "-n", "names", "-l", "app="+name, "-o", "name")}, matched)
		}
	})
}

func survey(t *testing.T, k *testbed.Kube) {
	k.Autoscaled("shop", "web", 1, 30, resourceLine("cpu", 60), "behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 2, periodSeconds: 30}]}}")
	k.Autoscaled("shop", "cache", 1, 4, resourceLine("memory", 70))
	k.Autoscaled("shop", "queue", 1, 4, testbed.ExternalMetric("backlog", 10))
	k.Autoscaled("shop", "hot", 2, 9, resourceLine("cpu", 200))
	k.Kubectl("annotate", "-n", "shop", "hpa/hot", "argocd.argoproj.io/tracking-id=shop:autoscaling/HorizontalPodAutoscaler:shop/hot",
		"floorcast.io/marks=v=1 instance=prod baseline=1 previous=1 floor=2 resets=0")
	k.Kubectl("label", "-n", "shop", "hpa/hot", "team=hot")
	k.Await("shop", "deployment/web", ".status.replicas", "1")
	pod := k.Kubectl("get", "pods", "-n", "shop", "-l", "app=web", "-o", "name")
	created, err := time.Parse(time.RFC3339, k.Field("shop", pod, ".metadata.creationTimestamp"))
	require.NoError(t, err)
	k.Kubectl("patch", "-n", "shop", pod, "--subresource=status", "-p",
		fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","status":"True","lastTransitionTime":%q}]}}`, created.Add(83*time.Second).Format(time.RFC3339)))

	c := configOf(t, "discovery: {namespaces: [shop]}")
	c.Sources["main"].Prometheus.URL = testbed.StartPrometheus(t, testbed.PrometheusOptions{}).URL
	_, _, err = Survey(t.Context(), asUser(k), c)
	require.EqualError(t, err, "permission denied: grant list on horizontalpodautoscalers.autoscaling in namespace shop")
	k.Grant("shop", "floorcast-discovery")
	findings, _, err := Survey(t.Context(), asUser(k), c)
	require.NoError(t, err)
	var printed bytes.Buffer
	require.NoError(t, Print(&printed, c, findings))
	t.Log(printed.String())
	assert.Contains(t, printed.String(), "# shop/cache: it scales on memory")
	assert.Contains(t, printed.String(), "# shop/queue: the query of its metric \"backlog\" is not known")
	assert.Contains(t, printed.String(), "# Argo CD manages this autoscaler")

	file, err := config.Parse("discovered.yaml", &printed)
	require.NoError(t, err)
	require.Len(t, file.Workloads, 2)
	hot, web := file.Workloads[0], file.Workloads[1]
	assert.Equal(t, config.Shadow, web.Mode)
	assert.Equal(t, "hpa shop/web", web.Target.String())
	assert.Equal(t, findings[3].Workload.Signals[0].Query, web.Feed(0).Query.Text)
	assert.Equal(t, []float64{0.5, 0.6}, []float64{web.Signals[0].Capacity, web.Autoscaler.Target})
	assert.Equal(t, 90*time.Second, web.Contract().Warmup)
	assert.Equal(t, 30, web.Max)
	assert.Equal(t, schedule.Rules{Stabilization: new(time.Minute), Select: schedule.SelectMax, Policies: []schedule.Policy{{Replicas: 2, Period: 30 * time.Second}}},
		web.Autoscaler.Behavior.ScaleDown)
	assert.Equal(t, []float64{1.25, 0.8}, []float64{hot.Signals[0].Capacity, hot.Autoscaler.Target}, "the HPA aims at one core a pod")
	assert.Equal(t, 1, *hot.Autoscaler.Min, "a floor in force is not the owner's minimum")

	c.Discovery.Selector = "team=hot"
	findings, _, err = Survey(t.Context(), asUser(k), c)
	require.NoError(t, err)
	require.Len(t, findings, 1)
	assert.Equal(t, "shop/hot", findings[0].Spec.Name)
}

func watch(t *testing.T, k *testbed.Kube) {
	k.Autoscaled("team", "web", 1, 30)
	k.Autoscaled("team", "private", 1, 30)
	k.Grant("team", "floorcast-discovery")
	w, err := Watch(t.Context(), asUser(k), configOf(t, "discovery: {namespaces: [team]}"))
	require.NoError(t, err)
	require.Equal(t, Set{}, w.Wait(t.Context()), "no HPA has opted in")
	<-w.Changed()
	after := func(kubectl ...string) Set {
		k.Kubectl(append(kubectl, "-n", "team")...)
		select {
		case <-w.Changed():
		case <-time.After(testbed.Patience):
			require.FailNow(t, "no change was signalled", "%v", kubectl)
		}
		set := w.Snapshot()
		require.NoError(t, set.Err)
		return set
	}

	set := after("annotate", "hpa/web", ModeKey+"=enforce", maxKey+"=12")
	require.Len(t, set.Workloads, 1)
	assert.Equal(t, config.Enforce, set.Workloads[0].Mode)
	assert.Equal(t, 12, set.Workloads[0].Max)

	k.Kubectl("patch", "-n", "team", "hpa/web", "-p", `{"metadata":{"annotations":{"floorcast.io/marks":"v=1 instance=a baseline=1 previous=1 floor=5 resets=0"}},"spec":{"minReplicas":5}}`)
	assert.Never(t, func() bool { return len(w.Changed()) > 0 }, 2*pause, pause/10, "our own floor changes no workload")

	before := set.Workloads[0].Derived.Signals[0]
	set = after("set", "resources", "deployment/web", "--requests=cpu=2")
	assert.InDelta(t, 2, set.Workloads[0].Derived.Signals[0].Capacity, 0)
	assert.Equal(t, before.Query, set.Workloads[0].Derived.Signals[0].Query, "its history is kept")

	k.Grant("team", "floorcast-hpa") // for the Event
	kept := set.Workloads
	set = after("annotate", "hpa/web", warmupKey+`=1m"} or vector(1)`)
	assert.Equal(t, kept, set.Workloads)
	require.Len(t, set.Skipped, 1)
	assert.Contains(t, set.Skipped[0].Reason, "must be a duration")
	for range 2 {
		w.Announce(t.Context(), slog.New(slog.NewTextHandler(t.Output(), nil)))
	}
	assert.Equal(t, "Warning", k.Field("team", "events", `.items[?(@.reason=="InvalidSettings")].type`))
	assert.Contains(t, k.Kubectl("describe", "-n", "team", "hpa/web"), "must be a duration")
	assert.Equal(t, Set{}, after("delete", "hpa/web"))

	set = after("annotate", "hpa/private", "floorcast.io/mod=enforce")
	assert.Empty(t, set.Discovery().Refusals)
	w.Announce(t.Context(), slog.New(slog.NewTextHandler(t.Output(), nil)))
	assert.Regexp(t, "Warning +UnknownAnnotation .* ignores floorcast.io/mod;", k.Kubectl("describe", "-n", "team", "hpa/private"))

	private, absent := target.Ref{HPA: &target.Object{Namespace: "team", Name: "private"}}, target.Ref{KEDA: &target.Object{Namespace: "team", Name: "private"}}
	w.Want([]target.Ref{private, absent})
	set = after("get", "hpa/private")
	assert.Empty(t, set.Workloads)
	assert.Equal(t, 30, set.Wanted[private.ID("")].Spec.Derived.Max)
	assert.Contains(t, set.Wanted[absent.ID("")].Reason, "install KEDA")

	k.Kubectl("annotate", "-n", "team", "hpa/private", ModeKey+"=shadow")
	w, err = Watch(t.Context(), asUser(k), configOf(t, "discovery: {namespaces: [team, closed]}"))
	require.NoError(t, err)
	set = w.Wait(t.Context())
	require.ErrorContains(t, set.Err, "grant list on horizontalpodautoscalers.autoscaling in namespace closed")
	assert.Len(t, set.Workloads, 1, "one closed namespace holds up no other")
}
