package service

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/schedule"
)

// A plan is a config made ready to run. A reload builds a whole new one, and then swaps it in.
type plan struct {
	config   *config.Config
	groups   []*group // in order of precedence
	refusals []string // from discovery
	partial  bool     // discovery has yet to say which workloads there are
}

// A group is one entry of the config: a workload, or a fleet of them.
type group struct {
	plan     *plan
	spec     *config.Workload
	contract schedule.Contract
	signals  []*feed.Feed
	backlogs []*feed.Probe // by signal; nil for none
	guards   []*feed.Probe
	wrong    []string    // what its queries' text shows to be wrong with them
	awaited  atomic.Bool // a goroutine waits for its history to load

	discovered bool

	mu      sync.Mutex
	members map[string]*enlisted // by the value of the fleet's label
}

func (g *group) await(ctx context.Context) bool {
	answered := true
	for _, f := range g.signals {
		answered = f.Await(ctx) && answered
	}
	for _, p := range slices.Concat(g.backlogs, g.guards) {
		answered = (p == nil || p.Await(ctx)) && answered
	}
	return answered
}

func (g *group) primed() bool {
	return !slices.ContainsFunc(g.signals, func(f *feed.Feed) bool { return !f.Snapshot().Loaded })
}

// failedFromStart reports whether the named signal has a failure, and no history. g may be nil.
func (g *group) failedFromStart(signal string) bool {
	for i := 0; g != nil && i < len(g.signals); i++ {
		if v := g.signals[i].Snapshot(); g.contract.Signals[i].Name == signal {
			return !v.Loaded && v.Err != nil
		}
	}
	return false
}

// unsure reports whether g is a fleet whose members are not known.
func (g *group) unsure() bool {
	return g.spec.IsFleet() && (!g.primed() || !g.signals[0].Snapshot().Known())
}

// install puts c in force, together with the discovered workloads. After an error nothing has changed.
func (s *Service) install(c *config.Config) error {
	s.replan.Lock()
	defer s.replan.Unlock()
	if c == nil {
		c = s.Config()
	}
	old := s.plan.Load()
	if old == nil {
		old = &plan{config: &config.Config{}}
	}
	p := &plan{config: c, partial: c.Discovery != nil && !s.discovery.Complete}
	specs := s.specs(p)
	if err := s.feeds.Follow(c, specs); err != nil {
		return err
	}
	for i, spec := range specs {
		g := s.newGroup(p, spec)
		g.discovered = i >= len(c.Workloads)
		p.groups = append(p.groups, g)
	}
	s.replaceRoster(p, old)
	return nil
}

func (s *Service) newGroup(p *plan, spec *config.Workload) *group {
	g := &group{plan: p, spec: spec, contract: spec.Contract(), members: map[string]*enlisted{}}
	for i := range spec.Signals {
		f := s.feeds.Feed(spec.Feed(i).ID)
		advice, _ := s.feeds.Source(f.Source).Reader.Lint(f.Query) // a query that cannot be sent fails its fetch
		for _, a := range advice {
			if a.Wrong && !a.IfCounter {
				g.wrong = append(g.wrong, a.Cause+"; "+a.Fix)
			}
		}
		var backlog *feed.Probe
		if want, ok := spec.BacklogFeed(i); ok {
			backlog = s.feeds.Probe(want.ID)
		}
		g.signals, g.backlogs = append(g.signals, f), append(g.backlogs, backlog)
	}
	for i := range spec.Guards {
		g.guards = append(g.guards, s.feeds.Probe(spec.GuardFeed(i).ID))
	}
	return g
}

// complete reports whether every workload of the plan is known.
func (p *plan) complete() bool {
	return !p.partial && !slices.ContainsFunc(p.groups, (*group).unsure)
}
