package schedule

import (
	"iter"
	"time"

	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
)

// An Event is a span of unusual load, such as a launch or a sale. It is dated, or it repeats.
type Event struct {
	Name string
	series.Range
	Repeat *recur.Span // stands in for the range

	Multiplier float64   // of the ordinary forecast; 0 for none
	Like       time.Time // the moment of history from which load went as it will from the event's start; zero for none
	Min        int
}

// Occurrences yields a dated event for each occurrence of events that overlaps [from, to).
func Occurrences(events []Event, from, to time.Time) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for _, e := range events {
			if e.Repeat == nil {
				if e.From.Before(to) && e.To.After(from) && !yield(e) {
					return
				}
				continue
			}
			for r := range e.Repeat.Between(from, to) {
				dated := e
				if dated.Range = r; e.Like.Add(r.To.Sub(r.From)).After(r.From) {
					dated.Like = time.Time{} // it is that very time, or an earlier one, as in a backtest
				}
				if !yield(dated) {
					return
				}
			}
		}
	}
}

// During reports whether any of the events overlaps [from, to).
func During(events []Event, from, to time.Time) bool {
	for range Occurrences(events, from, to) {
		return true
	}
	return false
}

// next returns the first occurrence of e that starts at or after from, if there is one within a
// year or e is dated.
func (e Event) next(from time.Time) (Event, bool) {
	if e.Repeat == nil {
		return e, !e.From.Before(from)
	}
	for r := range e.Repeat.Between(from, from.Add(366*day)) {
		if e.Range = r; !r.From.Before(from) {
			return e, true
		}
	}
	return e, false
}
