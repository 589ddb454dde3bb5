package schedule

import (
	"math"
	"slices"
	"time"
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
	if loc == nil {
		loc = time.UTC
	}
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

func wall(t time.Time) time.Duration {
	_, offset := t.Zone()
	return time.Duration(t.Unix()+int64(offset)) * time.Second
}

// until returns the time that passes before the clock shows the reading, or skips it.
func (c clock) until(reading time.Duration) time.Duration {
	if c.jump != 0 && reading >= c.jumpAt {
		reading = max(c.jumpAt, reading-c.jump)
	}
	return max(0, reading-c.latest)
}

// opensIn returns 0 while w is open, else the time until it opens, if that is by tomorrow.
func (w *Window) opensIn(c clock) time.Duration {
	today := c.latest / day
	for d := today - 1; d <= today+1; d++ {
		weekday := time.Weekday((d + 4) % 7) // day 0 was a Thursday
		if len(w.Days) > 0 && !slices.Contains(w.Days, weekday) {
			continue
		}
		if from := d*day + w.From; c.earliest < from+w.length() {
			return c.until(from)
		}
	}
	return math.MaxInt64
}

func (w *Window) length() time.Duration {
	if w.To <= w.From {
		return w.To + day - w.From
	}
	return w.To - w.From
}
