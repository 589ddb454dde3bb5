package calendar_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/floorcast/floorcast/forecast/calendar"
)

func sample(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/holidays.ics")
	require.NoError(t, err)
	return string(text)
}

func withList(t *testing.T, text string) *calendar.Calendar {
	t.Helper()
	list, err := calendar.ReadList(strings.NewReader(text))
	require.NoError(t, err)
	cal, err := calendar.New(nil, "", nil)
	require.NoError(t, err)
	return cal.With(list)
}

func TestHolidaysOfAFile(t *testing.T) {
	cal := withList(t, sample(t))
	for date, name := range map[string]string{
		"2025-10-20": "Diwali", "2025-10-21": "Diwali (day 2)", "2025-10-22": "",
		"2026-11-09": "Diwali (day 2)", "2026-11-10": "",
		"2026-01-26": "Republic Day", "2026-01-27": "", "2027-01-26": "", "2029-01-26": "Republic Day", "2030-01-26": "",
		"2026-06-01": "Founders, all of them", "2027-06-07": "", "2027-06-14": "Founders, all of them",
		"2026-09-01": "",
	} {
		assert.Equal(t, name, cal.Name(day(t, date)), date)
	}
	before, _ := cal.YearBefore(day(t, "2026-11-09"))
	assert.Equal(t, "2025-10-21", before.String())
}

func TestAFileAsPeopleSaveItIsTheSameCalendar(t *testing.T) {
	text := sample(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	want := withList(t, text).String()
	for _, saved := range []string{
		strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", " \r"),
		"\ufeff" + text, wide, "\n" + text + "\n\n", strings.Replace(text, "Repub", "Re\n pub", 1),
	} {
		assert.Equal(t, want, withList(t, saved).String())
	}
	assert.NotEqual(t, want, withList(t, strings.Replace(text, "20261108", "20261107", 1)).String())
}

func TestABadFileIsRefusedWithTheCause(t *testing.T) {
	text := sample(t)
	with := func(lines string) string {
		return "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Fair\n" + lines + "\nEND:VEVENT\nEND:VCALENDAR\n"
	}
	for want, bad := range map[string]string{
		"not a whole iCalendar file":                  "date,name\n2026-12-24,Christmas Eve\n",
		"does not end with END:VCALENDAR":             strings.TrimSuffix(text, "END:VCALENDAR\n"),
		"lists no holidays":                           "BEGIN:VCALENDAR\nEND:VCALENDAR\n",
		"over the limit of 4 MB":                      text + strings.Repeat(" ", 4<<20),
		`"Fair": DTSTART: "2026-12-24" is not a date`: with("DTSTART:2026-12-24"),
		"covers only a part of 2026-12-24":            with("DTSTART:20261224T120000Z\nDTEND:20261224T180000Z"),
		"covers only a part of 2026-12-25":            with("DTSTART:20261225T000000\nDURATION:PT1H"),
		"lasts 365 days":                              with("DTSTART:20260101\nDTEND:20270101"),
		"lasts -1 days":                               with("DTSTART:20260102\nDTEND:20260101"),
		"repeats yearly or monthly":                   with("DTSTART:20260102\nRRULE:FREQ=WEEKLY"),
		"no date fits it":                             with("DTSTART:20260102\nRRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"),
		"over the limit of 100000 days":               with("DTSTART:10000101\nRRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE"),
	} {
		_, err := calendar.ReadList(strings.NewReader(bad))
		assert.ErrorContains(t, err, want)
	}
}
