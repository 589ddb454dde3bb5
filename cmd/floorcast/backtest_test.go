package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/demo"
)

var backtestEnd = time.Date(2026, time.March, 30, 0, 0, 0, 0, time.UTC)

// backtestRows returns so many days of a load as CSV rows, in steps of five minutes.
func backtestRows(name string, l demo.Load, days int) string {
	var b strings.Builder
	s := l.Series(backtestEnd.AddDate(0, 0, -days), backtestEnd, 5*time.Minute)
	for i, v := range s.Values {
		fmt.Fprintf(&b, "%s,%d,%.2f\n", name, s.Time(i).Unix(), v)
	}
	return b.String()
}

func TestBacktestRanksAFleetAndGoesOnPastAFailure(t *testing.T) {
	rows := backtestRows("noise", demo.Noise(), 13) + backtestRows("new", demo.Shop(), 1) + backtestRows("shop", demo.Shop(), 13)
	status, stdout, stderr := backtestCSV(t, rows, "--capacity", "50", "--warmup", "5m", "--price", "0.1", "--format", "json", "--fail-if", "no-use")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, `workload "new": too little history`)
	assert.Contains(t, stderr, `workload "noise": --fail-if no-use`)
	assert.NotContains(t, stderr, "shop")

	var got report.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	require.Len(t, got.Results, 2)
	assert.Equal(t, "shop", got.Results[0].Name)
	assert.Positive(t, got.Results[0].Verdict.MoneySaved)
	assert.Equal(t, evaluate.NoUse, got.Results[1].Verdict.Finding)
	assert.Len(t, got.Failures, 1)
}

func TestBacktestWritesAFloorForEveryStep(t *testing.T) {
	floors, page := filepath.Join(t.TempDir(), "floors.csv"), filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(floors, bytes.Repeat([]byte("older and longer\n"), 9999), 0o600))
	status, _, stderr := backtestCSV(t, backtestRows("=1+1", demo.Shop(), 3),
		"--capacity", "80", "--max", "12", "--min", "9", "--from", "2026-03-29T02:00:00+02:00", "--floors-out", floors, "--html", page)
	require.Equal(t, 0, status, stderr)

	text, err := os.ReadFile(floors)
	require.NoError(t, err)
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 1+288)
	assert.Equal(t, []string{"series", "timestamp", "floor"}, rows[0])
	assert.Equal(t, []string{"'=1+1", "2026-03-29T03:00:00Z", "9"}, rows[1+3*12])
	assert.Equal(t, []string{"'=1+1", "2026-03-29T15:00:00Z", "12"}, rows[1+15*12])
	text, err = os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(text), "Too short to tell.")
}

func TestBacktestRefusesBeforeItWorks(t *testing.T) {
	dir := t.TempDir()
	kept, fresh := filepath.Join(dir, "kept.html"), filepath.Join(dir, "fresh.csv")
	require.NoError(t, os.WriteFile(kept, []byte("yesterday's report"), 0o600))
	rows := backtestRows("shop", demo.Shop(), 3)
	for _, c := range []struct {
		flags  string
		status int
		want   string
	}{
		{"--capacity 0", 2, "--capacity is 0; give the load at which one replica is full"},
		{"--capacity NaN", 2, "--capacity is NaN"},
		{"--utilization 70", 2, "such as 0.7"},
		{"--min 9 --max 3", 2, "--min is 9"},
		{"--from yesterday", 2, "--from"},
		{"--compare prophet", 2, "unknown model"},
		{"--fail-if wape", 2, "--fail-if"},
		{"--floors-out " + fresh, 2, "needs --capacity"},
		{"--capacity 80 --html " + kept + " --floors-out " + kept, 2, "would overwrite the file of --html"},
		{"--capacity 80 --warmup 20m --lead 5m", 1, "less than the warmup"},
		{"--html " + filepath.Join(dir, "missing", "report.html"), 1, "cannot write --html"},
		{"--capacity 80 --from 2030-01-01T00:00:00Z --html " + kept + " --floors-out " + fresh, 1, "the data runs from 2026-03-27"},
		{"--from 2026-03-27T09:00:00Z", 1, "start at 2026-03-28T00:00:00Z or later"},
	} {
		status, stdout, stderr := backtestCSV(t, rows, strings.Fields(c.flags)...)
		assert.Equal(t, c.status, status, c.flags)
		assert.Contains(t, stderr, c.want)
		assert.Empty(t, stdout, c.flags)
	}
	text, err := os.ReadFile(kept)
	require.NoError(t, err)
	assert.Equal(t, "yesterday's report", string(text))
	assert.NoFileExists(t, fresh)
}
