package service

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

// A plan is a config made ready to run. A reload builds a whole new one, and then swaps it in.
type plan struct {
	config   *config.Config
	readers  map[string]*ingest.Reader
	feeds    map[string]*feed
	probes   map[string]*probe
	groups   []*group // in order of precedence
	refusals []string // from discovery
	partial  bool     // discovery has yet to say which workloads there are
}

// A group is one entry of the config: a workload, or a fleet of them.
type group struct {
	plan     *plan
	spec     *config.Workload
	contract schedule.Contract
	signals  []*feed
	backlogs []*probe // by signal; nil for none
	guards   []*probe
	wrong    []string    // what its queries' text shows to be wrong with them
	awaited  atomic.Bool // a goroutine waits for its history to load

	discovered bool

	mu      sync.Mutex
	members map[string]*enlisted // by the value of the fleet's label
}

func (g *group) await(ctx context.Context) bool {
	answered := true
	for _, f := range g.signals {
		answered = f.await(ctx) && answered
	}
	for _, p := range slices.Concat(g.backlogs, g.guards) {
		answered = (p == nil || p.await(ctx)) && answered
	}
	return answered
}

func (g *group) primed() bool {
	return !slices.ContainsFunc(g.signals, func(f *feed) bool { return !f.view.Load().primed })
}

// failedFromStart reports whether the named signal has a failure, and no history. g may be nil.
func (g *group) failedFromStart(signal string) bool {
	for i := 0; g != nil && i < len(g.signals); i++ {
		if v := g.signals[i].view.Load(); g.contract.Signals[i].Name == signal {
			return !v.primed && v.failure != nil
		}
	}
	return false
}

// unsure reports whether g is a fleet whose members are not known. A query that has never had a
// sample is more likely wrong than a sign that they are all gone.
func (g *group) unsure() bool {
	return g.spec.IsFleet() && (!g.primed() || g.signals[0].view.Load().newest.IsZero())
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
	p := &plan{
		config: c, readers: map[string]*ingest.Reader{}, feeds: map[string]*feed{}, probes: map[string]*probe{},
		partial: c.Discovery != nil && !s.discovery.Complete,
	}
	for name, source := range c.Sources {
		reader := old.readers[name]
		if !reflect.DeepEqual(source, old.config.Sources[name]) || reader == nil {
			var err error
			if reader, err = source.Open(name); err != nil {
				return err
			}
			reader.SetClock(s.clock)
		}
		p.readers[name] = reader
	}
	terms := map[*feed]feedTerms{}
	for i, spec := range s.specs(p) {
		g, err := s.newGroup(p, old, spec)
		if err != nil {
			return err
		}
		g.discovered = i >= len(c.Workloads)
		for _, f := range g.signals {
			terms[f] = feedTerms{reader: p.readers[f.Source], window: max(terms[f].window, spec.History)}
		}
		p.groups = append(p.groups, g)
	}

	for f, t := range terms {
		f.terms.Store(&t)
	}
	s.replaceRoster(p, old)
	return nil
}

func (s *Service) newGroup(p, old *plan, spec *config.Workload) (*group, error) {
	g := &group{plan: p, spec: spec, contract: spec.Contract(), members: map[string]*enlisted{}}
	probeOf := func(f config.Feed) *probe {
		pr := cmp.Or(p.probes[f.ID], old.probes[f.ID]) // its last answer holds until the next cycle
		if reader, fresh := p.readers[f.Source], p.config.Interval(); pr == nil || pr.reader != reader || pr.fresh != fresh {
			pr = &probe{query: f.Query, reader: reader, fresh: fresh}
		}
		p.probes[f.ID] = pr
		return pr
	}
	for i := range spec.Signals {
		want := spec.Feed(i)
		f := p.feeds[want.ID]
		if f == nil {
			f = old.feeds[want.ID]
		}
		if f == nil {
			var err error
			if f, err = newFeed(want, s.store, s.now()); err != nil {
				return nil, err
			}
		}
		p.feeds[want.ID] = f
		advice, _ := p.readers[want.Source].Lint(want.Query) // a query that cannot be sent fails its fetch
		for _, a := range advice {
			if a.Wrong && !a.IfCounter {
				g.wrong = append(g.wrong, a.Cause+"; "+a.Fix)
			}
		}
		var backlog *probe
		if want, ok := spec.BacklogFeed(i); ok {
			backlog = probeOf(want)
		}
		g.signals, g.backlogs = append(g.signals, f), append(g.backlogs, backlog)
	}
	for i := range spec.Guards {
		g.guards = append(g.guards, probeOf(spec.GuardFeed(i)))
	}
	return g, nil
}

// complete reports whether every workload of the plan is known.
func (p *plan) complete() bool {
	return !p.partial && !slices.ContainsFunc(p.groups, (*group).unsure)
}
