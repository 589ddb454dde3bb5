// Package forecast turns a regular series of load into quantiles of the load to come.
//
// A [Tracker] follows one signal sample by sample and refits itself at fixed boundaries; [Fit]
// makes one from a whole series. The package does no I/O and reads no clock. docs/method.md
// describes the models.
package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/internal/prose"
)

// ErrShortHistory is wrapped by the error of a forecast that has too little history to rest on.
var ErrShortHistory = errors.New("too little history")

// History returns the final samples of a signal in [from, to). It may return less than was
// asked for. The tracker neither changes nor keeps the values.
type History func(from, to time.Time) (series.Series, error)

// A Tracker forecasts one signal. Its state follows from the samples and the fixed boundaries at
// which it refits, whenever it was started and however they were batched.
// It is not safe for concurrent use.
//
// NaN, negative and infinite samples are gaps.
type Tracker struct {
	opts    Options
	history History
	kept    *series.Series // the history of a tracker that Fit made

	grid     grid
	started  bool
	phase    int // refits and searches are at the steps that leave this remainder
	boundary int // the last one
	through  int // the first step not yet observed
	fit      *fit
	surges   surge.Memory
	waiting  sampleCounts // the history so far, while there is no fit
}

// NewTracker returns a tracker that has observed nothing. It does not call history.
func NewTracker(o Options, history History) (*Tracker, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	t := &Tracker{opts: o.withDefaults(), history: history, grid: grid{step: o.Step}}
	t.phase = int(hashOf([]byte(o.Name)) % uint64(t.trainingPeriod()))
	return t, nil
}

// Fit returns a tracker that is fitted at the end of s and keeps its own history.
// The step is that of s unless o has one. Too little history is an error here.
func Fit(o Options, s series.Series) (*Tracker, error) {
	o.Step = cmp.Or(o.Step, s.Step)
	t, err := NewTracker(o, nil)
	if err != nil {
		return nil, err
	}
	t.kept = &series.Series{Start: s.End(), Step: o.Step}
	t.history = func(from, to time.Time) (series.Series, error) { return t.kept.Slice(from, to), nil }
	t.phase = mod(gridThrough(s.Start, o.Step).index(s.End()), t.trainingPeriod())
	if err := t.Observe(s); err != nil {
		return nil, err
	}
	if t.fit == nil {
		return nil, t.waiting.shortfall(t.grid, t.through)
	}
	return t, nil
}

// Through returns the end of what t has observed, or the zero time before the first Observe.
func (t *Tracker) Through() time.Time {
	if !t.started {
		return time.Time{}
	}
	return t.grid.time(t.through)
}

// Step returns the step of the signal.
func (t *Tracker) Step() time.Duration { return t.grid.step }

// LastMeasured returns the end of the newest sample that t has learned, or the zero time.
func (t *Tracker) LastMeasured() time.Time {
	switch {
	case t.fit != nil:
		return t.grid.time(int(t.fit.State.Last) + 1)
	case t.waiting.Measured > 0:
		return t.grid.time(int(t.waiting.Last) + 1)
	}
	return time.Time{}
}

// RefitDue reports whether observing up to through may include a fit, which reads the whole
// window from History and takes milliseconds where a sample takes under a microsecond.
func (t *Tracker) RefitDue(through time.Time) bool {
	if !t.started {
		return true
	}
	end := t.grid.index(through)
	return end > t.through && (t.boundaryAt(end) > t.boundary || t.fit == nil && t.waiting.couldSuffice(t.grid, t.through, end))
}

// Observe learns the samples of s that are stamped at or after Through. They must be final.
// Steps between Through and s.Start are read from History, so an empty s just advances to its
// Start, and that is how a new tracker begins. When s ends past a boundary, t refits first.
//
// Too little history is not an error of Observe, but of Forecast. After an error t is unchanged.
func (t *Tracker) Observe(s series.Series) error {
	if !t.started {
		t.grid = gridThrough(s.Start, t.opts.Step)
	}
	if err := t.checkGrid(s); err != nil {
		return err
	}
	start := t.grid.index(s.Start)
	end := start + len(s.Values)
	if t.started && end <= t.through {
		return nil
	}
	surges, err := t.surgesAt(s, end)
	if err != nil {
		return err
	}
	switch {
	case !t.started || t.boundaryAt(end) > t.boundary:
		err = t.refit(s, end)
	case t.fit == nil:
		err = t.await(s, end)
	default:
		err = t.advance(s, start, end)
	}
	if err != nil {
		return err
	}
	t.keep(s, end)
	t.started, t.through, t.surges = true, end, surges
	return nil
}

func (t *Tracker) checkGrid(s series.Series) error {
	switch {
	case len(s.Values) > 0 && s.Step != t.grid.step:
		return fmt.Errorf("samples have a step of %s, but the tracker has %s", prose.Duration(s.Step), prose.Duration(t.grid.step))
	case s.Start.Year() < 1700 || s.End().Year() > 2200:
		return fmt.Errorf("samples from %s are outside the years 1700 to 2200", s.Start.Format(time.RFC3339))
	case !t.grid.holds(s.Start):
		return fmt.Errorf("samples from %s lie between the tracker's steps of %s", s.Start.Format(time.RFC3339), prose.Duration(t.grid.step))
	}
	return nil
}

// advance learns up to end with the present fit.
func (t *Tracker) advance(s series.Series, start, end int) error {
	if start > t.through {
		m := newScratch()
		defer m.release()
		values, err := t.read(m, s, t.through, end)
		if err != nil {
			return err
		}
		s.Values, start = values, t.through
	}
	for i := t.through; i < end; i++ {
		t.fit.observe(i, t.usable(i, s.Values[i-start]))
	}
	return nil
}

// await counts samples until there are enough for the first fit.
func (t *Tracker) await(s series.Series, end int) error {
	m := newScratch()
	defer m.release()
	values, err := t.read(m, s, t.through, end)
	if err != nil {
		return err
	}
	waiting := t.waiting
	if _, enough := t.count(&waiting, t.through, values, t.through); enough {
		return t.refit(s, end)
	}
	t.waiting = waiting
	return nil
}

// count adds values, which start at step from, to c. It stops at the first step, not before
// earliest, that has enough history before it.
func (t *Tracker) count(c *sampleCounts, from int, values []float64, earliest int) (at int, enough bool) {
	usual := t.opts.withoutEvents(t.grid, from, values)
	c.addAll(from, usual[:earliest-from])
	for i := earliest; i < from+len(usual); i++ {
		if c.suffices(t.grid, i) {
			return i, true
		}
		c.addAll(i, usual[i-from:][:1])
	}
	at = from + len(values)
	return at, c.suffices(t.grid, at)
}

// window reads the history that a fit at step at uses, and on to end. In an outage the window
// stays where the samples stopped, so that it does not drain.
func (t *Tracker) window(m *scratch, s series.Series, at, end int) (from int, values []float64, err error) {
	size := t.grid.steps(t.opts.Window)
	from = at - size
	if values, err = t.read(m, s, from, end); err != nil {
		return 0, nil, err
	}
	missing := 0
	for missing < size && math.IsNaN(values[size-1-missing]) {
		missing++
	}
	if missing == 0 {
		return from, values, nil
	}
	if missing == size {
		missing += t.grid.steps(MaxHorizon)
	}
	earlier, err := t.read(m, s, from-missing, from)
	return from - missing, append(earlier, values...), err
}

// read returns the usable samples of steps [from, to): from s where it reaches, else from History.
func (t *Tracker) read(m *scratch, s series.Series, from, to int) ([]float64, error) {
	past, err := t.readHistory(s, t.grid.time(from), t.grid.time(to))
	if err != nil {
		return nil, err
	}
	return t.merge(m.loads.take(to-from), past, s, from), nil
}

// readHistory returns the part of [from, to) that has to come from History, given s.
func (t *Tracker) readHistory(s series.Series, from, to time.Time) (series.Series, error) {
	until := to
	if len(s.Values) > 0 && s.Start.Before(until) {
		until = s.Start
	}
	if t.started && t.Through().After(until) && t.Through().Before(to) {
		until = t.Through()
	}
	if !until.After(from) || t.history == nil {
		return series.Series{}, nil
	}
	past, err := t.history(from, until)
	if err == nil && len(past.Values) > 0 {
		err = t.checkGrid(past)
	}
	if err != nil {
		return series.Series{}, fmt.Errorf("reading history: %w", err)
	}
	return past.Slice(from, until), nil
}

// merge fills dst with the usable samples in past and s, from step from on, and returns it.
func (t *Tracker) merge(dst []float64, past, s series.Series, from int) []float64 {
	all := series.Series{Start: t.grid.time(from), Step: t.grid.step, Values: dst}
	fill(dst, math.NaN())
	if past = past.Slice(all.Start, all.End()); len(past.Values) > 0 {
		copy(dst[all.Index(past.Start):], past.Values)
	}
	all.Fill(s)
	for n, v := range dst {
		if !possible(v) {
			dst[n] = math.NaN()
		}
	}
	erase(all, t.opts.Exclude)
	return dst
}

// largestLoad leaves room to sum and square samples without overflow.
const largestLoad = 1e100

func possible(load float64) bool { return load >= 0 && load <= largestLoad }

// usable returns v, or NaN if step i is excluded or v cannot be load.
func (t *Tracker) usable(i int, v float64) float64 {
	if !possible(v) || t.grid.touches(t.opts.Exclude, i) {
		return math.NaN()
	}
	return v
}

// keep adds s to the history of a tracker that Fit made, and drops what no fit or search will read again.
func (t *Tracker) keep(s series.Series, end int) {
	if t.kept == nil {
		return
	}
	to := t.grid.time(end)
	oldest := t.grid.time(end - t.grid.steps(max(t.opts.Window+MaxHorizon, surge.Span, calendar.MaxYear+(growthDays+1)*day)) - t.trainingPeriod())
	kept := *t.kept
	if !t.started || kept.End().Before(oldest) {
		kept = s.Slice(oldest, to)
		kept.Step, kept.Values = t.grid.step, slices.Clone(kept.Values)
	}
	for at := kept.End(); at.Before(to); at = at.Add(kept.Step) {
		kept.Values = append(kept.Values, s.At(at))
	}
	drop := max(0, kept.Index(oldest))
	*t.kept = series.Series{Start: kept.Time(drop), Step: kept.Step, Values: kept.Values[drop:]}
}
