package store

import (
	"cmp"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

// Retention says how long things are kept. A field that is zero has its default.
type Retention struct {
	History  time.Duration // 400 days
	Audit    time.Duration // 30 days
	Trackers time.Duration // 2 days since a cached tracker was last written
	// Load, unless nil, returns stored samples as load, whose hours are kept for [HoursKept] when the
	// samples expire. It returns nothing for a series that needs none, and may only read the store.
	Load func(k Key, from, to time.Time) (series.Series, error)
}

// The defaults of [Retention].
const (
	DefaultHistory  = 400 * 24 * time.Hour
	DefaultAudit    = 30 * 24 * time.Hour
	DefaultTrackers = 2 * 24 * time.Hour
)

const (
	// A window that a silent feed keeps open is sealed once it has been over, and idle, this long.
	abandonedAfter = 30 * time.Minute

	sweepEvery = time.Hour
	// maxSweepAdvance bounds how much one sweep can age the store, so that a clock that is years
	// ahead for a while does not erase all history.
	maxSweepAdvance = 6 * time.Hour
	deleteAtOnce    = 5000

	keySwept = "swept"
)

// upkeep is guarded by Store.writing.
type upkeep struct {
	swept time.Time // what the latest complete sweep took for the present
}

func (u *upkeep) load(tx boltfile.Tx) error {
	value, err := tx.Table(boltfile.TableMeta).Get([]byte(keySwept))
	if f := (fields{rest: value}); value != nil {
		u.swept = timeOf(f.int64())
	}
	return err
}

// Maintain seals windows that no commit will finish, compacts the audit log and, once an hour, drops
// what is older than keep. It works in small transactions, between which commits get their turn, and
// stops after budget to go on in the next call. Call it every cycle: with nothing to do it writes nothing.
func (s *Store) Maintain(now time.Time, keep Retention, budget time.Duration) error {
	deadline := time.Now().Add(budget)
	for {
		more, err := s.maintainOnce(now, keep)
		if err != nil || !more || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *Store) maintainOnce(now time.Time, keep Retention) (more bool, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for id, w := range s.windows {
		if w.touched || w.idleSince.After(now) {
			w.touched, w.idleSince = false, now
		}
		if now.Sub(timeOf(id.end)) >= abandonedAfter && now.Sub(w.idleSince) >= abandonedAfter {
			b := s.newBatch()
			b.sealing[id] = true
			return true, b.run()
		}
	}
	// The sweep comes first, since on a full disk it is what makes room.
	switch swept := s.upkeep.swept; {
	case swept.IsZero():
		more, err = s.sweep(now, keep)
	case now.Sub(swept).Abs() >= sweepEvery:
		more, err = s.sweep(swept.Add(min(now.Sub(swept), maxSweepAdvance)).UTC(), keep)
	}
	if more || err != nil {
		return more, err
	}
	return s.tidyAudit(nanos(now))
}

// tidyAudit does the next piece of merging the audit log, or else of converting it from format 1.
func (s *Store) tidyAudit(now int64) (more bool, err error) {
	var work func(boltfile.Tx) error
	err = s.history.View(func(tx boltfile.Tx) error {
		oldest, converting := unconverted(tx)
		if run, ok := mergeable(tx, min(now, oldest)); ok {
			work = func(tx boltfile.Tx) error { return mergeAudit(tx, run) }
		} else if converting {
			work = convertAudit
		}
		return nil
	})
	if work == nil {
		return false, err
	}
	return true, s.history.Update(work)
}

// sweep does the next piece of the work of retention.
func (s *Store) sweep(now time.Time, keep Retention) (more bool, err error) {
	cutoff := nanos(now.Add(-cmp.Or(keep.History, DefaultHistory)))
	summaries := min(cutoff, nanos(now.Add(-HoursKept)))
	if keep.Load != nil {
		// On a full disk, it is the cut that makes room.
		if more, err := s.summarize(cutoff, keep); more || err != nil && !boltfile.NoRoom(err) {
			return more, err
		}
	}
	if err := s.cutCatalog(cutoff, summaries); err != nil {
		return false, err
	}
	err = s.history.Update(func(tx boltfile.Tx) error {
		chunks := tx.Table(tableChunks)
		keys := chunks.Keys(nil, appendInt64(nil, cutoff+1), deleteAtOnce)
		keys = append(keys, chunks.Keys([]byte{summaryPrefix}, appendInt64([]byte{summaryPrefix}, summaries+1), deleteAtOnce-len(keys))...)
		if err := chunks.Delete(keys...); err != nil {
			return err
		}
		entries, err := expireAudit(tx, nanos(now.Add(-cmp.Or(keep.Audit, DefaultAudit))), deleteAtOnce-len(keys))
		if more = len(keys)+entries == deleteAtOnce; more || err != nil {
			return err
		}
		return tx.Table(boltfile.TableMeta).Put([]byte(keySwept), appendInt64(nil, nanos(now)))
	})
	if more || err != nil {
		return more, err
	}
	s.upkeep.swept = now
	return false, s.expireTrackers(cmp.Or(keep.Trackers, DefaultTrackers))
}
