package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
)

// A DayAhead is the load of one signal that floors will plan for in the next day and a lead. The
// package demand makes one. The zero value has no forecast.
type DayAhead struct {
	Knowledge Knowledge
	Load      forecast.Forecast // the median and then the bad case, if Knowledge is Forecasted
	Usual     Usual
	Events    []Peak // during each of [Contract.LaterEvents]
}

// peak returns the peak of the load over [from, to).
func (a *DayAhead) peak(from, to time.Time) Peak {
	if a.Knowledge != Forecasted {
		return Peak{}
	}
	highest := func(q int) (peak float64) {
		for _, v := range a.Load.Series(q).Slice(from.Add(1-a.Load.Step), to).Values {
			peak = max(peak, v)
		}
		return peak
	}
	return Peak{highest(0), highest(1)}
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
	// Total is the peak of all members' needs, on a shared ceiling. Needed is then this member's part
	// of it, and Shortfall the excess in this member's replicas.
	Total float64 `json:"total,omitempty"`
}

func (w CeilingWarning) String() string {
	if w.Limit.Kind == ReasonShare {
		return prose.Printable(w.totalWords())
	}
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

// Outlook carries [Decide] on over the next 24 hours, from the state, the overrides and the target of
// the present, and warns of each cap that the need meets in them or in a later event. ahead has an
// entry for each signal. Guards are taken as false, and every write as a success.
func Outlook(c *Contract, ahead []DayAhead, state State, overrides []Override, target TargetStatus, now time.Time) Prospect {
	const step = outlookStep
	p := Prospect{Start: series.Align(now, step), Step: step, Floors: make([]int, day/step)}

	replay := *c
	replay.Guards, replay.Cycle = nil, max(c.cycle(), step)
	in := Inputs{Signals: make([]SignalInput, len(ahead)), Overrides: overrides, Target: target}
	in.Target.ScaleUp, in.Target.Rollout = nil, false
	var warnings ceilingWarnings
	var d Decision
	for n := range p.Floors {
		start := p.Start.Add(time.Duration(n) * step)
		when := start.Add(now.Sub(p.Start)) // or the first hold and the first step would come late
		for i := range ahead {
			in.Signals[i] = SignalInput{Knowledge: ahead[i].Knowledge, Peak: ahead[i].peak(start, start.Add(max(c.Lead, step)))}
			in.Signals[i].Estimate = Estimate{Peak: in.Signals[i].Peak, Usual: ahead[i].Usual}
		}
		d.Make(&replay, &state, &in, when)
		in.Target.Take(d.Floor, when)
		p.Floors[n] = d.Floor
		// A workload whose minimum is its cap is fixed in size on purpose.
		if d.Wanted > max(d.Baseline, c.Min) {
			warnings.meet(c.Limits(&target, c.CapAt(overrides, when)), "", d.Wanted, start)
		}
	}
	for k, e := range c.LaterEvents(now) {
		needed := e.Min
		for i, a := range ahead {
			if k < len(a.Events) {
				needed = max(needed, c.need(&c.Signals[i], a.Events[k]))
			}
		}
		warnings.meet(c.Limits(&target, c.CapAt(overrides, e.From)), e.Name, needed, e.From)
	}
	slices.SortStableFunc(warnings, func(a, b CeilingWarning) int { return a.At.Compare(b.At) })
	p.Warnings = warnings
	return p
}

// LaterEvents returns the next occurrence of each event that starts over a day from now.
func (c *Contract) LaterEvents(now time.Time) (later []Event) {
	for _, e := range c.Events {
		if e, ok := e.next(now.Add(day)); ok {
			later = append(later, e)
		}
	}
	return later
}

// Take makes t what it is once the floor has been written to it at the given time.
func (t *TargetStatus) Take(floor int, at time.Time) {
	switch {
	case floor > t.Floor:
		t.LastRise = at
	case floor < t.Floor:
		t.LastFall = at
	}
	t.Floor = floor
}

type ceilingWarnings []CeilingWarning

// meet warns of each limit that the need reaches. The next 24 hours share one warning for a limit.
func (all *ceilingWarnings) meet(limits []Reason, event string, needed int, when time.Time) {
	for _, limit := range limits {
		if needed < limit.Replicas {
			continue
		}
		i := slices.IndexFunc(*all, func(w CeilingWarning) bool { return w.Limit == limit && w.Event == event })
		if i < 0 {
			i, *all = len(*all), append(*all, CeilingWarning{Limit: limit, Event: event, At: when})
		}
		w := &(*all)[i]
		w.Needed = max(w.Needed, needed)
		w.Shortfall = w.Needed - limit.Replicas
	}
}

// Limits lists every cap. The contract's max is left out where it only repeats the target's.
func (c *Contract) Limits(t *TargetStatus, override *Override) []Reason {
	var limits []Reason
	if t.Bounded {
		limits = append(limits, Reason{Kind: ReasonTargetMax, Replicas: t.Max})
	}
	if override != nil {
		limits = append(limits, override.reason(ReasonCapOverride))
	} else if c.Max > 0 && (!t.Bounded || t.Max != c.Max) {
		limits = append(limits, Reason{Kind: ReasonMax, Replicas: c.Max})
	}
	for _, ceiling := range c.Ceilings {
		limits = append(limits, ceiling.reason())
	}
	return limits
}

// CapAt returns the cap override that is in force at a time, or nil.
func (c *Contract) CapAt(overrides []Override, when time.Time) *Override {
	x := deciding{c: c, in: &Inputs{Overrides: overrides}, d: &Decision{At: when}}
	x.readOverrides()
	return x.cap
}
