package forecast

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// By default every third refit, and so one a day, trains the weights and
// searches all history for surges. The others only renew the profiles, which takes a tenth of the time.
const refitsPerTraining = 3

func (t *Tracker) period() int { return t.grid.steps(t.opts.Refit) }

func (t *Tracker) trainingPeriod() int { return int(t.opts.Training/t.opts.Refit) * t.period() }

func (t *Tracker) boundaryAt(i int) int { return i - mod(i-t.phase, t.period()) }

// tableEnd returns the step up to which a fit must hold profiles.
func (t *Tracker) tableEnd(boundary int) int {
	return boundary + t.period() + t.grid.steps(t.opts.Reach) + 1
}

// refit brings t to step end, from the last boundary before it.
func (t *Tracker) refit(s series.Series, end int) error {
	boundary := t.boundaryAt(end)
	m := newScratch()
	defer m.release()
	f, waiting, err := t.fitFrom(m, s, boundary, end)
	if err == nil {
		t.boundary, t.waiting, t.fit = boundary, waiting, f
	}
	return err
}

// fitFrom returns the fit of a boundary, moved on to step end. If history was too short there, it
// is made at the first step since at which it was not, and is nil if there is none.
//
// It may carry on with t.fit, but changes that only once all reads have succeeded.
func (t *Tracker) fitFrom(m *scratch, s series.Series, boundary, end int) (f *fit, waiting sampleCounts, err error) {
	from, values, err := t.window(m, s, boundary, end)
	if err != nil {
		return nil, waiting, err
	}
	at, enough := t.count(&waiting, from, values, boundary)
	if !enough {
		return nil, waiting, nil
	}
	// Yesterday's holiday still shows in the state, and Basis tells of tomorrow's until the next refit.
	perDay := t.grid.steps(day)
	years, err := t.readLastYear(m, s, at-perDay, t.tableEnd(boundary)+perDay)
	if err != nil {
		return nil, waiting, err
	}
	past := t.opts.sampledFrom(t.grid, from, values[:at-from])
	switch before := boundary - t.period(); {
	case at > boundary || t.trainingDue(boundary, past):
	case t.fit != nil && t.boundary == before && t.through >= from:
		f = t.fit
		f.observeAll(t.through, values[t.through-from:at-from])
	default:
		if f, _, err = t.fitFrom(m, s, before, boundary); err != nil {
			return nil, waiting, err
		}
	}
	if f == nil {
		f = newFit(m, &t.opts, t.grid, past, t.tableEnd(boundary), t.serves(boundary, past), years)
	} else {
		f.renew(m, past, t.tableEnd(boundary), years)
	}
	f.observeAll(at, values[at-from:])
	return f, waiting, nil
}

// trainingDue reports whether the weights are trained at a boundary, which past ends at: in turn,
// and out of turn where those of the last boundary are likely to be out of date. It looks at history
// alone, so that a restarted tracker finds the last training without making the ones before it.
func (t *Tracker) trainingDue(boundary int, past samples) bool {
	if mod(boundary-t.phase, t.trainingPeriod()) == 0 || t.young(past) {
		return true
	}
	older := len(past.usual) - t.period()
	if series.Highest(past.usual[older:]) > series.Highest(past.usual[:older]) {
		return true
	}
	if t.opts.Model != Auto {
		return false
	}
	shift := findShift(t.grid, t.opts.Calendar, past.from, past.usual)
	return t.unusual(past) || shift.Factor > 0 && boundary-int(shift.At) < t.grid.steps(freshShift)
}

func (t *Tracker) young(past samples) bool {
	return len(past.usual) < t.period()+t.grid.steps(youngSpan)
}

// unusual reports whether the load since the last boundary is well above, or well below, that of
// the same hours on each day of the week before. The history must not be young.
func (t *Tracker) unusual(past samples) bool {
	meanBefore := func(d time.Duration) float64 {
		end := len(past.usual) - t.grid.steps(d)
		return series.Mean(past.usual[end-t.period() : end])
	}
	latest := meanBefore(0)
	above, below := !math.IsNaN(latest), !math.IsNaN(latest)
	for d := day; d <= 7*day; d += day {
		if earlier := meanBefore(d); !math.IsNaN(earlier) {
			above, below = above && latest > unusualRatio*earlier, below && latest < earlier/unusualRatio
		}
	}
	return above || below
}

// serves returns for how many steps the weights that are trained at a boundary are meant.
// A tracker that [Fit] makes is there for the forecast from its end.
func (t *Tracker) serves(boundary int, past samples) int {
	if t.young(past) || t.kept != nil && !t.started {
		return t.period()
	}
	return t.trainingPeriod() - mod(boundary-t.phase, t.trainingPeriod())
}

// samples are the history that a fit rests on, from its first sample of ordinary load.
type samples struct {
	from  int // the step of the first
	all   []float64
	usual []float64 // with a gap for each event; the same memory if there is none
}

// sampledFrom returns the samples in values, which start at step from.
func (o *Options) sampledFrom(g grid, from int, values []float64) samples {
	usual, first := o.withoutEvents(g, from, values), 0
	for first < len(usual) && math.IsNaN(usual[first]) {
		first++
	}
	return samples{from: from + first, all: values[first:], usual: usual[first:]}
}

func (s samples) end() int { return s.from + len(s.all) }
