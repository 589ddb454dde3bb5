package api

import (
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/savings"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

// Load fills 9 replicas. The autoscaler has 18 at a target of 50%, and 10 at 90%.
func reported(settings string) string {
	return `
cycle: "@every 10m"
sources:
  steady: {prometheus: {url: "http://unused.test"}}
workloads:
  - {name: shop, owner: web, price: 2, signals: [{source: steady, query: "90", capacity: 10}], step: 10m, history: 3d, utilization: 1, max: 40, ` + settings + `}
`
}

func TestTheReportSetsEnforcedFloorsAgainstTheSettingsBefore(t *testing.T) {
	f := start(t, reported("autoscaler: {target: 0.5}"))
	run := func(cycles int) {
		for range cycles {
			f.cycle(10 * time.Minute)
		}
	}
	run(5)
	f.reload(reported("mode: enforce, autoscaler: {target: 0.9}"))
	run(13)

	response, err := f.rpc().GetReport(t.Context(), &v1.GetReportRequest{})
	require.NoError(t, err)
	report, err := ReportOf(response)
	require.NoError(t, err)
	assert.Equal(t, f.reports.kept.Load().Report, report, "the API carries every field")
	require.Len(t, report.Workloads, 2)
	enforce, shadow := report.Workloads[0], report.Workloads[1]
	assert.Equal(t, []savings.Mode{savings.Enforce, savings.Shadow}, []savings.Mode{enforce.Mode, shadow.Mode})
	assert.Equal(t, &evaluate.Settings{Target: 0.5, Min: 1}, enforce.Before)
	assert.Equal(t, []float64{120, 60}, []float64{enforce.Minutes, shadow.Minutes})
	assert.InDelta(t, 2*(18-10), enforce.ReplicaHoursSaved, 1e-6)
	assert.InDelta(t, 32, response.Owners[0].CostSaved, 1e-6)
	assert.Equal(t, 2, testutil.CollectAndCount(f.reports, "floorcast_report_saved_cost"))

	_, err = f.rpc().GetReport(t.Context(), &v1.GetReportRequest{From: stamp(noon.AddDate(0, 0, 1))})
	assert.Equal(t, connect.CodeInvalidArgument, connect.CodeOf(err))
}

func TestTheMetricsHaveAReportThatNobodyAskedFor(t *testing.T) {
	f := start(t, reported("mode: enforce, autoscaler: {target: 0.9, before: {target: 0.5}}"))
	f.cycle(10 * time.Minute)
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		_, scrape := f.do(http.MethodGet, "/metrics", "")
		assert.Regexp(t, `floorcast_report_saved_replica_hours\{mode="enforce",owner="web",workload="shop"\} 1\.33`, scrape)
	}, time.Minute, 50*time.Millisecond)
}
