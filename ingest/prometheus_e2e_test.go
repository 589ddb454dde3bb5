//go:build e2e

package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/prometheus"
	"github.com/floorcast/floorcast/internal/testbed"
)

func (w world) metrics() (metrics []testbed.Metric) {
	for _, h := range w.hosts {
		name := fmt.Sprintf(`requests_total{app=%q,host=%q}`, h.app, h.name)
		metrics = append(metrics, testbed.Metric{Name: name, Load: h.load, Counter: true, Scrape: 15 * time.Second})
	}
	return metrics
}

func promQL(window string, blur int) dialect {
	return dialect{
		total:   `sum(rate(requests_total{app="shop"}[` + window + `]))`,
		fleet:   `sum by (app) (rate(requests_total[` + window + `]))`,
		nothing: `sum(rate(requests_total{app="none"}[` + window + `]))`,
		broken:  `sum(rate(requests_total[`,
		blur:    blur,
		within:  0.021, // a sag below this passes for noise
	}
}

func openPrometheus(t *testing.T, s testbed.Server) ingest.Source {
	source, err := prometheus.New(prometheus.Config{URL: s.URL})
	require.NoError(t, err)
	return source
}

func TestE2EPrometheus(t *testing.T) {
	w := newWorld(9 * 24 * time.Hour) // past the 11,000 points of one request
	source := openPrometheus(t, testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: w.metrics()}))
	for window, blur := range map[string]int{"1m": 0, "2m": 1, "5m": 2} {
		t.Run(window, func(t *testing.T) { testContract(t, w, source, promQL(window, blur)) })
	}

	t.Run("NaN and infinity have their own cause", func(t *testing.T) {
		for _, text := range []string{"vector(0)/0", "vector(1)/0", "vector(-1)"} {
			q := ingest.Query{Text: text, Step: time.Minute, EmptyIsZero: true}
			var missing error
			require.NoError(t, ingest.NewReader("main", source, ingest.Limits{}).Scan(t.Context(), q, w.gap.From, w.gap.To, func(b ingest.Batch) error {
				missing = b.Missing("")
				return nil
			}))
			assert.ErrorIs(t, missing, ingest.ErrBadValue, text)
		}
	})
	t.Run("a guard may be a scalar", func(t *testing.T) {
		got, err := ingest.NewReader("main", source, ingest.Limits{}).Latest(t.Context(), ingest.Query{Text: "1 + 1", Step: time.Minute}, w.To)
		require.NoError(t, err)
		assert.Equal(t, map[string]float64{"": 2}, got)
	})
}

func TestE2EPrometheusWithFewSamplesAllowed(t *testing.T) {
	w := newWorld(24 * time.Hour)
	server := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: w.metrics(), Flags: []string{"--query.max-samples=500"}})
	source, d := openPrometheus(t, server), promQL("2m", 1)
	_, err := source.Read(t.Context(), d.fleet, w.From, w.To, time.Minute)
	require.ErrorIs(t, err, ingest.ErrTooLarge)

	got, err := collect(t, ingest.NewReader("main", source, ingest.Limits{}), ingest.Query{Text: d.fleet, By: "app", Step: time.Minute}, w.From, w.To)
	require.NoError(t, err)
	d.assertLoad(t, w.apps["shop"], got["shop"])
}

func TestE2EPrometheusWithAFailedRemoteRead(t *testing.T) {
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "store is down", http.StatusBadGateway) }))
	defer remote.Close()
	w := newWorld(24 * time.Hour)
	server := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: w.metrics(), Config: fmt.Sprintf("remote_read: [{url: %q, read_recent: true}]\n", remote.URL)})
	got, err := openPrometheus(t, server).Read(t.Context(), promQL("2m", 1).total, w.From, w.To, time.Minute)
	require.ErrorIs(t, err, ingest.ErrBadReply)
	assert.ErrorContains(t, err, "store is down")
	assert.Empty(t, got.Series)
}

func TestE2EVictoriaMetrics(t *testing.T) {
	w := newWorld(24 * time.Hour)
	source := openPrometheus(t, testbed.StartVictoriaMetrics(t, w.metrics()...))
	for window, blur := range map[string]int{"1m": 0, "2m": 1, "5m": 2} {
		t.Run(window, func(t *testing.T) { testContract(t, w, source, promQL(window, blur)) })
	}
}
