package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/storeapi"
)

// Options say which history of a config is wanted.
type Options struct {
	Names   []string      // of workloads or fleets; none is all
	DataDir string        // the store's folder, which need not exist; "" uses no store
	Span    time.Duration // how far back to read; 0 is twice what a workload's model uses, and what the store has for surges
	Now     time.Time
	Note    func(string) // gets each remark once, and never from two goroutines at a time
}

// A finder builds the set of a config.
type finder struct {
	Options
	config  *config.Config
	set     *Set
	archive *feed.Archive // nil without a store
	sources map[string]*feed.Source
	feeds   map[feedKey]*query

	mu    sync.Mutex
	noted map[string]bool
}

type feedKey struct {
	id   string
	span time.Duration
}

// FromConfig returns the workloads of the entries. Their history comes from the store, and from their source
// where the store has none. Fleets are read at once, since only that tells their members.
func FromConfig(ctx context.Context, entries *fleet.Entries, o Options) (*Set, error) {
	f := &finder{Options: o, config: entries.Config, set: &Set{}, sources: map[string]*feed.Source{}, feeds: map[feedKey]*query{}, noted: map[string]bool{}}
	if o.DataDir != "" {
		stored, err := storeapi.Connect(o.DataDir)
		if err != nil {
			return nil, err
		}
		f.set.closers = append(f.set.closers, stored.Close)
		f.set.Stored, f.archive = stored, feed.NewArchive(stored)
	}
	failures := map[*config.Workload]error{}
	workloads, err := choose(entries, o.Names, f.note, func(entry *config.Workload) []string {
		values, err := f.members(ctx, entry)
		failures[entry] = err
		return values
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, errors.Join(err, f.set.Close())
	}
	for _, w := range workloads {
		f.set.Workloads = append(f.set.Workloads, f.workload(w, failures[w]))
	}
	if err := f.set.readWarmups(); err != nil {
		return nil, errors.Join(err, f.set.Close())
	}
	return f.set, nil
}

// readWarmups gives each workload the last warm-up that the service recorded for it.
func (s *Set) readWarmups() error {
	if s.Stored == nil {
		return nil
	}
	recorded, err := s.Stored.Feed(record.Warmup)
	for i := 0; i < len(s.Workloads) && err == nil; i++ {
		w := &s.Workloads[i]
		if m, ok := recorded.Members[w.Name]; ok {
			var seconds series.Series
			seconds, err = s.Stored.Read(store.Key{Feed: record.Warmup, Member: w.Name}, m.Last.Add(-record.SettingsStep), m.Last.Add(record.SettingsStep))
			if known := seconds.Trim().Values; len(known) > 0 {
				w.Warmup = time.Duration(known[len(known)-1]) * time.Second
			}
		}
	}
	return err
}

// choose returns the workloads that have one of the names, or all of them. A fleet's own name stands
// for all its members. A fleet of which members gives no values is returned itself, in place of any.
func choose(entries *fleet.Entries, names []string, note func(string), members func(fleet *config.Workload) []string) ([]*config.Workload, error) {
	if len(entries.All) == 0 {
		return nil, errors.New("the config has no workloads; floorcast discover writes one that lists those of a cluster")
	}
	wanted := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	var chosen, empty []*config.Workload
	resolved := fleet.Resolve(entries, fleet.Inputs{Members: func(entry *config.Workload) fleet.Members {
		if !wanted(entry.Name) && !slices.ContainsFunc(names, entry.MayName) {
			return fleet.Members{}
		}
		values := slices.Compact(slices.Sorted(slices.Values(members(entry))))
		if len(values) == 0 {
			empty = append(empty, entry)
		}
		return fleet.Members{Values: values, Known: true}
	}})
	for _, refusal := range resolved.Refusals {
		note(refusal.Text)
	}
	found := map[string]bool{}
	for _, w := range resolved.Workloads {
		if wanted(w.Name) || wanted(w.Entry.Name) {
			chosen, found[w.Name], found[w.Entry.Name] = append(chosen, w.Config), true, true
		}
	}
	for _, name := range names {
		if !found[name] && !slices.ContainsFunc(empty, func(w *config.Workload) bool { return w.Name == name || w.MayName(name) }) {
			return nil, fmt.Errorf("no workload is named %q; floorcast check lists those of the config", name)
		}
	}
	return append(chosen, empty...), nil
}

// members returns the label values of which a fleet has history or, if there are none, why.
func (f *finder) members(ctx context.Context, fleet *config.Workload) ([]string, error) {
	var values []string
	var failure error
	for i := range fleet.Signals {
		some, err := f.query(fleet.Feed(i), fleet).members(ctx)
		values, failure = append(values, some...), cmp.Or(failure, err)
	}
	if len(values) == 0 {
		return nil, failure
	}
	return values, nil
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
	h := Workload{Name: w.Name, Config: w, Warnings: w.Warnings()}
	for i, signal := range w.Signals {
		from := f.query(w.Feed(i), w)
		h.Warnings = append(h.Warnings, from.source.Faults(from.Query)...)
		gauges := map[string]*query{}
		for _, spec := range w.Outside(i).Feeds() {
			gauges[spec.ID] = f.query(spec, w)
		}
		h.Signals = append(h.Signals, Signal{
			Name: signal.Name, Options: w.TrackerOptions(i), Settle: from.source.Settle(from.Query), Load: loader(from),
			Hours: f.hours(slotOf(w, i).key),
			Outside: f.set.outsideOf(w, i, f.note, func(ctx context.Context, spec config.Feed) (series.Series, error) {
				return loader(gauges[spec.ID])(ctx)
			}),
		})
	}
	if replicas, ok := w.ReplicasFeed(); ok {
		h.Replicas = loader(f.query(replicas, w))
	}
	return h
}

// hours returns a [Signal.Hours], unless a shorter history was asked for.
func (f *finder) hours(k store.Key) func() (series.Series, error) {
	if f.archive == nil || f.Span < config.DefaultRetention {
		return nil
	}
	return func() (series.Series, error) { return feed.ReadHours(f.archive, k, f.Now) }
}

// query returns the one reader of spec that workloads with the history of w share.
func (f *finder) query(spec config.Feed, w *config.Workload) *query {
	key := feedKey{spec.ID, cmp.Or(f.Span, 2*w.History+evaluate.TuningHistory(w.Objective))}
	if known, ok := f.feeds[key]; ok {
		return known
	}
	if f.sources[spec.Source] == nil {
		f.sources[spec.Source] = feed.Open(spec.Source, f.config.Sources[spec.Source])
	}
	q := &query{Feed: spec, source: f.sources[spec.Source], options: feed.Options{Archive: f.archive, Span: key.span, Now: f.Now}, note: f.note}
	if f.Span == 0 {
		q.options.Earlier = surge.Span
	}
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
		Sources: map[string]config.Source{"prometheus": source},
		Specs:   []config.Spec{{Name: name, Step: model.Step, Signals: []config.Signal{signal}}},
	}
	if err := c.Prepare(); err != nil {
		return nil, err
	}
	set, err := FromConfig(ctx, fleet.List(c, fleet.Discovery{}, nil), o)
	if err != nil {
		return nil, err
	}
	w := &set.Workloads[0]
	model.Name = name
	w.Config, w.Signals[0].Name, w.Signals[0].Options = nil, name, model
	return set, nil
}
