package surge

import (
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
)

// tableMargin covers the days that a rule looks at around its own.
const tableMargin = 45

// A dayTable remembers what a search asks about the days of a history, since it asks again and again.
type dayTable struct {
	first    calendar.Day
	holidays []bool
	rules    map[recur.Days][]answer
	places   map[recur.Days][]position
}

type answer struct{ known, yes bool }

type position struct {
	known       bool
	first, last int
}

func newDayTable(load series.Series, c *calendar.Calendar) dayTable {
	t := dayTable{first: c.Day(load.Start) - tableMargin, rules: map[recur.Days][]answer{}, places: map[recur.Days][]position{}}
	for d, last := t.first, c.Day(load.End())+tableMargin; d <= last; d++ {
		t.holidays = append(t.holidays, c.Holiday(d))
	}
	return t
}

func (t *dayTable) Holiday(d calendar.Day) bool {
	return d >= t.first && int(d-t.first) < len(t.holidays) && t.holidays[d-t.first]
}

// of returns [recur.Days.Has] for the days of the history.
func (t *dayTable) of(days recur.Days) func(calendar.Day) bool {
	answers, ok := t.rules[days]
	if !ok {
		answers = make([]answer, len(t.holidays))
		t.rules[days] = answers
	}
	return func(d calendar.Day) bool {
		a := &answers[d-t.first]
		if !a.known {
			*a = answer{true, days.Has(d, t)}
		}
		return a.yes
	}
}

// positions returns [recur.Days.Positions] for the days of the history.
func (t *dayTable) positions(kind recur.Days) func(calendar.Day) (first, last int) {
	places, ok := t.places[kind]
	if !ok {
		places = make([]position, len(t.holidays))
		t.places[kind] = places
	}
	return func(d calendar.Day) (int, int) {
		p := &places[d-t.first]
		if !p.known {
			p.first, p.last = kind.Positions(d, t)
			p.known = true
		}
		return p.first, p.last
	}
}
