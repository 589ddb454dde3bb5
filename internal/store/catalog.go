package store

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/floorcast/floorcast/internal/boltfile"
)

// A Key names one series.
type Key struct {
	Feed   string // a hash of source, query and step, or a record of the service such as "floor"
	Member string // the value of the fleet's label, or "" for a single series
}

// FeedInfo describes what is stored of a feed. It is zero for a feed that is unknown.
type FeedInfo struct {
	Step time.Duration
	// From and Through span the ranges that were committed, with samples or without. Imports do not
	// count, so both are zero for a feed that was only imported.
	From, Through time.Time
	Members       map[string]MemberInfo // those that have a sample
}

// MemberInfo gives the stamps of a series' oldest and newest samples. Once retention has cut the
// series, First is the cut, which may lie in a gap.
type MemberInfo struct {
	First, Last time.Time
}

// A span is [from, to) in Unix nanoseconds.
type span struct{ from, to int64 }

func (s span) empty() bool { return s.from >= s.to }

func (s span) join(other span) span {
	switch {
	case s == span{}:
		return other
	case other == span{}:
		return s
	}
	return span{min(s.from, other.from), max(s.to, other.to)}
}

// A feed or a member enters memory when a commit first names it, but shows only once a commit that
// succeeded has given it a span.
type feed struct {
	name      string
	step      int64
	committed span
	cursor    int64 // the end of the latest commit, which is before committed.to after a clock jump
	members   map[string]*member
	stored    bool
}

type member struct {
	feed   *feed
	name   string
	number uint64 // never used again for another series
	// measured is written to disk with the chunks. What the log adds to it is found by replay.
	measured   span
	stored     bool
	summarized int64 // until when this process has stored its hours; guarded by Store.writing
}

func (f *feed) store(tx boltfile.Tx, committed span) error {
	return tx.Table(tableFeeds).Put([]byte(f.name), appendInt64(nil, f.step, committed.from, committed.to))
}

func byNumber(a, b *member) int { return cmp.Compare(a.number, b.number) }

func (m *member) key() []byte { return appendSerial(nil, m.number) }

func (m *member) store(members boltfile.Table, measured span) error {
	value := appendBytes(appendBytes(binary.AppendUvarint(nil, m.number), m.feed.name), m.name)
	return members.Put(m.key(), appendInt64(value, measured.from, measured.to))
}

// loadCatalog reads the feeds, and returns their members by number.
func (s *Store) loadCatalog(tx boltfile.Tx) (map[uint64]*member, error) {
	err := tx.Table(tableFeeds).Each(func(key, value []byte) error {
		r := fields{rest: value}
		f := &feed{name: string(key), step: r.int64(), committed: span{r.int64(), r.int64()}, members: map[string]*member{}, stored: true}
		if r.broken || f.step <= 0 {
			return boltfile.Damaged(errRecord)
		}
		f.cursor, s.feeds[f.name] = f.committed.to, f
		return nil
	})
	if err != nil {
		return nil, err
	}
	value, err := tx.Table(boltfile.TableMeta).Get([]byte(keyLastSeries))
	if err != nil {
		return nil, err
	}
	s.lastSeries, _ = binary.Uvarint(value)
	members := map[uint64]*member{}
	return members, tx.Table(tableMembers).Each(func(_, value []byte) error {
		r := fields{rest: value}
		m := &member{number: r.uvarint(), feed: s.feeds[string(r.bytes())], name: string(r.bytes()), measured: span{r.int64(), r.int64()}, stored: true}
		if r.broken || m.feed == nil || m.number > s.lastSeries {
			return boltfile.Damaged(errRecord)
		}
		m.feed.members[m.name], members[m.number] = m, m
		return nil
	})
}

const keyLastSeries = "last-series"

// Feed describes the feed with the given id, without reading from disk.
func (s *Store) Feed(id string) (FeedInfo, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	f := s.feeds[id]
	if f == nil || !f.stored {
		return FeedInfo{}, nil
	}
	info := FeedInfo{Step: time.Duration(f.step), Members: make(map[string]MemberInfo, len(f.members))}
	if f.committed != (span{}) {
		info.From, info.Through = timeOf(f.committed.from), timeOf(f.committed.to)
	}
	for name, m := range f.members {
		if !m.measured.empty() {
			info.Members[name] = MemberInfo{First: timeOf(m.measured.from), Last: timeOf(m.measured.to - f.step)}
		}
	}
	return info, nil
}

// Feeds returns the IDs of all stored feeds, in order.
func (s *Store) Feeds() ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var ids []string
	for id, f := range s.feeds {
		if f.stored {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}
