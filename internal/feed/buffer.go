package feed

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
)

const (
	// Past spillCells samples, as in a backfill, a commit does not wait for the cycle's end.
	spillCells = 500_000
	// While the store cannot be written, this much waits in memory, and then the oldest is dropped.
	maxCells = 16_000_000

	cellsPerSeries = 8 // the memory that a series takes before its first sample
)

// Stored is history that can be read, in this process or through another.
type Stored interface {
	Feeds() ([]string, error)
	Feed(id string) (store.FeedInfo, error)
	Read(k store.Key, from, to time.Time) (series.Series, error)
}

// A Buffer holds samples on their way to a store, and answers for them until they are there. It is
// safe for concurrent use.
type Buffer struct {
	// The service's buffer writes to the store. A command's only reads that, as base, and writes
	// what is too much for memory to a scratch store, which it opens then.
	own     atomic.Pointer[store.Store]
	base    Stored
	scratch bool
	dir     string // of the scratch store
	spill   int    // cells

	committing sync.Mutex

	mu      sync.Mutex
	pending map[string][]store.Samples // by feed, oldest first
	cells   int
	failure error // of the latest commit
}

// NewBuffer returns a buffer that writes to st. Without one it is empty, and must not be committed.
func NewBuffer(st *store.Store) *Buffer {
	b := &Buffer{spill: spillCells, pending: map[string][]store.Samples{}}
	b.own.Store(st)
	return b
}

// newScratch returns a buffer that adds to base, which may be nil, without changing it.
func newScratch(base Stored, spill int) *Buffer {
	return &Buffer{base: base, scratch: true, spill: spill, pending: map[string][]store.Samples{}}
}

func cellsOf(batches ...store.Samples) int {
	cells := 0
	for _, batch := range batches {
		cells += cellsPerSeries * (1 + len(batch.Members))
		for _, load := range batch.Members {
			cells += len(load.Values)
		}
	}
	return cells
}

// Add queues samples, and keeps their memory.
func (b *Buffer) Add(batch store.Samples) {
	// One name that the store refuses would fail every commit. No workload can have such a member.
	maps.DeleteFunc(batch.Members, func(name string, _ series.Series) bool { return len(name) > store.MaxName })
	size := cellsOf(batch)
	b.mu.Lock()
	b.pending[batch.Feed] = append(b.pending[batch.Feed], batch)
	b.cells += size
	cells, failing := b.cells, b.failure != nil
	b.mu.Unlock()

	switch {
	case !failing && cells > b.spill:
		_ = b.Commit(store.Commit{}) // the samples stay queued, and Err has the cause
	case failing && cells > maxCells:
		b.committing.Lock()
		defer b.committing.Unlock()
		b.mu.Lock()
		defer b.mu.Unlock()
		for b.cells > maxCells && len(b.pending[batch.Feed]) > 0 {
			b.release(batch.Feed, 1)
		}
	}
}

// release lets go of a feed's oldest n batches. The caller holds both locks.
func (b *Buffer) release(feed string, n int) {
	b.cells -= cellsOf(b.pending[feed][:n]...)
	if b.pending[feed] = slices.Delete(b.pending[feed], 0, n); len(b.pending[feed]) == 0 {
		delete(b.pending, feed)
	}
}

// Commit stores c and the queued samples in one transaction. After a failure those stay queued.
func (b *Buffer) Commit(c store.Commit) error {
	b.committing.Lock()
	defer b.committing.Unlock()
	b.mu.Lock()
	taken := make(map[string]int, len(b.pending))
	for feed, batches := range b.pending {
		c.Samples, taken[feed] = append(c.Samples, batches...), len(batches)
	}
	b.mu.Unlock()
	if len(c.Samples)+len(c.States)+len(c.Audit)+len(c.Forget) == 0 {
		return nil
	}
	err := b.open()
	if err == nil {
		err = b.own.Load().Commit(c)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure = err; err == nil {
		for feed, n := range taken {
			b.release(feed, n)
		}
	}
	return err
}

// Err says why the latest commit failed, or is nil.
func (b *Buffer) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failure
}

// fatal is Err for a command. The service goes on from memory.
func (b *Buffer) fatal() error {
	if !b.scratch {
		return nil
	}
	return b.Err()
}

func (b *Buffer) open() (err error) {
	if b.own.Load() != nil {
		return nil
	}
	if b.dir, err = os.MkdirTemp("", "floorcast-"); err != nil {
		return fmt.Errorf("make room for the fleet's history: %w; set TMPDIR to a writable folder", err)
	}
	st, err := store.OpenScratch(b.dir)
	b.own.Store(st)
	return err
}

// discard removes the scratch store, if there is one.
func (b *Buffer) discard() (err error) {
	if st := b.own.Load(); st != nil {
		err = st.Close()
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

// stored returns the installation's store, or nil.
func (b *Buffer) stored() Stored {
	if own := b.own.Load(); own != nil && !b.scratch {
		return own
	}
	return b.base
}

// describe says what the installation's store has of a feed.
func (b *Buffer) describe(id string) (store.FeedInfo, error) {
	if st := b.stored(); st != nil {
		return st.Feed(id)
	}
	return store.FeedInfo{}, nil
}

// Read is [store.Store.Read] with the samples that are still queued.
func (b *Buffer) Read(k store.Key, from, to time.Time) (series.Series, error) {
	var queued, layers []series.Series
	b.mu.Lock() // before the store is read, or a commit in between would hide them
	for _, batch := range b.pending[k.Feed] {
		if load := batch.Members[k.Member].Slice(series.Later(from, batch.From), series.Earlier(to, batch.To)); len(load.Values) > 0 {
			queued = append(queued, load)
		}
	}
	b.mu.Unlock()
	if own := b.own.Load(); own != nil {
		load, err := own.Read(k, from, to)
		if err != nil || len(queued) == 0 && b.base == nil {
			return load, err
		}
		layers = append(layers, load)
	}
	layers = append(layers, queued...)
	if b.base != nil { // it has imports and corrections, so a command's own reading only fills its gaps
		load, err := b.base.Read(k, from, to)
		if err != nil {
			return load, err
		}
		layers = append(layers, load)
	}
	return merge(layers), nil
}

// merge returns the samples of all layers in new memory. A later layer wins.
func merge(layers []series.Series) series.Series {
	layers = slices.DeleteFunc(layers, func(s series.Series) bool { return len(s.Values) == 0 })
	if len(layers) == 0 {
		return series.Series{}
	}
	from, to := layers[0].Start, layers[0].End()
	for _, s := range layers[1:] {
		from, to = series.Earlier(from, s.Start), series.Later(to, s.End())
	}
	all := series.Missing(from, to, layers[0].Step)
	for _, s := range layers {
		all.Fill(s)
	}
	return all
}
