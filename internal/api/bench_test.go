package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

// BenchmarkFleet calls a service of 10,000 workloads over loopback, one call at a time. The
// figures include the client's work.
func BenchmarkFleet(b *testing.B) {
	f := start(b, `
sources:
  steady: {prometheus: {url: "http://unused.test"}}
workloads:
  - {name: app-$app, for_each: app, signals: [{query: "165 10000", capacity: 10}], utilization: 0.7, step: 1h, history: 3d}
`)
	rpc := f.rpc()
	b.Run("GetFloor", func(b *testing.B) {
		for b.Loop() {
			reply, err := rpc.GetFloor(b.Context(), &v1.GetFloorRequest{Workload: "app-5000"})
			require.NoError(b, err)
			require.EqualValues(b, 24, reply.Floor)
		}
	})
	b.Run("ListWorkloads", func(b *testing.B) {
		for b.Loop() {
			reply, err := rpc.ListWorkloads(b.Context(), &v1.ListWorkloadsRequest{})
			require.NoError(b, err)
			require.Len(b, reply.Workloads, 10_000)
		}
	})
	b.Run("ListWorkloadsJSON", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, http.StatusOK, statusOf(f.post("ListWorkloads", "{}")))
		}
	})
}
