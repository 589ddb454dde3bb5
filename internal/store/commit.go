package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// Limits on what a commit may hold.
const (
	MaxName = 4096 // bytes in the name of a feed, a member or a workload
	MinStep = time.Millisecond
	MaxStep = 31 * 24 * time.Hour
)

// Samples are what one feed gave for a range of time.
type Samples struct {
	Feed string
	Step time.Duration
	series.Range
	// Members lie on the grid of Step. What they hold outside Range is not stored.
	Members map[string]series.Series
}

// A Commit is stored whole or not at all.
type Commit struct {
	Samples []Samples
	States  map[string]WorkloadState // by workload; only those that changed
	Audit   []AuditEntry
	Forget  []string // workloads whose state is dropped; their history and audit log stay until retention
}

// Commit stores c in one transaction, which is on disk when it returns. A sample replaces one with
// the same stamp, and a gap erases nothing. Each feed's watermark advances to the end of its range.
// After an error nothing has changed, and the same commit may be tried again.
func (s *Store) Commit(c Commit) error {
	records, err := encodeRecords(c)
	if err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	b := s.newBatch()
	for _, samples := range c.Samples {
		f, err := b.add(samples)
		if err != nil {
			return err
		}
		b.committed[f] = b.committed[f].join(span{nanos(samples.From), nanos(samples.To)})
	}
	b.sealFinished()
	return b.run(records.write)
}

// Import merges history from elsewhere into the series k, in one transaction. As in a commit, a
// sample replaces one with the same stamp and a gap erases nothing. The watermark stays where it is.
func (s *Store) Import(k Key, load series.Series) error {
	if load = load.Trim(); len(load.Values) == 0 {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	b := s.newBatch()
	if err := b.merge(k, load); err != nil {
		return err
	}
	for id := range b.patches {
		b.sealing[id] = s.windows[id] == nil
	}
	// A tracker that was fitted without these samples would differ from one fitted after a restart.
	if err := s.DropTracker(k); err != nil {
		return err
	}
	return b.run()
}

func (s Samples) validate() error {
	switch {
	case s.Feed == "" || len(s.Feed) > MaxName:
		return fmt.Errorf("its name must have 1 to %d bytes", MaxName)
	case s.Step < MinStep || s.Step > MaxStep:
		return fmt.Errorf("its step is %v, and must be between %v and %v", s.Step, MinStep, MaxStep)
	case s.To.Before(s.From):
		return errors.New("its range ends before it starts")
	case s.From.Before(earliest) || s.To.After(latest):
		return fmt.Errorf("its times must lie between the years %d and %d", earliest.Year(), latest.Year())
	}
	for name, load := range s.Members {
		switch {
		case len(name) > MaxName:
			return fmt.Errorf("a member's name has %d bytes, and may have %d", len(name), MaxName)
		case len(load.Values) == 0:
		case load.Step != s.Step:
			return fmt.Errorf("member %q has a step of %v, not %v", name, load.Step, s.Step)
		case load.Start.UnixNano()%int64(s.Step) != 0:
			return fmt.Errorf("member %q starts at %s, which is no multiple of its step of %v", name, load.Start.Format(time.RFC3339Nano), s.Step)
		}
	}
	return nil
}
