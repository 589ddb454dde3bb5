//go:build e2e

package simulate

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
)

// The real controller runs on the wall clock, so each phase lasts until it has settled. It must pass
// through the very counts that the simulator does, and none of them sooner.
func TestE2ETheSimulatorAgreesWithTheRealHPA(t *testing.T) {
	const (
		phaseTicks = 30
		quiet      = 6 * time.Second // longer than any window or period
	)
	script := []struct {
		about string
		load  float64
		floor int
	}{
		{"steady", 200, 2},
		{"4 replicas at 80% with a target of 50%", 320, 2},
		{"within the tolerance", 375, 2},
		{"just past it", 390, 2},
		{"a surge, at the limited rate, up to the maximum", 2000, 2},
		{"a collapse: the window, and then the limited rate", 120, 2},
		{"a floor, past the rate limit", 120, 14},
		{"the floor is withdrawn", 120, 2},
		{"no load, down to the minimum", 0, 2},
	}
	autoscaler := Autoscaler{Target: 0.5, Min: new(2), Max: 24, MetricDelay: new(time.Duration(0)), Behavior: schedule.Behavior{
		ScaleUp:   schedule.Rules{Policies: []schedule.Policy{{Replicas: 4, Period: 3 * time.Second}, {Percent: 40, Period: 3 * time.Second}}},
		ScaleDown: schedule.Rules{Stabilization: new(5 * time.Second), Policies: []schedule.Policy{{Percent: 45, Period: 3 * time.Second}}},
	}}
	const behavior = `behavior: {
    scaleUp: {policies: [{type: Pods, value: 4, periodSeconds: 3}, {type: Percent, value: 40, periodSeconds: 3}]},
    scaleDown: {stabilizationWindowSeconds: 5, policies: [{type: Percent, value: 45, periodSeconds: 3}]}}`

	load, floors := series.Series{Start: monday, Step: time.Second}, []int{}
	for _, phase := range script {
		load.Values = append(load.Values, phases(phase.load, phaseTicks)...)
		floors = append(floors, phases(phase.floor, phaseTicks)...)
	}
	c := &schedule.Contract{Signals: []schedule.Signal{{Capacity: 100}}}
	simulated := New(NewLoad(c.Signals, []series.Series{load}, series.Range{From: monday, To: load.End()}, time.Second), 0)
	simulated.React(autoscaler.WithDefaults(c), floors)

	kube := testbed.StartKube(t)
	metrics := kube.StartExternalMetrics()
	metrics.Set("load", script[0].load)
	kube.StartControllers()
	kube.Autoscaled("shop", "web", 2, 24, testbed.ExternalMetric("load", 50), behavior)
	kube.AwaitReplicas("shop", "web", simulated.Replicas[0])
	client, err := kubernetes.NewForConfig(kube.Config(kube.Admin))
	require.NoError(t, err)
	watch, err := client.AppsV1().Deployments("shop").Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	defer watch.Stop()

	replicas := simulated.Replicas[0]
	for i, phase := range script {
		ticks := simulated.Replicas[i*phaseTicks : (i+1)*phaseTicks]
		want, got, began := slices.Compact(slices.Concat([]int{replicas}, ticks)), []int{replicas}, time.Now()
		metrics.Set("load", phase.load)
		kube.Kubectl("-n", "shop", "patch", "hpa", "web", "--type=merge", "-p", fmt.Sprintf(`{"spec":{"minReplicas":%d}}`, phase.floor))
		for deadline := began.Add(testbed.Patience); time.Now().Before(deadline); {
			if len(got) >= len(want) && time.Until(deadline) > quiet {
				deadline = time.Now().Add(quiet)
			}
			select {
			case event := <-watch.ResultChan():
				require.IsType(t, &appsv1.Deployment{}, event.Object)
				if n := int(*event.Object.(*appsv1.Deployment).Spec.Replicas); n != replicas {
					replicas, got = n, append(got, n)
					// The simulator's sync falls on the change of load, and the controller's may be a second before it.
					assert.GreaterOrEqual(t, time.Since(began), time.Duration(slices.Index(ticks, n)-1)*time.Second, "%s: %d replicas", phase.about, n)
				}
			case <-time.After(time.Until(deadline)):
			}
		}
		require.Equal(t, want, got, phase.about)
		t.Log(phase.about, got)
	}
}
