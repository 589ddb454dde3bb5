//go:build e2e

package api

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/testbed"
	keda "github.com/floorcast/floorcast/proto/externalscaler"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

// The test carries each value from the API to the HPA's metric, as KEDA would.
func TestE2EPulledFloorMakesUpForTheTolerance(t *testing.T) {
	f := start(t, threeWorkloads)
	floor, err := f.rpc().GetFloor(t.Context(), &v1.GetFloorRequest{Workload: "checkout"})
	require.NoError(t, err)
	require.EqualValues(t, 24, floor.Floor)
	pulled, err := f.keda().GetMetrics(t.Context(), &keda.GetMetricsRequest{ScaledObjectRef: trigger("checkout", "")})
	require.NoError(t, err)

	k := testbed.StartKube(t)
	metrics := k.StartExternalMetrics()
	k.StartControllers()
	metrics.Set("floor", 22)
	k.Autoscaled("shop", "web", 22, 40, testbed.ExternalMetric("floor", 1))
	k.Await("shop", "deploy/web", ".status.replicas", "22")

	metrics.Set("floor", float64(floor.Floor))
	k.Await("shop", "hpa/web", ".status.currentMetrics[0].external.current.averageValue", "1091m") // it has seen 24 ÷ 22
	assert.Equal(t, "22", k.Field("shop", "hpa/web", ".status.desiredReplicas"), "the plain floor leaves too few")

	metrics.Set("floor", pulled.MetricValues[0].MetricValueFloat)
	k.AwaitReplicas("shop", "web", 26)

	t.Run("the printed command raises the maximum", func(t *testing.T) {
		c, err := parse(threeWorkloads + `  - {name: web, signals: [{query: "1", capacity: 1}], max: 60, target: {hpa: {namespace: shop, name: web}}}`)
		require.NoError(t, err)
		command := RaiseCommand(&service.Status{
			Config: c.Workloads[3], TargetStatus: schedule.TargetStatus{Bounded: true, Max: 40},
			Decision: schedule.Decision{Wanted: 55, Reasons: []schedule.Reason{{Kind: schedule.ReasonTargetMax, Replicas: 40}}},
		})
		require.NotEmpty(t, command)
		shell := exec.CommandContext(t.Context(), "sh", "-c", command)
		shell.Env = append(os.Environ(), "KUBECONFIG="+k.Admin)
		output, err := shell.CombinedOutput()
		require.NoError(t, err, string(output))
		assert.Equal(t, "55", k.For(t).Field("shop", "hpa/web", ".spec.maxReplicas"))
	})
}
