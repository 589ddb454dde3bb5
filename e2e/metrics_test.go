//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	promapi "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
)

func get(t testing.TB, url string) string {
	t.Helper()
	resp, err := http.Get(url)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, "%s", body)
	return string(body)
}

// metric returns one series that has no labels.
func (s *server) metric(name string) float64 {
	s.t.Helper()
	return valueIn(s.t, get(s.t, s.url+"/metrics"), name)
}

func valueIn(t testing.TB, scrape, name string) float64 {
	t.Helper()
	_, rest, _ := strings.Cut(scrape, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err, "no metric %s", name)
	return value
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestE2EAlertRules(t *testing.T) {
	cmd := exec.Command("promtool", "test", "rules", "alerts_test.yaml")
	cmd.Dir = "../deploy/prometheus"
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "../deploy/prometheus/alerts.yaml"), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.Contains(t, read(t, "../docs/runbook.md"), "\n### "+alert[1]+"\n")
		assert.Contains(t, read(t, "../deploy/prometheus/alerts_test.yaml"), "alertname: "+alert[1]+"\n")
	}
}

func TestE2EGrafanaQueriesAndAlertsFindTheirMetrics(t *testing.T) {
	k := testbed.StartKube(t)
	k.Autoscaled("shop", "web", 3, 40)
	daily := history(func(d time.Duration) float64 { return 700 + float64(int(d.Minutes())*7919%50) })
	source := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{{Name: "load", Load: daily}}})
	config := strings.Replace(webConfig(source, 10), "utilization: 0.7", "objective: 99.5%", 1)
	s := newSite(t, k.Admin, config+"    ceilings: [{name: database, per_replica: 1, limit: 6}]").serve()
	monitor := testbed.StartPrometheus(t, testbed.PrometheusOptions{Config: fmt.Sprintf(
		"scrape_configs: [{job_name: floorcast, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", strings.TrimPrefix(s.url, "http://"))})
	client, err := promapi.NewClient(promapi.Config{Address: monitor.URL})
	require.NoError(t, err)

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, "../deploy/grafana/floorcast.json")), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	queries := regexp.MustCompile(`floorcast_\w+`).FindAllString(read(t, "../deploy/prometheus/alerts.yaml"), -1)
	variables := strings.NewReplacer("$job", "floorcast", "$workload", "web", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	for _, query := range queries {
		eventually(t, "an answer to "+query, func() bool {
			result, _, _, err := promv1.NewAPI(client).Query(t.Context(), query, time.Time{})
			require.NoError(t, err, query)
			return len(result.(model.Vector)) > 0
		})
	}

	for _, name := range regexp.MustCompile(`# TYPE (floorcast_\w+)`).FindAllStringSubmatch(get(t, s.url+"/metrics"), -1) {
		assert.Contains(t, read(t, "../docs/metrics.md"), "`"+name[1]+"`")
	}
}
