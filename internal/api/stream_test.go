package api

import (
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	keda "github.com/floorcast/floorcast/proto/externalscaler"
	"github.com/floorcast/floorcast/proto/externalscaler/externalscalerconnect"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

func receive[M any](t *testing.T, stream *connect.ServerStreamForClient[M]) *M {
	t.Helper()
	require.True(t, stream.Receive(), "%v", stream.Err())
	return stream.Msg()
}

func ending[M any](t *testing.T, stream *connect.ServerStreamForClient[M]) connect.Code {
	t.Helper()
	require.False(t, stream.Receive())
	return connect.CodeOf(stream.Err())
}

func (f *fixture) keda() externalscalerconnect.ExternalScalerClient {
	return externalscalerconnect.NewExternalScalerClient(f.h2c(), f.URL(), connect.WithGRPC())
}

func trigger(workload, token string) *keda.ScaledObjectRef {
	return &keda.ScaledObjectRef{Namespace: "shop", Name: "checkout", ScalerMetadata: map[string]string{"workload": workload, "token": token}}
}

func TestWatchSendsAllAndThenChanges(t *testing.T) {
	f := start(t, threeWorkloads)
	stream, err := f.rpc().WatchFloors(t.Context(), &v1.WatchFloorsRequest{})
	require.NoError(t, err)
	assert.Equal(t, []int32{24, 0, 5}, each(receive(t, stream).Floors, (*v1.Floor).GetFloor))

	f.pin("idle", 7)
	assert.Equal(t, []int32{7}, each(receive(t, stream).Floors, (*v1.Floor).GetFloor))

	without, _, _ := strings.Cut(threeWorkloads, "  - {name: watched")
	f.reload(without)
	f.cycle(time.Minute)
	assert.Equal(t, []string{"watched"}, receive(t, stream).Removed)

	f.stop()
	assert.Equal(t, connect.CodeUnavailable, ending(t, stream))
}

func TestStreamsAreLimited(t *testing.T) {
	f := start(t, threeWorkloads)
	for i := range maxFleetStreams + 1 {
		stream, err := f.rpc().WatchFloors(t.Context(), &v1.WatchFloorsRequest{})
		require.NoError(t, err)
		if i < maxFleetStreams {
			receive(t, stream)
		} else {
			assert.Equal(t, connect.CodeResourceExhausted, ending(t, stream))
		}
	}
}

func TestScalerAlwaysAnswersForAKnownWorkload(t *testing.T) {
	f := prepare(t, threeWorkloads)
	f.serve()
	scaler := f.keda()
	for _, want := range []map[string]int64{{"checkout": 2, "idle": 0, "watched": 3}, {"checkout": 26, "": 26, "idle": 0, "watched": 3}} {
		for workload, value := range want {
			metrics, err := scaler.GetMetrics(t.Context(), &keda.GetMetricsRequest{ScaledObjectRef: trigger(workload, "")})
			require.NoError(t, err)
			assert.Equal(t, value, metrics.MetricValues[0].MetricValue, workload)
			assert.EqualValues(t, value, metrics.MetricValues[0].MetricValueFloat, workload)
			active, err := scaler.IsActive(t.Context(), trigger(workload, ""))
			require.NoError(t, err)
			assert.Equal(t, value > 0, active.Result, workload)
		}
		f.cycle(0)
	}
	spec, err := scaler.GetMetricSpec(t.Context(), trigger("later", ""))
	require.NoError(t, err)
	assert.EqualValues(t, 1, spec.MetricSpecs[0].TargetSizeFloat)
	_, err = scaler.IsActive(t.Context(), trigger("later", ""))
	assert.Equal(t, connect.CodeNotFound, connect.CodeOf(err))

	stream, err := scaler.StreamIsActive(t.Context(), trigger("idle", ""))
	require.NoError(t, err)
	defer stream.Close()
	f.pin("idle", 1)
	assert.True(t, receive(t, stream).Result)
}

func TestScalerNeverStreamsFalse(t *testing.T) {
	f := start(t, threeWorkloads)
	stream, err := f.keda().StreamIsActive(t.Context(), trigger("idle", ""))
	require.NoError(t, err)
	defer stream.Close()
	for range 2 {
		f.pin("idle", 1)
		assert.True(t, receive(t, stream).Result)
		for range 3 { // past the pin, and the hold after it
			f.cycle(time.Hour)
		}
		active, err := f.keda().IsActive(t.Context(), trigger("idle", ""))
		require.NoError(t, err)
		require.False(t, active.Result)
	}
	f.stop()
	assert.Equal(t, connect.CodeUnavailable, ending(t, stream))
}
