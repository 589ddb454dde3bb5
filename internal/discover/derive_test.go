package discover

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

func parse[T any](t testing.TB, text string) (v T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &v))
	return v
}

func configOf(t testing.TB, more string) *config.Config {
	t.Helper()
	c, err := config.Parse("floorcast.yaml", strings.NewReader("sources: {main: {prometheus: {url: 'http://prometheus.monitoring:9090'}}}\n"+more))
	require.NoError(t, err)
	return c
}

// A rig derives from objects in YAML. Its lookups are answered beforehand, so it contacts nothing.
type rig struct {
	*deriver
	t           testing.TB
	template    string
	pods        []pod
	annotations map[string]string
	old         Finding
}

func newRig(t testing.TB, settings string) *rig {
	return &rig{t: t, template: app, deriver: &deriver{file: configOf(t, cmp.Or(settings, "discovery: {}")), cache: &lookupCache{renewed: func() {}}}}
}

func know[V any](r *rig, q cacheKey, value V) {
	delete(r.cache.entries, q)
	_, _ = cached(r.t.Context(), r.cache, q, forever, func(context.Context) (V, error) { return value, nil })
}

func objectOf[T any](r *rig, spec string) *kube.Object[T] {
	return &kube.Object[T]{Meta: kube.Meta{Object: target.Object{Namespace: "shop", Name: "web"}, Annotations: r.annotations}, Body: parse[T](r.t, "spec: {"+spec+"}")}
}

func (r *rig) scaled() *kube.Object[scaled] {
	o := objectOf[scaled](r, "selector: {matchLabels: {app: web}}, template: {spec: {"+r.template+"}}")
	know(r, podsKey("shop", "app=web", o.Body.Spec.Template.Spec), factsOf(r.pods))
	return o
}

func (r *rig) find(ref target.Ref, describe func(context.Context, *draft) error) Finding {
	f := r.derive(r.t.Context(), autoscaler{ref: ref, name: "shop/web", annotations: r.annotations, describe: describe}, r.old)
	if f.Reason == "" {
		r.admit(&f)
	}
	return f
}

func (r *rig) hpa(metrics string) Finding {
	o := objectOf[hpa](r, "minReplicas: 2, maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: web.v2}, metrics: ["+metrics+"]")
	return r.find(target.Ref{HPA: &o.Object}, func(ctx context.Context, w *draft) error { return w.describeHPA(ctx, o, r.scaled()) })
}

const (
	atHalf = "{resource: {name: cpu, target: {averageUtilization: 50}}}"
	app    = "containers: [{name: app, resources: {requests: {cpu: 400m}}}]"
)

func TestCapacity(t *testing.T) {
	const proxy = "{name: proxy, restartPolicy: Always, resources: {limits: {cpu: 100m}}}"
	for name, test := range map[string]struct {
		metric, template, pod, declared string
		capacity, target                float64
		reason                          string
	}{
		"plain":                  {metric: atHalf, template: app, capacity: 0.4, target: 0.5},
		"beside memory":          {metric: "{resource: {name: memory}}, " + atHalf, template: app, capacity: 0.4, target: 0.5},
		"aims at 90%":            {metric: "{resource: {name: cpu, target: {averageUtilization: 90}}}", template: app, capacity: 0.4, target: 0.9},
		"aims at 100%":           {metric: "{resource: {name: cpu, target: {averageUtilization: 100}}}", template: app, capacity: 0.4, target: 1},
		"aims above the request": {metric: "{resource: {name: cpu, target: {averageUtilization: 200}}}", template: app, capacity: 1, target: 0.8},
		"declared":               {metric: "{resource: {name: cpu, target: {averageUtilization: 225}}}", template: app, declared: "1000m", capacity: 1, target: 0.9},
		"aims at a value":        {metric: "{resource: {name: cpu, target: {averageValue: 200m}}}", template: "containers: [{name: app}]", capacity: 0.25, target: 0.8},
		"sidecar, but not init":  {metric: atHalf, template: app + ", initContainers: [{name: setup}, " + proxy + "]", capacity: 0.5, target: 0.5},
		"injected sidecar":       {metric: atHalf, template: app, pod: "containers: [{name: app, resources: {requests: {cpu: 1}}}, " + proxy + "]", capacity: 0.5, target: 0.5},
		"LimitRange":             {metric: atHalf, template: "containers: [{name: app}]", pod: app, capacity: 0.4, target: 0.5},
		"request of the pod":     {metric: atHalf, template: app + ", resources: {requests: {cpu: 2}}", capacity: 2, target: 0.5},
		"one container": {metric: "{containerResource: {name: cpu, container: app, target: {averageUtilization: 50}}}",
			template: app + ", initContainers: [" + proxy + "]", capacity: 0.4, target: 0.5},
		"no request":        {metric: atHalf, template: "containers: [{name: app}]", reason: `"app" has no CPU request`},
		"no such container": {metric: "{containerResource: {name: cpu, container: gone, target: {averageUtilization: 50}}}", template: app, reason: `no container "gone"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			r.template, r.pods = test.template, []pod{parse[pod](t, "spec: {"+test.pod+"}")}
			if test.declared != "" {
				r.annotations = map[string]string{target.CapacityKey: test.declared}
			}
			f := r.hpa(test.metric)
			if test.reason != "" {
				require.Contains(t, f.Reason, test.reason)
				return
			}
			require.Empty(t, f.Reason)
			w := f.Workload
			assert.Equal(t, []float64{test.capacity, test.target}, []float64{w.Signals[0].Capacity, w.Autoscaler.Target})
			assert.Nil(t, w.Utilization)
		})
	}
}

// readyPod was created at 08:00:00.
func readyPod(t *testing.T, at, restarts string) pod {
	return parse[pod](t, `{metadata: {creationTimestamp: "2027-01-04T08:00:00Z"}, status: {containerStatuses: [{restartCount: `+restarts+`}],
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2027-01-04T`+at+`Z"}]}}`)
}

func TestWarmupIgnoresRestartsAndLateProbes(t *testing.T) {
	odd := []pod{readyPod(t, "08:09:00", "1"), readyPod(t, "08:09:00", "2"), readyPod(t, "11:00:00", "0"), {}}
	assert.Zero(t, factsOf(odd).usual)
	facts := factsOf(append(odd, readyPod(t, "08:00:20", "0"), readyPod(t, "08:00:41", "0"), readyPod(t, "08:02:00", "0")))
	assert.Equal(t, []time.Duration{50 * time.Second, 2 * time.Minute}, []time.Duration{facts.usual, facts.slow})
}

// Stored history is found by the query's text.
func TestTheCPUQueryNeverChanges(t *testing.T) {
	const series = `container_cpu_usage_seconds_total{cluster="prod",namespace="shop",pod=~"web\\.v2-[4-9bcdf]{5,10}-[a-z0-9]{5}",container!="",container!="POD"}`
	want := strings.ReplaceAll(`avg(sum by (pod) (max by (pod, container) (
  rate(S[3m])
  and S offset 11m)))
* count(count by (pod) (
  rate(S[3m])
  and on (pod) S offset 6m))`, "S", series)
	r := newRig(t, "discovery: {labels: {cluster: prod}}")
	query := func(pods ...pod) string {
		r.pods = pods
		return r.hpa(atHalf).Workload.Signals[0].Query
	}
	quick, slow := readyPod(t, "08:00:20", "0"), readyPod(t, "08:05:00", "0")
	assert.Equal(t, want, query())
	assert.Equal(t, want, query(quick, quick, slow))
	assert.Contains(t, query(slow), "offset 10m")
	assert.Equal(t, "count(count by (pod) (last_over_time("+series+"[90s])))", r.hpa(atHalf).Workload.Replicas.Query)
}

func TestTheClustersTextStaysText(t *testing.T) {
	r := newRig(t, `discovery: {labels: {cluster: 'a"} or b{'}}`)
	good := r.hpa(atHalf)
	good.Notes = append(good.Notes, "x\n  - name: intruder")
	stub := r.hpa(`{pods: {metric: {name: "x\L  - name: intruder\n  - name: intruder"}}}`)
	r.annotations = map[string]string{maxKey: "1\n  - name: intruder"}
	bad := r.hpa(atHalf)
	require.NotEmpty(t, bad.Reason)

	var printed bytes.Buffer
	require.NoError(t, Print(&printed, r.file, []Finding{good, stub, bad}))
	file, err := config.Parse("discovered.yaml", &printed)
	require.NoError(t, err)
	require.Len(t, file.Workloads, 1)
	assert.Contains(t, file.Workloads[0].Signals[0].Query, `{cluster="a\"} or b{",namespace="shop",pod=~"web\\.v2-`)
	assert.Equal(t, good.Workload.Replicas.Query, file.Workloads[0].Replicas.Query)
}

func TestPrintLeavesSecretsOut(t *testing.T) {
	for _, address := range []string{"https://me:hunter2@prometheus.test", "https://hunter2@prometheus.test", "https://prometheus.test/?token=hunter2"} {
		r := newRig(t, "")
		r.file.Sources["main"].Prometheus.URL = address
		var printed bytes.Buffer
		require.NoError(t, Print(&printed, r.file, []Finding{r.hpa(atHalf)}))
		assert.NotContains(t, printed.String(), "hunter2")
		t.Setenv(URLVariable, address)
		file, err := config.Parse("discovered.yaml", &printed)
		require.NoError(t, err)
		assert.Equal(t, address, file.Sources["main"].Prometheus.URL)
	}
}

func TestATypoKeepsTheLastGoodValue(t *testing.T) {
	const marks = "v=1 instance=a baseline=2 previous=2 floor=5 resets=0"
	r := newRig(t, "")
	derive := func(old Finding, annotations ...string) Finding {
		r.old, r.annotations = old, map[string]string{ModeKey: "enforce", warmupKey: "5m", maxKey: "7", target.CapacityKey: "2"}
		for pair := range slices.Chunk(annotations, 2) {
			r.annotations[pair[0]] = pair[1]
		}
		return r.hpa(atHalf)
	}
	good := derive(Finding{})
	require.Empty(t, good.Reason+good.Ignored)
	for key, typo := range map[string]string{ModeKey: "enforced", warmupKey: "5min", maxKey: "7.5", target.CapacityKey: "NaN"} {
		f := derive(derive(good, key, typo), key, typo+"?")
		assert.Equal(t, good.Spec, f.Spec, key)
		assert.Contains(t, f.Ignored, key)
		assert.Contains(t, derive(Finding{}, key, typo).Reason, key, "with no good value and no floor")

		restarted := derive(Finding{}, key, typo, target.MarksKey, marks)
		require.Empty(t, restarted.Reason, key)
		assert.Equal(t, config.Enforce, restarted.Workload.Mode, key)
	}
	assert.Equal(t, 5, derive(Finding{}, maxKey, "x", target.MarksKey, marks).Workload.Max, "no higher than the floor that it had")
	assert.Equal(t, config.Shadow, derive(good, warmupKey, "5min", ModeKey, "shadow").Workload.Mode, "other changes still count")
}
