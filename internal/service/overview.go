package service

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/schedule"
)

// Listing reports whether workloads may be missing because discovery, or the query of a fleet, has yet
// to answer. A query that has failed is among the [Service.Refusals] instead.
func (s *Service) Listing() bool {
	r := s.registry.Load()
	return !r.Complete && !slices.ContainsFunc(r.groups, func(g *group) bool {
		return g.spec.IsFleet() && g.signals[0].Snapshot().Fault("") != nil
	})
}

// sourceFaults are the failures of a read that lie with the source, and not with one query.
var sourceFaults = []error{ingest.ErrUnreachable, ingest.ErrOverloaded, ingest.ErrDenied, ingest.ErrTimeout, ingest.ErrBadReply}

// sourceDown returns err if it is a fault of the source itself, and else nil.
func sourceDown(err error) *ingest.Error {
	if fault, ok := errors.AsType[*ingest.Error](err); ok && slices.Contains(sourceFaults, fault.Kind) {
		return fault
	}
	return nil
}

// An Outage is one source that fails several workloads.
type Outage struct {
	Cause     *ingest.Error // as the first of them saw it
	Workloads []*Status     // those that fail for this reason alone
}

// Outages returns the outages among the given workloads, by the names of their sources.
func Outages(statuses []*Status) (outages []Outage) {
	bySource := map[string][]*Status{}
	for _, st := range statuses {
		if st.down != nil && !slices.ContainsFunc(st.Problems, failsWithData) {
			bySource[st.down.Source] = append(bySource[st.down.Source], st)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		if hit := bySource[source]; len(hit) > 1 {
			outages = append(outages, Outage{hit[0].down, hit})
		}
	}
	return outages
}

func failsWithData(p Problem) bool {
	return p.Kind.failing() && !p.Kind.ofData() && p.Kind != ProblemKind(schedule.AlertNoForecast)
}

func (k ProblemKind) ofData() bool {
	return k == ProblemSource || k == ProblemKind(schedule.AlertStaleData)
}

// Stale reports whether the workload's load is not arriving.
func (st *Status) Stale() bool {
	return slices.ContainsFunc(st.Problems, func(p Problem) bool { return p.Kind.ofData() })
}

// AtRisk reports whether the workload's objective is missed, cannot be kept, or has no budget left.
func (st *Status) AtRisk() bool {
	t := &st.Decision.Tuning
	return st.Has(ProblemKind(schedule.AlertObjective)) || t.Tuned() && t.Budget.Left() < 0
}

// knownSurges are the surges that a signal's forecaster remembers, as they were described at one time.
type knownSurges struct {
	summaries []surge.Summary
	until     time.Time
}

// surges describes the signal's surges anew each hour, and once a run of one is due.
func (sig *signal) surges(now time.Time) []surge.Summary {
	if k := &sig.known; !now.Before(k.until) {
		k.summaries, k.until = sig.model().Surges().Summaries(now), now.Add(time.Hour)
		if len(k.summaries) > 0 && k.summaries[0].Next.Before(k.until) {
			k.until = k.summaries[0].Next
		}
	}
	return sig.known.summaries
}

// A ComingKind is a kind of thing that lies ahead.
type ComingKind string

// The kinds of thing that lie ahead.
const (
	ComingCeiling ComingKind = "ceiling"
	ComingEvent   ComingKind = "event"
	ComingSurge   ComingKind = "surge"
)

// A Coming is a surge, an event or a ceiling that lies ahead of some workloads.
type Coming struct {
	Kind      ComingKind
	At        time.Time // an event that is under way has its start, which has passed
	Text      string    // as it is for the first workload
	Workloads []*Status
}

// Ahead returns every ceiling that the workloads are warned of, and then the next run of each event and
// surge that starts before to. Each part is in the order of time, and what workloads share is listed once.
func Ahead(statuses []*Status, now, to time.Time) []Coming {
	type key struct {
		kind ComingKind
		name string
		at   int64
	}
	var all []Coming
	index := map[key]int{}
	add := func(st *Status, kind ComingKind, name string, at time.Time, text func() string) {
		k := key{kind, name, at.Unix()}
		if i, listed := index[k]; !listed {
			index[k], all = len(all), append(all, Coming{kind, at, text(), []*Status{st}})
		} else if listed := all[i].Workloads; listed[len(listed)-1] != st {
			all[i].Workloads = append(listed, st)
		}
	}
	for _, st := range statuses {
		for _, w := range st.Ceilings {
			name := st.Name + "\n" + string(w.Limit.Kind) + w.Limit.Name
			if w.Limit.Kind == schedule.ReasonShare {
				name = w.Limit.Name
			}
			add(st, ComingCeiling, name, w.At, w.String)
		}
		if st.Config == nil {
			continue
		}
		for events := range slices.Chunk(st.Config.Contract().Events, 1) {
			for e := range schedule.Occurrences(events, now, to) {
				add(st, ComingEvent, e.Name, e.From, func() string { return e.Name })
				break
			}
		}
		for _, sig := range st.Signals {
			for _, s := range sig.Surges {
				if !s.Dropped && s.Next.Before(to) {
					add(st, ComingSurge, s.Name, s.Next, func() string { return s.Text })
				}
			}
		}
	}
	order := func(c Coming) int {
		if c.Kind == ComingCeiling {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b Coming) int { return cmp.Or(cmp.Compare(order(a), order(b)), a.At.Compare(b.At)) })
	return all
}
