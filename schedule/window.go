package schedule

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/recur"
)

const day = 24 * time.Hour

// A clock is a local clock's reading, as the time since it read midnight on 1 January 1970.
type clock struct {
	// Both are the present reading, except in an hour that the clock repeats: they then span
	// that hour, so that a window that starts or ends in it does not open twice.
	earliest, latest time.Duration
	// The clock is next put forward by jump, at the reading jumpAt.
	jumpAt, jump time.Duration
}

func readClock(now time.Time, loc *time.Location) clock {
	now = now.In(loc)
	reading := wall(now)
	c := clock{earliest: reading, latest: reading}
	start, end := now.ZoneBounds()
	if !start.IsZero() && now.Sub(start) < day {
		if before := wall(start.Add(-time.Second)); before >= reading {
			c.earliest, c.latest = wall(start), before
		}
	}
	if !end.IsZero() && end.Sub(now) < day {
		c.jumpAt = reading + end.Sub(now)
		c.jump = wall(end) - c.jumpAt
		c.earliest = min(c.earliest, wall(end))
	}
	return c
}

func wall(t time.Time) time.Duration { return recur.Reading(t, t.Location()) }

// until returns the time that passes before the clock shows the reading, or skips it.
func (c clock) until(reading time.Duration) time.Duration {
	if c.jump != 0 && reading >= c.jumpAt {
		reading = max(c.jumpAt, reading-c.jump)
	}
	return max(0, reading-c.latest)
}

// opensIn returns 0 while w is open, else the time until it opens, if that is by tomorrow.
func (w *Window) opensIn(c clock, holidays recur.Holidays) time.Duration {
	today := recur.DayOf(c.latest)
	for d := today - 1; d <= today+1; d++ {
		if from := time.Duration(d)*day + w.From; c.earliest < from+w.span().Length() && w.Days.Has(d, holidays) {
			return c.until(from)
		}
	}
	return math.MaxInt64
}

func (w *Window) span() recur.Span { return recur.Span{Days: w.Days, From: w.From, To: w.To} }
