//go:build e2e

package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2EDiscoverPipedToBacktest(t *testing.T) {
	kube := testbed.StartKube(t)
	kube.Autoscaled("shop", "cache", 1, 4, "metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}]")
	var metrics []testbed.Metric
	for name, meanCores := range map[string]float64{"web": 4, "idle": 0.02} {
		kube.Autoscaled("shop", name, 1, 60)
		load, sum := demo.Shop().Series(time.Now().Add(-15*24*time.Hour), time.Now().Add(-time.Minute), time.Minute), 0.0
		for _, v := range load.Values {
			sum += v
		}
		for i := range load.Values {
			load.Values[i] *= meanCores * float64(len(load.Values)) / sum
		}
		metrics = append(metrics, testbed.Metric{
			Name: fmt.Sprintf(`container_cpu_usage_seconds_total{namespace="shop",pod="%s-7d9f8c6b54-x2x4k",container="app"}`, name), Load: load, Counter: true,
		})
	}
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: metrics})
	kube.Grant("shop", "floorcast-discovery")
	t.Setenv("KUBECONFIG", kube.User)

	var config, report, stderr bytes.Buffer
	discover := []string{"discover", "--prometheus", prometheus.URL}
	require.Equal(t, 1, run(t.Context(), discover, nil, &config, &stderr))
	assert.Contains(t, stderr.String(), "in all namespaces, or give --namespace")
	require.Equal(t, 0, run(t.Context(), append(discover, "--namespace", "shop"), nil, &config, &stderr), stderr.String())
	assert.Contains(t, stderr.String(), "Skipped shop/cache: it scales on memory")
	assert.NotContains(t, stderr.String(), "Warning")

	require.Equal(t, 0, run(t.Context(), []string{"backtest", "--config", "-"}, &config, &report, &stderr), stderr.String())
	text := strings.Join(strings.Fields(report.String()), " ")
	assert.Regexp(t, `shop/web use.* shop/idle do not use`, text)
	assert.Regexp(t, `shop/idle: .*Right-sizing: Each pod requests 500m of CPU, and uses up to \d\dm`, text)
}
