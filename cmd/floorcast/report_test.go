package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
)

// recordedFolder holds the last two days as the first release recorded them, with no modes or settings.
// Load fills 9 replicas, and 10 are ready. An autoscaler that aims at 50% would have 18.
func recordedFolder(t *testing.T) (configPath, dir string) {
	dir = t.TempDir()
	configPath = backtestConfig(t, `
- {name: shop, owner: "=web<b>", price: 2, mode: enforce, max: 40, signals: [{query: q, capacity: 10}], autoscaler: {target: 0.9, before: {target: 0.5}}}
- {name: search, owner: "=web<b>", signals: [{query: q, capacity: 10, forecast: {file: missing.csv}}], autoscaler: {target: 0.9}}
- {name: new, signals: [{query: q, capacity: 10}]}`)
	c, err := config.Load(configPath)
	require.NoError(t, err)
	to := series.Align(time.Now(), time.Minute)
	samples := func(feed string, from, to time.Time, v float64, members ...string) store.Samples {
		s := store.Samples{Feed: feed, Step: time.Minute, Range: series.Range{From: from, To: to}, Members: map[string]series.Series{}}
		for _, name := range members {
			s.Members[name] = series.Series{Start: from, Step: time.Minute, Values: slices.Repeat([]float64{v}, int(to.Sub(from).Minutes()))}
		}
		return s
	}
	from := to.Add(-48 * time.Hour)
	st, err := store.OpenScratch(dir)
	require.NoError(t, err)
	require.NoError(t, st.Commit(store.Commit{Samples: []store.Samples{
		samples(c.Workloads[0].Feed(0).ID, to.AddDate(0, 0, -31), to.Add(time.Hour), 90, ""),
		samples(record.Floor, from, to, 10, "shop"), samples(record.Floor, from, to, 11, "search"), samples(record.Replicas, from, to, 10, "shop", "search"),
	}}))
	require.NoError(t, st.Close())
	return configPath, dir
}

func TestReportFromADataFolder(t *testing.T) {
	configPath, dir := recordedFolder(t)
	report := func(flags ...string) (status int, stdout, stderr string) {
		return runWithInput(t, "", append([]string{"report", "--config", configPath, "--data-dir", dir, "--until", "1h"}, flags...)...)
	}
	page := filepath.Join(t.TempDir(), "report.html")
	status, stdout, stderr := report("--since", "25h", "--html", page)
	require.Equal(t, 0, status, stderr)
	text := strings.Join(strings.Fields(stdout), " ")
	assert.Regexp(t, `Enforced on 1 workload, floors saved 192 replica-hours \(44.4%, costing 38[34]\.\d\d less\)`, text)
	assert.Contains(t, text, "In shadow mode on 1 workload, floors would have added 24 replica-hours")
	assert.Contains(t, text, "Left out new: the service recorded no floor")
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "=web&lt;b&gt;")
	assert.NotRegexp(t, `NaN|\bInf\b|%!|<script`, string(html))

	_, stdout, _ = report("--by", "owner", "--format", "csv")
	rows, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 5)
	assert.Equal(t, []string{"owner", "", "'=web<b>", "enforce", "1"}, rows[1][:5])
	assert.Equal(t, []string{"total", "", "", "shadow", "1"}, rows[4][:5])
	assert.Empty(t, rows[4][slices.Index(rows[0], "cost")], "no price is not a cost of 0")

	for flags, want := range map[string]string{"--since 30m": "must start before it ends", "--since 9999d": "start later", "--by team": "--by is", "--data-dir nowhere": "no data folder"} {
		status, _, stderr := report(strings.Fields(flags)...)
		assert.Equal(t, 2, status, flags)
		assert.Contains(t, stderr, want)
	}
}
