package service

import (
	"maps"
	"sync"

	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/store"
)

// maxEntries of the audit log wait while the store cannot be written, and then the oldest is dropped.
const maxEntries = 50_000

// A writeBuffer collects what a cycle changes, for one transaction.
type writeBuffer struct {
	samples *feed.Buffer // of load, and the records of floors, replicas and forecasts

	flushing sync.Mutex
	failing  bool // as the log last said

	mu     sync.Mutex
	states map[string]*store.WorkloadState // nil to forget one
	audit  []store.AuditEntry
}

func (b *writeBuffer) add(entry store.AuditEntry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.audit) >= maxEntries && b.samples.Err() != nil {
		b.audit = b.audit[1:]
	}
	b.audit = append(b.audit, entry)
}

func (b *writeBuffer) setState(workload string, state *store.WorkloadState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.states == nil {
		b.states = map[string]*store.WorkloadState{}
	}
	b.states[workload] = state
}

// flush stores all that is queued in one transaction. After a failure it stays queued.
func (s *Service) flush() error {
	if s.store == nil {
		return nil
	}
	b := &s.writes
	b.flushing.Lock()
	defer b.flushing.Unlock()

	b.mu.Lock()
	states := b.states
	c := store.Commit{Audit: b.audit, States: make(map[string]store.WorkloadState, len(states))}
	b.states, b.audit = nil, nil
	b.mu.Unlock()
	for name, state := range states {
		if state == nil {
			c.Forget = append(c.Forget, name)
		} else {
			c.States[name] = *state
		}
	}

	err := b.samples.Commit(c)
	switch {
	case err != nil && !b.failing:
		s.log.Error("the store cannot be written; floors go on from memory", "error", err)
	case err == nil && b.failing:
		s.log.Info("the store can be written again")
	}
	if b.failing = err != nil; b.failing {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.audit = append(c.Audit, b.audit...)
		if states != nil {
			maps.Copy(states, b.states)
			b.states = states
		}
	}
	return err
}

// StoreError says why the store cannot be written, or is nil.
func (s *Service) StoreError() error { return s.writes.samples.Err() }
