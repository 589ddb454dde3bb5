package forecast

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
)

// Surges returns the surges that t has seen recur. They are not in its forecasts, apart from those
// that its seasons hold. Only the model [Auto] remembers any.
func (t *Tracker) Surges() surge.Memory { return t.surges }

// surgesAt returns the memory at step end: a search at the last training in turn, and the runs since.
func (t *Tracker) surgesAt(s series.Series, end int) (surge.Memory, error) {
	if t.opts.Model != Auto {
		return surge.Memory{}, nil
	}
	m := t.surges
	if at := t.grid.time(end - mod(end-t.phase, t.trainingPeriod())); !at.Equal(m.Searched) {
		var err error
		if m, err = surge.Search(t.surgeOptions(), t.surgeHistory(s), at); err != nil {
			return m, err
		}
	}
	return m.Advance(t.surgeHistory(s), t.grid.time(end))
}

func (t *Tracker) surgeHistory(s series.Series) surge.History {
	var buffer []float64
	return func(from, to time.Time) (series.Series, error) {
		return t.ordinary(s, from, to, func(n int) []float64 {
			buffer = slices.Grow(buffer[:0], n)
			return buffer[:n]
		})
	}
}

func (t *Tracker) surgeOptions() surge.Options {
	return surge.Options{Step: t.opts.Step, Calendar: t.opts.Calendar, Dropped: t.opts.DropSurges}
}

// ordinary returns the usable samples of [from, to) outside events, from the first that is known.
func (t *Tracker) ordinary(s series.Series, from, to time.Time, buffer func(n int) []float64) (series.Series, error) {
	past, err := t.readHistory(s, from, to)
	oldest := past
	if len(oldest.Values) == 0 {
		oldest = s.Slice(from, to)
	}
	if err != nil || len(oldest.Values) == 0 {
		return series.Series{}, err
	}
	from = oldest.Start
	first := t.grid.index(from)
	values := t.opts.withoutEvents(t.grid, first, t.merge(buffer(t.grid.index(to)-first), past, s, first))
	return series.Series{Start: from, Step: t.grid.step, Values: values}, nil
}
