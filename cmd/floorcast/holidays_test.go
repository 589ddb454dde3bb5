package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheHolidaysFlagTakesAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("ours.ics", []byte("BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Fair\nDTSTART;VALUE=DATE:20260202\nEND:VEVENT\nEND:VCALENDAR\n"), 0o600))
	config := filepath.Join(t.TempDir(), "floorcast.yaml")
	require.NoError(t, os.WriteFile(config, []byte(`sources: {main: {prometheus: {url: "http://prometheus.test"}}}
workloads: [{name: web, step: 1h, signals: [{query: load, capacity: 80}]}]`), 0o600))
	for _, flags := range [][]string{nil, {"--config", config}} {
		status, stdout, stderr := forecastCSV(t, forecastRows("web", 28*24), append(flags, "--holidays", "ours.ics")...)
		require.Zero(t, status, stderr)
		assert.Contains(t, stdout, "holiday: Fair, 2026-02-02, has not been seen before")
	}
	status, _, stderr := forecastCSV(t, forecastRows("web", 48), "--holidays", "gone.ics")
	assert.Equal(t, 2, status)
	assert.Contains(t, stderr, "--holidays: open gone.ics")
}
