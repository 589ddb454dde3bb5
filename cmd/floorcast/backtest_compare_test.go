package main

import (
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
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/internal/demo"
)

func compared(t *testing.T, rows string, flags ...string) []*evaluate.Result {
	t.Helper()
	status, stdout, stderr := backtestCSV(t, rows, append(flags, "--format", "json", "--compare", "none")...)
	require.Zero(t, status, stderr)
	var got report.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	return got.Results
}

func scoresOf(r *evaluate.Result, model forecast.Model) (scores []evaluate.Score) {
	for _, s := range r.Signals[0].Scores {
		if s.Model == model {
			s.Model = ""
			scores = append(scores, s)
		}
	}
	return scores
}

func TestOurOwnForecastsScoreTheSameWhenReadBack(t *testing.T) {
	path, rows := filepath.Join(t.TempDir(), "own.csv"), backtestRows("=shop", demo.Shop(), 4)+backtestRows("noise", demo.Noise(), 4)
	compared(t, rows, "--forecasts-out", path)
	results := compared(t, rows, "--compare-file", path)
	require.Len(t, results, 2)
	for _, r := range results {
		require.Len(t, scoresOf(r, forecast.Auto), 4)
		assert.Equal(t, scoresOf(r, forecast.Auto), scoresOf(r, evaluate.FileModel))
	}
}

func TestARowCountsOnlyFromItsIssue(t *testing.T) {
	path, rows := filepath.Join(t.TempDir(), "theirs.csv"), backtestRows("shop", demo.Shop(), 4)
	// The truth is issued so long before each step, and a forecast of nothing a day before.
	run := func(early time.Duration) *evaluate.Result {
		text := []byte("issued_at,timestamp,p50\n")
		load := demo.Shop().Series(backtestEnd.AddDate(0, 0, -2), backtestEnd.Add(time.Hour), 5*time.Minute)
		for i, v := range load.Values {
			at := load.Time(i)
			text = fmt.Appendf(text, "%d,%d,%.2f\n%d,%[2]d,0\n", at.Add(-early).Unix(), at.Unix(), v, at.AddDate(0, 0, -1).Unix())
		}
		require.NoError(t, os.WriteFile(path, text, 0o600))
		return compared(t, rows, "--compare-file", path, "--capacity", "50", "--target", "0.9", "--warmup", "5m", "--quantile", "0.5")[0]
	}
	timely, late := run(time.Hour), run(-time.Second)
	assert.Zero(t, scoresOf(timely, evaluate.FileModel)[1].MAE)
	assert.False(t, scoresOf(timely, evaluate.FileModel)[0].Cover90.Known(), "the file has no p90")
	assert.InDelta(t, 1, float64(scoresOf(late, evaluate.FileModel)[0].WAPE), 1e-9)

	reactive := late.Scaling.Trial(evaluate.Reactive).Later
	assert.Equal(t, reactive, late.Scaling.Trial(evaluate.FileFloors).Later)
	assert.Less(t, timely.Scaling.Trial(evaluate.FileFloors).Later.MinutesShort, reactive.MinutesShort/2)
	assert.Equal(t, timely.Verdict, late.Verdict)

	require.NoError(t, os.WriteFile(path, []byte("issued_at,timestamp,p50\n1774828800,1774828860,1\n"), 0o600))
	status, _, stderr := backtestCSV(t, rows, "--compare-file", path)
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "line 2: the timestamp 2026-03-30T00:01:00Z is off the grid")
}

func TestEveryInterfaceTakesAnOutsideForecastAlike(t *testing.T) {
	now := time.Now().Truncate(time.Minute)
	rows := func(from, to time.Duration, load float64) (text string) {
		for at := now.Add(from); at.Before(now.Add(to)); at = at.Add(time.Minute) {
			text += fmt.Sprintf("%d,%d,%v\n", now.Add(from-time.Hour).Unix(), at.Unix(), load)
		}
		return text
	}
	const worse, stale, crossed = "lately done worse", "is stale", "line 2: the quantiles cross"
	for name, tc := range map[string]struct {
		text                             string // of the file, after its two times; empty for a query
		check, backtest, forecast, serve answer
	}{
		"used":  {"p50\n" + rows(-3*time.Minute, time.Hour, 700), passes(""), passes(`"model": "outside"`), passes(`\b700\b`), passes("peak at 700")},
		"worse": {"p50\n" + rows(-3*time.Hour, time.Hour, 700), passes(worse), passes(worse), passes(worse), passes(worse)},
		"stale": {"p50\n" + rows(-3*time.Hour, -time.Hour, 400), passes(stale), passes(stale), passes(stale), passes(stale)},
		"query": {"", passes(""), passes(`"model": "outside"`), passes("comes from the forecast's query"), passes("peak at 400")},
		"bad":   {"p50,p98\n1774828800,1774828800,2,1\n", refuses(crossed), refuses(crossed), refuses(crossed), passes(crossed)},
	} {
		t.Run(name, func(t *testing.T) {
			writeConfig(t, func(time.Time) float64 { return 400 }, "", "")
			text, err := os.ReadFile(defaultConfig)
			require.NoError(t, err)
			from := "file: theirs.csv"
			if tc.text == "" {
				from = "query: load, p98: load, ahead: 15m"
			}
			text = fmt.Appendf(text, "\noverlays: [{signals: [{name: load, forecast: {%s}}]}]", from)
			require.NoError(t, os.WriteFile(defaultConfig, text, 0o600))
			require.NoError(t, os.WriteFile("theirs.csv", []byte("issued_at,timestamp,"+strings.TrimSpace(tc.text)), 0o600))
			tc.check.of(t, "check")
			tc.backtest.of(t, "backtest --config floorcast.yaml --format json --compare none")
			tc.forecast.of(t, "forecast --config floorcast.yaml --format json --horizon 10m")
			tc.serve.of(t, "serve --once")
		})
	}
}
