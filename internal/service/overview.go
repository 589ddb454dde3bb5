package service

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/prose"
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

// A Surge is one that a signal's forecaster remembers.
type Surge struct {
	surge.Summary
	Routine bool // it comes more often than once a week
}

// knownSurges are a signal's surges as they were described at one time.
type knownSurges struct {
	surges []Surge
	until  time.Time
}

// surges describes the signal's surges anew each hour, and once a run of one is due.
func (sig *signal) surges(now time.Time) []Surge {
	if now.Before(sig.known.until) {
		return sig.known.surges
	}
	const underAWeek = 6 * 24 * time.Hour
	memory, k := sig.model().Surges(), knownSurges{until: now.Add(time.Hour)}
	for _, s := range memory.Summaries(now) {
		routine := slices.ContainsFunc(memory.Summaries(s.Next.Add(12*time.Hour)), func(again surge.Summary) bool {
			return again.Name == s.Name && again.Next.Sub(s.Next) < underAWeek
		})
		k.surges, k.until = append(k.surges, Surge{s, routine}), series.Earlier(k.until, s.Next)
	}
	sig.known = k
	return k.surges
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
	routine   bool
}

// Ahead returns every ceiling that the workloads are warned of, and the next run of each event and surge
// that starts before to. They are in the order of time, but routine surges come last, or they would
// hide the rare. What workloads share is listed once.
func Ahead(statuses []*Status, now, to time.Time) []Coming {
	type key struct {
		kind ComingKind
		name string
		at   int64
	}
	var all []Coming
	index := map[key]int{}
	add := func(st *Status, c Coming, name string, text func() string) {
		k := key{c.Kind, name, c.At.Unix()}
		if i, listed := index[k]; !listed {
			c.Text, c.Workloads = text(), []*Status{st}
			index[k], all = len(all), append(all, c)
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
			add(st, Coming{Kind: ComingCeiling, At: w.At}, name, w.String)
		}
		if st.Config == nil {
			continue
		}
		for events := range slices.Chunk(st.Config.Contract().Events, 1) {
			for e := range schedule.Occurrences(events, now, to) {
				add(st, Coming{Kind: ComingEvent, At: e.From}, e.Name, func() string { return fmt.Sprintf("the event %q lasts %s", e.Name, prose.Span(e.To.Sub(e.From))) })
				break
			}
		}
		for _, sig := range st.Signals {
			for _, s := range sig.Surges {
				if !s.Dropped && s.Next.Before(to) {
					add(st, Coming{Kind: ComingSurge, At: s.Next, routine: s.Routine}, s.Name, func() string { return s.Text })
				}
			}
		}
	}
	order := func(c Coming) int {
		if c.routine {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(all, func(a, b Coming) int { return cmp.Or(cmp.Compare(order(a), order(b)), a.At.Compare(b.At)) })
	return all
}
