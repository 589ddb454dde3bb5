package main

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/internal/demo"
)

const plannedWorkloads = `
- name: shop
  owner: '=<b>web</b>'
  price: 0.04
  max: 12
  resources: {cores: 2, memory_gib: 4}
  events: [{name: sale, from: 2026-04-10, to: 2026-04-10, multiplier: 3}]
  signals: [{query: q, capacity: 80}]
- {name: office, price: 0.1, signals: [{query: q, capacity: 80}]}
`

func TestEveryFormOfAPlanSaysTheSame(t *testing.T) {
	rows, page := backtestRows("shop", demo.Shop(), 3)+backtestRows("office", demo.Office(), 3), filepath.Join(t.TempDir(), "plan.html")
	planned := func(flags ...string) string {
		status, stdout, stderr := planCSV(t, rows, append(flags, "--config", backtestConfig(t, plannedWorkloads), "--horizon", "14d")...)
		require.Equal(t, 0, status, stderr)
		return stdout
	}
	var p, smaller plan.Plan
	require.NoError(t, json.Unmarshal([]byte(planned("--format", "json", "--event", "sale")), &p))
	assert.True(t, p.From.Equal(backtestEnd))
	assert.Positive(t, p.Commitment.Replicas)
	assert.Contains(t, p.Workloads[1].Limits[0].Config, "max: ")
	assert.Greater(t, p.Workloads[1].Readiness.Needed, 12)

	records, err := csv.NewReader(strings.NewReader(planned("--format", "csv"))).ReadAll()
	require.NoError(t, err)
	hours := map[string]float64{}
	for _, r := range records[1:] {
		if v, _ := strconv.ParseFloat(r[6], 64); r[5] == "expected" {
			hours[r[0]] += v
		}
		assert.Contains(t, []string{"", "'=<b>web</b>"}, r[2])
	}
	for _, level := range []string{"workload", "owner", "total"} {
		assert.InDelta(t, p.Total.ReplicaHours, hours[level], 0.01, level)
	}

	text := strings.Join(strings.Fields(planned("--html", page, "--event", "sale")), " ")
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, want := range []string{"no trend can be seen", "--growth", "A cap is too low for 1 workload", "commit to " + strconv.Itoa(p.Commitment.Replicas)} {
		assert.Contains(t, text, want)
		assert.Contains(t, string(html), want)
	}
	assert.Contains(t, string(html), "=&lt;b&gt;web")

	require.NoError(t, json.Unmarshal([]byte(planned("--format", "json", "--capacity", "40", "--growth", "8%")), &smaller))
	assert.Equal(t, []string{"a growth of 8% a month", "a capacity of 40"}, smaller.Scenario.Changes)
	assert.InDelta(t, p.Total.Cost, smaller.Scenario.Total.Cost, 1e-6)
	assert.Greater(t, smaller.Total.Cost, 1.1*p.Total.Cost)
}

func TestPlanRefusesBeforeItWorks(t *testing.T) {
	config := "--config " + backtestConfig(t, plannedWorkloads)
	rows := backtestRows("shop", demo.Shop(), 1) + backtestRows("office", demo.Office(), 1) // too short to plan
	for flags, want := range map[string]string{
		"":                             "needs --capacity",
		"--capacity 80 --horizon 400d": "a day to a year",
		"--capacity 80 --growth 0.08":  "in per cent",
		"--capacity 80 --growth NaN%":  "from -50% to 100%",
		"--capacity 80 --price 1 --commit-price 2":           "above the usual price of 1",
		"--capacity 80 --commit-price 120%":                  "above the usual price",
		"--capacity 80 --commit-price 0.6":                   "needs the usual price",
		"--capacity 80 --event sale":                         "these workloads have none",
		config + " --commit-price 0.05":                      "above the usual price of 0.04",
		config + " --commit-price 0.02":                      "give a share",
		config + " --event sael":                             `there are "sale"`,
		config + " --event sale --horizon 7d":                "after the horizon",
		config + " --event sale --from 2026-05-01T00:00:00Z": "does not come in the year",
	} {
		status, stdout, stderr := planCSV(t, rows, strings.Fields(flags)...)
		assert.Equal(t, 2, status, flags)
		assert.Empty(t, stdout, flags)
		assert.Contains(t, stderr, want, flags)
	}
}

func TestPlanGoesOnPastAFailureAndSaysSo(t *testing.T) {
	status, stdout, stderr := planCSV(t, backtestRows("shop", demo.Shop(), 3)+backtestRows("new", demo.Shop(), 1), "--capacity", "80", "--horizon", "7d")
	assert.Equal(t, 1, status)
	assert.Contains(t, stdout, "No figure includes new")
	assert.Contains(t, stderr, "a plan needs two days")
}
