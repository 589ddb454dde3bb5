package control

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/floorcast/floorcast/internal/boltfile"
)

const table = "control" // length of section, section, name: JSON

// A File is a [Store] on the local disk. It is apart from history, so that it never waits for a
// backfill, and so that history can be thrown away without it.
type File struct {
	db    *boltfile.DB
	cache Cache
	queue *Coalescer
}

// Open opens the file, or creates it. The caller holds the lock of its folder.
func Open(path string) (*File, error) {
	db, err := boltfile.Open(path, boltfile.Format{Tables: [][]string{{table}}})
	if err != nil {
		return nil, err
	}
	f := &File{db: db}
	f.queue = NewCoalescer(func(ctx context.Context, edits Edits) error {
		if edits = f.cache.Changes(edits); len(edits) > 0 {
			edits[copyFlag] = ""
		}
		return f.write(ctx, edits)
	})
	if err := db.View(f.read); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	_ = db.Scrub() // as after a write
	return f, nil
}

func (f *File) read(tx boltfile.Tx) error {
	edits := Edits{}
	err := tx.Table(table).Each(func(key, value []byte) error {
		size, n := binary.Uvarint(key) // the key has passed its checksum
		edits[Entry{Section(key[n:][:size]), string(key[n:][size:])}] = string(value)
		return nil
	})
	if err != nil {
		return err
	}
	if err := f.cache.Apply(edits); err != nil {
		return boltfile.Damaged(err)
	}
	return nil
}

// Load implements [Store].
func (f *File) Load(context.Context) (State, error) { return f.cache.State(), nil }

// Update implements [Store].
func (f *File) Update(ctx context.Context, change Change) error { return f.queue.Update(ctx, change) }

// SkipSync stops updates from waiting for the disk, for a file that will be thrown away.
func (f *File) SkipSync() { f.db.SkipSync() }

// Close waits for a write under way.
func (f *File) Close() error { return f.db.Close() }

func (f *File) write(_ context.Context, edits Edits) error {
	if edits = f.cache.Changes(edits); len(edits) == 0 {
		return nil
	}
	err := f.db.Update(func(tx boltfile.Tx) (err error) {
		entries := tx.Table(table)
		for _, entry := range edits.sorted() {
			key := append(binary.AppendUvarint(nil, uint64(len(entry.Section))), string(entry.Section)+entry.Name...)
			if value := edits[entry]; value == "" {
				err = entries.Delete(key)
			} else {
				err = entries.Put(key, []byte(value))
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
	_ = f.db.Scrub() // old pages may have a webhook's secret; after a failure, the next write tries again
	return f.cache.Apply(edits)
}
