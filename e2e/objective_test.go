//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/testbed"
)

var enforceFor = flag.Duration("enforce-for", 0, "how long the test of an objective goes on before its report, to measure the simulation's error")

// hourlyPeaks is 13 days of load, and what is still to come. It needs 10 replicas, and 18 for a third of
// each hour, from 15 minutes after now.
func hourlyPeaks(now time.Time) series.Series {
	load, r := series.Missing(now.AddDate(0, 0, -13), now.Add(time.Hour+*enforceFor), time.Minute), rand.New(rand.NewPCG(1, 1))
	for i := range load.Values {
		load.Values[i] = 1000 * (1 + 0.03*r.NormFloat64())
		if (i+45)%60 < 20 {
			load.Values[i] *= 1.8
		}
	}
	return load
}

// The pods of web become ready after their warm-up. Those of stuck never do.
func TestE2EFromAnObjectiveToItsReport(t *testing.T) {
	k, load := testbed.StartKube(t), hourlyPeaks(series.Align(time.Now(), time.Minute))
	metrics := k.StartExternalMetrics()
	go wait.UntilWithContext(t.Context(), func(context.Context) { metrics.Set("load", load.At(time.Now().Add(-time.Minute))) }, time.Second)
	names := []string{"web", "stuck"}
	for _, name := range names {
		k.Autoscaled("shop", name, 3, 60, testbed.ExternalMetric("load", 50), "behavior: {scaleDown: {stabilizationWindowSeconds: 0}}")
	}
	k.Grant("shop", "floorcast-hpa")
	k.StartControllers()
	k.ReadyPods("shop", "web", time.Minute)
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{{Name: "load", Load: load}}})

	// config completes a list of workloads that have only their names, or the advised keys.
	config := func(workloads string) string {
		for _, name := range names {
			entry := fmt.Sprintf("  - name: %q\n", name)
			workloads = strings.Replace(workloads, entry, entry+`    signals: [{query: load, capacity: 100}]
    warmup: 1m
    lead: 3m
    max: 60
    price: 0.5
    target: {hpa: {namespace: shop, name: `+name+"}}\n", 1)
		}
		return fmt.Sprintf("cycle: '@every 1s'\nsources: {main: {prometheus: {url: %q}, settle: 5s}}\n%s", prometheus.URL, workloads)
	}
	site, advice := newSite(t, k.User, config("workloads:\n  - name: \"web\"\n  - name: \"stuck\"\n")), t.TempDir()
	s := site.serve()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(advice, name))
		require.NoError(t, err)
		return string(text)
	}
	patch := func(name string) {
		k.Kubectl("-n", "shop", "patch", "hpa", name, "--type", "merge", "--patch-file", filepath.Join(advice, "floorcast-patch."+name+".hpa.yaml"))
	}
	explains := func(name, words string) {
		t.Helper()
		eventually(t, name+" to explain "+words, func() bool {
			text, _ := site.try("explain", name)
			return strings.Contains(strings.Join(strings.Fields(text), " "), words)
		})
	}

	site.run("backtest", "--config", site.config, "--objective", "99.5%", "--emit", advice)
	require.Contains(t, read(report.DescriptionFile), "Use floors: 99.5% for ")

	// The autoscaler of stuck is edited before its objective is set, and that of web after.
	patch("stuck")
	site.write(config(read(report.SettingsFile)))
	s.Signal(syscall.SIGHUP)
	explains("stuck", "under an autoscaler that aims at 90%")
	explains("web", "under an autoscaler that aims at 50%")
	patch("web")
	explains("web", "under an autoscaler that aims at 90%")
	eventually(t, "a floor that covers the load", func() bool { return minimum(t, k, "shop", "web") >= 11 })

	// The report starts with the first whole minute in which the hotter autoscaler has its pods.
	eventually(t, "fewer pods, all ready", func() bool {
		ready := k.Field("shop", "deployment/web", ".status.readyReplicas")
		return ready == k.Field("shop", "deployment/web", ".spec.replicas") && len(ready) == 2 && ready < "16"
	})
	since := series.Align(time.Now(), time.Minute).Add(time.Minute)
	time.Sleep(time.Until(since) + *enforceFor)
	var proof savings.Report
	eventually(t, "a minute to report on", func() bool {
		time.Sleep(time.Second)
		require.NoError(t, json.Unmarshal([]byte(site.run("report", "--since", since.Format(time.RFC3339), "--format", "json")), &proof))
		return len(proof.Workloads) == len(names)
	})
	t.Log(site.run("report", "--since", since.Format(time.RFC3339)))
	rows := map[string]savings.Row{}
	for _, row := range proof.Workloads {
		rows[row.Name] = row
	}
	web, stuck := rows["web"], rows["stuck"]
	assert.Equal(t, savings.Enforce, web.Mode)
	assert.Equal(t, &evaluate.Settings{Target: 0.5, Min: 3}, web.Before)
	assert.Greater(t, web.ReplicaHoursSaved, 0.2*web.ReplicaHoursAlone)
	assert.InDelta(t, 0.5*web.ReplicaHoursSaved, web.CostSaved, 1e-9)
	assert.Less(t, web.MinutesShort, 1+0.02*web.Minutes)
	assert.Less(t, web.Fit.Miss(), evaluate.PoorFit)
	assert.Equal(t, stuck.Minutes, stuck.MinutesShort)
	assert.Greater(t, stuck.ReplicaHours, 0.8*web.ReplicaHours, "its floor is paid for all the same")
	assert.Greater(t, stuck.Fit.MissedHours, stuck.Fit.RecordedHours)

	// The budget is counted every five minutes, and after each edit of the autoscaler.
	percent := 60
	eventually(t, "the real shortage to spend the budget", func() bool {
		percent = 60 + (percent+1)%20
		k.Kubectl("-n", "shop", "patch", "hpa", "stuck", "--type", "json", "-p",
			fmt.Sprintf(`[{"op": "add", "path": "/spec/metrics/0/external/target/averageValue", "value": "%d"}]`, percent))
		explains("stuck", fmt.Sprintf("under an autoscaler that aims at %d%%", percent))
		return strings.Contains(site.run("explain", "stuck"), "by the ready replicas")
	})
}
