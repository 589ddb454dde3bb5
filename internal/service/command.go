package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// MaxOverrides bounds the overrides in force.
const MaxOverrides = 1000

// Overrides returns those in force for a workload, or all of them for "".
func (s *Service) Overrides(workload string) []schedule.Override {
	return s.controlState.Load().overrides(workload, s.clock())
}

// AddOverride gives o its ID and its time of creation, stores it, and acts on it before it returns.
func (s *Service) AddOverride(ctx context.Context, o schedule.Override) (schedule.Override, error) {
	workloads, err := s.chosen(o.Workload)
	if err != nil {
		return o, err
	}
	o.ID, o.Created = strings.ToLower(rand.Text()[:8]), s.tick()
	if err := o.Validate(); err != nil {
		return o, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if len(s.Overrides("")) >= MaxOverrides {
		return o, fmt.Errorf("%w: %d overrides are in force, which is the limit; undo some, or set one for all workloads", ErrInvalid, MaxOverrides)
	}
	if err := s.updateControl(ctx, control.Change{AddOverrides: []schedule.Override{o}}); err != nil {
		return o, err
	}
	s.auditOverride(o, o.Created, o.By, "set")
	s.stepNow(ctx, workloads, false)
	return o, nil
}

// RemoveOverride undoes the override with the given ID, and returns it.
func (s *Service) RemoveOverride(ctx context.Context, id, by string) (schedule.Override, error) {
	all := s.Overrides("")
	i := slices.IndexFunc(all, func(o schedule.Override) bool { return o.ID == id })
	if i < 0 {
		return schedule.Override{}, fmt.Errorf("override %.40q: %w; it may have expired", id, ErrNotFound)
	}
	if err := s.updateControl(ctx, control.Change{RemoveOverrides: []string{id}}); err != nil {
		return all[i], err
	}
	s.auditOverride(all[i], s.tick(), by, "undone")
	workloads, _ := s.chosen(all[i].Workload) // the workload may have gone since
	s.stepNow(ctx, workloads, false)
	return all[i], nil
}

// Release starts to give back the baseline of one workload, or of all for "", and returns them
// after the first step. Later cycles take the other steps, until each is [Status.Settled].
func (s *Service) Release(ctx context.Context, workload string, atOnce bool, by string) ([]*Status, error) {
	workloads, err := s.chosen(workload)
	if err != nil {
		return nil, err
	}
	release, now := control.Release{Now: atOnce, By: by, At: s.tick()}, s.now()
	if old, ok := s.controlState.Load().Released[workload]; !ok || old.Now != atOnce {
		if err := s.updateControl(ctx, control.Change{Release: map[string]control.Release{workload: release}}); err != nil {
			return nil, err
		}
		s.auditCommand(store.AuditEntry{At: now, Workload: workload, Kind: AuditRelease, By: by, Cause: "A release was ordered."})
	}
	return s.stepNow(ctx, workloads, false), nil
}

// Resume ends the release of one workload, or of all for "", and any back-off from another writer.
func (s *Service) Resume(ctx context.Context, workload, by string) ([]*Status, error) {
	workloads, err := s.chosen(workload)
	if err != nil {
		return nil, err
	}
	released := s.controlState.Load().Released
	change := control.Change{Resume: []string{workload, ""}, Release: map[string]control.Release{}}
	if workload == "" {
		change.Resume = slices.Collect(maps.Keys(released))
	} else if all, ok := released[""]; ok {
		for _, w := range s.workloads() {
			change.Release[w.name] = all // the others stay released
		}
		delete(change.Release, workload)
	}
	if err := s.updateControl(ctx, change); err != nil {
		return nil, err
	}
	s.auditCommand(store.AuditEntry{At: s.tick(), Workload: workload, Kind: AuditResume, By: by, Cause: "A resume was ordered."})
	defer s.enqueue()
	return s.stepNow(ctx, workloads, true), nil
}

func (s *Service) chosen(name string) ([]*workload, error) {
	if name == "" {
		return s.workloads(), nil
	}
	w, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return []*workload{w}, nil
}

func (s *Service) updateControl(ctx context.Context, c control.Change) error {
	if err := cmp.Or(s.control.Update(ctx, c), s.loadControl(ctx)); err != nil {
		return fmt.Errorf("the change could not be stored: %w", err)
	}
	return nil
}

// stepNow steps the workloads outside a cycle, each as soon as it has finished any step under way.
func (s *Service) stepNow(ctx context.Context, workloads []*workload, resume bool) []*Status {
	statuses := make([]*Status, len(workloads))
	var steps sync.WaitGroup
	for i, w := range workloads {
		_ = holding(ctx, s.computing, func() {}) // paces the steps, as in a cycle
		steps.Go(func() {
			_ = holding(ctx, w.turn, func() { s.step(ctx, w, resume) }) // else the status shows that it has not settled
			statuses[i] = w.status.Load()
		})
	}
	steps.Wait()
	_ = s.flush() // it logs its own failure; the change itself is stored
	return statuses
}

// surveySpan is how far back [Service.Survey] looks for a fleet's members.
const surveySpan = time.Hour

// Survey finds the members of fleets without loading their history, for a process that only
// releases or resumes, and lets it write until ctx ends. Members in the store are known already.
func (s *Service) Survey(ctx context.Context) error {
	now := s.now()
	var failure error
	for _, g := range s.registry.Load().groups {
		if !g.spec.IsFleet() {
			continue
		}
		f, values := g.signals[0], map[string]bool{}
		from := now.Add(-max(surveySpan, 3*f.Query.Step))
		failure = cmp.Or(failure, s.feeds.Source(f.Source).Reader.Scan(ctx, f.Query, from, now, func(b ingest.Batch) error {
			for value := range b.Members {
				values[value] = true
			}
			return nil
		}))
		failure = cmp.Or(failure, s.resolve(func(r *resolver) error {
			g.surveyed = slices.Collect(maps.Keys(values))
			r.apply()
			return nil
		}))
	}
	s.term.Store(&ctx) // a person's command needs no Lease: its mark makes every writer agree
	return failure
}

// Stored returns the history in the service's store, for commands. The service takes up what they import.
func (s *Service) Stored() store.History { return storedHistory{s.store, s.imported} }

type storedHistory struct {
	store.History
	imported func(store.Key)
}

func (h storedHistory) Import(k store.Key, load series.Series) error {
	err := h.History.Import(k, load)
	if err == nil {
		h.imported(k)
	}
	return err
}
