package service

import (
	"maps"
	"slices"
	"sync"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
)

const (
	// Past spillCells samples, as in a backfill, a transaction does not wait for the cycle's end.
	spillCells = 500_000
	// While the store cannot be written, this much waits in memory, and then the oldest is dropped.
	maxCells   = 16_000_000
	maxEntries = 50_000

	cellsPerSeries = 8 // the memory that a series takes before its first sample
)

// The journal collects what a cycle changes, for one transaction.
type journal struct {
	committing sync.Mutex

	mu      sync.Mutex
	feeds   map[*feed]bool // those with unstored samples
	cells   int
	records []store.Samples
	states  map[string]*store.WorkloadState // nil to forget one
	audit   []store.AuditEntry
	failure error
}

func (j *journal) err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failure
}

func (j *journal) add(entry store.AuditEntry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.audit) >= maxEntries && j.failure != nil {
		j.audit = j.audit[1:]
	}
	j.audit = append(j.audit, entry)
}

func (j *journal) setState(workload string, state *store.WorkloadState) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.states == nil {
		j.states = map[string]*store.WorkloadState{}
	}
	j.states[workload] = state
}

func cellsOf(batches ...store.Samples) int {
	cells := 0
	for _, b := range batches {
		cells += (1 + len(b.Members)) * (cellsPerSeries + int(b.To.Sub(b.From)/b.Step))
	}
	return cells
}

// keep queues a feed's final samples for the store. Until they are there, the feed answers for them.
func (s *Service) keep(f *feed, batch store.Samples) {
	// One name that the store refuses would fail every commit. No workload can have such a member.
	maps.DeleteFunc(batch.Members, func(name string, _ series.Series) bool { return len(name) > store.MaxName })
	j := &s.journal
	j.mu.Lock()
	f.mu.Lock()
	f.unstored = append(f.unstored, batch)
	f.mu.Unlock()
	if j.feeds == nil {
		j.feeds = map[*feed]bool{}
	}
	j.feeds[f] = true
	j.cells += cellsOf(batch)
	cells, failing := j.cells, j.failure != nil
	j.mu.Unlock()

	switch {
	case !failing && cells > spillCells:
		_ = s.flush() // it logs its own failure
	case failing && cells > maxCells:
		j.committing.Lock()
		defer j.committing.Unlock()
		for over := true; over; {
			over = j.release(f, 1) && j.size() > maxCells
		}
	}
}

func (j *journal) size() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.cells
}

// release lets go of a feed's oldest n batches, and reports whether it has more.
func (j *journal) release(f *feed, n int) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	n = min(n, len(f.unstored))
	j.cells -= cellsOf(f.unstored[:n]...)
	if f.unstored = slices.Delete(f.unstored, 0, n); len(f.unstored) == 0 {
		delete(j.feeds, f)
	}
	return len(f.unstored) > 0
}

// flush stores all that is queued in one transaction. After a failure it stays queued.
func (s *Service) flush() error {
	j := &s.journal
	j.committing.Lock()
	defer j.committing.Unlock()

	j.mu.Lock()
	states, taken := j.states, make(map[*feed]int, len(j.feeds))
	c := store.Commit{Samples: j.records, Audit: j.audit, States: make(map[string]store.WorkloadState, len(states))}
	j.records, j.states, j.audit = nil, nil, nil
	for f := range j.feeds {
		f.mu.Lock()
		c.Samples, taken[f] = append(c.Samples, f.unstored...), len(f.unstored)
		f.mu.Unlock()
	}
	j.mu.Unlock()
	for name, state := range states {
		if state == nil {
			c.Forget = append(c.Forget, name)
		} else {
			c.States[name] = *state
		}
	}
	if len(c.Samples)+len(states)+len(c.Audit) == 0 {
		return nil
	}

	err := s.store.Commit(c)
	if err == nil {
		for f, n := range taken {
			j.release(f, n)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case err != nil && j.failure == nil:
		s.log.Error("the store cannot be written; floors go on from memory", "error", err)
	case err == nil && j.failure != nil:
		s.log.Info("the store can be written again")
	}
	if j.failure = err; err != nil {
		j.audit = append(c.Audit, j.audit...)
		if states != nil {
			maps.Copy(states, j.states)
			j.states = states
		}
	}
	return err
}

// StoreError says why the store cannot be written, or is nil.
func (s *Service) StoreError() error { return s.journal.err() }
