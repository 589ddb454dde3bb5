package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

func TestAnEventWithDaysRepeats(t *testing.T) {
	w := workload(t, `    timezone: America/New_York
    events:
      - {name: black friday, days: day after 4th thu of nov, like: 2026-11-27}
      - {name: close, days: last working day of dec, from: "22:00", to: "02:00", like: 2026-12-31, min: 9}`)
	var got []string
	from := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	for e := range schedule.Occurrences(w.Contract().Events, from, from.AddDate(1, 0, 0)) {
		const layout = "2006-01-02 15:04"
		got = append(got, e.From.Format(layout)+" to "+e.To.Format(layout)+" like "+e.Like.Format(layout))
	}
	assert.Equal(t, []string{
		"2027-11-26 05:00 to 2027-11-27 05:00 like 2026-11-27 05:00",
		"2028-01-01 03:00 to 2028-01-01 07:00 like 2027-01-01 03:00",
	}, got)
	assert.Len(t, w.TrackerOptions(0).EventsIn(from, from.AddDate(1, 0, 0)), 2)
}

func TestCalendarsThatCannotWorkAreRefused(t *testing.T) {
	for more, want := range map[string]string{
		`windows: [{days: feb 30, from: "08:00", to: "09:00", min: 3}]`:      `windows[0].days: is "30th of Feb", which never occurs`,
		`windows: [{days: 1-5, from: "08:00", to: "09:00", min: 3}]`:         `windows[0].days: "1-5" is not a rule for days`,
		`events: [{name: a, days: 6th mon, min: 3}]`:                         `events[0].days: is "6th Monday", which never occurs`,
		`events: [{name: a, days: every day, min: 3}]`:                       `events[0].days: is every day, all day`,
		`events: [{name: a, days: 1st, from: 2027-01-01, min: 3}]`:           `events[0].from: "2027-01-01" is not a time of day`,
		`events: [{name: a, from: 2027-01-01, to: 2027-01-01}]`:              `needs a min, a multiplier or a day that it is like`,
		`events: [{from: 2027-01-01, to: 2027-01-03, like: 2026-12-31}]`:     `events[0].like: must be a day that is over before the event starts`,
		`events: [{from: 2027-01-01, to: 2027-01-01, like: 2025-01-01}]`:     `events[0].like: 2025-01-01 will have left the store`,
		`events: [{from: 2027-01-01, to: 2027-01-01, like: "black friday"}]`: `events[0].like: "black friday" is not a time`,
		`drop_surges: [last working day]`:                                    `drop_surges[0]: "last working day" is not days and a time`,
	} {
		_, err := parse(base + "    " + more)
		require.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "floorcast.yaml:9: ")
	}
}
