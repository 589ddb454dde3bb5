//go:build e2e

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2EBacktestGivesAVerdictFromPrometheusDefaultRetention(t *testing.T) {
	to := time.Now()
	from := to.AddDate(0, 0, -15)
	replicas := demo.Shop().Series(from, to, time.Minute)
	replicas.Values = slices.Repeat([]float64{30}, len(replicas.Values))
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{
		{Name: `requests_total{app="shop"}`, Load: demo.Shop().Series(from, to, time.Minute), Counter: true},
		{Name: `requests_total{app="noise"}`, Load: demo.Noise().Series(from, to, time.Minute), Counter: true},
		{Name: `replicas{app="shop"}`, Load: replicas},
	}})
	backtest := func(stdin string, flags ...string) []*evaluate.Result {
		var stdout, stderr bytes.Buffer
		status := run(t.Context(), append([]string{"backtest", "--format", "json"}, flags...), strings.NewReader(stdin), &stdout, &stderr)
		require.Equal(t, 0, status, stderr.String())
		var got report.Report
		require.NoError(t, json.Unmarshal(stdout.Bytes(), &got))
		return got.Results
	}

	query := backtest("", "--prometheus", prometheus.URL, "--query", `sum(rate(requests_total{app="shop"}[2m]))`, "--capacity", "80")
	require.Len(t, query, 1)
	assert.Equal(t, evaluate.Cheaper, query[0].Verdict.Finding)

	fleet := backtest(fmt.Sprintf(`
sources:
  main: {prometheus: {url: %q}}
workloads:
  - name: $app
    for_each: app
    signals: [{query: "sum by (app) (rate(requests_total[2m]))", capacity: 80}]
    warmup: 3m
    replicas: {query: sum by (app) (replicas)}
`, prometheus.URL), "--config", "-", "--data-dir", t.TempDir())
	require.Len(t, fleet, 2)
	assert.Equal(t, "shop", fleet[0].Name)
	assert.Equal(t, evaluate.Cheaper, fleet[0].Verdict.Finding)
	assert.Equal(t, 30.0, fleet[0].Scaling.Reality.Real)
	assert.Equal(t, evaluate.NoUse, fleet[1].Verdict.Finding)
	assert.Contains(t, fmt.Sprint(fleet[1].Notes), "The real replica count could not be read")
}
