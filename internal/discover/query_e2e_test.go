//go:build e2e

package discover

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/prometheus"
	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

func TestE2EQueries(t *testing.T) {
	const minutes = 90
	start := series.Align(time.Now(), time.Minute).Add(-2 * time.Hour)
	var metrics []testbed.Metric
	// cadvisor records a container as the kubelet shows it to two jobs.
	cadvisor := func(namespace, pod, container string, born int, use []float64) {
		for _, job := range []string{"kubelet", "kubernetes-cadvisor"} {
			metrics = append(metrics, testbed.Metric{
				Name: fmt.Sprintf(`%s{job=%q,cluster="prod",namespace=%q,pod=%q,container=%q}`, cpuMetric, job, namespace, pod, container),
				Load: series.Series{Start: start.Add(time.Duration(born) * time.Minute), Step: time.Minute, Values: use}, Counter: true, Scrape: 15 * time.Second,
			})
		}
	}
	steady := func(namespace, pod string, app, sidecar float64) {
		for container, cores := range map[string]float64{"app": app, "proxy": sidecar, "POD": 0.01, "": app + sidecar + 0.01} {
			cadvisor(namespace, pod, container, 0, slices.Repeat([]float64{cores}, minutes))
		}
	}
	steady("shop", "web-7d9f8c6b54-x2x4k", 0.5, 0.1)
	steady("shop", "web-7d9f8c6b54-qj8zt", 0.3, 0.1)
	steady("shop", "web-58b9c7d4f-m5n2p", 0.25, 0.05)
	for _, stranger := range []string{"web-api-7d9f8c6b54-bbbbb", "web-db-0", "web-logger-x7k2p", "web-29981234-k8s7z", "myweb-7d9f8c6b54-bbbbb"} {
		steady("shop", stranger, 7, 1)
	}
	steady("other", "web-7d9f8c6b54-x2x4k", 7, 1)
	metrics = append(metrics, testbed.Metric{
		Name: cpuMetric + `{cluster="test",namespace="shop",pod="web-6c6c6c6c6c-zzzzz",container="app"}`,
		Load: series.Series{Start: start, Step: time.Minute, Values: slices.Repeat([]float64{7}, minutes)}, Counter: true,
	})

	var java javaFleet
	java.start(10)
	for minute := range minutes {
		switch minute {
		case 30:
			java.start(10)
		case 60:
			java.live = java.live[:12]
		}
		java.run(traffic)
	}
	for i, p := range java.all {
		cadvisor("shop", fmt.Sprintf("java-66b6c48dd5-p%04d", i), "app", p.born, p.use)
	}

	for name, server := range map[string]testbed.Server{
		"Prometheus":      testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: metrics}),
		"VictoriaMetrics": testbed.StartVictoriaMetrics(t, metrics...),
	} {
		t.Run(name, func(t *testing.T) {
			source, err := prometheus.New(prometheus.Config{URL: server.URL})
			require.NoError(t, err)
			at := func(minute int, query string) float64 {
				result, err := source.Instant(t.Context(), query, start.Add(time.Duration(minute)*time.Minute))
				require.NoError(t, err)
				if len(result.Series) == 0 {
					return math.NaN()
				}
				return result.Series[0].Values[0]
			}
			of := func(kind, name, container string) string {
				pattern, err := podPattern(kube.ScaleTarget{Kind: kind, Name: name})
				require.NoError(t, err)
				return newRig(t, "discovery: {labels: {cluster: prod}}").cpuSeries(podSet{namespace: "shop", pattern: pattern}, container)
			}
			assert.InDelta(t, 1.3, at(45, loadQuery(of("Deployment", "web", ""), 0)), 1e-6, "each container once")
			assert.InDelta(t, 1.05, at(45, loadQuery(of("Deployment", "web", "app"), 0)), 1e-6, "one container")
			assert.InDelta(t, 8, at(45, loadQuery(of("StatefulSet", "web-db", ""), 0)), 1e-6)
			assert.InDelta(t, 3, at(45, replicasQuery(of("Deployment", "web", ""))), 0)

			query := loadQuery(of("Deployment", "java", ""), bootMinutes*time.Minute)
			for minute := 15; minute < minutes; minute++ {
				got := at(minute, query)
				// Past a pod's end, Prometheus extrapolates its rate by half a scrape. VictoriaMetrics keeps all of it.
				if minute == 61 || minute == 62 {
					assert.InEpsilon(t, traffic, got, map[string]float64{"Prometheus": 0.02, "VictoriaMetrics": 0.3}[name], "minute %d", minute)
					continue
				}
				assert.InDelta(t, java.derivedLoad(minute), got, 1e-3, "minute %d", minute)
				assert.Less(t, got, traffic*1.001, "minute %d", minute)
			}
			assert.Greater(t, java.plainSum(33), 2*traffic, "the burn is there to be left out")
		})
	}
}
