package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/schedule"
)

// An AuditKind says what an entry records. The service chooses the words.
type AuditKind string

// An AuditEntry is one change, and its cause.
type AuditEntry struct {
	At       time.Time          `json:"at"`
	Workload string             `json:"workload,omitempty"` // "" for what concerns all, such as a reload
	Kind     AuditKind          `json:"kind"`
	From     int                `json:"from,omitempty"`
	To       int                `json:"to,omitempty"`
	Cause    string             `json:"cause,omitempty"`
	By       string             `json:"by,omitempty"`       // who asked for it; "" for floorcast itself
	Decision *schedule.Decision `json:"decision,omitempty"` // in force from At until the next entry that has one
}

// Audit returns entries from before the given time, newest first: those of one workload, or all
// for "". A zero time is no bound. Past limit it adds only entries of the same instant as the last,
// so that passing that instant gives the next page with nothing skipped.
func (s *Store) Audit(workload string, before time.Time, limit int) ([]AuditEntry, error) {
	return s.auditPage(workload, workload == "", before, limit)
}

// AuditConcerning is [Store.Audit] for one workload, together with the entries that name none.
func (s *Store) AuditConcerning(workload string, before time.Time, limit int) ([]AuditEntry, error) {
	own, ownErr := s.auditPage(workload, false, before, limit)
	common, commonErr := s.auditPage("", false, before, limit)
	if err := cmp.Or(ownErr, commonErr); err != nil {
		return nil, err
	}
	entries := slices.Concat(own, common)
	slices.SortStableFunc(entries, func(a, b AuditEntry) int { return b.At.Compare(a.At) })
	for n, e := range entries {
		if pageEnds(entries[:n], e, limit) {
			return entries[:n], nil
		}
	}
	return entries, nil
}

func pageEnds(page []AuditEntry, next AuditEntry, limit int) bool {
	n := len(page)
	return n >= limit && (n == 0 || !next.At.Equal(page[n-1].At))
}

func (s *Store) auditPage(workload string, all bool, before time.Time, limit int) ([]AuditEntry, error) {
	var entries []AuditEntry
	if before.IsZero() {
		before = latest
	}
	err := s.scanAudit(workload, all, before, func(e AuditEntry) bool {
		if pageEnds(entries, e, limit) {
			return false
		}
		entries = append(entries, e)
		return true
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// DecisionAt returns the workload's newest entry up to and including at that carries a decision,
// or nil if the log has none.
func (s *Store) DecisionAt(workload string, at time.Time) (*AuditEntry, error) {
	var found *AuditEntry
	err := s.scanAudit(workload, workload == "", at.Add(1), func(e AuditEntry) bool {
		if e.Decision != nil {
			found = &e
		}
		return found == nil
	})
	return found, err
}

// scanAudit visits the entries of workload, or all of them, newest first, until visit returns false.
func (s *Store) scanAudit(workload string, all bool, before time.Time, visit func(AuditEntry) bool) error {
	return s.history.View(func(tx boltfile.Tx) error {
		log := tx.Table(tableAudit)
		keys, prefix := log.Bolt.Cursor(), []byte(nil)
		if !all {
			keys, prefix = tx.Table(tableAuditIndex).Bolt.Cursor(), indexKey(workload, nil)
		}
		key, _ := keys.Seek(appendInt64(slices.Clip(prefix), nanos(before)))
		if key == nil {
			key, _ = keys.Last()
		} else {
			key, _ = keys.Prev()
		}
		for ; key != nil && bytes.HasPrefix(key, prefix); key, _ = keys.Prev() {
			entry, err := readAudit(log, key[len(prefix):])
			if err != nil {
				return err
			}
			if (all || entry.Workload == workload) && !visit(entry) {
				break
			}
		}
		return nil
	})
}

func readAudit(log boltfile.Table, key []byte) (entry AuditEntry, err error) {
	packed, err := log.Get(key)
	if err == nil {
		err = unpackRecord(packed, &entry)
	}
	return entry, err
}

// indexKey is short whatever the name. Workloads that share a hash are told apart on reading.
func indexKey(workload string, logKey []byte) []byte {
	sum := sha256.Sum256([]byte(workload))
	return append(sum[:6:6], logKey...)
}

type auditRecord struct {
	at       int64
	workload string
	packed   []byte
}

func encodeAudit(entries []AuditEntry) ([]auditRecord, error) {
	encoded := make([]auditRecord, len(entries))
	for i, e := range entries {
		packed, err := packRecord(e)
		if err != nil {
			return nil, fmt.Errorf("store an audit entry of workload %q: %w", e.Workload, err)
		}
		encoded[i] = auditRecord{nanos(e.At), e.Workload, packed}
	}
	return encoded, nil
}

func writeAudit(tx boltfile.Tx, entries []auditRecord) error {
	log, index := tx.AppendTable(tableAudit), tx.Table(tableAuditIndex)
	indexKeys := make([][]byte, len(entries))
	for i, e := range entries {
		sequence, err := log.Bolt.NextSequence()
		if err != nil {
			return err
		}
		key := appendSerial(appendInt64(nil, e.at), sequence)
		if err := log.Put(key, e.packed); err != nil {
			return err
		}
		indexKeys[i] = indexKey(e.workload, key)
	}
	slices.SortFunc(indexKeys, bytes.Compare)
	for _, key := range indexKeys {
		if err := index.Put(key, nil); err != nil {
			return err
		}
	}
	return nil
}

// expireAudit drops up to limit entries from before cutoff, and counts them.
func expireAudit(tx boltfile.Tx, cutoff int64, limit int) (int, error) {
	log, index := tx.Table(tableAudit), tx.Table(tableAuditIndex)
	keys := log.Keys(nil, appendInt64(nil, cutoff), limit)
	for _, key := range keys {
		entry, err := readAudit(log, key)
		if err != nil {
			return 0, err
		}
		if err := index.Delete(indexKey(entry.Workload, key)); err != nil {
			return 0, err
		}
	}
	return len(keys), log.Delete(keys...)
}
