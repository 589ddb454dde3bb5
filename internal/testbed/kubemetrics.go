package testbed

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// ExternalMetrics stands in for a metrics adapter, so that the real HPA controller can scale on
// values that a test sets. A metric with no value fails.
type ExternalMetrics struct {
	mu     sync.Mutex
	values map[string]float64
}

// ExternalMetric is the line of an HPA's spec that scales on one external metric.
func ExternalMetric(name string, perReplica float64) string {
	return fmt.Sprintf("metrics: [{type: External, external: {metric: {name: %s}, target: {type: AverageValue, averageValue: %dm}}}]", name, milli(perReplica))
}

func milli(v float64) int64 { return int64(math.Round(v * 1000)) }

// Set gives a metric its total value, in every namespace.
func (m *ExternalMetrics) Set(name string, value float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[name] = value
}

// StartExternalMetrics registers the stand-in with the API server. Call it before
// [Kube.StartControllers].
func (k *Kube) StartExternalMetrics() *ExternalMetrics {
	k.t.Helper()
	const api = "external.metrics.k8s.io/v1beta1"
	m := &ExternalMetrics{values: map[string]float64{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/"+api, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind":"APIResourceList","apiVersion":"v1","groupVersion":%q,
			"resources":[{"name":"externalmetrics","namespaced":true,"kind":"ExternalMetricValueList","verbs":["get"]}]}`, api)
	})
	mux.HandleFunc("GET /apis/"+api+"/namespaces/{namespace}/{metric}", func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		value, ok := m.values[r.PathValue("metric")]
		m.mu.Unlock()
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind":"ExternalMetricValueList","apiVersion":%q,"items":[{"metricName":%q,"timestamp":%q,"value":"%dm"}]}`,
			api, r.PathValue("metric"), time.Now().UTC().Format(time.RFC3339), milli(value))
	})
	server := httptest.NewTLSServer(mux)
	k.t.Cleanup(server.Close)

	k.Apply(fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {namespace: kube-system, name: external-metrics}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: kube-system, name: external-metrics, port: %d}
`, server.Listener.Addr().(*net.TCPAddr).Port))
	k.Await("default", "apiservice/v1beta1.external.metrics.k8s.io", `.status.conditions[?(@.type=="Available")].status`, "True")
	return m
}
