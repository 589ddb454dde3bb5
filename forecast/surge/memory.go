// Package surge remembers sharp rises of load that recur by the calendar, so that a floor can be in
// place before the next one. It does no I/O and reads no clock. docs/method.md says what it finds.
package surge

import (
	"bytes"
	"encoding/gob"
	"io"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
)

const (
	day = 24 * time.Hour

	// Span is how much history is searched: a year and more, so that a quarterly job shows four times.
	Span = 400 * day

	// A search works on the highest sample of each finestStep, and reads chunkSteps samples at a time.
	finestStep = time.Minute
	chunkSteps = 1 << 16

	// grace is how long after its latest start a run is still waited for.
	grace = 10 * time.Minute
	// Load is in a run while it is runShare of the rule's height above the base, and a run has
	// surely begun at startShare.
	runShare   = 0.3
	startShare = 0.6
)

// Options describe the signal of a memory.
type Options struct {
	Step     time.Duration
	Calendar *calendar.Calendar
	Dropped  Dropped
}

// History returns the samples of ordinary load in [from, to), which are on the grid, with NaN for
// the rest. It may return less than was asked for, and may reuse the memory in its next call.
type History func(from, to time.Time) (series.Series, error)

// A Memory holds the rules of one signal. It depends only on the history before Searched, and on the
// samples since. No method changes it, so copies may be used concurrently. The zero value has no rules.
type Memory struct {
	Searched time.Time
	Rules    []Rule

	opts Options
}

// Search returns the memory of the [Span] before a time on the grid.
func Search(o Options, read History, at time.Time) (Memory, error) {
	load, err := readSpan(o.Step, read, at)
	if err != nil {
		return Memory{}, err
	}
	m := Memory{Searched: at, Rules: findRules(load, o.Calendar), opts: o}
	for i := range m.Rules {
		m.Rules[i].Dropped = o.Dropped.has(&m.Rules[i], o.Calendar)
	}
	return m, nil
}

// readSpan returns the load from its first sample in the span before at, on a step of finestStep or more.
func readSpan(step time.Duration, read History, at time.Time) (series.Series, error) {
	group := int((finestStep + step - 1) / step)
	load := series.Series{Step: time.Duration(group) * step}
	chunk := time.Duration(max(1, min(chunkSteps/group, int(Span/load.Step)))) * load.Step
	for from := at.Add(-Span / load.Step * load.Step); from.Before(at); from = from.Add(chunk) {
		to := from.Add(min(chunk, at.Sub(from)))
		part, err := read(from, to)
		if err != nil {
			return series.Series{}, err
		}
		if part = part.Trim(); len(part.Values) == 0 {
			continue
		}
		if load.Values == nil {
			load = series.Missing(from.Add(part.Start.Sub(from)/load.Step*load.Step), at, load.Step)
		}
		if group == 1 {
			copy(load.Values[load.Index(part.Start):], part.Values)
			continue
		}
		for i := load.Index(part.Start); load.Time(i).Before(part.End()); i++ {
			load.Values[i] = highest(part.Slice(load.Time(i), load.Time(i+1)).Values)
		}
	}
	return load, nil
}

// Append adds the saved form of m to data.
func (m Memory) Append(data []byte) ([]byte, error) {
	saved := bytes.NewBuffer(data)
	err := gob.NewEncoder(saved).Encode(m)
	return saved.Bytes(), err
}

// Restore reads what [Memory.Append] wrote for the same options.
func Restore(o Options, r io.Reader) (Memory, error) {
	m := Memory{opts: o}
	err := gob.NewDecoder(r).Decode(&m)
	return m, err
}

// watched returns how long after its earliest start a run of that reading can matter.
func (r *Rule) watched(reading *Reading) time.Duration {
	return reading.Spread + reading.Slack + max(grace, r.Longest)
}

// Advance returns m with each run that is over by through counted as seen or missed, so that a rule
// that runs many times a day is retired without waiting for the next search.
func (m Memory) Advance(read History, through time.Time) (Memory, error) {
	shared := true
	for i := range m.Rules {
		for n := range m.Rules[i].Readings {
			for m.Rules[i].over(n, m.opts.Step, through) {
				if shared {
					m.Rules, shared = cloneRules(m.Rules), false
				}
				if err := m.Rules[i].count(n, m.opts, read, m.Searched); err != nil {
					return Memory{}, err
				}
			}
		}
	}
	return m, nil
}

func cloneRules(rules []Rule) []Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Readings = slices.Clone(rules[i].Readings)
	}
	return rules
}

func (r *Rule) over(n int, step time.Duration, through time.Time) bool {
	reading := &r.Readings[n]
	return !reading.Next.IsZero() && through.Sub(reading.Next) >= r.watched(reading)+step
}

// count records the next run of reading n. grid is any time at which a step starts.
func (r *Rule) count(n int, o Options, read History, grid time.Time) error {
	reading := &r.Readings[n]
	at := reading.Next
	reading.Next = reading.When.Next(o.Calendar, at.Add(1))
	if !at.After(reading.Counted) {
		return nil
	}
	steps := series.Series{Start: grid, Step: o.Step}
	from, to := at.Add(-reading.Slack), at.Add(reading.Spread+reading.Slack+grace)
	load, err := read(steps.Time(steps.Index(from.Add(-calmTime))), steps.Time(steps.Index(to)+1))
	if err != nil {
		return err
	}
	base, top := baseBefore(load, from), highest(load.Slice(from.Add(1-o.Step), load.End()).Values)
	seen := top-base >= runShare*r.Height
	if !seen && (math.IsNaN(top-base) || base < lowShare*r.Lowest || o.Calendar.Holiday(o.Calendar.Day(at))) {
		return nil
	}
	reading.Counted = at
	if reading.Missed++; seen {
		reading.Missed = 0
	}
	if n == 0 {
		if r.Due++; seen {
			r.Seen++
		}
	}
	return nil
}

// baseBefore returns the load in the steps that end just before t, or NaN.
func baseBefore(load series.Series, t time.Time) float64 {
	return median(load.Slice(t.Add(-max(calmTime, 2*load.Step-1)), t.Add(1-load.Step)).Values)
}
