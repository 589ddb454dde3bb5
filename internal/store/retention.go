package store

import (
	"cmp"

	"github.com/floorcast/floorcast/internal/boltfile"
)

// cutCatalog forgets the windows that end by cutoff, and the members and feeds with nothing later.
// Summaries have a cutoff of their own.
func (s *Store) cutCatalog(cutoff, summaries int64) error {
	cut := s.planCut(cutoff, summaries)
	if len(cut.windows)+len(cut.members)+len(cut.feeds) == 0 {
		return nil
	}
	if err := s.history.Update(cut.write); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range cut.windows {
		delete(s.windows, id)
	}
	for m, kept := range cut.members {
		if m.measured = kept; kept.empty() {
			delete(m.feed.members, m.name)
		}
	}
	for f, kept := range cut.feeds {
		if f.committed = kept; cut.emptied[f] {
			delete(s.feeds, f.name)
		}
	}
	return nil
}

// A cut lists what retention changes in the catalog, with the spans that are left.
type cut struct {
	windows []windowID
	members map[*member]span
	feeds   map[*feed]span
	emptied map[*feed]bool
}

func (s *Store) planCut(cutoff, summaries int64) cut {
	c := cut{members: map[*member]span{}, feeds: map[*feed]span{}, emptied: map[*feed]bool{}}
	for id := range s.windows {
		if id.end <= cutoff {
			c.windows = append(c.windows, id)
		}
	}
	for _, f := range s.feeds {
		from, left := f.windowAt(cutoff).start(), 0
		if f.isSummary() {
			from = f.windowAt(summaries).start()
		}
		for _, m := range f.members {
			kept := m.measured.since(from)
			if kept != m.measured || kept.empty() {
				c.members[m] = kept
			}
			if !kept.empty() {
				left++
			}
		}
		kept := f.committed.since(from)
		if c.emptied[f] = kept.empty() && left == 0; c.emptied[f] || kept != f.committed {
			c.feeds[f] = kept
		}
	}
	return c
}

// since returns the part of s from the given time on.
func (s span) since(from int64) span {
	if s.to <= from {
		return span{}
	}
	return span{max(s.from, from), s.to}
}

func (c cut) write(tx boltfile.Tx) (err error) {
	for _, id := range c.windows {
		err = cmp.Or(err, dropLog(tx, id))
	}
	members := tx.AppendTable(tableMembers)
	for m, kept := range c.members {
		if kept.empty() {
			err = cmp.Or(err, members.Delete(m.key()))
		} else {
			err = cmp.Or(err, m.store(members, kept))
		}
	}
	for f, kept := range c.feeds {
		if c.emptied[f] {
			err = cmp.Or(err, tx.Table(tableFeeds).Delete([]byte(f.name)))
		} else {
			err = cmp.Or(err, f.store(tx, kept))
		}
	}
	return err
}
