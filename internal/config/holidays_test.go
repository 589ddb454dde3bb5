package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

func TestHolidaysFromAFileBesideTheConfig(t *testing.T) {
	dir := t.TempDir()
	const fair = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Fair\nDTSTART;VALUE=DATE:20260310\nEND:VEVENT\nEND:VCALENDAR\n"
	for name, text := range map[string]string{"ours.ics": fair, "other.ics": fair, "broken.ics": "2026-03-10\n"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	load := func(holidays string) (*config.Config, error) {
		return config.Parse(filepath.Join(dir, "floorcast.yaml"), strings.NewReader(`sources: {main: {prometheus: {url: "http://prometheus.test"}}}
workloads:
  - name: web
    signals: [{query: load, capacity: 80}]
    days_off: [2026-03-11]
    holidays: `+holidays))
	}
	c, err := load("ours.ics")
	require.NoError(t, err)
	cal := c.Workloads[0].TrackerOptions(0).Calendar
	march10 := cal.Day(time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC))
	assert.Equal(t, []string{"", "Fair", "11 March"}, []string{cal.Name(march10 - 1), cal.Name(march10), cal.Name(march10 + 1)})

	spec := c.Specs[0]
	_, err = c.Admit(spec)
	require.NoError(t, err)
	spec.Holidays = filepath.Join(dir, "other.ics")
	_, err = c.Admit(spec)
	require.ErrorContains(t, err, "a file that the config does not name")

	_, err = load("gone.ics")
	require.ErrorContains(t, err, "floorcast.yaml:6: workloads[0].holidays: open ")
	_, err = load("broken.ics")
	require.ErrorContains(t, err, "broken.ics: it is not a whole iCalendar file")
}
