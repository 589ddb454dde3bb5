// Package calendar knows a workload's local days: its clock, through daylight-saving changes,
// and its holidays. Zone data is built in, so it works in an image that has none.
package calendar

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for time.LoadLocation where the system has no zone files

	"github.com/rickar/cal/v2"
)

const secondsPerDay = 24 * 60 * 60

// A Day is a local date, counted from 1 January 1970.
type Day int

// Weekday returns the day of the week.
func (d Day) Weekday() time.Weekday { return time.Weekday((d%7 + 7 + Day(time.Thursday)) % 7) }

// String returns the date as 2026-12-24.
func (d Day) String() string { return d.utc().Format(time.DateOnly) }

func (d Day) dayAndMonth() string { return d.utc().Format("2 January") }

func (d Day) utc() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// dayOf returns the date that t shows in its own location.
func dayOf(t time.Time) Day {
	_, offset := t.Zone()
	return Day(math.Floor(float64(t.Unix()+int64(offset)) / secondsPerDay))
}

// A Calendar is a time zone with holidays. It never changes, so it is safe for concurrent use.
// A nil *Calendar is UTC with no holidays.
type Calendar struct {
	loc     *time.Location
	country string
	public  []*cal.Holiday
	dates   []Day // sorted
	list    *List
}

// New returns the calendar of loc (UTC if nil) with the public holidays of country (a code from
// [Countries] in either case, or "" for none) and the given dates, each written as 2026-12-24.
func New(loc *time.Location, country string, dates []string) (*Calendar, error) {
	c := &Calendar{loc: loc, country: strings.ToUpper(country)}
	if c.country != "" {
		var ok bool
		if c.public, ok = countries[c.country]; !ok {
			return nil, fmt.Errorf("no holidays are known for %q: name an iCalendar file that ends in .ics, list the dates, or use one of %s",
				country, strings.Join(Countries(), ", "))
		}
	}
	for _, date := range dates {
		t, err := time.Parse(time.DateOnly, date)
		if err != nil {
			return nil, fmt.Errorf("holiday %q is not a date: write it as 2026-12-24", date)
		}
		c.dates = append(c.dates, dayOf(t))
	}
	slices.Sort(c.dates)
	return c, nil
}

// Countries lists the codes that [New] accepts: countries such as DE, and regions such as DE-BY.
func Countries() []string { return slices.Sorted(maps.Keys(countries)) }

// Location returns the time zone.
func (c *Calendar) Location() *time.Location {
	if c == nil || c.loc == nil {
		return time.UTC
	}
	return c.loc
}

// Day returns the local date at t.
func (c *Calendar) Day(t time.Time) Day { return dayOf(t.In(c.Location())) }

// Midnight returns the start of day d.
func (c *Calendar) Midnight(d Day) time.Time {
	year, month, day := d.utc().Date()
	return time.Date(year, month, day, 0, 0, 0, 0, c.Location())
}

// With returns c with the holidays of l as well. A nil l adds none.
func (c *Calendar) With(l *List) *Calendar {
	with := *c
	with.list = l
	return &with
}

// Holiday reports whether d is a holiday, or the day off that is given for one on a weekend.
func (c *Calendar) Holiday(d Day) bool { return c.Name(d) != "" }

// Name returns the name of the holiday on d, or "" if there is none. The day off for a holiday
// on a weekend has a name of its own, and a listed date is named by its day and month.
func (c *Calendar) Name(d Day) string {
	if c == nil {
		return ""
	}
	// The day off may lie in another year: 31 December stands in for a Saturday 1 January.
	first, last := (d - 7).utc().Year(), (d + 7).utc().Year()
	var dayOff string
	for _, h := range c.public {
		for year := first; year <= last; year++ {
			switch actual, observed := h.Calc(year); {
			case actual.IsZero():
			case dayOf(actual) == d:
				return h.Name
			case dayOf(observed) == d:
				dayOff = h.Name + " (observed)"
			}
		}
	}
	if dayOff != "" {
		return dayOff
	}
	if c.list != nil && c.list.names[d] != "" {
		return c.list.names[d]
	}
	if _, ok := slices.BinarySearch(c.dates, d); ok {
		return d.dayAndMonth()
	}
	return ""
}

// maxDrift is how many days a holiday may move from one year to the next. Easter moves by up to 35.
const maxDrift = 40

// MaxYear is the furthest that [Calendar.YearBefore] goes back.
const MaxYear = (365 + maxDrift) * 24 * time.Hour

// YearBefore returns the holiday of the same name as d's that is nearest to a year before it.
func (c *Calendar) YearBefore(d Day) (before Day, ok bool) {
	name := c.Name(d)
	for drift := Day(0); name != "" && drift <= maxDrift; drift++ {
		for _, before := range [...]Day{d - 365 - drift, d - 365 + drift} {
			if c.Name(before) == name {
				return before, true
			}
		}
	}
	return 0, false
}

// String describes c. Two calendars with the same description behave alike.
func (c *Calendar) String() string {
	parts := []string{c.Location().String()}
	if c != nil {
		if c.country != "" {
			parts = append(parts, c.country)
		}
		if c.list != nil {
			parts = append(parts, fmt.Sprintf("iCalendar %08x", c.list.sum))
		}
		for _, d := range c.dates {
			parts = append(parts, d.String())
		}
	}
	return strings.Join(parts, " ")
}
