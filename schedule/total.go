package schedule

import (
	"fmt"
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
)

// outlookStep is the step of a [Prospect].
const outlookStep = 5 * time.Minute

// SharedOutlook holds the members' total need in the next 24 hours against each shared ceiling, and
// returns the warnings for each claim. needs has each member's [Outlook] under its [Contract.Unshared].
// One that has none is taken to stay as it is. Members in shadow mode count, since their load is as real.
func SharedOutlook(claims []Claim, needs []Prospect, now time.Time) [][]CeilingWarning {
	warnings := make([][]CeilingWarning, len(claims))
	start := series.Align(now, outlookStep)
	for _, p := range poolsOf(claims) {
		replicas := func(m member, at time.Time) int {
			if floor, ok := needs[m.index].floorAt(at); ok {
				return m.runs(floor)
			}
			return m.held()
		}
		var first, peakAt time.Time
		var peak float64
		for at := start; at.Before(start.Add(day)); at = at.Add(outlookStep) {
			var total float64
			for _, m := range p.members {
				total += float64(replicas(m, at)) * m.PerReplica
			}
			if first.IsZero() && total >= p.limit*(1-roundoff) {
				first = at
			}
			if total > peak {
				peak, peakAt = total, at
			}
		}
		if first.IsZero() {
			continue
		}
		largest := p.holders(func(m member) int { return replicas(m, peakAt) }).besides(nil)
		for _, m := range p.members {
			warnings[m.index] = append(warnings[m.index], CeilingWarning{
				Limit: Reason{Kind: ReasonShare, Name: p.name, Value: p.limit, Capacity: m.PerReplica, Detail: largest},
				At:    first, Total: peak, Needed: replicas(m, peakAt),
				Shortfall: int(math.Ceil(max(0, (peak-p.limit)/m.PerReplica-roundoff))),
			})
		}
	}
	return warnings
}

// floorAt returns the floor at a time. Past its end, a prospect starts over.
func (p *Prospect) floorAt(at time.Time) (int, bool) {
	if len(p.Floors) == 0 {
		return 0, false
	}
	return p.Floors[int(max(0, at.Sub(p.Start))/p.Step)%len(p.Floors)], true
}

func (w CeilingWarning) totalWords() string {
	return fmt.Sprintf("the total need meets %s at %s and peaks at %s, against a limit of %s: %s",
		named("the shared ceiling", w.Limit.Name), stamp(w.At), number(w.Total), number(w.Limit.Value), w.Limit.Detail)
}

// A Total is what the members of a shared ceiling take of it.
type Total struct {
	Name         string
	Limit, Taken float64
	holders      *holders
}

// Holders names the members that take most.
func (t Total) Holders() string { return prose.Printable(t.holders.besides(nil)) }

// Passed reports whether the total is over the limit.
func (t Total) Passed() bool { return t.Taken > t.Limit*(1+roundoff) }

// Totals returns the total of each shared ceiling, if each member ran the given replicas.
func Totals(claims []Claim, replicas func(claim int) int) (totals []Total) {
	for _, p := range poolsOf(claims) {
		h := p.holders(func(m member) int { return replicas(m.index) })
		totals = append(totals, Total{p.name, p.limit, h.total, h})
	}
	return totals
}
