package config

import (
	"cmp"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

// fallbackMin is the minimum of a workload that has no baseline to rest on.
const fallbackMin = 2

// A Window is a minimum that recurs by the local clock.
type Window struct {
	Name string `json:"name,omitempty"`
	// Days are such as "mon-fri", "working days", "1st and 15th" or "dec 24". Left out, they are every day.
	Days string `json:"days,omitempty"`
	From string `json:"from"`
	To   string `json:"to"`
	Min  int    `json:"min"`
}

// An Event is a span of unusual load: from one date or time to another or, with Days, between two
// times of day on each of those.
type Event struct {
	Name string `json:"name"`
	Days string `json:"days,omitempty"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Like is a stored day whose load the event repeats, scaled for the growth since.
	Like       string  `json:"like,omitempty"`
	Multiplier float64 `json:"multiplier,omitempty"`
	Min        int     `json:"min,omitempty"`
}

// Fall limits how quickly the floor comes down.
type Fall struct {
	Hold     time.Duration `json:"hold,omitempty"`
	Fraction float64       `json:"fraction,omitempty"`
	Interval time.Duration `json:"interval,omitempty"`
}

func (w *Workload) prepareContract(at field, file *Config) {
	d := w.derived
	c, loc := &d.contract, d.calendar.Location()
	c.Owner, c.Goal, c.Calendar, c.Cycle = w.Owner, w.Goal, d.calendar, file.interval
	c.Objective, c.Utilization, c.Quantile = w.Objective, byHand(at.key("utilization"), w.Utilization), byHand(at.key("quantile"), w.Quantile)
	c.Warmup = *cmp.Or(w.Warmup, new(min(DefaultWarmup, cmp.Or(max(0, w.Lead), schedule.MaxLead)))) // the default must fit in a lead that is given
	c.Lead = w.lead(c)
	c.Min, c.Max, c.Baseline = *cmp.Or(w.Min, new(w.defaultMin())), w.Max, w.Baseline
	if c.Baseline == nil && w.Target != nil && w.Target.Webhook != nil && c.Min > 0 {
		c.Baseline = new(c.Min) // or a release would tell the receiver to run nothing
	}
	c.Spare, c.Zones, c.Fall = w.Spare, w.Zones, schedule.Fall(w.Fall)
	if w.Review != "" {
		c.Review, _ = moment(at.key("review"), w.Review, loc)
	}
	c.Ceilings = file.ceilingsOf(at.key("ceilings"), w.Ceilings)
	for i, window := range w.Windows {
		at := at.key("windows").index(i)
		c.Windows = append(c.Windows, schedule.Window{
			Name: cmp.Or(window.Name, window.From+"-"+window.To), Days: days(at.key("days"), window.Days),
			From: clock(at.key("from"), window.From), To: clock(at.key("to"), window.To), Min: window.Min,
		})
	}
	for i, e := range w.Events {
		at := at.key("events").index(i)
		event := e.parse(at, d.calendar)
		if c.Events = append(c.Events, event); event.Repeat != nil {
			d.repeating = append(d.repeating, *event.Repeat)
			continue
		}
		d.events = append(d.events, event.Range)
		at.key("like").require(event.Like.IsZero() || event.From.Sub(event.Like) < file.Retention,
			"%s will have left the store by the time of the event; raise retention", e.Like)
	}
	d.dropped = droppedSurges(at.key("drop_surges"), w.DropSurges)
	for i, span := range w.Exclude {
		d.exclude = append(d.exclude, span.parse(at.key("exclude").index(i), loc))
	}
}

// byHand returns a setting that sizes floors by hand, or 0 if it is left out.
func byHand(at field, share *float64) float64 {
	if share == nil {
		return 0
	}
	at.require(*share != 0, "is 0; give a share such as 0.9, or leave it out")
	return *share
}

func (w *Workload) lead(c *schedule.Contract) time.Duration {
	return cmp.Or(w.Lead, max(schedule.DefaultLead, c.Warmup+c.Cycle))
}

// MeasuresWarmup reports whether no warm-up was written by hand.
func (w *Workload) MeasuresWarmup() bool { return w.Warmup == nil || w.MeasureWarmup }

// ContractWith returns the contract with the warm-up that the target's scale-ups show. A target may
// state one of its own, as an Auto Scaling group does, whose instances are in service before they serve.
func (w *Workload) ContractWith(measured schedule.Warmups, stated time.Duration) schedule.Contract {
	c := w.Contract()
	if w.Warmup == nil {
		c.Warmup = cmp.Or(stated, c.Warmup)
	}
	return w.ContractAt(max(measured.Warmup(c.Warmup), stated))
}

// ContractAt returns the contract with another warm-up, as far as a lead that is written allows.
func (w *Workload) ContractAt(warmup time.Duration) schedule.Contract {
	c := w.Contract()
	c.Warmup = min(warmup, cmp.Or(w.Lead, schedule.MaxLead-c.Cycle))
	c.Lead = w.lead(&c)
	return c
}

func (w *Workload) defaultMin() int {
	switch {
	case w.Baseline != nil, w.Target != nil && w.Target.Webhook == nil && w.Target.Pull == nil:
		return 0
	case w.Max > 0:
		return min(fallbackMin, w.Max)
	}
	return fallbackMin
}
