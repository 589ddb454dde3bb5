//go:build e2e

package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2ECheck(t *testing.T) {
	var metrics []testbed.Metric
	for i, labels := range []string{`app="web",pod="a"`, `app="web",pod="b"`, `app="cart",pod="c"`} {
		load := demo.Shop().Variant(i).Series(time.Now().Add(-15*24*time.Hour), time.Now().Add(-time.Minute), time.Minute)
		metrics = append(metrics, testbed.Metric{Name: "requests_total{" + labels + "}", Load: load, Counter: true})
	}
	sources := "sources: {main: {prometheus: {url: " + testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: metrics}).URL + "}}}\n"
	kube := testbed.StartKube(t)
	kube.Autoscaled("shop", "web", 4, 12)
	version := kube.Field("shop", "hpa/web", ".metadata.resourceVersion")
	t.Setenv("KUBECONFIG", kube.User)

	expect := func(workloads string, status int, wants ...string) {
		t.Helper()
		got, stdout, stderr := checkFile(t, sources+"workloads:"+workloads)
		assert.Equal(t, status, got, stdout+stderr)
		for _, want := range wants {
			assert.Contains(t, stdout, want)
		}
	}
	const total = `sum(rate(requests_total{app="web"}[2m]))`
	const web = `
  - name: web
    mode: enforce
    max: 40
    target: {hpa: {namespace: shop, name: web}}
    guards: [{name: incident, query: 'count(ALERTS)'}]
    signals:
      - capacity: 80
        query: ` + total

	expect(web, 1, "horizontalpodautoscalers", "patch")
	kube.Grant("shop", "floorcast-hpa")
	expect(web, 0, "baseline 4, min 4, max 12", "against 4 running", "no gaps", "guard incident is false", "meets a cap")
	expect(strings.Replace(web, total, "sum(requests_total)", 1), 1, "use sum(rate(requests_total[2m]))")
	expect(strings.Replace(web, total, "rate(requests_total[2m])", 1), 1, `3 series where one is needed, which differ in "app", "pod"`)
	expect(`
  - name: $app
    for_each: app
    max: 40
    target: {hpa: {namespace: shop, name: $app}}
    signals: [{capacity: 80, query: 'sum by (app) (rate(requests_total[2m]))'}]`, 1, "2 workloads", "has no HorizontalPodAutoscaler cart")
	t.Setenv("KUBECONFIG", kube.Admin)
	expect(strings.Replace(web, "hpa:", "keda:", 1), 1, "scaledobjects.keda.sh")
	assert.Equal(t, version, kube.Field("shop", "hpa/web", ".metadata.resourceVersion"), "nothing was written")

	expect(" []\ndiscovery: {}", 0, "no autoscaler has opted in")
	kube.Kubectl("annotate", "-n", "shop", "hpa/web", "floorcast.io/mode=shadow")
	expect(" []\ndiscovery: {}", 1, "hpa shop/web: baseline 4", "the query matches nothing")
	expect(web+"\ndiscovery: {}", 0)
	kube.Kubectl("annotate", "--overwrite", "-n", "shop", "hpa/web", "floorcast.io/mode=always")
	expect(" []\ndiscovery: {}", 1, "problem: discovery: hpa shop/web")
}
