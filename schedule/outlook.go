package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

// DayAhead returns the forecast that [Outlook] takes for one signal: the median and the
// contract's quantile for a day and a lead from now, with events applied. It may read history.
func DayAhead(c *Contract, t *forecast.Tracker, now time.Time) (forecast.Forecast, error) {
	if t == nil || t.Through().IsZero() {
		return forecast.Forecast{}, forecast.ErrShortHistory
	}
	in := SignalInput{work: &workspace{}}
	if err := in.work.fetch(c, t, series.Series{}, now, day+c.Lead); err != nil {
		return forecast.Forecast{}, err
	}
	in.applyEvents(c, now)
	return in.work.live, nil
}

// A Prospect is the floors of the next 24 hours, if the forecast holds and nobody steps in.
type Prospect struct {
	Start    time.Time        `json:"start"`
	Step     time.Duration    `json:"step"`
	Floors   []int            `json:"floors"`
	Warnings []CeilingWarning `json:"warnings,omitempty"`
}

// A CeilingWarning says that the need will meet a cap.
type CeilingWarning struct {
	Limit     Reason    `json:"limit"`           // the cap, whose Replicas is the most that it allows
	Event     string    `json:"event,omitempty"` // set for an event that is over a day away
	At        time.Time `json:"at"`              // when the need first meets it
	Needed    int       `json:"needed"`          // the highest need
	Shortfall int       `json:"shortfall"`       // Needed less the cap; 0 if it only just fits
}

func (w CeilingWarning) String() string {
	what := "the need"
	if w.Event != "" {
		what = named("the event", w.Event)
	}
	short := "with none to spare"
	if w.Shortfall > 0 {
		short = fmt.Sprintf("%d short", w.Shortfall)
	}
	return fmt.Sprintf("%s meets a cap at %s and peaks at %s, %s: %s", what, stamp(w.At), count(w.Needed), short, w.Limit)
}

// Outlook replays [Decide] over the next 24 hours, and warns of each cap that the need meets
// in them, or in a later event. dayAhead holds the result of [DayAhead] for each signal; an
// empty one asks for nothing. A later event's multiplier is applied to the day's peak.
func Outlook(c *Contract, dayAhead []forecast.Forecast, status TargetStatus, now time.Time) Prospect {
	const step = 5 * time.Minute
	p := Prospect{Start: series.Align(now, step), Step: step, Floors: make([]int, day/step)}

	replay := *c
	replay.Guards, replay.Cycle = nil, max(c.cycle(), step)
	in := Inputs{Signals: make([]SignalInput, len(c.Signals))}
	in.Target = TargetStatus{Baseline: status.Baseline, Floor: status.Floor, Max: status.Max, Bounded: status.Bounded}
	limits := c.limits(&status)
	warnings := make([]CeilingWarning, len(limits))
	peaks := make([]Peak, len(c.Signals))
	var state State
	for n := range p.Floors {
		when := p.Start.Add(time.Duration(n) * step)
		for i := range in.Signals {
			in.Signals[i].Knowledge = Expired
			if i < len(dayAhead) && len(dayAhead[i].Values) > 0 {
				in.Signals[i].Knowledge, in.Signals[i].Peak = Forecasted, peakWithin(&dayAhead[i], c.Quantile, when, when.Add(max(c.Lead, step)))
				if !slices.ContainsFunc(c.Events, func(e Event) bool { return e.To.After(when) && e.From.Before(when.Add(c.Lead)) }) {
					peaks[i] = peaks[i].atLeast(in.Signals[i].Peak)
				}
			}
		}
		var d Decision
		d, state = Decide(&replay, state, in, when)
		p.Floors[n] = d.Floor
		for i, limit := range limits {
			// A workload whose minimum is its cap is fixed in size on purpose.
			if d.Wanted > max(d.Baseline, c.Min) {
				warnings[i].meet(limit, d.Wanted, when)
			}
		}
	}
	warnings = append(warnings, c.laterEvents(limits, peaks, now)...)
	p.Warnings = slices.DeleteFunc(warnings, func(w CeilingWarning) bool { return w.At.IsZero() })
	slices.SortStableFunc(p.Warnings, func(a, b CeilingWarning) int { return a.At.Compare(b.At) })
	return p
}

func (w *CeilingWarning) meet(limit Reason, needed int, when time.Time) {
	if needed < limit.Replicas {
		return
	}
	if w.At.IsZero() {
		w.Limit, w.At = limit, when
	}
	w.Needed = max(w.Needed, needed)
	w.Shortfall = w.Needed - limit.Replicas
}

func (c *Contract) laterEvents(limits []Reason, peaks []Peak, now time.Time) []CeilingWarning {
	var warnings []CeilingWarning
	for _, e := range c.Events {
		if e.From.Before(now.Add(day)) {
			continue
		}
		needed := e.Min
		for i, p := range peaks {
			needed = max(needed, c.need(&c.Signals[i], p.times(e.Multiplier)))
		}
		for _, limit := range limits {
			w := CeilingWarning{Event: e.Name}
			w.meet(limit, needed, e.From)
			warnings = append(warnings, w)
		}
	}
	return warnings
}

// limits lists every cap. The contract's max is left out where it only repeats the target's.
func (c *Contract) limits(t *TargetStatus) []Reason {
	var limits []Reason
	if t.Bounded {
		limits = append(limits, Reason{Kind: ReasonTargetMax, Replicas: t.Max})
	}
	if c.Max > 0 && (!t.Bounded || t.Max != c.Max) {
		limits = append(limits, Reason{Kind: ReasonMax, Replicas: c.Max})
	}
	for _, ceiling := range c.Ceilings {
		limits = append(limits, ceiling.reason())
	}
	return limits
}

// peakWithin returns the peak of f over [from, to). A quantile that f lacks counts as 0.
func peakWithin(f *forecast.Forecast, quantile float64, from, to time.Time) Peak {
	highest := func(q float64) float64 {
		i := slices.Index(f.Quantiles, q)
		if i < 0 {
			return 0
		}
		if values := f.Series(i).Slice(from.Add(1-f.Step), to).Values; len(values) > 0 {
			return slices.Max(values)
		}
		return 0
	}
	return Peak{highest(0.5), highest(quantile)}
}
