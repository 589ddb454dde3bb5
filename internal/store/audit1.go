package store

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"

	"github.com/floorcast/floorcast/internal/boltfile"
)

// Format 1 kept each audit entry as a record of its own, with an index by workload. A large log takes
// minutes of processor time to convert, which no start could wait for. So [Store.Maintain] converts it
// a piece at a time, oldest first, and searches read what is left where it lies. Each piece moves in
// one transaction, so an entry is always in exactly one place.

// convertAtOnce is how many entries one transaction converts.
var convertAtOnce = 10_000

// format1 searches the entries that are yet to be converted.
func (q *auditSearch) format1(tx boltfile.Tx) error {
	log := tx.Table(tableAudit1)
	if len(q.workloads) == 0 {
		return q.records(log, log, nil)
	}
	for _, name := range q.workloads {
		if err := q.records(log, tx.Table(tableAudit1Index), &name); err != nil {
			return err
		}
	}
	return nil
}

// records searches the log backwards, by the keys of one workload in the index or, for nil, by its own.
func (q *auditSearch) records(log, keys boltfile.Table, workload *string) error {
	var prefix []byte
	if workload != nil {
		prefix = workloadHash(*workload)
	}
	c := keys.Bolt.Cursor()
	for key, _ := boltfile.SeekBefore(c, appendInt64(prefix, q.to)); key != nil && bytes.HasPrefix(key, prefix); key, _ = c.Prev() {
		f := fields{rest: key[len(prefix):]}
		at, serial := f.int64(), f.serial()
		if at < q.from {
			break
		}
		packed, err := log.Get(key[len(prefix):])
		if err != nil {
			return err
		}
		if packed == nil {
			continue // the index is dropped only when the whole log is converted
		}
		if !q.mayWant(packed) {
			continue
		}
		var e AuditEntry
		if err := unpackRecord(packed, &e); err != nil {
			return err
		}
		if q.wantsKind(e.Kind) && (workload == nil || e.Workload == *workload) && (e.Decision != nil || !q.decided) {
			q.add(auditHit{at, serial, func() (AuditEntry, error) { return e, nil }})
		}
	}
	return nil
}

// mayWant spares a search for a rare kind the parsing of all the other entries.
func (q *auditSearch) mayWant(packed []byte) bool {
	if len(q.kinds) == 0 {
		return true
	}
	text, err := recordPacker().DecodeAll(packed, nil)
	return err != nil || slices.ContainsFunc(q.kinds, func(kind AuditKind) bool {
		quoted, _ := json.Marshal(kind) // any string can be
		return bytes.Contains(text, quoted)
	})
}

// unconverted returns the time of the oldest entry of format 1, and whether anything is left of that format.
func unconverted(tx boltfile.Tx) (oldest int64, left bool) {
	if key, _ := tx.Table(tableAudit1).Bolt.Cursor().First(); key != nil {
		return (&fields{rest: key}).int64(), true
	}
	key, _ := tx.Table(tableAudit1Index).Bolt.Cursor().First()
	return math.MaxInt64, key != nil
}

// AuditDamaged is the kind of an entry that stands for one which could not be converted.
const AuditDamaged AuditKind = "damaged"

// convertAudit moves the oldest entries of format 1 into blocks or, if none is left, drops their index.
func convertAudit(tx boltfile.Tx) error {
	log := tx.Table(tableAudit1)
	var keys [][]byte
	var records []auditRecord
	c := log.Bolt.Cursor()
	for key, stored := c.First(); key != nil && len(keys) < convertAtOnce; key, stored = c.Next() {
		f := fields{rest: key}
		at, serial := f.int64(), f.serial()
		var e AuditEntry
		if packed, err := boltfile.Checked(key, stored); err != nil || unpackRecord(packed, &e) != nil {
			e = AuditEntry{At: timeOf(at), Kind: AuditDamaged, Cause: "An entry of about this time was damaged on disk, and is lost."}
		}
		r := recordOf(e)
		r.serial = serial
		keys, records = append(keys, bytes.Clone(key)), append(records, r)
	}
	if len(keys) == 0 {
		return tx.Empty(tableAudit1Index)
	}
	if err := log.Delete(keys...); err != nil {
		return err
	}
	return writeRuns(tx.AppendTable(tableAuditRecent), records)
}
