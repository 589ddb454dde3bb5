//go:build e2e

package driver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

func TestE2EControllerFollowsTheFloor(t *testing.T) {
	k := testbed.StartKube(t)
	k.StartExternalMetrics().Set("load", 20)
	k.StartControllers()
	k.Autoscaled("shop", "web", 2, 20, testbed.ExternalMetric("load", 10), "behavior: {scaleDown: {stabilizationWindowSeconds: 0}}")
	k.Grant("shop", "floorcast-hpa")
	d := driver.New(driver.Options{Kubernetes: func() (*rest.Config, error) { return k.Config(k.User), nil }})
	defer d.Close()
	hpa, err := d.Open(target.Ref{HPA: &target.Object{Namespace: "shop", Name: "web"}}, "web")
	require.NoError(t, err)

	for _, w := range []schedule.Write{
		{Min: 9, Marks: &schedule.Marks{Instance: "test", Baseline: 2, Previous: 2, Floor: 9}, Cause: "A ramp is due."},
		{Min: 2, Cause: "Released."},
	} {
		o, err := hpa.Observe(t.Context())
		require.NoError(t, err)
		assert.Empty(t, o.ScaleUp, "the API server's default policies are not the owner's")
		w.From, w.Version = o.Min, o.Version
		require.NoError(t, hpa.Apply(t.Context(), w))
		k.AwaitReplicas("shop", "web", w.Min)
	}
	assert.Contains(t, k.Kubectl("describe", "-n", "shop", "hpa/web"), "Minimum 2 -> 9. A ramp is due.")
}

func TestE2EAnHPAAtZeroIsNotTurnedOff(t *testing.T) {
	const gate = "--feature-gates=HPAScaleToZero=true"
	k := testbed.StartKube(t, gate)
	metrics := k.StartExternalMetrics()
	metrics.Set("load", 0)
	k.StartControllers(gate)
	k.Autoscaled("shop", "web", 0, 20, testbed.ExternalMetric("load", 10), "behavior: {scaleDown: {stabilizationWindowSeconds: 0}}")
	k.Grant("shop", "floorcast-hpa")
	s := system{options: driver.Options{Kubernetes: func() (*rest.Config, error) { return k.Config(k.User), nil }}}
	p := s.start(t, target.Ref{HPA: &target.Object{Namespace: "shop", Name: "web"}})
	assert.Contains(t, p.cycle(schedule.Enforce, 5).Status.Refusal, "would turn it off")
	assert.Equal(t, "0", k.Field("shop", "hpa/web", ".spec.minReplicas"))

	// A floor may arrive just as the last replica leaves.
	k.Kubectl("patch", "-n", "shop", "hpa/web", "-p",
		`{"metadata":{"annotations":{"floorcast.io/marks":"v=1 instance=test baseline=0 previous=0 floor=5 resets=0"}},"spec":{"minReplicas":5}}`)
	k.Await("shop", "hpa/web", `.status.conditions[?(@.type=="ScalingActive")].reason`, "ScalingDisabled")
	metrics.Set("load", 20)
	p.await(func(o observation) bool { return o.Min == 5 })
	p.cycle(schedule.Enforce, 5)
	k.AwaitReplicas("shop", "web", 2)

	p.await(func(o observation) bool { return o.Replicas == 2 })
	p.cycle(schedule.Enforce, 5)
	k.AwaitReplicas("shop", "web", 5)
}
