package store

import (
	"bytes"
	"fmt"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

// MaxReadSteps is the longest series that one read returns: 400 MB, or 95 years of minutes.
const MaxReadSteps = 50_000_000

// Read returns the samples of k that are stamped in [from, to), with NaN in gaps. The result starts
// no earlier than the first stored sample and ends with the last, so it may cover less than was
// asked, or nothing. That is no error, even for an unknown feed, where its Step is 0 too.
func (s *Store) Read(k Key, from, to time.Time) (series.Series, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	f := s.feeds[k.Feed]
	if f == nil || !f.stored {
		return series.Series{Start: from}, nil
	}
	step := time.Duration(f.step)
	alignUp := func(t time.Time) int64 { return series.Align(timeOf(nanos(t)-1), step).UnixNano() + f.step }
	wanted := span{alignUp(from), alignUp(to)}
	out := series.Series{Start: timeOf(wanted.from), Step: step}
	m := f.members[k.Member]
	if m == nil {
		return out, nil
	}
	if wanted = (span{max(wanted.from, m.measured.from), min(wanted.to, m.measured.to)}); wanted.empty() {
		return out, nil
	}
	steps := (wanted.to - wanted.from) / f.step
	if steps > MaxReadSteps {
		return series.Series{}, fmt.Errorf("read %d steps of history: the limit is %d; ask for a shorter period", steps, MaxReadSteps)
	}
	out.Start, out.Values = timeOf(wanted.from), make([]float64, steps)
	if err := s.history.View(func(tx boltfile.Tx) error { return s.readInto(out.Values, tx, m, wanted.from) }); err != nil {
		return series.Series{}, err
	}
	return out, nil
}

func (s *Store) readInto(values []float64, tx boltfile.Tx, m *member, from int64) error {
	chunks := tx.Table(tableChunks).Bolt.Cursor()
	id := m.feed.windowAt(from)
	var wanted []byte
	for offset := (from - id.start()) / id.step; len(values) > 0; id, offset = id.next(), 0 {
		var r row
		wanted = id.chunkKey(wanted[:0], m)
		key, stored, err := boltfile.Seek(chunks, wanted)
		if err == nil && bytes.Equal(key, wanted) {
			err = decodeStored(&r, key, stored)
		}
		if err != nil {
			return err
		}
		if w := s.windows[id]; w != nil && w.rows[m] != nil {
			overlay(r[:], w.rows[m][:])
		}
		codes := r[offset:min(windowSteps, offset+int64(len(values)))]
		for i, c := range codes {
			values[i] = c.value()
		}
		values = values[len(codes):]
	}
	return nil
}

// decodeStored checks a chunk as it is stored, and decodes it over r.
func decodeStored(r *row, key, stored []byte) error {
	chunk, err := boltfile.Checked(key, stored)
	if err != nil {
		return err
	}
	if err := decode(r[:], chunk); err != nil {
		return boltfile.Damaged(err)
	}
	return nil
}
