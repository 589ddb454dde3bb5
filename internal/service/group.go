package service

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule"
)

// A group is one entry, which is a workload or a fleet of them, joined to its feeds.
type group struct {
	spec     *config.Workload
	contract schedule.Contract
	shared   []schedule.Ceiling
	signals  []*feed.Feed
	backlogs []*feed.Probe // by signal; nil for none
	guards   []*feed.Probe
	outside  []func(context.Context) bool // each awaits the outside forecasts of a signal
	wrong    []string                     // what its queries' text shows to be wrong with them
	awaited  atomic.Bool                  // a goroutine waits for its history to load

	// Only the resolver uses these two, which go by the value of the fleet's label.
	surveyed []string             // members that were found without loading their history
	retired  map[string]time.Time // the stamp of a member's newest sample when its target was found deleted
}

func (s *Service) newGroup(spec *config.Workload) *group {
	g := &group{spec: spec, contract: spec.Contract(), retired: map[string]time.Time{}}
	g.shared = g.contract.Shared()
	for i := range spec.Signals {
		f := s.feeds.Feed(spec.Feed(i).ID)
		var backlog *feed.Probe
		if want, ok := spec.BacklogFeed(i); ok {
			backlog = s.feeds.Probe(want.ID)
		}
		g.signals, g.backlogs = append(g.signals, f), append(g.backlogs, backlog)
		if o := spec.Outside(i); o != (config.Outside{}) {
			g.outside = append(g.outside, func(ctx context.Context) bool { return s.feeds.AwaitOutside(ctx, o) })
		}
		g.wrong = append(g.wrong, s.feeds.Source(f.Source).Faults(f.Query)...)
	}
	for i := range spec.Guards {
		g.guards = append(g.guards, s.feeds.Probe(spec.GuardFeed(i).ID))
	}
	for _, warning := range spec.Warnings() {
		s.log.Warn("a workload's settings deserve a look", "workload", spec.Name, "warning", warning)
	}
	return g
}

// await reports whether all the group's queries answered before ctx ended.
func (g *group) await(ctx context.Context) bool {
	answered := true
	for _, f := range g.signals {
		answered = f.Await(ctx) && answered
	}
	for _, p := range slices.Concat(g.backlogs, g.guards) {
		answered = (p == nil || p.Await(ctx)) && answered
	}
	for _, await := range g.outside {
		answered = await(ctx) && answered
	}
	return answered
}

func (g *group) loaded() bool {
	return !slices.ContainsFunc(g.signals, func(f *feed.Feed) bool { return !f.Snapshot().Loaded() })
}

// awaits reports whether the turn of a member of a fleet to have its history read has yet to come.
func (g *group) awaits(member string) bool {
	return slices.ContainsFunc(g.signals, func(f *feed.Feed) bool { return f.Snapshot().Awaits(member) })
}

// loadedFor reports whether a member has the history of all its signals.
func (g *group) loadedFor(member string) bool {
	return !slices.ContainsFunc(g.signals, func(f *feed.Feed) bool { return !f.Snapshot().LoadedFor(member) })
}

// failedFromStart reports whether the named signal has a failure, and no history. g may be nil.
func (g *group) failedFromStart(signal string) bool {
	for i := 0; g != nil && i < len(g.signals); i++ {
		if snapshot := g.signals[i].Snapshot(); g.contract.Signals[i].Name == signal {
			return !snapshot.Loaded() && snapshot.Err != nil
		}
	}
	return false
}

// members returns the values of a fleet's label. One of the present workloads that has lost both its
// load and its target is left out, until it has a new sample. So is a fleeting one, unless it was
// seen to have a target, and one whose cohort has yet to be read.
func (g *group) members(present []*workload) fleet.Members {
	known := g.loaded() && g.signals[0].Snapshot().Known() // before the members, which only a later fetch adds to
	newest := make(map[string]time.Time, len(present))
	for _, value := range g.surveyed {
		newest[value] = time.Time{}
	}
	targeted := make(map[string]bool, len(present))
	for _, w := range present {
		if st := w.status.Load(); st.targeted {
			targeted[st.Config.MemberName()] = true
		}
	}
	for _, f := range g.signals {
		snapshot := f.Snapshot()
		for value, span := range snapshot.Members() {
			if (targeted[value] || !snapshot.Fleeting(value)) && !g.awaits(value) {
				newest[value] = series.Later(newest[value], span.To)
			}
		}
	}
	for _, w := range present {
		if st := w.status.Load(); st.gone {
			g.retired[st.Config.MemberName()] = newest[st.Config.MemberName()]
		}
	}
	for value, retired := range g.retired {
		if last, listed := newest[value]; !listed || last.After(retired) {
			delete(g.retired, value)
		} else {
			delete(newest, value)
		}
	}
	return fleet.Members{Values: slices.Sorted(maps.Keys(newest)), Known: known}
}
