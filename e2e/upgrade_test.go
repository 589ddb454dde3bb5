//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/testbed"
)

// released is the commit that wrote version 1 of the store and the marks.
const released = "0367cfd"

var loadFile = flag.String("load-file", "", "a CSV `file` of real load, for the test of an upgrade")

func releasedBinary(t *testing.T) string {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-c", `git -C .. archive "$0" | tar -x -C "$1" && go -C "$1" build ./cmd/floorcast`, released, dir)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(dir, "floorcast")
}

// cores returns load that ends now, at 8 cores.
func cores(t *testing.T) series.Series {
	load := history(func(d time.Duration) float64 { return 8 - float64((-d+time.Hour)%(24*time.Hour)/(4*time.Hour)) })
	if *loadFile == "" {
		return load
	}
	f, err := os.Open(*loadFile)
	require.NoError(t, err)
	defer f.Close()
	table, err := file.Read(f, file.Options{})
	require.NoError(t, err)
	measured := table.Series[0].Trim()
	_, last, _ := measured.Last()
	for i := range load.Values {
		load.Values[i] = 8 / last * measured.At(measured.End().Add(load.Time(i).Sub(load.End())))
	}
	return load
}

func TestE2EAReleasedInstallationCarriesOnWithItsDiscoveredWorkloads(t *testing.T) {
	old := releasedBinary(t)
	k := testbed.StartKube(t)
	k.Autoscaled("shop", "web", 3, 60)
	k.Kubectl("annotate", "-n", "shop", "hpa/web", "floorcast.io/mode=enforce")
	k.Grant("shop", "floorcast-hpa", "floorcast-discovery")
	k.StartControllers()
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{{
		Name: `container_cpu_usage_seconds_total{namespace="shop",pod="web-5d4b9c7f6d-abcde",container="web"}`,
		Load: cores(t), Counter: true, Scrape: 30 * time.Second,
	}}})
	site := newSite(t, k.User, fmt.Sprintf("sources: {main: {prometheus: {url: %q}}}\ndiscovery: {namespaces: [shop]}\n", prometheus.URL))
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		var stderr strings.Builder
		cmd.Env, cmd.Stderr = append(os.Environ(), site.env...), &stderr
		output, err := cmd.Output()
		require.NoError(t, err, "%s", &stderr)
		return string(output)
	}
	t.Log(run(old, "serve", "--once", "--config", site.config, "--data-dir", site.dataDir))
	raised := minimum(t, k, "shop", "web")
	require.GreaterOrEqual(t, raised, 16, "a pod requests half a core")
	stored := site.run("export", "--config", site.config)
	assert.Greater(t, strings.Count(stored, "\nshop/web,"), 8*1440)

	printed := site.elsewhere()
	printed.config, printed.dataDir = filepath.Join(t.TempDir(), "printed.yaml"), site.dataDir
	printed.write(run(binary(t), "discover", "--prometheus", prometheus.URL, "-n", "shop"))
	assert.Equal(t, stored, printed.run("export", "--config", printed.config), "discover prints the service's query")

	t.Log(site.run("serve", "--once", "--config", site.config))
	floor := minimum(t, k, "shop", "web")
	assert.GreaterOrEqual(t, floor, raised, "a fall waits for its hold")
	k.AwaitReplicas("shop", "web", floor)
	assert.True(t, strings.HasPrefix(site.run("export", "--config", site.config), stored), "nothing that was stored has changed")
	assert.Contains(t, site.run("backtest", "--config", site.config), "shop/web")

	site.run("release", "--now", "--config", site.config)
	assert.Equal(t, 3, minimum(t, k, "shop", "web"))
}
