package store

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

// windowSteps is the length of a window: 6 hours at a 1-minute step. A chunk is then about a
// sixteenth of a page, so that pages fill well, and an open window of 10,000 series takes 15 MB.
const windowSteps = 360

// logRecordSize is the size, before compression, past which a commit starts another log record.
// bbolt needs adjacent free pages for a value, and rewrites its neighbours with it.
const logRecordSize = 16 << 10

// A windowID names a stretch of the grid, in nanoseconds, that all series of one step share.
type windowID struct {
	end, step int64
	summary   bool // such a window is sealed by every write, and so has no log
}

func (f *feed) windowAt(at int64) windowID {
	length := f.step * windowSteps
	return windowID{series.Align(timeOf(at), time.Duration(length)).UnixNano() + length, f.step, f.isSummary()}
}

func (id windowID) start() int64 { return id.end - id.step*windowSteps }

func (id windowID) next() windowID {
	return windowID{id.end + id.step*windowSteps, id.step, id.summary}
}

// chunkKey puts time first, so that sealing appends to the table and retention cuts its head.
func (id windowID) chunkKey(dst []byte, m *member) []byte {
	if id.summary {
		dst = append(dst, summaryPrefix)
	}
	return appendSerial(appendInt64(dst, id.end), m.number)
}

// summaryPrefix sorts after every time, which keeps the chunks of summaries out of that cut.
const summaryPrefix = 0xff

// measured returns the span from the first to the last sample of codes, which start at step offset.
func (id windowID) measured(offset int, codes []code) span {
	first := slices.IndexFunc(codes, func(c code) bool { return c != gap })
	if first < 0 {
		return span{}
	}
	end := len(codes)
	for codes[end-1] == gap {
		end--
	}
	return span{id.start() + int64(offset+first)*id.step, id.start() + int64(offset+end)*id.step}
}

// A row is one series in one window.
type row [windowSteps]code

// A patch is what one commit adds to a row.
type patch struct {
	member *member
	offset int
	codes  []code
	order  int // of two patches to one row, the higher wins
}

// overlay copies the measured samples of src over dst.
func overlay(dst, src []code) {
	for i, c := range src {
		if c != gap {
			dst[i] = c
		}
	}
}

// A window is open while feeds still add to it. Its samples are then on disk in the log, where a
// commit is a few records whatever the number of series, and in memory as rows, for reading.
// Sealing turns the rows into chunks and drops the log. A sealed window opens again if it gets more.
type window struct {
	rows  map[*member]*row
	feeds map[*feed]struct{}

	patches   int       // logged by this process
	touched   bool      // since Maintain last looked
	idleSince time.Time // on the clock of Maintain
}

// row returns the row of m in the open window id. It opens and adds what is missing.
func (s *Store) row(id windowID, m *member) *row {
	w := s.windows[id]
	if w == nil {
		w = &window{rows: map[*member]*row{}, feeds: map[*feed]struct{}{}}
		s.windows[id] = w
	}
	r := w.rows[m]
	if r == nil {
		r = new(row)
		w.rows[m], w.feeds[m.feed] = r, struct{}{}
	}
	return r
}

// log stores patches, which are sorted by series. A record is a compressed list of the difference
// between series numbers and a chunk.
func (s *Store) log(tx boltfile.Tx, id windowID, patches []patch) error {
	log := tx.AppendTable(tableLog)
	var record, chunk []byte
	for len(patches) > 0 {
		record = record[:0]
		packer := plain
		if len(patches[0].codes) > windowSteps/10 { // as in a backfill
			packer = dense
		}
		for previous := uint64(0); len(patches) > 0 && len(record) < logRecordSize; patches = patches[1:] {
			p := patches[0]
			chunk = s.encoder.append(chunk[:0], p.offset, p.codes)
			record = appendBytes(binary.AppendUvarint(record, p.member.number-previous), chunk)
			previous = p.member.number
		}
		sequence, err := log.Bolt.NextSequence()
		if err != nil {
			return err
		}
		chunk = packer().EncodeAll(record, chunk[:0])
		if err := log.Put(appendInt64(nil, id.end, id.step, int64(sequence)), chunk); err != nil {
			return err
		}
	}
	return nil
}

func dropLog(tx boltfile.Tx, id windowID) error {
	log := tx.Table(tableLog)
	return log.Delete(log.Keys(appendInt64(nil, id.end, id.step), appendInt64(nil, id.end, id.step+1), math.MaxInt)...)
}

// replay rebuilds the open windows from the log.
func (s *Store) replay(tx boltfile.Tx, members map[uint64]*member) error {
	var record []byte
	err := tx.Table(tableLog).Each(func(key, value []byte) (err error) {
		k := fields{rest: key}
		id := windowID{end: k.int64(), step: k.int64()}
		if record, err = plain().DecodeAll(value, record[:0]); err != nil {
			return boltfile.Damaged(err)
		}
		for r, number := (fields{rest: record}), uint64(0); len(r.rest) > 0; {
			number += r.uvarint()
			m := members[number]
			if m == nil || m.feed.step != id.step {
				return boltfile.Damaged(errRecord)
			}
			if err := decode(s.row(id, m)[:], r.bytes()); err != nil {
				return boltfile.Damaged(err)
			}
		}
		return nil
	})
	for id, w := range s.windows {
		for m, r := range w.rows {
			m.measured = m.measured.join(id.measured(0, r[:]))
		}
	}
	return err
}

// seal merges the window's rows, and then patches, into its chunks.
func (b *batch) seal(tx boltfile.Tx, id windowID, patches []patch) error {
	if w := b.store.windows[id]; w != nil {
		for m, r := range w.rows {
			patches = append(patches, patch{member: m, codes: r[:], order: -1})
		}
		sortPatches(patches)
	}
	chunks := tx.AppendTable(tableChunks)
	var key, chunk []byte
	var r row
	for len(patches) > 0 {
		m := patches[0].member
		clear(r[:])
		key = id.chunkKey(key[:0], m)
		write := func(dst, src []code) { copy(dst, src) } // on a row that is still all gaps
		if m.measured.from < id.end && m.measured.to > id.start() {
			if stored := chunks.Bolt.Get(key); stored != nil {
				if err := decodeStored(&r, key, stored); err != nil {
					return err
				}
				write = overlay
			}
		}
		for ; len(patches) > 0 && patches[0].member == m; patches, write = patches[1:], overlay {
			write(r[patches[0].offset:], patches[0].codes)
		}
		chunk = b.store.encoder.append(chunk[:0], 0, r[:])
		if err := chunks.Put(key, chunk); err != nil {
			return err
		}
		b.dirty[m] = b.dirty[m].join(id.measured(0, r[:]))
	}
	if id.summary {
		return nil // a log of the same end and step is another window's
	}
	return dropLog(tx, id)
}

func sortPatches(patches []patch) {
	slices.SortFunc(patches, func(a, b patch) int {
		return cmp.Or(cmp.Compare(a.member.number, b.member.number), cmp.Compare(a.order, b.order))
	})
}

func sortedWindows[V any](windows map[windowID]V) []windowID {
	return slices.SortedFunc(maps.Keys(windows), func(a, b windowID) int {
		return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.step, b.step))
	})
}
