package demand

import (
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// raised reports whether some event raises the load in [from, to).
func raised(events []schedule.Event, from, to time.Time) bool {
	for e := range schedule.Occurrences(events, from, to) {
		if e.Multiplier != 0 || !e.Like.IsZero() {
			return true
		}
	}
	return false
}

// applyEvent takes the largest of the live forecast, the event's multiple of the ordinary one, and the
// load that the event is like. The live one already shows an event that has begun, so their product
// would count it twice.
func (f *Follower) applyEvent(live, ordinary *forecast.Forecast, e schedule.Event) (likeness, error) {
	for q, values := range live.Values {
		for n := max(0, live.Series(q).Index(e.From)); n < len(values) && timeOf(live, n).Before(e.To); n++ {
			values[n] = max(values[n], e.Multiplier*ordinary.Values[q][n])
		}
	}
	if e.Like.IsZero() {
		return likeness{}, nil
	}
	return f.resemble(live, e)
}

// eventPeak returns the peak during a later event, from the forecast of its own weekdays and hours in
// the coming week. It is 0 for an event that raises no load, or where history cannot be read, which
// the signal reports by itself.
func (f *Follower) eventPeak(c *schedule.Contract, e schedule.Event, now time.Time) schedule.Peak {
	const week = 7 * day
	if e.Multiplier == 0 && e.Like.IsZero() {
		return schedule.Peak{}
	}
	step, through := f.forecaster.Step(), f.forecaster.Through()
	alike := e.From.In(c.Calendar.Location()).AddDate(0, 0, -7*int((e.From.Sub(now)-2*time.Hour)/week)) // the clock may change meanwhile
	grid := series.Series{Start: through, Step: step}
	r := forecast.Request{
		From: grid.Time(grid.Index(alike)), Steps: int((min(e.To.Sub(e.From), week) + step - 1) / step),
		Quantiles: []float64{0.5, c.BadCase()}, Ordinary: true,
	}
	var load forecast.Forecast
	if err := f.forecaster.Forecast(&load, r); err != nil {
		return schedule.Peak{}
	}
	load.Start = load.Start.Add(e.From.Sub(alike))
	if _, err := f.applyEvent(&load, &load, e); err != nil {
		return schedule.Peak{}
	}
	return peakOf(&load, r.Steps)
}

// likeNotice is how long before an event a person is told that the day it is like is not stored.
const likeNotice = 7 * day

// applyEvents raises the load to plan for, and notes the events that fall within the lead.
func (f *Follower) applyEvents(p *plan) {
	events := p.contract.Events
	for e := range schedule.Occurrences(events, p.now, p.live.Series(0).End()) {
		like, err := f.applyEvent(&p.live, &p.ordinary, e)
		if err != nil {
			p.in.Failure = err.Error()
		}
		if !e.From.Before(timeOf(&p.live, p.leadSteps)) {
			continue
		}
		if e.Multiplier != 0 {
			p.note(schedule.Reason{Kind: schedule.ReasonMultiplied, Detail: e.Name, Value: e.Multiplier})
		}
		if like.stored {
			p.note(schedule.Reason{Kind: schedule.ReasonLike, Detail: e.Name, Value: like.growth, Time: e.Like})
		}
	}
	for i := range events {
		if events[i].Like.IsZero() || f.Unstored {
			continue
		}
		for e := range schedule.Occurrences(events[i:i+1], p.now, p.now.Add(likeNotice)) {
			if e.Like.IsZero() {
				break
			}
			if like, err := f.likenessOf(e); err == nil && !like.stored {
				p.note(schedule.Reason{Kind: schedule.ReasonNoLike, Detail: e.Name, Time: e.Like})
			}
			break
		}
	}
}
