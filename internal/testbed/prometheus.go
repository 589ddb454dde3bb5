package testbed

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
)

// A Metric is load as a scraper would have recorded it. Nothing is recorded during a gap.
type Metric struct {
	Name    string // with its labels: http_requests_total{app="shop"}
	Load    series.Series
	Counter bool          // record the running total, whose rate() is the load, and not the load itself
	Scrape  time.Duration // the time between samples, which divides the step; 0 is the step
}

// Samples yields each recorded sample. One at the end of a step belongs to that step.
func (m Metric) Samples(yield func(at time.Time, value float64) bool) {
	scrape, total := cmp.Or(m.Scrape, m.Load.Step), 0.0
	for i, load := range m.Load.Values {
		if math.IsNaN(load) {
			continue
		}
		for after := scrape; after <= m.Load.Step; after += scrape {
			value := load
			if m.Counter {
				total += load * scrape.Seconds()
				value = total
			}
			if !yield(m.Load.Time(i).Add(after), value) {
				return
			}
		}
	}
}

// A Server is a process that answers HTTP.
type Server struct {
	*Process
	URL string
}

// PrometheusOptions say what a Prometheus starts with.
type PrometheusOptions struct {
	Metrics []Metric // backfilled history, which may run up to the present
	Config  string   // the text of prometheus.yml, for scrape configs
	Flags   []string
}

// StartPrometheus starts a real Prometheus and waits until it is ready.
func StartPrometheus(t testing.TB, o PrometheusOptions) Server {
	t.Helper()
	dir := t.TempDir()
	data, config := filepath.Join(dir, "data"), filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(config, []byte(cmp.Or(o.Config, "global: {}\n")), 0o600))
	if len(o.Metrics) > 0 {
		history := filepath.Join(dir, "history.om")
		require.NoError(t, os.WriteFile(history, append(exposition(o.Metrics, time.Time.Unix), "# EOF\n"...), 0o600))
		output, err := exec.Command("promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=720h", "-q", history, data).CombinedOutput()
		require.NoError(t, err, "promtool: %s", output)
	}
	addr := FreeAddr(t)
	flags := []string{"--config.file=" + config, "--storage.tsdb.path=" + data, "--storage.tsdb.retention.time=10y", "--web.listen-address=" + addr}
	s := Server{Start(t, nil, "prometheus", append(flags, o.Flags...)...), "http://" + addr}
	AwaitHTTP(t, http.DefaultClient, s.URL+"/-/ready")
	return s
}

// StartVictoriaMetrics starts a real VictoriaMetrics that holds the metrics.
func StartVictoriaMetrics(t testing.TB, metrics ...Metric) Server {
	t.Helper()
	addr := FreeAddr(t)
	s := Server{
		Start(t, nil, "victoria-metrics", "-httpListenAddr="+addr, "-storageDataPath="+t.TempDir(), "-retentionPeriod=10y", "-search.disableCache"),
		"http://" + addr,
	}
	AwaitHTTP(t, http.DefaultClient, s.URL+"/health")
	s.post(t, "/api/v1/import/prometheus", exposition(metrics, time.Time.UnixMilli))
	s.post(t, "/internal/force_flush", nil)
	return s
}

func exposition(metrics []Metric, stamp func(time.Time) int64) []byte {
	var text []byte
	for _, m := range metrics {
		for at, value := range m.Samples {
			text = fmt.Appendf(text, "%s %v %d\n", m.Name, value, stamp(at))
		}
	}
	return text
}

func (s Server) post(t testing.TB, path string, body []byte) {
	t.Helper()
	resp, err := http.Post(s.URL+path, "text/plain", bytes.NewReader(body))
	require.NoError(t, err)
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	require.Less(t, resp.StatusCode, http.StatusMultipleChoices, "POST %s: %s", path, reply)
}
