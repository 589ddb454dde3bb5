// Package recur holds calendar rules, such as "last working day, 18:00". People write them for
// windows and events, and the surge memory finds them in history. Each prints as text that parses
// back to the same rule.
package recur

import (
	"math/bits"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
)

const (
	day = 24 * time.Hour

	// weekdayCycle is the days after which dates fall on the same weekdays again, from 1901 to 2099.
	weekdayCycle = 28*365 + 7
	// longestBreak is the most days off in a row over which a date is moved.
	longestBreak = 10
)

// Holidays knows the holidays and declared days off. A [*calendar.Calendar] is one.
type Holidays interface {
	Holiday(calendar.Day) bool
}

// Days is a set of dates that recurs. The zero value is every day. The fields apply in their order:
// "last working day of Dec" takes Monday to Friday, leaves out holidays, and takes the last of those.
type Days struct {
	Every int          // with 2 or more, only the days a multiple of that away from From
	From  calendar.Day // any one of those days

	Months   Set  // of time.Month; empty for all
	Weekdays Set  // of time.Weekday; empty for all
	Working  bool // holidays are left out, and have no position

	// With either, only these positions in the month, of the days chosen so far. 1 is the first
	// in First, and the last in Last.
	First, Last Set

	Offset       int  // days added to each date
	Move         Move // what becomes of a date that is no working day
	SkipHolidays bool
}

// A Move takes a date that is no working day to the nearest one that is.
type Move int8

// The moves. The zero Move leaves the date where it is.
const (
	Before Move = -1
	After  Move = 1
)

// A Set holds numbers from 0 to 31.
type Set uint32

// MonToFri is the working week.
const MonToFri Set = 0b0111110

// SetOf returns the set of the given numbers.
func SetOf[T ~int](numbers ...T) Set {
	var s Set
	for _, n := range numbers {
		s |= 1 << n
	}
	return s
}

// Has reports whether n is in s.
func (s Set) Has(n int) bool { return s>>n&1 == 1 }

// Len returns the size of s.
func (s Set) Len() int { return bits.OnesCount32(uint32(s)) }

func (s Set) allows(n int) bool { return s == 0 || s.Has(n) }

// Has reports whether d is one of the days.
func (r Days) Has(d calendar.Day, h Holidays) bool {
	if r.Move == 0 {
		return r.picks(d, h) && (!r.SkipHolidays || !h.Holiday(d))
	}
	if !working(d, h) {
		return false
	}
	for range longestBreak + 1 {
		if r.picks(d, h) {
			return true
		}
		if d -= calendar.Day(r.Move); working(d, h) {
			break
		}
	}
	return false
}

// picks reports whether d is one of the days before any is moved or skipped.
func (r Days) picks(d calendar.Day, h Holidays) bool {
	d -= calendar.Day(r.Offset)
	if r.Every > 1 && int(d-r.From)%r.Every != 0 || r.Months != 0 && !r.Months.Has(int(midnight(d).Month())) || !r.counts(d, h) {
		return false
	}
	if r.First|r.Last == 0 {
		return true
	}
	first, last := r.positions(d, h, bits.Len32(uint32(r.First)), bits.Len32(uint32(r.Last)))
	return r.First.Has(first) || r.Last.Has(last)
}

func (r Days) counts(d calendar.Day, h Holidays) bool {
	return r.Weekdays.allows(int(d.Weekday())) && (!r.Working || !h.Holiday(d))
}

// Positions returns the place of d in its month, from the start and from the end, among the days
// that Weekdays and Working choose. Both are 0 if d is not one of those.
func (r Days) Positions(d calendar.Day, h Holidays) (first, last int) {
	if !r.counts(d, h) {
		return 0, 0
	}
	return r.positions(d, h, 31, 31)
}

// positions stops counting at the given limits, since a holiday takes microseconds to look up.
func (r Days) positions(d calendar.Day, h Holidays, firstLimit, lastLimit int) (first, last int) {
	year, month, date := midnight(d).Date()
	length := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	count := func(days int, way calendar.Day, limit int) int {
		n := 1
		for at := d + way; days > 0 && n < limit; at, days = at+way, days-1 {
			if r.counts(at, h) {
				n++
			}
		}
		return n
	}
	return count(date-1, -1, firstLimit), count(length-date, 1, lastLimit)
}

// Occurs reports whether r has any day at all, as "30th of Feb" has not.
func (r Days) Occurs(h Holidays) bool {
	const year2020 = 50*365 + 12
	for d := range calendar.Day(weekdayCycle) {
		if r.Has(year2020+d, h) {
			return true
		}
	}
	return false
}

func working(d calendar.Day, h Holidays) bool { return MonToFri.Has(int(d.Weekday())) && !h.Holiday(d) }

// midnight returns the start of d in UTC, from which its date can be read.
func midnight(d calendar.Day) time.Time { return time.Unix(int64(d)*int64(day/time.Second), 0).UTC() }
