package recur

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// String returns r as [ParseDays] reads it.
func (r Days) String() string {
	text := r.choice()
	if r.Months != 0 {
		text += " of " + list(r.Months, 1, 12, func(m int) string { return time.Month(m).String()[:3] })
	} else if r.First != 0 && r.Last == 0 && r.Weekdays == 0 {
		text += " of the month"
	}
	switch n := max(r.Offset, -r.Offset); {
	case n == 1:
		text = fmt.Sprintf("day %s %s", Move(r.Offset), text)
	case n > 1:
		text = fmt.Sprintf("%d days %s %s", n, Move(r.Offset/n), text)
	}
	if r.Move != 0 {
		text += " or the working day " + r.Move.String()
	}
	if r.SkipHolidays {
		text += " except holidays"
	}
	return text
}

func (m Move) String() string {
	if m == Before {
		return "before"
	}
	return "after"
}

// choice names the days within a month.
func (r Days) choice() string {
	weekdays := list(r.Weekdays|r.Weekdays<<7, 1, 7, func(d int) string {
		name := time.Weekday(d % 7).String()
		if r.Weekdays.Len() > 1 {
			return name[:3]
		}
		return name
	})
	switch {
	case r.Every > 1 && r.Every%7 == 0:
		return fmt.Sprintf("every %d weeks from %s %s", r.Every/7, r.From.Weekday(), r.From)
	case r.Every > 1:
		return fmt.Sprintf("every %d days from %s", r.Every, r.From)
	case r.First|r.Last != 0:
		return r.places(weekdays)
	case r.Working:
		return "working days"
	case r.Weekdays == 0:
		return "every day"
	case r.Weekdays.Len() == 1:
		return "every " + weekdays
	}
	return weekdays
}

func (r Days) places(weekday string) string {
	var places []string
	if r.First != 0 {
		places = append(places, list(r.First, 1, 31, ordinal))
	}
	for n := 31; n > 1; n-- {
		if r.Last.Has(n) {
			places = append(places, ordinal(n)+" last")
		}
	}
	if r.Last.Has(1) {
		places = append(places, "last")
	}
	text := strings.Join(places, " and ")
	switch {
	case r.Working:
		return text + " working day"
	case r.Weekdays == MonToFri:
		return text + " weekday"
	case r.Weekdays != 0:
		return text + " " + weekday
	case r.Last != 0:
		return text + " day"
	}
	return text
}

// list names the members of s from low to high, with a range for three or more in a row.
func list(s Set, low, high int, name func(int) string) string {
	var parts []string
	for n := low; n <= high; n++ {
		if !s.Has(n) {
			continue
		}
		end := n
		for end < high && s.Has(end+1) {
			end++
		}
		part := name(n)
		if end > n+1 {
			part, n = part+"-"+name(end), end
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " and ")
}

func ordinal(n int) string {
	if last := n % 10; last >= 1 && last <= 3 && n/10 != 1 {
		return strconv.Itoa(n) + [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + "th"
}

// String returns r as [ParseRule] reads it. Hours that do not divide a day name one of their moments:
// the one at At.
func (r Rule) String() string {
	days, clock := r.Days.String()+", ", timeOfDay(r.At%day)
	if r.Every != 0 {
		if day%r.Every != 0 {
			clock = DayOf(r.At).String() + " " + clock
		}
		if r.Days == (Days{}) {
			days = ""
		}
		every := "hour"
		if r.Every != time.Hour {
			every = fmt.Sprintf("%g hours", r.Every.Hours())
		}
		clock = "every " + every + " from " + clock
	}
	if r.UTC {
		clock += " UTC"
	}
	return days + clock
}

// String returns s as in "last working day, 18:00 to 20:00".
func (s Span) String() string {
	return fmt.Sprintf("%s, %s to %s", s.Days, timeOfDay(s.From), timeOfDay(cmp.Or(s.To, day)))
}

func timeOfDay(d time.Duration) string {
	return fmt.Sprintf("%02d:%02d", d/time.Hour, d%time.Hour/time.Minute)
}
