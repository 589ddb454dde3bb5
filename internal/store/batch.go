package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

// A batch is one change to history. Readers see it only after its transaction has succeeded, so
// memory never runs ahead of the disk.
type batch struct {
	store     *Store
	committed map[*feed]span
	patches   map[windowID][]patch
	sealing   map[windowID]bool
	dirty     map[*member]span // members to be written, and what sealing adds to their spans
	slabs     []*slab          // the memory of the patches
	codes     []code           // what is spare of it
}

// Slabs are used again, since a backfill would otherwise keep the garbage collector busy.
type slab [32 * windowSteps]code

var slabs = sync.Pool{New: func() any { return new(slab) }}

// newBatch needs s.writing until the batch has run.
func (s *Store) newBatch() *batch {
	return &batch{store: s, committed: map[*feed]span{}, patches: map[windowID][]patch{}, sealing: map[windowID]bool{}, dirty: map[*member]span{}}
}

// add cuts samples into patches, and returns their feed.
func (b *batch) add(samples Samples) (*feed, error) {
	if err := samples.validate(); err != nil {
		return nil, fmt.Errorf("store feed %.80q: %w", samples.Feed, err)
	}
	f, err := b.register(samples)
	if err != nil {
		return nil, err
	}
	// Members that are cut in order leave the patches of every window sorted.
	members := make([]*member, 0, len(samples.Members))
	for name := range samples.Members {
		if m := f.members[name]; m != nil {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, byNumber)
	for _, m := range members {
		b.cut(m, samples.Members[m.name].Slice(samples.From, samples.To))
	}
	return f, nil
}

// merge adds a series, and leaves its feed's watermark where it is.
func (b *batch) merge(k Key, load series.Series) error {
	f, err := b.add(Samples{
		Feed: k.Feed, Step: load.Step,
		Range:   series.Range{From: load.Start, To: load.End()},
		Members: map[string]series.Series{k.Member: load},
	})
	if err == nil {
		b.committed[f] = span{}
	}
	return err
}

// register adds the feed and its new members to the catalog.
func (b *batch) register(samples Samples) (*feed, error) {
	s := b.store
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.feeds[samples.Feed]
	_, inBatch := b.committed[f]
	switch {
	case f == nil || !f.stored && !inBatch:
		f = &feed{name: samples.Feed, step: int64(samples.Step), members: map[string]*member{}}
		s.feeds[f.name] = f
	case f.step != int64(samples.Step):
		return nil, fmt.Errorf("store feed %q: its history has a step of %v, not %v", f.name, time.Duration(f.step), samples.Step)
	}
	var names []string
	for name, load := range samples.Members {
		if f.members[name] == nil && load.Slice(samples.From, samples.To).Measured() > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		s.lastSeries++
		f.members[name] = &member{feed: f, name: name, number: s.lastSeries}
	}
	return f, nil
}

func (b *batch) cut(m *member, load series.Series) {
	load = load.Trim()
	if len(load.Values) == 0 {
		return
	}
	id := m.feed.windowAt(load.Start.UnixNano())
	offset := int((load.Start.UnixNano() - id.start()) / id.step)
	for values := load.Values; len(values) > 0; id, offset = id.next(), 0 {
		n := min(len(values), windowSteps-offset)
		if len(b.codes) < n {
			slab := slabs.Get().(*slab)
			b.slabs, b.codes = append(b.slabs, slab), slab[:]
		}
		codes := b.codes[:n]
		measured := encodeValues(codes, values)
		if values = values[n:]; !measured {
			continue
		}
		b.codes = b.codes[n:]
		b.patches[id] = append(b.patches[id], patch{m, offset, codes, len(b.patches[id])})
		if !m.stored {
			b.dirty[m] = span{}
		}
	}
}

// A finished window waits for so many patches, or until all windows have so many rows (45 MB).
// Feeds that are backfilled one by one would otherwise add their chunks singly and out of order,
// which leaves pages a third empty.
var (
	sealAtPatches = 256
	sealAtRows    = 30_000
)

// sealFinished marks the windows that every feed with samples in them has left behind.
func (b *batch) sealFinished() {
	within := func(f *feed, id windowID) bool {
		if committed, ok := b.committed[f]; ok {
			return committed.to < id.end
		}
		return f.cursor < id.end
	}
	for id, patches := range b.patches {
		b.sealing[id] = !slices.ContainsFunc(patches, func(p patch) bool { return within(p.member.feed, id) })
	}
	for id, w := range b.store.windows {
		finished, patched := b.sealing[id]
		finished = finished || !patched
		for f := range w.feeds {
			if finished = finished && !within(f, id); !finished {
				break
			}
		}
		b.sealing[id] = finished
	}
	rows := 0
	for id := range b.sealing {
		if rows += len(b.patches[id]); b.store.windows[id] != nil {
			rows += len(b.store.windows[id].rows)
		}
	}
	for id := range b.sealing {
		patches := len(b.patches[id])
		if w := b.store.windows[id]; w != nil {
			patches += w.patches
		}
		if patches < sealAtPatches && rows < sealAtRows {
			b.sealing[id] = false
		}
	}
}

// run writes the batch, and whatever more belongs in its transaction.
func (b *batch) run(more ...func(boltfile.Tx) error) error {
	for id := range b.patches {
		b.sealing[id] = b.sealing[id] || id.summary
	}
	err := b.store.history.Update(func(tx boltfile.Tx) error {
		for _, write := range append(more, b.writeSamples, b.writeCatalog) {
			if err := write(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		b.publish()
	}
	for _, slab := range b.slabs {
		slabs.Put(slab)
	}
	return err
}

func (b *batch) writeSamples(tx boltfile.Tx) error {
	for _, id := range sortedWindows(b.sealing) {
		if !b.sealing[id] && len(b.patches[id]) == 0 {
			continue
		}
		write := b.store.log
		if b.sealing[id] {
			write = b.seal
		}
		sortPatches(b.patches[id])
		if err := write(tx, id, b.patches[id]); err != nil {
			return err
		}
	}
	return nil
}

// writeCatalog puts keys in order: until it commits, bbolt inserts each into one growing slice.
func (b *batch) writeCatalog(tx boltfile.Tx) error {
	for _, f := range slices.SortedFunc(maps.Keys(b.committed), func(a, b *feed) int { return cmp.Compare(a.name, b.name) }) {
		if err := f.store(tx, f.committed.join(b.committed[f])); err != nil {
			return err
		}
	}
	if len(b.dirty) == 0 {
		return nil
	}
	members := tx.AppendTable(tableMembers)
	for _, m := range slices.SortedFunc(maps.Keys(b.dirty), byNumber) {
		if err := m.store(members, m.measured.join(b.dirty[m])); err != nil {
			return err
		}
	}
	return tx.Table(boltfile.TableMeta).Put([]byte(keyLastSeries), binary.AppendUvarint(nil, b.store.lastSeries))
}

func (b *batch) publish() {
	s := b.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for f, committed := range b.committed {
		f.committed, f.stored = f.committed.join(committed), true
		if committed != (span{}) {
			f.cursor = committed.to
		}
	}
	for m, measured := range b.dirty {
		m.measured, m.stored = m.measured.join(measured), true
	}
	for id, sealed := range b.sealing {
		if sealed {
			delete(s.windows, id)
			continue
		}
		for _, p := range b.patches[id] {
			overlay(s.row(id, p.member)[p.offset:], p.codes)
			p.member.measured = p.member.measured.join(id.measured(p.offset, p.codes))
		}
		if len(b.patches[id]) > 0 {
			s.windows[id].touched = true
			s.windows[id].patches += len(b.patches[id])
		}
	}
}
