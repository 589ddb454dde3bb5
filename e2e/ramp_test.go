//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
)

func minimum(t testing.TB, k *testbed.Kube, namespace, name string) int {
	t.Helper()
	n, err := strconv.Atoi(k.Field(namespace, "hpa/"+name, ".spec.minReplicas"))
	require.NoError(t, err)
	return n
}

func TestE2EFloorRisesBeforeTheRamp(t *testing.T) {
	k := testbed.StartKube(t)
	k.Autoscaled("shop", "web", 3, 40)
	k.Autoscaled("shop", "watched", 3, 40)
	k.Grant("shop", "floorcast-hpa")
	controllers := k.StartControllers()
	// Each day's ramp, from 2 replicas' worth to 15, begins six minutes from now.
	load := history(func(d time.Duration) float64 {
		if sinceRamp := (d - 6*time.Minute + 240*time.Hour) % (24 * time.Hour); sinceRamp < 8*time.Hour {
			return 1000
		}
		return 100
	})
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{
		{Name: `http_requests_total{app="web"}`, Load: load, Counter: true, Scrape: 30 * time.Second},
	}})
	config := fmt.Sprintf(`cycle: "@every 1s"
sources: {main: {prometheus: {url: %q}}}
workloads:
  - name: web
    signals: &requests [{source: main, query: 'sum(rate(http_requests_total{app="web"}[2m]))', capacity: 100}]
    utilization: 0.7
    max: 40
    mode: enforce
    target: {hpa: {namespace: shop, name: web}}
  - name: watched
    signals: *requests
    utilization: 0.7
    max: 40
    target: {hpa: {namespace: shop, name: watched}}
`, prometheus.URL)
	site := newSite(t, k.User, config)
	s := site.serve()

	eventually(t, "the floor to rise", func() bool { return minimum(t, k, "shop", "web") >= 14 })
	s.awaitCycles(1)
	floor := s.floor("web")
	assert.Less(t, floor, 20)
	assert.Less(t, s.workloads()[1].GetSignals()[0].GetLoad(), 110.0, "the ramp has not begun")
	k.AwaitReplicas("shop", "web", floor)

	resp, err := http.Post(s.url+"/floorcast.v1.FloorcastService/GetFloor", "application/json", strings.NewReader(`{"workload": "web"}`))
	require.NoError(t, err)
	defer resp.Body.Close()
	var plain struct{ Floor int }
	require.NoError(t, json.NewDecoder(resp.Body).Decode(&plain))
	assert.Equal(t, floor, plain.Floor)

	assert.Equal(t, floor, s.floor("watched"))
	assert.NotContains(t, k.Kubectl("get", "-n", "shop", "hpa/watched", "-o=yaml", "--show-managed-fields"), "floorcast")
	assert.Equal(t, 3, minimum(t, k, "shop", "watched"))
	assert.Contains(t, site.run("explain", "web"), strconv.Itoa(floor))
	assert.Contains(t, k.Kubectl("describe", "-n", "shop", "hpa/web"), "Minimum 3 -> ")

	controllers.Stop(syscall.SIGKILL)
	version := k.Field("shop", "hpa/web", ".metadata.resourceVersion")
	s.awaitCycles(2)
	assert.Zero(t, s.Stop(syscall.SIGTERM))
	assert.Equal(t, version, k.Field("shop", "hpa/web", ".metadata.resourceVersion"), "neither a quiet cycle nor a stop writes")
}

func TestE2EDemoNeedsNothingElse(t *testing.T) {
	s := start(t, []string{"KUBECONFIG=", "PATH="}, "demo")
	assert.Len(t, s.workloads(), 5)
	assert.Positive(t, s.floor("shop"))
	eventually(t, "the line to try", func() bool { return strings.Contains(s.Output(), "curl "+s.url) })
	assert.Contains(t, get(t, s.url+"/workloads/shop/backtest"), "<svg")
	assert.Zero(t, s.Stop(syscall.SIGINT))
}
