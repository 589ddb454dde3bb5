package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHistoryFromBeforeTheRetentionReachesAForecastOfMonths(t *testing.T) {
	dir := t.TempDir()
	config := filepath.Join(dir, "floorcast.yaml")
	require.NoError(t, os.WriteFile(config, []byte(`
sources: {main: {prometheus: {url: "`+failingSource(t)+`"}}}
retention: 30d
workloads: [{name: shop, step: 1h, signals: [{query: q, capacity: 80}]}]`), 0o600))
	rows, end := []byte("time,load\n"), time.Now().Truncate(time.Hour)
	for i := 500 * 48; i > 0; i-- {
		load := 100.0 + 20*float64(i%2)
		if i == 100*48 || i == 10*48 {
			load = 1.8e19
		}
		rows = fmt.Appendf(rows, "%s,%v\n", end.Add(-time.Duration(i)*30*time.Minute).UTC().Format(time.RFC3339), load)
	}
	do := func(input string, args ...string) string {
		status, stdout, stderr := runWithInput(t, input, append(args, "--config", config, "--data-dir", dir)...)
		require.Zero(t, status, stderr)
		return stdout
	}
	assert.Regexp(t, `112[78]\d hours are older than the retention`, do(string(rows), "import", "--csv", "-", "--workload", "shop"))
	assert.Greater(t, strings.Count(do("", "export", "--hourly", "mean"), ",110\n"), 11_000)
	assert.Greater(t, strings.Count(do("", "export", "--hourly", "peak"), ",120\n"), 11_000)

	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	assert.Regexp(t, `from 50[01] days of history; a trend of [+-]0.0%.*last year's seasons`, words(do("", "forecast", "--horizon", "30d")))
	assert.Contains(t, words(do("", "forecast", "--horizon", "30d", "--history", "20d")), "no trend can be seen")
	assert.True(t, strings.HasSuffix(do("", "forecast", "--horizon", "30d", "--quantiles", "0.5", "--format", "csv"), ",110\n"))
}

func failingSource(t *testing.T) string {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server.URL
}
