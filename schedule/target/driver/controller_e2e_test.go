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
