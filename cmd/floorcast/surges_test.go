package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// importJobs stores 60 days of steady load with a job every 13 days, whose next run is in 5 minutes.
// The source has only the last days, and a fit uses only three.
func importJobs(t *testing.T, settings func(rule string) string) (next time.Time) {
	next = time.Now().UTC().Add(5 * time.Minute).Truncate(time.Minute)
	const period = 13 * 24 * time.Hour
	rule := "every 13 days from " + next.Add(-4*period).Format("2006-01-02, 15:04")
	writeConfig(t, func(time.Time) float64 { return 400 }, "", settings(rule))
	var rows strings.Builder
	for at := next.AddDate(0, 0, -60); at.Before(next.AddDate(0, 0, -2)); at = at.Add(time.Minute) {
		load := 400
		if at.Sub(next.Add(-10*period))%period < 20*time.Minute {
			load = 3000
		}
		fmt.Fprintf(&rows, "web,%d,%d\n", at.Unix(), load)
	}
	require.NoError(t, os.WriteFile("old.csv", []byte("series,timestamp,value\n"+rows.String()), 0o600))
	passes("").of(t, "import --csv old.csv")
	return next
}

func TestEveryInterfaceKnowsTheSurgesOfAllStoredHistory(t *testing.T) {
	next := importJobs(t, func(string) string { return "max: 100" })
	const rule = `every 13 days from [-0-9]+, [:0-9]+, \+2,600 for 20 min, seen 4 of 4 times`
	passes("surge: "+rule+"; next at").of(t, "forecast --config floorcast.yaml")
	passes(",3000,3000,3000").of(t, "forecast --config floorcast.yaml --format csv --horizon 30m")
	passes("should surge at .* to 3,000 .*"+rule).of(t, "serve --once")
	passes("").of(t, "backtest --config floorcast.yaml --compare none --floors-out floors.csv")
	floors, err := os.ReadFile("floors.csv")
	require.NoError(t, err)
	assert.Regexp(t, next.AddDate(0, 0, -13).Add(-4*time.Minute).Format(time.RFC3339)+`,[34]\d\n`, string(floors))

	url := serveOneCycle(t)
	passes("Surges that recur in load:\n  - "+rule+"; next at").of(t, "explain web --server "+url)
	passes(`"rule":"every 13 days.*"nextRun":.*"height":2600,`).ofCall(t, url, "GetForecast", `{"workload": "web"}`)
}

func TestADroppedSurgeIsListedAndNotProvidedFor(t *testing.T) {
	importJobs(t, func(rule string) string { return fmt.Sprintf("drop_surges: [%q]", rule) })
	passes("seen 4 of 4 times; dropped").of(t, "forecast --config floorcast.yaml")
	passes(`the floor rises from 0 to \d:`).of(t, "serve --once")
}
