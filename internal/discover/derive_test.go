package discover

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

func parse[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &v))
	return v
}

func subjectOf(t *testing.T, metric, template string) subject {
	return subject{
		hpa: &kube.Object[hpa]{Meta: kube.Meta{Object: target.Object{Namespace: "shop", Name: "web"}},
			Body: parse[hpa](t, "spec: {minReplicas: 2, maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: web.v2}, metrics: ["+metric+"]}")},
		scaled: &kube.Object[scaled]{Body: parse[scaled](t, "spec: {template: {spec: {"+template+"}}}")},
	}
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
			s := subjectOf(t, test.metric, test.template)
			if test.declared != "" {
				s.annotated, _ = readAnnotations(map[string]string{CapacityKey: test.declared}, annotated{})
			}
			m, err := s.metric()
			require.NoError(t, err)
			w, err := deriver{}.workload(s, m, []pod{parse[pod](t, "spec: {"+test.pod+"}")})
			if test.reason != "" {
				require.ErrorContains(t, err, test.reason)
				return
			}
			require.NoError(t, err)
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
	assert.Zero(t, warmup(odd))
	assert.Equal(t, 50*time.Second, warmup(append(odd, readyPod(t, "08:00:20", "0"), readyPod(t, "08:00:41", "0"), readyPod(t, "08:02:00", "0"))))
}

func TestTheServiceKeepsAQueryAsPodsComeAndGo(t *testing.T) {
	s := subjectOf(t, atHalf, app)
	query := func(pods ...pod) string {
		w, err := deriver{}.workload(s, s.hpa.Body.Spec.Metrics[0].Resource, pods)
		require.NoError(t, err)
		return w.Signals[0].Query
	}
	assert.Equal(t, query(), query(readyPod(t, "08:00:20", "0")))
	assert.Contains(t, query(readyPod(t, "08:05:00", "0")), "offset 10m")
}

func TestTheClustersTextStaysText(t *testing.T) {
	d := deriver{settings: config.Discovery{Source: "main", Labels: map[string]string{"cluster": `a"} or b{`}}}
	good := d.derive(t.Context(), subjectOf(t, atHalf, app))
	s := subjectOf(t, atHalf, app)
	s.hpa.Annotations = map[string]string{MaxKey: "1\n  - name: intruder"}
	bad := d.deriveStrictly(t.Context(), s)
	require.NotEmpty(t, bad.Reason)
	good.Notes = append(good.Notes, "x\n  - name: intruder")

	var printed bytes.Buffer
	require.NoError(t, Print(&printed, "main", "http://prometheus.test/a#b", []Finding{good, bad}))
	file, err := config.Parse("discovered.yaml", &printed)
	require.NoError(t, err)
	require.Len(t, file.Workloads, 1)
	assert.Contains(t, file.Workloads[0].Signals[0].Query, `{cluster="a\"} or b{",namespace="shop",pod=~"web\\.v2-`)
	assert.Equal(t, good.Workload.Replicas.Query, file.Workloads[0].Replicas.Query)
}

func TestPrintLeavesSecretsOut(t *testing.T) {
	for _, address := range []string{"https://me:hunter2@prometheus.test", "https://hunter2@prometheus.test", "https://prometheus.test/?token=hunter2"} {
		var printed bytes.Buffer
		require.NoError(t, Print(&printed, "main", address, []Finding{deriver{}.derive(t.Context(), subjectOf(t, atHalf, app))}))
		assert.NotContains(t, printed.String(), "hunter2")
		t.Setenv(URLVariable, address)
		file, err := config.Parse("discovered.yaml", &printed)
		require.NoError(t, err)
		assert.Equal(t, address, file.Sources["main"].Prometheus.URL)
	}
}

func TestATypoKeepsTheLastGoodValue(t *testing.T) {
	const marks = "v=1 instance=a baseline=2 previous=2 floor=5 resets=0"
	var w Watcher
	derive := func(old derivation, annotations ...string) derivation {
		s := subjectOf(t, atHalf, app)
		s.hpa.Annotations = map[string]string{ModeKey: "enforce", WarmupKey: "5m", MaxKey: "7", CapacityKey: "2"}
		for pair := range slices.Chunk(annotations, 2) {
			s.hpa.Annotations[pair[0]] = pair[1]
		}
		return w.rederive(t.Context(), s, old)
	}
	good := derive(derivation{})
	require.Empty(t, good.finding.Reason+good.ignored)
	for key, typo := range map[string]string{ModeKey: "enforced", WarmupKey: "5min", MaxKey: "7.5", CapacityKey: "NaN"} {
		d := derive(derive(good, key, typo), key, typo+"?")
		assert.Equal(t, good.finding, d.finding, key)
		assert.Contains(t, d.ignored, key)
		assert.Contains(t, derive(derivation{}, key, typo).finding.Reason, key, "with no good value and no floor")

		restarted := derive(derivation{}, key, typo, target.MarksKey, marks).finding
		assert.Empty(t, restarted.Reason, key)
		assert.Equal(t, config.Enforce, restarted.Workload.Mode, key)
	}
	assert.Equal(t, 5, derive(derivation{}, MaxKey, "x", target.MarksKey, marks).finding.Workload.Max, "no higher than the floor that it had")
	assert.Equal(t, config.Shadow, derive(good, WarmupKey, "5min", ModeKey, "shadow").finding.Workload.Mode, "other changes still count")
}

func TestAdvise(t *testing.T) {
	w := &config.Workload{Spec: config.Spec{CPURequest: 1, Signals: []config.Signal{{Capacity: 1}}, Utilization: new(0.5)}}
	steady := func(hours int, v float64) series.Series {
		return series.Series{Start: time.Unix(0, 0), Step: time.Hour, Values: slices.Repeat([]float64{v}, hours)}
	}
	for name, test := range map[string]struct {
		load      series.Series
		suggested float64 // 0 for no advice
	}{
		"idle at its minimum":     {steady(48, 0.2), 0.1},
		"nearly nothing":          {steady(48, 0.001), leastRequest},
		"held at the target":      {steady(48, 1.8), 0},
		"starving at its maximum": {steady(48, 4), 2},
		"half a day":              {steady(12, 0.2), 0},
		"missing is not idle":     {steady(48, math.NaN()), 0},
	} {
		a, ok := Advise(w, test.load, steady(48, 4))
		if assert.Equal(t, test.suggested > 0, ok, name) && ok {
			assert.InDelta(t, test.suggested, a.Suggested, 1e-9, name)
		}
	}
}
