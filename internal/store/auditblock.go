package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

// The audit log is cut into periods. A commit writes its entries of each period and kind as one run,
// into the recent table. Once the period is over, its runs of each kind are merged into one. A run
// is sorted by workload, so that entries which resemble each other are compressed together, and is
// stored in blocks:
//
//	key    period, kind, the run's first serial; the workload's hash and the serial of the last entry
//	heads  compressed; for each workload its name and a count, and for each entry its time and serial
//	rows   compressed; for each entry the rest of it, as [appendRow] writes it
//
// So a search seeks past the periods, kinds and workloads that it does not want.
const (
	auditPeriod = int64(6 * time.Hour)

	// blockSize is the size of the rows, before compression, past which a run starts another block.
	// Larger blocks compress and fill their pages better, but one entry is read by unpacking them all.
	blockSize = 96 << 10

	// mergeAtOnce bounds the memory of a merge, in compressed bytes. A period with more of one kind,
	// as from 25,000 workloads, is left as several runs.
	mergeAtOnce = 24 << 20
)

var blockPacker = newPacker(zstd.SpeedDefault, "")

func periodOf(at int64) int64 { return series.Align(timeOf(at), time.Duration(auditPeriod)).UnixNano() }

// An auditRun names the blocks that were written together.
type auditRun struct {
	period int64 // its start
	kind   AuditKind
	first  uint64 // the serial of its first entry
}

func (r auditRun) key() []byte {
	return appendSerial(appendBytes(appendInt64(nil, r.period), string(r.kind)), r.first)
}

func parseBlockKey(key []byte) auditRun {
	f := fields{rest: key}
	return auditRun{f.int64(), AuditKind(f.bytes()), f.serial()}
}

// workloadHash is short whatever the name. Workloads that share one are told apart on reading.
func workloadHash(workload string) []byte {
	sum := sha256.Sum256([]byte(workload))
	return sum[:6:6]
}

// An auditHead is what a search knows of an entry without its row.
type auditHead struct {
	at      int64
	serial  uint64 // counts all entries, and so orders those of one instant
	decided bool   // it has a decision
}

// An auditRecord is an entry that is ready for a block.
type auditRecord struct {
	auditHead
	kind     AuditKind
	workload string
	hash     []byte
	row      []byte
}

func recordOf(e AuditEntry) auditRecord {
	return auditRecord{auditHead{at: nanos(e.At), decided: e.Decision != nil}, e.Kind, e.Workload, workloadHash(e.Workload), appendRow(nil, e)}
}

// appendAudit gives new entries their serials, and stores them.
func appendAudit(tx boltfile.Tx, records []auditRecord) (err error) {
	serials := tx.Table(tableAudit1).Bolt // which go on from those of format 1
	for i := range records {
		if records[i].serial, err = serials.NextSequence(); err != nil {
			return err
		}
	}
	return writeRuns(tx.AppendTable(tableAuditRecent), records)
}

// writeRuns sorts records, and stores those of each period and kind as a run.
func writeRuns(table boltfile.Table, records []auditRecord) error {
	runs := map[auditRun][]*auditRecord{}
	for i := range records {
		run := auditRun{period: periodOf(records[i].at), kind: records[i].kind}
		runs[run] = append(runs[run], &records[i])
	}
	for run, records := range runs {
		slices.SortFunc(records, func(a, b *auditRecord) int {
			return cmp.Or(bytes.Compare(a.hash, b.hash), cmp.Compare(a.serial, b.serial))
		})
		for run.first = records[0].serial; len(records) > 0; {
			n := 0
			for size := 0; n < len(records) && size < blockSize; n++ {
				size += len(records[n].row)
			}
			last := records[n-1]
			if err := table.Put(appendSerial(append(run.key(), last.hash...), last.serial), packBlock(run, records[:n])); err != nil {
				return err
			}
			records = records[n:]
		}
	}
	return nil
}

func packBlock(run auditRun, records []*auditRecord) []byte {
	var heads, rows []byte
	previous := auditHead{at: run.period, serial: run.first}
	for len(records) > 0 {
		n := 1
		for n < len(records) && records[n].workload == records[0].workload {
			n++
		}
		heads = binary.AppendUvarint(appendBytes(heads, records[0].workload), uint64(n))
		for _, r := range records[:n] {
			heads, rows, previous = r.append(heads, previous), appendBytes(rows, r.row), r.auditHead
		}
		records = records[n:]
	}
	return blockPacker().EncodeAll(rows, appendBytes(nil, blockPacker().EncodeAll(heads, nil)))
}

// append writes how h differs from the head before it. Most times are whole minutes apart.
func (h auditHead) append(dst []byte, previous auditHead) []byte {
	passed := h.at - previous.at
	rest := passed % int64(time.Minute) << 1
	if h.decided {
		rest |= 1
	}
	dst = binary.AppendVarint(binary.AppendVarint(dst, passed/int64(time.Minute)), rest)
	return binary.AppendVarint(dst, int64(h.serial-previous.serial))
}

// next reads the head that follows h.
func (h auditHead) next(f *fields) auditHead {
	minutes, rest := f.varint(), f.varint()
	return auditHead{h.at + minutes*int64(time.Minute) + rest>>1, h.serial + uint64(f.varint()), rest&1 == 1}
}

// An auditBlock is valid until its transaction ends.
type auditBlock struct {
	run                     auditRun
	packedHeads, packedRows []byte
	rows                    [][]byte // once they are unpacked
}

func openBlock(key, stored []byte) (*auditBlock, error) {
	value, err := boltfile.Checked(key, stored)
	f := fields{rest: value}
	b := &auditBlock{run: parseBlockKey(key), packedHeads: f.bytes()}
	b.packedRows = f.rest
	return b, err
}

// heads visits every entry of the block, with its index.
func (b *auditBlock) heads(visit func(i int, workload []byte, h auditHead)) error {
	heads, err := blockPacker().DecodeAll(b.packedHeads, nil)
	if err != nil {
		return boltfile.Damaged(err)
	}
	f, h := fields{rest: heads}, auditHead{at: b.run.period, serial: b.run.first}
	for i := 0; len(f.rest) > 0; {
		workload := f.bytes()
		for n := f.uvarint(); n > 0 && !f.broken; n, i = n-1, i+1 {
			h = h.next(&f)
			visit(i, workload, h)
		}
	}
	return f.damage()
}

func (b *auditBlock) row(i int) ([]byte, error) {
	if b.rows == nil {
		rows, err := blockPacker().DecodeAll(b.packedRows, nil)
		if err != nil {
			return nil, boltfile.Damaged(err)
		}
		for f := (fields{rest: rows}); len(f.rest) > 0; {
			b.rows = append(b.rows, f.bytes())
		}
	}
	if i >= len(b.rows) {
		return nil, boltfile.Damaged(errRecord)
	}
	return b.rows[i], nil
}

func (b *auditBlock) entry(i int, workload string, h auditHead) (AuditEntry, error) {
	row, err := b.row(i)
	if err != nil {
		return AuditEntry{}, err
	}
	e := AuditEntry{At: timeOf(h.at), Workload: workload, Kind: b.run.kind}
	return e, readRow(row, &e)
}

// blockRecords returns the entries of a stored block, with their rows as they are.
func blockRecords(key, stored []byte) (records []auditRecord, err error) {
	b, err := openBlock(key, stored)
	if err != nil {
		return nil, err
	}
	r := auditRecord{kind: b.run.kind}
	err = b.heads(func(i int, workload []byte, h auditHead) {
		if r.auditHead = h; i == 0 || r.workload != string(workload) {
			r.workload = string(workload)
			r.hash = workloadHash(r.workload)
		}
		records = append(records, r)
	})
	for i := 0; i < len(records) && err == nil; i++ {
		records[i].row, err = b.row(i)
	}
	return records, err
}

// mergeable returns the first run of the recent table, if its period is over by the given time.
func mergeable(tx boltfile.Tx, by int64) (run auditRun, ok bool) {
	recent := tx.Table(tableAuditRecent)
	if recent.Bolt == nil {
		return run, false
	}
	key, _ := recent.Bolt.Cursor().First()
	run = parseBlockKey(key)
	return run, key != nil && run.period+auditPeriod <= by
}

// mergeAudit moves the recent runs of the period and kind of run to the merged table, as one. A
// damaged block moves as it is, and fails the searches that reach it until it expires.
func mergeAudit(tx boltfile.Tx, run auditRun) error {
	recent, merged := tx.Table(tableAuditRecent), tx.AppendTable(tableAuditMerged)
	var records []auditRecord
	var moved [][]byte
	c, size := recent.Bolt.Cursor(), 0
	for key, stored := c.First(); key != nil && size < mergeAtOnce; key, stored = c.Next() {
		if next := parseBlockKey(key); next.period != run.period || next.kind != run.kind {
			break
		}
		moved, size = append(moved, bytes.Clone(key)), size+len(stored)
		if more, err := blockRecords(key, stored); err == nil {
			records = append(records, more...)
		} else if err := merged.Bolt.Put(key, bytes.Clone(stored)); err != nil {
			return err
		}
	}
	if err := recent.Delete(moved...); err != nil {
		return err
	}
	return writeRuns(merged, records)
}

// expireAudit drops up to limit records whose entries are all from before cutoff, and counts them.
func expireAudit(tx boltfile.Tx, cutoff int64, limit int) (dropped int, err error) {
	for _, name := range []string{tableAudit1, tableAuditMerged, tableAuditRecent} {
		table := tx.Table(name)
		keys := table.Keys(nil, appendInt64(nil, periodOf(cutoff)), limit-dropped)
		if err := table.Delete(keys...); err != nil {
			return 0, err
		}
		dropped += len(keys)
	}
	return dropped, nil
}
