//go:build e2e

package main

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2EBacktestReadsAQueryAndAPipedFleet(t *testing.T) {
	const step = 5 * time.Minute
	end := series.Align(time.Now(), step)
	load := series.Missing(end.Add(-10*24*time.Hour), end, step)
	for i := range load.Values {
		load.Values[i] = 500 + 400*math.Sin(2*math.Pi*float64(i)/288)
	}
	server := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{
		{Name: `load{app="shop"}`, Load: load}, {Name: `load{app="search"}`, Load: load},
	}})

	status, stdout, stderr := runWithInput(t, "", "backtest", "--prometheus", server.URL, "--query", "sum(load)", "--step", "5m", "--capacity", "80")
	require.Zero(t, status, stderr)
	assert.Contains(t, stdout, "query")

	status, _, stderr = runWithInput(t, "", "backtest", "--prometheus", server.URL, "--query", "load", "--step", "5m")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "series")

	config := fmt.Sprintf(`
sources: {main: {prometheus: {url: %q}}}
workloads:
  - {name: gone, step: 5m, signals: [{query: sum(absent_metric), capacity: 80}]}
  - {name: web-$app, for_each: app, step: 5m, signals: [{query: sum by (app) (load), capacity: 80}]}`, server.URL)
	status, stdout, stderr = runWithInput(t, config, "backtest", "--config", "-", "--data-dir", filepath.Join(t.TempDir(), "absent"))
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "gone")
	assert.Contains(t, stdout, "web-shop")
	assert.Contains(t, stdout, "web-search")
}
