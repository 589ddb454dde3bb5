package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// forecastRows is hourly load from 5 January 2026: 100, but 400 from 09:00 to 10:00.
func forecastRows(name string, hours int) string {
	var rows strings.Builder
	for hour := range hours {
		load := 100
		if hour%24 == 9 {
			load = 400
		}
		fmt.Fprintf(&rows, "%s,%d,%d\n", name, time.Date(2026, 1, 5, hour, 0, 0, 0, time.UTC).Unix(), load)
	}
	return rows.String()
}

func TestForecastCSVStartsAfterEachSeries(t *testing.T) {
	rows := forecastRows("web", 28*24+8) + forecastRows("=1+1", 28*24)
	status, stdout, stderr := forecastCSV(t, rows, "--format", "csv", "--horizon", "90m", "--quantiles", "0.5,0.999", "--model", "seasonal-naive")
	require.Zero(t, status, stderr)
	assert.Equal(t, `series,timestamp,p50,p99.9
web,2026-02-02T08:00:00Z,100,100
web,2026-02-02T09:00:00Z,400,400
'=1+1,2026-02-02T00:00:00Z,100,100
'=1+1,2026-02-02T01:00:00Z,100,100
`, stdout)
}

func TestForecastTableSaysWhatItRestsOn(t *testing.T) {
	status, stdout, stderr := forecastCSV(t, forecastRows("web", 14*24), "--timezone", "Asia/Tokyo")
	require.Zero(t, status, stderr)
	assert.Contains(t, stdout, "auto on 14.0 days of history; seasons: day, week")
	assert.Contains(t, stdout, "p50, Mon 09:00 to Tue 09:00")
	assert.Regexp(t, `Mon 2026-01-19 18:00 │ +400 │`, stdout)
}

func TestForecastGoesOnPastAShortSeries(t *testing.T) {
	rows := []string{forecastRows("new", 9)}
	for i := range 40 {
		rows = append(rows, forecastRows(fmt.Sprint("web", i), 72))
	}
	status, stdout, stderr := forecastCSV(t, strings.Join(rows, ""), "--format", "json")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, `series "new": too little history: 9h, but a forecast needs 1d, so 15h is missing`)

	var answer struct {
		Forecasts []struct {
			Series    string
			Quantiles []struct{ Values []float64 }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &answer))
	require.Len(t, answer.Forecasts, 40)
	for i, f := range answer.Forecasts {
		assert.Equal(t, fmt.Sprint("web", i), f.Series)
		assert.InEpsilon(t, 400, f.Quantiles[0].Values[9], 0.2)
	}
}

func TestForecastRefusesBadFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"--horizon=2y":        "at most a year",
		"--quantiles=90":      "p90 is 0.9",
		"--quantiles=0.5,0.5": "given twice",
		"--format=xml":        "use table, csv or json",
		"--model=arima":       "unknown model",
	} {
		status, stdout, stderr := forecastCSV(t, forecastRows("web", 48), flag)
		assert.Equal(t, 2, status, flag)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
}
