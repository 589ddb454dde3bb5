package discover

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/aws"
)

func (r *rig) keda(triggers string, more ...string) Finding {
	o := objectOf[scaledObject](r, strings.Join(append(more, "scaleTargetRef: {name: web}, triggers: ["+triggers+"]"), ", "))
	return r.find(target.Ref{KEDA: &o.Object}, func(ctx context.Context, w *draft) error { return w.describeKEDA(ctx, o, r.scaled()) })
}

func promTrigger(metadata string) string {
	return `{type: prometheus, metadata: {query: sum(up), threshold: "70", ` + metadata + "}}"
}

const (
	inCluster = "serverAddress: 'http://prometheus.monitoring.svc.cluster.local:9090/'"
	trusting  = "discovery: {queries_from: [sh*]}\n"
)

func TestAnyLayerCorrectsTheAssumedCapacity(t *testing.T) {
	for name, test := range map[string]struct {
		overlay, annotation string
		capacity, target    float64
	}{
		"assumed":       {capacity: 100, target: 0.7},
		"by capacity":   {overlay: "signals: [{name: prometheus, capacity: 140}]", capacity: 140, target: 0.5},
		"by target":     {overlay: "autoscaler: {target: 0.875}", capacity: 80, target: 0.875},
		"by annotation": {overlay: "signals: [{name: prometheus, capacity: 140}]", annotation: "280", capacity: 280, target: 0.25},
	} {
		r := newRig(t, trusting+"overlays: [{"+test.overlay+"}]")
		if test.annotation != "" {
			r.annotations = map[string]string{target.CapacityKey: test.annotation}
		}
		w := r.keda(promTrigger(inCluster)).Workload
		assert.InDelta(t, test.capacity, w.Contract().Signals[0].Capacity, 1e-9, name)
		assert.InDelta(t, test.target, w.Autoscaler.Target, 1e-9, name)
		assert.Equal(t, name == "assumed", strings.Contains(fmt.Sprint(w.Warnings()), "it assumes that the threshold of 70"), name)
	}
}

func TestATriggersQueryRunsOnlyWhereItMay(t *testing.T) {
	for _, test := range []struct{ settings, metadata, reason string }{
		{"discovery: {}", inCluster, "add shop to discovery.queries_from"},
		{"discovery: {queries_from: [search]}", inCluster, "add shop to discovery.queries_from"},
		{trusting, "serverAddress: 'http://me:hunter2@other.test:9090/hunter2'", "asks http://other.test:9090, which is not a source"},
		{trusting, "serverAddress: 'http://prometheus.monitoring:9091'", "which is not a source"},
		{trusting, inCluster + ", customHeaders: X-Scope-OrgID=hunter2", "picks a tenant"},
		{trusting, inCluster + ", namespace: shop", "picks a tenant"},
		{"discovery: {queries_from: ['*'], aliases: ['http://other.test']}", "serverAddress: 'http://other.test:80'", ""},
	} {
		f := newRig(t, test.settings).keda(promTrigger(test.metadata))
		assert.Equal(t, test.reason == "", f.Workload != nil, test)
		assert.Contains(t, f.Reason, test.reason)
		assert.NotContains(t, f.Reason, "hunter2")
		assert.Equal(t, test.reason == "", f.Spec.Derived.Signals[0].Query != "", "no layer finds the query there")
	}

	c, err := config.Parse("floorcast.yaml", strings.NewReader(`
sources:
  a: {prometheus: {url: "http://mimir.test", headers: {X-Scope-OrgID: a}}}
  b: {prometheus: {url: "http://mimir.test", headers: {X-Scope-OrgID: b}}}
discovery: {source: a, queries_from: [shop]}`))
	require.NoError(t, err)
	r := newRig(t, "")
	r.file = c
	assert.Equal(t, "b", r.keda(promTrigger("serverAddress: 'http://mimir.test', customHeaders: x-scope-orgid=b")).Workload.Signals[0].Source)
}

func TestNoMetricIsDroppedInSilence(t *testing.T) {
	const cpu = `{type: cpu, metadata: {value: "50"}}`
	r := newRig(t, trusting)
	for want, f := range map[string]Finding{
		"scales on memory":       r.hpa("{resource: {name: memory}}, " + atHalf),
		"has a Value target":     r.hpa(atHalf + ", {external: {metric: {name: lag}, target: {value: 5}}}"),
		`its "cron" trigger`:     r.keda("{type: cron}, " + cpu),
		"the metricType Value":   r.keda("{type: prometheus, metricType: Value}, " + cpu),
		"under scalingModifiers": r.keda(promTrigger(inCluster)+", "+cpu, "advanced: {scalingModifiers: {formula: a + b}}"),
		"add a cloudwatch":       r.keda("{type: aws-sqs-queue, metadata: {queueURL: mail, awsRegion: eu-west-1}}, " + cpu),
		"the pods' environment":  r.keda("{type: kafka, metadata: {consumerGroupFromEnv: GROUP}}, " + cpu),
	} {
		require.Empty(t, f.Reason)
		assert.Equal(t, []schedule.Signal{{Name: "cpu", Capacity: 0.4}}, f.Workload.Contract().Signals)
		assert.Regexp(t, "not forecast: .*"+want, f.Workload.Warnings())
	}
	w := r.keda(promTrigger(inCluster) + ", " + promTrigger(inCluster) + ", " + cpu).Workload
	assert.Equal(t, []schedule.Signal{{Name: "cpu", Capacity: 0.4}, {Name: "prometheus", Capacity: 100}, {Name: "prometheus-2", Capacity: 100}}, w.Contract().Signals)
}

func TestWhatIsMissingCanBeGiven(t *testing.T) {
	const memory = "{resource: {name: memory}}"
	w := newRig(t, "discovery: {}\noverlays: [{signals: [{name: requests, query: q, capacity: 80}]}]").hpa(memory).Workload
	assert.Equal(t, []schedule.Signal{{Name: "requests", Capacity: 80}}, w.Contract().Signals)
	w = newRig(t, "discovery: {}\noverlays: [{signals: [{name: prometheus, query: ours}]}]").keda(promTrigger(inCluster)).Workload
	assert.Equal(t, []schedule.Signal{{Name: "prometheus", Capacity: 100}}, w.Contract().Signals)

	r := newRig(t, "discovery: {}\noverlays: [{signals: [{name: kafka, queue: {per_message: 2s}}]}]")
	w, err := r.file.Admit(annotated{}.over(config.Spec{Name: "jobs", Max: 9, Target: &target.Ref{KEDA: &target.Object{Namespace: "shop", Name: "jobs"}}, Signals: []config.Signal{
		{Name: "kafka", Question: r.ask("in"), Queue: &config.Queue{MaxWait: time.Minute, Backlog: "lag"}, Missing: "the time for a message"},
	}}))
	require.NoError(t, err)
	assert.Equal(t, config.Queue{PerMessage: 2 * time.Second, MaxWait: time.Minute, Backlog: "lag"}, *w.Signals[0].Queue)
	assert.Equal(t, config.Queue{PerMessage: 2 * time.Second}, *r.file.Overlays[0].Signals[0].Queue, "the overlay stays as it was")

	r = newRig(t, "")
	var printed bytes.Buffer
	require.NoError(t, Print(&printed, r.file, []Finding{r.keda(promTrigger("serverAddress: 'http://other.test'"))}))
	finished := strings.Replace(regexp.MustCompile("(?m)^#  ").ReplaceAllString(printed.String(), "  "), "FILL IN", "sum(up)", 1)
	file, err := config.Parse("discovered.yaml", strings.NewReader(finished))
	require.NoError(t, err)
	assert.Equal(t, "keda shop/web", file.Workloads[0].Target.String())
}

func TestOnlyAWarmupThatNobodyWroteIsMeasured(t *testing.T) {
	measures := func(overlay string, annotations map[string]string) bool {
		r := newRig(t, "discovery: {}\noverlays: [{"+overlay+"}]")
		r.pods, r.annotations = []pod{readyPod(t, "08:00:20", "0")}, annotations
		f := r.hpa(atHalf)
		if overlay == "" {
			var printed bytes.Buffer
			require.NoError(t, Print(&printed, r.file, []Finding{f}))
			file, err := config.Parse("discovered.yaml", &printed)
			require.NoError(t, err)
			assert.Equal(t, f.Workload.MeasuresWarmup(), file.Workloads[0].MeasuresWarmup(), "the printed config says the same")
		}
		return f.Workload.MeasuresWarmup()
	}
	assert.True(t, measures("", nil))
	assert.False(t, measures("warmup: 20s", nil))
	assert.False(t, measures("", map[string]string{warmupKey: "20s"}))
}

func TestKnativesTarget(t *testing.T) {
	for _, test := range []struct {
		annotations, spec, cluster string
		capacity, target           float64
	}{
		{capacity: 100, target: 0.7},
		{cluster: `container-concurrency-target-default: "20", container-concurrency-target-percentage: "0.5"`, capacity: 20, target: 0.5},
		{spec: "containerConcurrency: 8", capacity: 8, target: 0.7},
		{annotations: `~target: "50", ~target-utilization-percentage: "90"`, spec: "containerConcurrency: 8", capacity: 8, target: 0.9},
		{annotations: `~metric: rps`, spec: "containerConcurrency: 8", cluster: `container-concurrency-target-percentage: "50"`, capacity: 200, target: 0.7},
	} {
		r := newRig(t, "")
		know(r, cacheKey{topic: "Knative's defaults"}, parse[knativeDefaults](t, "data: {"+test.cluster+"}"))
		know(r, podsKey("shop", "serving.knative.dev/service=web", podSpec{}), podFacts{})
		annotations := strings.ReplaceAll(`~minScale: "2", ~max-scale: "30", `+test.annotations, "~", "autoscaling.knative.dev/")
		o := objectOf[knativeService](r, "template: {metadata: {annotations: {"+annotations+"}}, spec: {"+test.spec+"}}")
		w := r.find(target.Ref{Knative: &o.Object}, func(ctx context.Context, w *draft) error { return w.describeKnative(ctx, o) }).Workload
		assert.Equal(t, []float64{test.capacity, test.target}, []float64{w.Contract().Signals[0].Capacity, w.Autoscaler.Target}, test)
		assert.Equal(t, []int{2, 30}, []int{*w.Autoscaler.Min, w.Max})
		assert.Empty(t, w.Warnings())
	}
}

func TestTargetTracking(t *testing.T) {
	const custom = `"CustomizedMetricSpecification": {"Namespace": "Shop Front", "MetricName": "Sessions", "Statistic": %q, "Dimensions": [{"Name": "Tier", "Value": "web"}]}`
	r := newRig(t, "")
	know(r, cacheKey{"samples", `main "Shop Front" Sessions SampleCount Tier=web`}, struct{}{})
	for want, aim := range map[string]schedule.Aim{
		`AWS/EC2 NetworkIn SumPerMinute "AutoScalingGroupName=web front"`: {Metric: "ASGAverageNetworkIn", Unit: schedule.LoadAMinute},
		`"Shop Front" Sessions SumPerMinute Tier=web`:                     {Metric: "Sessions", Unit: schedule.Load, Spec: fmt.Sprintf(custom, "Average")},
		"no plain average":      {Metric: "Sessions", Unit: schedule.Load, Spec: fmt.Sprintf(custom, "Maximum")},
		"names no target group": {Metric: "ALBRequestCountPerTarget", Unit: schedule.LoadAMinute},
		"scales on memory":      {Metric: "ECSServiceAverageMemoryUtilization"},
	} {
		aim.Value, aim.Spec = 70, `{"TargetTrackingConfiguration": {`+aim.Spec+"}}"
		s, err := r.trackedSignal(t.Context(), aws.Tagged{Ref: target.Ref{ASG: &target.Group{Name: "web front"}}}, "main", aim)
		assert.Contains(t, fmt.Sprint(s.Query, err), want)
	}
}

// The queue is worked at 5 messages a second by each replica. For an hour a day they cannot keep up.
func TestAFloorDoesNotMakeWorkersSeemSlow(t *testing.T) {
	learn := func(floor, rush float64) (time.Duration, error) {
		random := rand.New(rand.NewPCG(1, 2))
		var backlog, consumed, replicas []float64
		waiting := 0.0
		for minute := range 14 * 24 * 60 {
			n, arrivals := floor, 4.0
			if minute%(24*60) < 60 {
				n, arrivals = max(floor, 10), rush
			}
			done := min(waiting+60*arrivals, 60*5*n*(1+0.02*random.NormFloat64()))
			waiting += 60*arrivals - done
			backlog, consumed, replicas = append(backlog, waiting), append(consumed, done/60), append(replicas, n)
		}
		return perMessage(backlog, consumed, replicas, 10)
	}
	for _, floor := range []float64{1, 4, 10} {
		took, err := learn(floor, 52)
		require.NoError(t, err)
		assert.InEpsilon(t, 200*time.Millisecond, took, 0.06, floor)
	}
	_, err := learn(20, 52)
	assert.ErrorContains(t, err, "under 10 minutes with a backlog")
}

func TestTheLastGoodAnswerOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, calls := &lookupCache{renewed: func() {}}, 0
		ask := func(after time.Duration, value int, err error) (int, error) {
			time.Sleep(after)
			defer synctest.Wait()
			return cached(t.Context(), l, cacheKey{}, time.Hour, func(context.Context) (int, error) { calls++; return value, err })
		}
		down := errors.New("down")
		_, err := ask(0, 0, down)
		require.ErrorIs(t, err, down)
		_, _ = ask(2*retryEvery, 1, nil)
		for range 3 {
			got, err := ask(time.Hour/2+time.Second, 0, down)
			require.NoError(t, err)
			assert.Equal(t, 1, got)
		}
		assert.Equal(t, 4, calls, "a good answer is not asked for again before its time")
	})
}

func TestASlowLookupHoldsUpNoHurriedPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		renewed, enough := make(chan struct{}), make(chan struct{})
		close(enough)
		l := &lookupCache{renewed: func() { close(renewed) }}
		ask := func() (int, error) {
			return cached(withWaitLimit(t.Context(), enough), l, cacheKey{}, time.Hour, func(context.Context) (int, error) {
				time.Sleep(30 * time.Second)
				return 1, nil
			})
		}
		_, err := ask()
		assert.True(t, isOutage(err))
		<-renewed
		got, err := ask()
		require.NoError(t, err)
		assert.Equal(t, 1, got)
	})
}
