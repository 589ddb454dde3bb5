package recur

import (
	"cmp"
	"iter"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
)

// Reading returns what the clock of loc shows at t, as the time since it showed midnight on
// 1 January 1970.
func Reading(t time.Time, loc *time.Location) time.Duration {
	_, offset := t.In(loc).Zone()
	return time.Duration(t.Unix()+int64(offset)) * time.Second
}

// DayOf returns the date of a clock's reading.
func DayOf(reading time.Duration) calendar.Day { return calendar.Day(floorDiv(reading, day)) }

// Instant returns the time at which the clock of loc shows the reading. Where the clock skips or
// repeats it, that is by the offset on one side of the change.
func Instant(reading time.Duration, loc *time.Location) time.Time {
	return time.Date(1970, 1, 1, 0, 0, int(reading/time.Second), 0, loc).UTC()
}

// A Rule is a set of moments that recurs: the readings At + k×Every of a clock, on Days.
type Rule struct {
	Days  Days
	At    time.Duration
	Every time.Duration // 0 for a day
	UTC   bool          // by UTC, and not by the calendar's clock
}

// Location returns the zone of the rule's clock.
func (r Rule) Location(c *calendar.Calendar) *time.Location {
	if r.UTC {
		return time.UTC
	}
	return c.Location()
}

// Between yields the moments of r in [from, to), in order.
func (r Rule) Between(c *calendar.Calendar, from, to time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		loc, every := r.Location(c), cmp.Or(r.Every, day)
		const clockChange = 2 * time.Hour // the largest
		last := Reading(to, loc) + clockChange
		for at := r.At + floorDiv(Reading(from, loc)-clockChange-r.At, every)*every; at < last; at += every {
			if !r.Days.Has(DayOf(at), c) {
				continue
			}
			if t := Instant(at, loc); !t.Before(from) && t.Before(to) {
				if !yield(t) {
					return
				}
				from = t.Add(1) // a skipped hour has the same instant as its neighbour
			}
		}
	}
}

// Next returns the first moment of r at or after from, or the zero time if there is none.
func (r Rule) Next(c *calendar.Calendar, from time.Time) time.Time {
	for t := range r.Between(c, from, from.Add(weekdayCycle*day)) {
		return t
	}
	return time.Time{}
}

// A Span is a stretch of the local clock on each of Days. One whose To is not after its From crosses
// midnight, and belongs to the day on which it starts. So with neither it is the whole day.
type Span struct {
	Days     Days
	From, To time.Duration // counted from 00:00
	Calendar *calendar.Calendar
}

// Length returns how far the clock moves during s.
func (s Span) Length() time.Duration {
	if s.To <= s.From {
		return s.To + day - s.From
	}
	return s.To - s.From
}

// Between yields the occurrences of s that overlap [from, to), in order.
func (s Span) Between(from, to time.Time) iter.Seq[series.Range] {
	return func(yield func(series.Range) bool) {
		c := s.Calendar
		for d, last := c.Day(from)-1, c.Day(to); d <= last; d++ {
			start := time.Duration(d)*day + s.From
			r := series.Range{From: Instant(start, c.Location()), To: Instant(start+s.Length(), c.Location())}
			if r.To.After(from) && r.From.Before(to) && r.To.After(r.From) && s.Days.Has(d, c) && !yield(r) {
				return
			}
		}
	}
}

func floorDiv(a, b time.Duration) time.Duration {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
