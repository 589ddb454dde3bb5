package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/storeapi"
)

// Options say which history of a config is wanted.
type Options struct {
	Names   []string      // of workloads or fleets; none is all
	DataDir string        // the store's folder, which need not exist; "" uses no store
	Span    time.Duration // how far back to read; 0 is twice what a workload's model uses
	Now     time.Time
	Note    func(string) // gets each remark once, and never from two goroutines at a time
}

// A finder builds the set of a config.
type finder struct {
	Options
	config  *config.Config
	set     *Set
	stored  store.History // nil without a store
	sources map[string]*feed.Source
	feeds   map[feedKey]*query

	mu    sync.Mutex
	noted map[string]bool
}

type feedKey struct {
	id   string
	span time.Duration
}

// FromConfig returns the workloads of c. Their history comes from the store, and from their source
// where the store has none. Fleets are read at once, since only that tells their members.
func FromConfig(ctx context.Context, c *config.Config, o Options) (*Set, error) {
	f := &finder{Options: o, config: c, set: &Set{}, sources: map[string]*feed.Source{}, feeds: map[feedKey]*query{}, noted: map[string]bool{}}
	if o.DataDir != "" {
		var err error
		if f.stored, err = storeapi.Connect(o.DataDir); err != nil {
			return nil, err
		}
		f.set.closers = append(f.set.closers, f.stored.Close)
	}
	failures := map[*config.Workload]error{}
	workloads, err := choose(c, o.Names, func(fleet *config.Workload) []*config.Workload {
		members, err := f.members(ctx, fleet)
		if err != nil {
			failures[fleet] = err
			return []*config.Workload{fleet}
		}
		return members
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, errors.Join(err, f.set.Close())
	}
	for _, w := range workloads {
		f.set.Workloads = append(f.set.Workloads, f.workload(w, failures[w]))
	}
	return f.set, nil
}

// choose returns the workloads of c that have one of the names, or all of them. A fleet's own name
// stands for all its members. Where members gives the fleet itself, that stands for any of them.
func choose(c *config.Config, names []string, members func(fleet *config.Workload) []*config.Workload) ([]*config.Workload, error) {
	var chosen []*config.Workload
	found := map[string]bool{}
	for i := range c.Workloads {
		spec := &c.Workloads[i]
		whole := len(names) == 0 || slices.Contains(names, spec.Name)
		found[spec.Name] = true
		candidates := []*config.Workload{spec}
		if spec.IsFleet() {
			if !whole && !slices.ContainsFunc(names, spec.MayName) {
				continue
			}
			candidates = members(spec)
		}
		for _, w := range candidates {
			if whole || w.IsFleet() || slices.Contains(names, w.Name) {
				chosen, found[w.Name] = append(chosen, w), true
			}
		}
	}
	for _, name := range names {
		if !found[name] && !slices.ContainsFunc(chosen, func(w *config.Workload) bool { return w.IsFleet() && w.MayName(name) }) {
			return nil, fmt.Errorf("no workload is named %q; floorcast check lists those of the config", name)
		}
	}
	if len(c.Workloads) == 0 {
		return nil, errors.New("the config lists no workloads; floorcast discover writes one that lists those of a cluster")
	}
	return chosen, nil
}

// members returns a workload for each label value of which the fleet has history.
func (f *finder) members(ctx context.Context, fleet *config.Workload) ([]*config.Workload, error) {
	var values []string
	var failure error
	for i := range fleet.Signals {
		some, err := f.query(fleet.Feed(i), fleet).members(ctx)
		values, failure = append(values, some...), cmp.Or(failure, err)
	}
	if len(values) == 0 {
		return nil, failure
	}
	return expand(fleet, values, f.note), nil
}

func expand(fleet *config.Workload, values []string, note func(string)) (members []*config.Workload) {
	slices.Sort(values)
	for _, value := range slices.Compact(values) {
		if w, err := fleet.Member(value); err != nil {
			note(fmt.Sprintf("fleet %q: %v", fleet.Name, err))
		} else {
			members = append(members, w)
		}
	}
	return members
}

// workload describes w. With a failure, that is all that its signals give.
func (f *finder) workload(w *config.Workload, failure error) Workload {
	loader := func(from *query) func(context.Context) (series.Series, error) {
		return func(ctx context.Context) (series.Series, error) {
			if failure != nil {
				return series.Series{}, failure
			}
			return from.load(ctx, w.MemberName())
		}
	}
	h := Workload{Name: w.Name, Config: w}
	for i, signal := range w.Signals {
		from := f.query(w.Feed(i), w)
		h.Signals = append(h.Signals, Signal{Name: signal.Name, Options: w.TrackerOptions(i), Settle: from.source.Settle(from.Query), Load: loader(from)})
	}
	if replicas, ok := w.ReplicasFeed(); ok {
		h.Replicas = loader(f.query(replicas, w))
	}
	return h
}

// query returns the one reader of spec that workloads with the history of w share.
func (f *finder) query(spec config.Feed, w *config.Workload) *query {
	key := feedKey{spec.ID, cmp.Or(f.Span, 2*w.History)}
	if known, ok := f.feeds[key]; ok {
		return known
	}
	if f.sources[spec.Source] == nil {
		f.sources[spec.Source] = feed.Open(spec.Source, f.config.Sources[spec.Source])
	}
	q := &query{Feed: spec, source: f.sources[spec.Source], options: feed.Options{Stored: f.stored, Span: key.span, Now: f.Now}, note: f.note}
	f.feeds[key] = q
	f.set.closers = append(f.set.closers, q.close)
	return q
}

func (f *finder) note(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.noted[text] && f.Note != nil {
		f.noted[text] = true
		f.Note(text)
	}
}

// FromQuery returns one workload, which is named "query" and forecast with model at its step.
func FromQuery(ctx context.Context, source config.Source, query string, model forecast.Options, o Options) (*Set, error) {
	const name = "query"
	signal := config.Signal{Question: config.Question{Query: query}, Capacity: 1}
	c := &config.Config{
		Sources:   map[string]config.Source{"prometheus": source},
		Workloads: []config.Workload{{Name: name, Step: model.Step, Signals: []config.Signal{signal}}},
	}
	if err := c.Prepare(); err != nil {
		return nil, err
	}
	set, err := FromConfig(ctx, c, o)
	if err != nil {
		return nil, err
	}
	w := &set.Workloads[0]
	model.Name = name
	w.Config, w.Signals[0].Name, w.Signals[0].Options = nil, name, model
	return set, nil
}
