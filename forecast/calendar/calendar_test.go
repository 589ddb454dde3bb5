package calendar_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/calendar"
)

func TestHolidays(t *testing.T) {
	for _, c := range []struct {
		country, date string
		holiday       bool
	}{
		{"DE", "2026-04-03", true}, // Good Friday
		{"de", "2026-10-03", true},
		{"DE", "2026-01-06", false},
		{"DE-BY", "2026-01-06", true},
		{"US", "2026-11-26", true},
		{"US", "2026-07-03", true}, // for Saturday the 4th
		{"US", "2027-12-31", true}, // for a Saturday in the next year
		{"", "2026-12-24", true},   // listed below
		{"", "2026-12-25", false},
	} {
		cal, err := calendar.New(nil, c.country, []string{"2026-12-24"})
		require.NoError(t, err)
		at, err := time.Parse(time.DateOnly, c.date)
		require.NoError(t, err)
		assert.Equal(t, c.holiday, cal.Holiday(cal.Day(at)), "%s %s", c.country, c.date)
	}
}

func TestADayRunsFromLocalMidnight(t *testing.T) {
	auckland, err := time.LoadLocation("Pacific/Auckland")
	require.NoError(t, err)
	cal, err := calendar.New(auckland, "NZ", nil)
	require.NoError(t, err)
	midnight := time.Date(2026, 12, 24, 11, 0, 0, 0, time.UTC)
	assert.False(t, cal.Holiday(cal.Day(midnight.Add(-time.Second))))
	assert.True(t, cal.Holiday(cal.Day(midnight)))
	assert.Equal(t, time.Friday, cal.Day(midnight).Weekday())
}

func TestNilIsUTCWithNoHolidays(t *testing.T) {
	var cal *calendar.Calendar
	christmas := cal.Day(time.Date(2026, 12, 25, 23, 0, 0, 0, time.UTC))
	assert.Equal(t, "2026-12-25", christmas.String())
	assert.False(t, cal.Holiday(christmas))
}

func TestBadInputNamesTheWayOut(t *testing.T) {
	_, err := calendar.New(nil, "UK", nil)
	require.ErrorContains(t, err, "GB")
	_, err = calendar.New(nil, "", []string{"24.12.2026"})
	require.ErrorContains(t, err, "write it as 2026-12-24")
}

func day(t *testing.T, date string) calendar.Day {
	t.Helper()
	at, err := time.Parse(time.DateOnly, date)
	require.NoError(t, err)
	return (*calendar.Calendar)(nil).Day(at)
}

func TestTheSameHolidayAYearBefore(t *testing.T) {
	for _, c := range []struct{ country, date, before string }{
		{"US", "2026-11-26", "2025-11-27"},
		{"US", "2029-01-01", "2028-01-01"},
		{"DE", "2025-04-18", "2024-03-29"}, // Good Friday
		{"US", "2027-07-05", "2026-07-03"}, // both stand in for the 4th
		{"US", "2026-07-03", ""},           // which was on a Friday in 2025
		{"US", "2026-11-25", ""},
		{"", "2026-12-24", "2025-12-24"},
		{"", "2026-12-31", ""},
	} {
		cal, err := calendar.New(nil, c.country, []string{"2025-12-24", "2026-12-24", "2026-12-31"})
		require.NoError(t, err)
		before, ok := cal.YearBefore(day(t, c.date))
		if assert.Equal(t, c.before != "", ok, c.date) && ok {
			assert.Equal(t, c.before, before.String())
		}
	}
}
