package store

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/schedule"
)

// An AuditKind says what an entry records. The service chooses the words.
type AuditKind string

// An AuditEntry is one change, and its cause. Its JSON names are those of format 1.
type AuditEntry struct {
	At       time.Time          `json:"at"`
	Workload string             `json:"workload,omitempty"` // "" for what concerns all, such as a reload
	Kind     AuditKind          `json:"kind"`
	From     int                `json:"from,omitempty"`
	To       int                `json:"to,omitempty"`
	Cause    string             `json:"cause,omitempty"`
	By       string             `json:"by,omitempty"`       // who asked for it; "" for floorcast itself
	Decision *schedule.Decision `json:"decision,omitempty"` // in force from At until the next entry that has one
	Shadow   bool               `json:"-"`                  // the decision was made in shadow mode; format 1 does not say
}

// An AuditQuery asks for the newest entries in [Since, Before). A zero time is no bound.
type AuditQuery struct {
	Since, Before time.Time
	Kinds         []AuditKind // none for all
	// Past Limit, only entries of the same instant as the last are added. That instant as Before
	// then gives the next page, with nothing skipped.
	Limit int
}

// Audit returns the entries that q asks for, newest first: those of the given workloads, or all if
// none is given. The name "" stands for the entries that name no workload.
func (s *Store) Audit(q AuditQuery, workloads ...string) ([]AuditEntry, error) {
	return s.searchAudit(newAuditSearch(q, workloads))
}

// DecisionAt returns the workload's newest entry up to and including at that carries a decision,
// or nil if the log has none.
func (s *Store) DecisionAt(workload string, at time.Time) (*AuditEntry, error) {
	search := newAuditSearch(AuditQuery{Before: at.Add(1), Limit: 1}, []string{workload})
	search.decided = true
	entries, err := s.searchAudit(search)
	if len(entries) == 0 {
		return nil, err
	}
	return &entries[0], nil
}

// An auditSearch finds a page from the heads of blocks, and only then reads the rows that are on it.
type auditSearch struct {
	span      // its start moves up once the page is full
	kinds     []AuditKind
	workloads []string
	decided   bool // it wants only entries with a decision
	limit     int

	found []auditHit
	kept  int // how many the last trim left
}

// An auditHit is an entry that may be on the page.
type auditHit struct {
	at     int64
	serial uint64
	read   func() (AuditEntry, error) // within the transaction
}

func newAuditSearch(q AuditQuery, workloads []string) *auditSearch {
	return &auditSearch{
		span: span{nanos(q.Since), nanos(cmp.Or(q.Before, latest))}, kinds: q.Kinds, limit: q.Limit,
		workloads: slices.Compact(slices.Sorted(slices.Values(workloads))),
	}
}

func (s *Store) searchAudit(search *auditSearch) (entries []AuditEntry, err error) {
	if search.limit < 1 {
		return nil, nil
	}
	err = s.history.View(func(tx boltfile.Tx) error {
		for _, table := range []string{tableAuditRecent, tableAuditMerged} {
			if err := search.periods(tx.Table(table)); err != nil {
				return err
			}
		}
		if err := search.format1(tx); err != nil {
			return err
		}
		search.trim()
		for _, hit := range search.found {
			e, err := hit.read()
			if err != nil {
				return err
			}
			entries = append(entries, e)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (q *auditSearch) wantsKind(kind AuditKind) bool {
	return len(q.kinds) == 0 || slices.Contains(q.kinds, kind)
}

// periods searches a table of blocks backwards, until the page is full.
func (q *auditSearch) periods(table boltfile.Table) error {
	if table.Bolt == nil {
		return nil // a file of format 1
	}
	c := table.Bolt.Cursor()
	for end := periodOf(q.to-1) + auditPeriod; ; {
		key, stored := boltfile.SeekBefore(c, appendInt64(nil, end))
		if err := boltfile.CheckIfAny(key, stored); key == nil || err != nil {
			return err
		}
		if end = parseBlockKey(key).period; end+auditPeriod <= q.from {
			return nil
		}
		if err := q.period(c, end); err != nil {
			return err
		}
		q.trim()
	}
}

// period searches each run of a period that is of a wanted kind.
func (q *auditSearch) period(c *bolt.Cursor, period int64) error {
	prefix := appendInt64(nil, period)
	for next := prefix; ; {
		key, _, err := boltfile.Seek(c, next)
		if err != nil || !bytes.HasPrefix(key, prefix) {
			return err
		}
		run := parseBlockKey(key)
		if !q.wantsKind(run.kind) {
			next = auditRun{period, run.kind, maxSerial}.key()
			continue
		}
		if err := q.run(c, run); err != nil {
			return err
		}
		run.first++
		next = run.key()
	}
}

// run searches all the blocks of a run, or only those that can hold the wanted workloads.
func (q *auditSearch) run(c *bolt.Cursor, run auditRun) error {
	prefix := slices.Clip(run.key())
	if len(q.workloads) == 0 {
		return q.blocks(c, prefix, nil, func([]byte) bool { return true })
	}
	for _, name := range q.workloads {
		if err := q.blocks(c, prefix, workloadHash(name), func(workload []byte) bool { return string(workload) == name }); err != nil {
			return err
		}
	}
	return nil
}

// blocks searches the blocks of a run that can hold a workload with the given hash. Any can hold nil.
func (q *auditSearch) blocks(c *bolt.Cursor, run, hash []byte, wanted func(workload []byte) bool) error {
	own := append(run, hash...)
	key, stored, err := boltfile.Seek(c, own)
	if err != nil {
		return err
	}
	for ; bytes.HasPrefix(key, run); key, stored = c.Next() {
		b, err := openBlock(key, stored)
		if err != nil {
			return err
		}
		err = b.heads(func(i int, workload []byte, h auditHead) {
			if h.at >= q.from && h.at < q.to && (h.decided || !q.decided) && wanted(workload) {
				name := string(workload)
				q.add(auditHit{h.at, h.serial, func() (AuditEntry, error) { return b.entry(i, name, h) }})
			}
		})
		if err != nil || !bytes.HasPrefix(key, own) {
			return err
		}
	}
	return boltfile.CheckIfAny(key, stored)
}

func (q *auditSearch) add(hit auditHit) {
	if q.found = append(q.found, hit); len(q.found) >= 2*max(q.limit, q.kept) {
		q.trim()
	}
}

// trim cuts what was found to one page, and leaves anything older out of the rest of the search.
func (q *auditSearch) trim() {
	slices.SortFunc(q.found, func(a, b auditHit) int { return cmp.Or(cmp.Compare(b.at, a.at), cmp.Compare(b.serial, a.serial)) })
	if len(q.found) >= q.limit {
		q.from = q.found[q.limit-1].at
		q.found = slices.DeleteFunc(q.found, func(h auditHit) bool { return h.at < q.from })
	}
	q.kept = len(q.found)
}
