package store

import (
	"context"
	"time"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Control is what must outlive a replica: overrides, held targets, releases and published floors.
// It is safe for concurrent use.
type Control interface {
	// Load returns the present state, from memory. It includes every update that this process has
	// finished. Its maps and slices are shared: the caller must not change them.
	Load(ctx context.Context) (ControlState, error)
	// Update returns once the change is durable. What changes nothing is not written, and
	// concurrent updates share their writes. After an error some of the change may have been made,
	// and it may be repeated.
	Update(ctx context.Context, c Change) error
}

// ControlState is the whole of a [Control].
type ControlState struct {
	Overrides []schedule.Override // oldest first; an expired one stays until it is removed
	Held      map[string]Held     // by target ID
	Released  map[string]Release  // by workload; "" is all
	Floors    map[string]int      // by workload: the leader's, for other replicas to serve
}

// Held is a target that this installation must one day give back.
type Held struct {
	Workload string           `json:"workload"`
	Ref      target.Ref       `json:"ref"` // ConfigMaps keep only that a webhook is one, not its URL or secret
	Custody  schedule.Custody `json:"custody"`
}

// A Release is a request to give a baseline back. It stands until a resume.
type Release struct {
	Now bool      `json:"now,omitempty"` // at once, not in steps
	By  string    `json:"by,omitempty"`
	At  time.Time `json:"at"`
}

// A Change sets and removes entries, and leaves all others alone. Where it does both to one entry,
// the entry is set.
type Change struct {
	AddOverrides    []schedule.Override // replaces one with the same ID
	RemoveOverrides []string            // IDs

	Hold map[string]Held
	Drop []string // target IDs

	Release map[string]Release
	Resume  []string // workloads

	Floors     map[string]int
	DropFloors []string // workloads
}

// Control returns the control store in this folder.
func (s *Store) Control() Control { return s.control }

const tableControl = "control" // section, name: JSON

// localControl has a file of its own, so that it never waits for a backfill, and so that history
// can be thrown away without it.
type localControl struct {
	db     *database
	ledger Ledger
	queue  *Coalescer
}

func openControl(path string) (*localControl, error) {
	db, err := openDatabase(path, tableControl)
	if err != nil {
		return nil, err
	}
	c := &localControl{db: db}
	c.queue = NewCoalescer(c.write)
	err = db.view(func(tx txn) error {
		edits := Edits{}
		err := tx.table(tableControl).each(func(key, value []byte) error {
			f := fields{rest: key}
			edits[Entry{Section(f.bytes()), string(f.rest)}] = string(value)
			return nil
		})
		if err != nil {
			return err
		}
		if err := c.ledger.Apply(edits); err != nil {
			return damaged(err)
		}
		return nil
	})
	return c, err
}

func (c *localControl) Load(context.Context) (ControlState, error) { return c.ledger.State(), nil }

func (c *localControl) Update(ctx context.Context, change Change) error {
	return c.queue.Update(ctx, change)
}

func (c *localControl) write(_ context.Context, edits Edits) error {
	if edits = c.ledger.Changes(edits); len(edits) == 0 {
		return nil
	}
	err := c.db.update(func(tx txn) (err error) {
		entries := tx.table(tableControl)
		for _, entry := range edits.sorted() {
			key := append(appendBytes(nil, string(entry.Section)), entry.Name...)
			if value := edits[entry]; value == "" {
				err = entries.delete(key)
			} else {
				err = entries.put(key, []byte(value))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.ledger.Apply(edits)
}
