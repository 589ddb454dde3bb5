package demand

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/schedule"
)

// multiplied reports whether some event multiplies the load in [from, to).
func multiplied(events []schedule.Event, from, to time.Time) bool {
	return slices.ContainsFunc(events, func(e schedule.Event) bool { return e.Multiplier != 0 && e.From.Before(to) && e.To.After(from) })
}

// multiply takes the larger of the live forecast and each event's multiple of the ordinary one. The
// live one already shows an event that has begun, so their product would count it twice.
func multiply(live, ordinary *forecast.Forecast, events []schedule.Event) {
	for i := range events {
		e := &events[i]
		for q, values := range live.Values {
			for n := max(0, live.Series(q).Index(e.From)); n < len(values) && timeOf(live, n).Before(e.To); n++ {
				values[n] = max(values[n], e.Multiplier*ordinary.Values[q][n])
			}
		}
	}
}

// applyEvents multiplies the load to plan for, and notes the events that fall within the lead.
func (p *plan) applyEvents() {
	events := p.contract.Events
	for i := range events {
		e := &events[i]
		if e.Multiplier == 0 || !e.To.After(p.now) {
			continue
		}
		multiply(&p.live, &p.ordinary, events[i:i+1])
		if e.From.Before(timeOf(&p.live, p.leadSteps)) {
			p.note(schedule.Reason{Kind: schedule.ReasonMultiplied, Detail: e.Name, Value: e.Multiplier})
		}
	}
}
