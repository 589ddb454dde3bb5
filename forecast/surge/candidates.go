package surge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
)

// neighbours is how many surges on each side of the seed suggest an interval.
const neighbours = 4

// periods returns a day, and the whole and half hours that lie between the seed and the surges near it.
func (t *trial) periods() []time.Duration {
	periods := []time.Duration{day}
	at, _ := slices.BinarySearch(t.peers, t.seed)
	for _, i := range t.peers[max(0, at-neighbours):min(len(t.peers), at+neighbours+1)] {
		gap := (t.clock.readings[i] - t.at).Abs()
		for _, p := range []time.Duration{gap.Round(time.Hour), gap.Round(time.Hour / 2)} {
			if p%day != 0 && p < 7*day && !slices.Contains(periods, p) {
				periods = append(periods, p)
			}
		}
	}
	return periods
}

// candidates returns the sets of days that are worth scoring, given the days that have a surge at the seed's time.
func (t *trial) candidates(every time.Duration, seen []calendar.Day) []recur.Days {
	all := []recur.Days{{}}
	if day%every != 0 {
		return all
	}
	today := recur.DayOf(t.at)
	all = append(all,
		recur.Days{Weekdays: recur.MonToFri},
		recur.Days{Weekdays: recur.MonToFri, Working: true},
		recur.Days{Weekdays: recur.SetOf(today.Weekday())},
		recur.Days{Weekdays: usualWeekdays(today, seen)},
	)
	if every == day {
		all = append(all, intervals(today, seen)...)
	}
	if every == day && seen[len(seen)-1]-seen[0] >= 28 {
		all = append(all, t.monthly(today, seen)...)
	}
	var distinct []recur.Days
	for _, days := range all {
		if !slices.Contains(distinct, days) && days.Weekdays.Len() < 7 && days.Has(today, &t.days) {
			distinct = append(distinct, days)
		}
	}
	return distinct
}

// near returns the days of seen, which is sorted, within reach of today.
func near(today calendar.Day, seen []calendar.Day, reach calendar.Day) []calendar.Day {
	from, _ := slices.BinarySearch(seen, today-reach)
	to, _ := slices.BinarySearch(seen, today+reach+1)
	return seen[from:to]
}

// usual reports whether something that was seen n times belongs with what was seen ownCount times.
func usual(n, ownCount int) bool { return n >= 2 && 5*n >= 3*ownCount }

func usualWeekdays(today calendar.Day, seen []calendar.Day) recur.Set {
	var counts [7]int
	for _, d := range near(today, seen, 8*7) {
		counts[d.Weekday()]++
	}
	set := recur.SetOf(today.Weekday())
	for weekday, n := range counts {
		if usual(n, counts[today.Weekday()]) {
			set |= recur.SetOf(weekday)
		}
	}
	return set
}

// intervals returns "every n days" for the gaps between today and the days near it.
func intervals(today calendar.Day, seen []calendar.Day) []recur.Days {
	var all []recur.Days
	at, _ := slices.BinarySearch(seen, today)
	for _, d := range seen[max(0, at-neighbours):min(len(seen), at+neighbours+1)] {
		if n := max(d-today, today-d); n > 1 && n != 7 {
			all = append(all, recur.Days{Every: int(n), From: today % n})
		}
	}
	return all
}

const (
	// monthlyReach is how far from the seed other days show which places in a month go together.
	monthlyReach = 200
	// furthestFromEnd is the largest n of an "nth last" day that is tried.
	furthestFromEnd = 7
)

// monthly returns the rules by a place in the month that may pass through today.
func (t *trial) monthly(today calendar.Day, seen []calendar.Day) []recur.Days {
	var all []recur.Days
	seen = near(today, seen, monthlyReach)
	kinds := []recur.Days{{}, {Weekdays: recur.SetOf(today.Weekday())}, {Weekdays: recur.MonToFri, Working: true}, {Weekdays: recur.MonToFri}}
	for _, kind := range kinds {
		all = append(all, t.places(kind, today, seen)...)
	}
	// A payday on the 25th may be seen on Friday the 23rd, or after a holiday on Tuesday the 28th.
	for d := today - 4; d <= today+4; d++ {
		date, _ := recur.Days{}.Positions(d, &t.days)
		all = append(all, recur.Days{First: recur.SetOf(date), Move: recur.Before}, recur.Days{First: recur.SetOf(date), Move: recur.After})
	}
	rare := func(days recur.Days) bool {
		has := t.days.of(days)
		return !has(today) || count(seen, has) < leastRuns
	}
	all = slices.DeleteFunc(all, rare)
	month := int(time.Unix(0, 0).UTC().Add(t.at).Month()) - 1
	for _, days := range all {
		for _, apart := range []int{2, 3} {
			days.Months = 0
			for m := month % apart; m < 12; m += apart {
				days.Months |= recur.SetOf(m + 1)
			}
			all = append(all, days)
		}
	}
	return slices.DeleteFunc(all, rare)
}

// places returns today's place among the days of a kind, from the start and from the end of the
// month, and then each of those together with the other places that are as usual.
func (t *trial) places(kind recur.Days, today calendar.Day, seen []calendar.Day) []recur.Days {
	type place struct {
		first, last recur.Set
		days        []calendar.Day
	}
	positions := t.days.positions(kind)
	var fromStart, fromEnd [32]place
	for _, d := range seen {
		first, last := positions(d)
		if first > 0 {
			fromStart[first] = place{first: recur.SetOf(first), days: append(fromStart[first].days, d)}
		}
		if last > 0 && last <= furthestFromEnd {
			fromEnd[last] = place{last: recur.SetOf(last), days: append(fromEnd[last].days, d)}
		}
	}
	others := make([]*place, 0, 2*len(fromStart))
	for _, places := range [][]place{fromStart[:], fromEnd[:]} {
		for n := range places {
			if len(places[n].days) >= 2 { // fewer are never usual
				others = append(others, &places[n])
			}
		}
	}
	slices.SortStableFunc(others, func(a, b *place) int { return cmp.Compare(len(b.days), len(a.days)) })

	var all []recur.Days
	first, last := positions(today)
	for _, own := range []place{fromStart[first], fromEnd[last]} {
		if len(own.days) < 2 {
			continue
		}
		kind.First, kind.Last = own.first, own.last
		all = append(all, kind)
		covered := slices.Clone(own.days)
		for _, p := range others {
			if usual(count(p.days, func(d calendar.Day) bool { return !slices.Contains(covered, d) }), len(own.days)) {
				kind.First, kind.Last, covered = kind.First|p.first, kind.Last|p.last, append(covered, p.days...)
			}
		}
		all = append(all, kind)
	}
	return all
}

func count[T any](values []T, counts func(T) bool) int {
	n := 0
	for _, v := range values {
		if counts(v) {
			n++
		}
	}
	return n
}

// complexity is roughly the log of how many times rarer a rule is among real jobs than "every day".
func complexity(r recur.Rule) float64 {
	var c float64
	add := func(applies bool, cost float64) {
		if applies {
			c += cost
		}
	}
	days := r.Days
	places := days.First.Len() + days.Last.Len()
	add(r.UTC, 0.1)
	add(r.Every != 0, 1)
	add(r.Every != 0 && day%r.Every != 0, 1.5)
	add(r.Every%time.Hour != 0, 1)
	add(days.Every != 0, 2)
	add(days.Every%7 != 0, 1)
	add(days.Weekdays != 0, 0.5)
	add(days.Weekdays.Len() > 1 && days.Weekdays != recur.MonToFri, 1.5)
	add(days.Weekdays == recur.MonToFri && !days.Working, 0.1) // where they do not differ, people say "working day"
	add(places > 0, 1.5*float64(places))
	add(days.Last > recur.SetOf(1) || days.Weekdays != 0 && days.First >= recur.SetOf(6), 1.5)
	add(days.Move != 0, 1.2)
	add(days.Months != 0, 1.5)
	return c
}

// freedom is the log of how many intervals as short as r's there are. An interval is taken from the
// surges themselves, so that two of them always fit it.
func freedom(r recur.Rule) float64 {
	if r.Days.Every%7 == 0 {
		return math.Log(max(1, float64(r.Days.Every/7), r.Every.Hours()))
	}
	return math.Log(float64(r.Days.Every))
}
