package recur_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
)

func berlin(t testing.TB) *calendar.Calendar {
	loc, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	c, err := calendar.New(loc, "DE", []string{"2026-04-30"})
	require.NoError(t, err)
	return c
}

// 1 April 2026 is a Wednesday. 3 and 6 April, 1, 14 and 25 May are holidays, and 30 April is a day off.
var april = time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)

func TestDays(t *testing.T) {
	c := berlin(t)
	for _, tc := range []struct{ written, printed, first string }{
		{"", "every day", "04-01 04-02"},
		{"Mon - Fri", "Mon-Fri", "04-01 04-02 04-03 04-06"},
		{"weekends, wed", "Wed and Sat and Sun", "04-01 04-04 04-05 04-08"},
		{"fri-mon", "Mon and Fri-Sun", "04-03 04-04 04-05 04-06 04-10"},
		{"fridays", "every Friday", "04-03 04-10"},
		{"business days", "working days", "04-01 04-02 04-07"},
		{"mon-sat except holidays", "Mon-Sat except holidays", "04-01 04-02 04-04 04-07"},
		{"the 1st and the 15th", "1st and 15th of the month", "04-01 04-15 05-01"},
		{"31st", "31st of the month", "05-31 07-31"},
		{"15th, last day of each month", "15th and last day", "04-15 04-30 05-15 05-31"},
		{"2nd-last day", "2nd last day", "04-29 05-30"},
		{"second Tuesday", "2nd Tuesday", "04-14 05-12"},
		{"1st and 3rd mon", "1st and 3rd Monday", "04-06 04-20 05-04"},
		{"1st mon except holidays", "1st Monday except holidays", "05-04 06-01"},
		{"last fri", "last Friday", "04-24 05-29"},
		{"last working day", "last working day", "04-29 05-29 06-30"},
		{"last weekday", "last weekday", "04-30 05-29"},
		{"1st-3rd working days", "1st-3rd working day", "04-01 04-02 04-07 05-04"},
		{"last day of mar,jun,sep,dec", "last day of Mar and Jun and Sep and Dec", "06-30 09-30 12-31 03-31"},
		{"dec 24-26", "24th-26th of Dec", "12-24 12-25 12-26 12-24"},
		{"24 December", "24th of Dec", "12-24 12-24"},
		{"weekends in nov-feb", "Sat and Sun of Jan and Feb and Nov and Dec", "11-01 11-07"},
		{"the day after the 4th thu of nov", "day after 4th Thursday of Nov", "11-27 11-26"},
		{"2 days before 1st", "2 days before 1st of the month", "04-29 05-30"},
		{"25th or the working day before", "25th of the month or the working day before", "04-24 05-22 06-25"},
		{"3rd, or the working day after", "3rd of the month or the working day after", "04-07 05-04 06-03"},
		{"every 2 weeks from 2026-04-24", "every 2 weeks from Friday 2026-04-24", "04-10 04-24 05-08"},
		{"every 10 days from 2026-03-30", "every 10 days from 2026-03-30", "04-09 04-19"},
	} {
		t.Run(tc.written, func(t *testing.T) {
			days, err := recur.ParseDays(tc.written)
			require.NoError(t, err)
			assert.Equal(t, tc.printed, days.String())
			again, err := recur.ParseDays(tc.printed)
			require.NoError(t, err)
			assert.Equal(t, days, again)
			require.True(t, days.Occurs(c))

			var first []string
			for d := c.Day(april); len(first) < len(strings.Fields(tc.first)); d++ {
				if days.Has(d, c) {
					first = append(first, d.String()[5:])
				}
			}
			assert.Equal(t, tc.first, strings.Join(first, " "))
		})
	}
}

func TestTextThatIsNoRuleIsRefused(t *testing.T) {
	for _, text := range []string{
		"1-5", "15", "mo", "mon-", "32nd", "0th", "1st mon-fri", "every 2 weeks", "every 0 days from 2026-01-01",
		"every 2 weeks from Monday 2026-04-24", "dec 24 of nov", "1st of smarch", "the", "except holidays",
	} {
		_, err := recur.ParseDays(text)
		assert.ErrorContains(t, err, "is not a rule for days", text)
	}
}

func TestSomeRulesNeverOccur(t *testing.T) {
	for text, occurs := range map[string]bool{
		"feb 30": false, "31st of apr,jun": false, "6th mon": false, "24th working day": false, "dec 25 except holidays": false,
		"feb 29": true, "5th mon of feb": true, "23rd working day": true,
	} {
		days, err := recur.ParseDays(text)
		require.NoError(t, err)
		assert.Equal(t, occurs, days.Occurs(berlin(t)), text)
	}
	_, err := recur.ParseRule("feb 30, 09:00")
	assert.ErrorContains(t, err, "never occurs")
}

func TestRulesThroughAClockChange(t *testing.T) {
	from := time.Date(2026, 3, 28, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"every day, 09:00":                         "28 08:00, 29 07:00",
		"every day, 09:00 UTC":                     "28 09:00, 29 09:00",
		"every day, 02:30":                         "28 01:30, 29 01:30",
		"every Sunday, every 12 hours from 01:00":  "29 00:00, 29 11:00",
		"every 17 hours from 2026-03-27 12:00 UTC": "28 05:00, 28 22:00, 29 15:00",
	} {
		r, err := recur.ParseRule(text)
		require.NoError(t, err)
		assert.Equal(t, text, r.String())
		var got []string
		for at := range r.Between(berlin(t), from, from.Add(47*time.Hour)) {
			got = append(got, at.Format("02 15:04"))
		}
		assert.Equal(t, want, strings.Join(got, ", "), text)
	}

	hourly := recur.Rule{Every: time.Hour}
	assert.Len(t, slices.Collect(hourly.Between(berlin(t), from, from.Add(48*time.Hour))), 48, "the skipped hour does not come twice")
}

func FuzzParseRule(f *testing.F) {
	f.Add("3 days after 1st,2nd last mon of jan-mar or the working day before except holidays, every 1.5 hours from 01:00 utc")
	f.Add("every 3 weeks from 2026-01-01, 25:00")
	c := berlin(f)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := recur.ParseRule(text)
		if err != nil {
			return
		}
		again, err := recur.ParseDays(r.Days.String())
		require.NoError(t, err)
		for d := c.Day(april); d < c.Day(april)+60; d++ {
			require.Equal(t, r.Days.Has(d, c), again.Has(d, c), r.Days)
		}
	})
}

func ExampleParseRule() {
	rule, _ := recur.ParseRule("last working day, 18:00")
	fmt.Println(rule.Next(nil, time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)))
	// Output: 2026-05-29 18:00:00 +0000 UTC
}
