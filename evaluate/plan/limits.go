package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A Cap is the autoscaler's maximum, the contract's max or one of its ceilings.
type Cap struct {
	Kind     schedule.ReasonKind `json:"kind"`
	Name     string              `json:"name,omitempty"` // of a ceiling
	Replicas int                 `json:"replicas"`       // the most that it allows
}

func capOf(r schedule.Reason) Cap { return Cap{r.Kind, r.Name, r.Replicas} }

// A Limit is a cap, and when a workload meets it.
type Limit struct {
	Cap
	Reach
	Bad Reach `json:"bad"`
	// Lift is the value that leaves a replica to spare in the bad case: replicas, or a ceiling's limit.
	// It is 0 for a cap that is not reached.
	Lift float64 `json:"lift_to,omitempty"`
	// Config and Patches make that change. They are left for the caller to fill in.
	Config  string           `json:"config,omitempty"`
	Patches []schedule.Patch `json:"patches,omitempty"`
}

// Reach is how one case meets a cap.
type Reach struct {
	At     time.Time `json:"reached_at,omitzero"`
	Needed int       `json:"needed"` // the peak, with every cap lifted
}

func limitsOf(p *evaluate.Projection, span series.Range, runs [cases]evaluate.Trajectory) (limits []Limit) {
	caps := p.Limits()
	uncapped := func(c int) []int {
		peak := slices.Max(runs[c].Replicas)
		if !slices.ContainsFunc(caps, func(r schedule.Reason) bool { return peak >= r.Replicas }) {
			return runs[c].Replicas
		}
		return p.Run(evaluate.Case{Range: span, Quantile: quantiles[c], Uncapped: true}).Replicas
	}
	expected, bad := uncapped(Expected), uncapped(Bad)
	for _, r := range caps {
		reach := func(replicas []int) Reach {
			reach := Reach{Needed: slices.Max(replicas)}
			// A workload whose minimum is its cap is fixed in size on purpose.
			if i := slices.IndexFunc(replicas, func(n int) bool { return n >= r.Replicas && n > p.Baseline() }); i >= 0 {
				reach.At = span.From.Add(time.Duration(i) * time.Minute)
			}
			return reach
		}
		l := Limit{Cap: capOf(r), Reach: reach(expected), Bad: reach(bad)}
		if l.Reached() {
			l.Lift = float64(max(l.Needed, l.Bad.Needed)+1) * cmp.Or(r.Capacity, 1)
		}
		limits = append(limits, l)
	}
	return limits
}

// Reached reports whether the workload meets the cap in either case.
func (l Limit) Reached() bool { return !l.At.IsZero() || !l.Bad.At.IsZero() }

// Readiness is how a workload stands during an event.
type Readiness struct {
	Declared  bool      `json:"declared"` // the workload itself has the event
	Needed    int       `json:"needed"`   // the peak, with every cap lifted
	BadNeeded int       `json:"bad_needed"`
	Cap       *Cap      `json:"cap,omitempty"` // the lowest
	FirstRise time.Time `json:"first_rise,omitzero"`
	Floor     int       `json:"floor"` // the highest, under the caps
}

// settling is how long before a floor can see an event its replay starts.
const settling = 3 * time.Hour

func readinessOf(p *evaluate.Projection, c *schedule.Contract, o Options) *Readiness {
	r, event := &Readiness{}, o.Event
	if own := NextEvent(c.Events, event.Name, o.From); own != nil && own.From.Before(event.To) {
		r.Declared, event = true, own
	}
	span := series.Range{
		From: series.Later(series.Align(event.From.Add(-c.Lead-settling), time.Hour), o.From),
		To:   series.Earlier(event.To, o.To),
	}
	minute := func(t time.Time) int { return max(0, int(t.Sub(span.From)/time.Minute)) }
	run := func(c int, uncapped bool) evaluate.Trajectory {
		return p.Run(evaluate.Case{Range: span, Quantile: quantiles[c], Uncapped: uncapped, Exact: true})
	}
	during, floors := minute(event.From), run(Expected, false).Floors
	r.Needed, r.BadNeeded = slices.Max(run(Expected, true).Replicas[during:]), slices.Max(run(Bad, true).Replicas[during:])
	r.Floor = slices.Max(floors[during:])
	for i := max(1, minute(event.From.Add(-c.Lead))); r.Declared && i < len(floors) && r.FirstRise.IsZero(); i++ {
		if floors[i] > floors[i-1] {
			r.FirstRise = span.From.Add(time.Duration(i) * time.Minute).In(o.From.Location())
		}
	}
	if caps := p.Limits(); len(caps) > 0 {
		r.Cap = new(capOf(slices.MinFunc(caps, func(a, b schedule.Reason) int { return a.Replicas - b.Replicas })))
	}
	return r
}
