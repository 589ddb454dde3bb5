// Package boltfile opens bbolt files that have a format version and a checksum in every record, and
// refuses those that are damaged.
package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

// FormatVersion is the version of the files that this release reads and writes.
const FormatVersion = 1

// versionBias is a bit that is set in every stored version.
const versionBias = 1 << 63

// Reasons to refuse a store. The error that wraps one names the file and the way out.
var (
	ErrDamaged = errors.New("damaged")
	ErrNewer   = errors.New("written by a newer floorcast")
)

const (
	// TableMeta is in every file, for its version and for single values of its user.
	TableMeta  = "meta"
	keyVersion = "version"

	// PageSize is a compromise: half a chunk of samples is lost in each page, so larger ones fill
	// better, but each changed record rewrites one.
	PageSize = 8192
)

// A DB is one bbolt file in which every value ends in a checksum of its key and itself.
type DB struct {
	bolt *bolt.DB
	path string
	// wedged is set once bbolt has panicked while it began or rolled back a transaction. It then
	// keeps its locks, and any further call would wait for ever.
	wedged atomic.Bool
}

// Open opens the file, or creates it with the tables. The caller holds the folder's lock. In a file
// larger than [ThoroughSize], the records of the bulk tables are checked only as they are read.
func Open(path string, tables []string, bulk ...string) (*DB, error) {
	d := &DB{path: path}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path, tables); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	if err := d.guard(func() error { return verify(path, bulk) }); err != nil {
		return nil, err
	}
	if err := d.open(path); err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := d.View(func(tx Tx) error { return tx.checkFormat(tables) }); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *DB) open(path string) (err error) {
	d.bolt, err = bolt.Open(path, 0o600, &bolt.Options{PageSize: PageSize, FreelistType: bolt.FreelistArrayType, NoStatistics: true})
	if err == nil {
		d.bolt.AllocSize = 1 << 20
	}
	return err
}

// create builds the file under another name, so that one that exists is always whole.
func create(path string, tables []string) error {
	draft := &DB{path: path + ".new"}
	if err := os.RemoveAll(draft.path); err != nil {
		return err
	}
	if err := draft.open(draft.path); err != nil {
		return err
	}
	err := draft.bolt.Update(func(tx *bolt.Tx) error {
		for _, name := range append(tables, TableMeta) {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return Tx{tx}.Table(TableMeta).Put([]byte(keyVersion), binary.BigEndian.AppendUint64(nil, FormatVersion|versionBias))
	})
	if err := errors.Join(err, draft.bolt.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.path, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Path returns the name of the file.
func (d *DB) Path() string { return d.path }

// SkipSync stops commits from waiting for the disk, for a file that will be thrown away.
func (d *DB) SkipSync() { d.bolt.NoSync = true }

// View runs do in a transaction that only reads.
func (d *DB) View(do func(Tx) error) error { return d.transact(d.bolt.View, do) }

// Update runs do in a transaction, and commits it unless do fails.
func (d *DB) Update(do func(Tx) error) error { return d.transact(d.bolt.Update, do) }

func (d *DB) transact(run func(func(*bolt.Tx) error) error, do func(Tx) error) error {
	return d.guard(func() error {
		if d.wedged.Load() {
			return Damaged(errors.New("it changed while it was open"))
		}
		var begun *bolt.Tx
		returned := false
		defer func() {
			if !returned && (begun == nil || begun.DB() != nil) {
				d.wedged.Store(true)
			}
		}()
		err := run(func(tx *bolt.Tx) error {
			begun = tx
			return do(Tx{tx})
		})
		returned = true
		return err
	})
}

// Scrub overwrites the free pages, in which bbolt leaves records that were changed or deleted. No
// other transaction may be under way.
func (d *DB) Scrub() error {
	file, err := os.OpenFile(d.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return d.View(func(tx Tx) error {
		blank, found := make([]byte, PageSize), make([]byte, PageSize)
		for id := 2; ; id++ { // after the two headers
			page, err := tx.Bolt.Page(id)
			if page == nil {
				return err
			}
			if page.Type != "free" {
				continue
			}
			if _, err = file.ReadAt(found, int64(id)*PageSize); err == nil && !bytes.Equal(found, blank) {
				_, err = file.WriteAt(blank, int64(id)*PageSize)
			}
			if err != nil {
				return err
			}
		}
	})
}

// Close waits for the transactions under way.
func (d *DB) Close() error {
	if d.wedged.Load() {
		return nil
	}
	return d.bolt.Close()
}

// guard names the file in errors. bbolt panics or faults on a bad page, which becomes [ErrDamaged].
func (d *DB) guard(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = Damaged(fmt.Errorf("%v", r))
		}
		switch {
		case errors.Is(err, ErrDamaged):
			err = fmt.Errorf("%s is %w; restore it from a backup, or move it away to start without it", d.path, err)
		case errors.Is(err, ErrNewer):
			err = fmt.Errorf("%s was %w; upgrade floorcast, or use another --data-dir", d.path, err)
		case err != nil:
			err = fmt.Errorf("%s: %w", d.path, err)
		}
	}()
	return do()
}

// Damaged wraps [ErrDamaged] around its cause.
func Damaged(cause error) error { return fmt.Errorf("%w (%w)", ErrDamaged, cause) }

// A Tx is a transaction.
type Tx struct{ Bolt *bolt.Tx }

func (tx Tx) checkFormat(tables []string) error {
	if tx.Bolt.Bucket([]byte(TableMeta)) == nil {
		return Damaged(errors.New("it is no floorcast store"))
	}
	value, err := tx.Table(TableMeta).Get([]byte(keyVersion))
	if err != nil {
		return err
	}
	var version uint64
	if len(value) == 8 {
		version = binary.BigEndian.Uint64(value) &^ versionBias
	}
	switch {
	case version > FormatVersion:
		return fmt.Errorf("%w (format %d, and this one reads format %d)", ErrNewer, version, FormatVersion)
	case version != FormatVersion:
		return Damaged(errors.New("it has no format version"))
	}
	for _, name := range tables {
		if tx.Bolt.Bucket([]byte(name)) == nil {
			return Damaged(fmt.Errorf("table %s is missing", name))
		}
	}
	return nil
}

// A Table is a bucket of checked values. What it returns is valid until its transaction ends.
type Table struct{ Bolt *bolt.Bucket }

// Table returns one of the tables that the file was opened with.
func (tx Tx) Table(name string) Table { return Table{tx.Bolt.Bucket([]byte(name))} }

// AppendTable is a table whose keys mostly arrive in order, so that pages need no room to spare.
func (tx Tx) AppendTable(name string) Table {
	t := tx.Table(name)
	t.Bolt.FillPercent = 1
	return t
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// Checked returns a stored value without its checksum.
func Checked(key, stored []byte) ([]byte, error) {
	n := len(stored) - crc32.Size
	if n < 0 || checksum(key, stored[:n]) != binary.BigEndian.Uint32(stored[n:]) {
		return nil, Damaged(errors.New("a record fails its checksum"))
	}
	return stored[:n], nil
}

// Put stores a copy of value.
func (t Table) Put(key, value []byte) error {
	stored := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return t.Bolt.Put(key, binary.BigEndian.AppendUint32(stored, checksum(key, value)))
}

// Get returns nil for a key that is absent.
func (t Table) Get(key []byte) ([]byte, error) {
	if stored := t.Bolt.Get(key); stored != nil {
		return Checked(key, stored)
	}
	return nil, nil
}

// Each visits every record in order.
func (t Table) Each(visit func(key, value []byte) error) error {
	return t.Bolt.ForEach(func(key, stored []byte) error {
		value, err := Checked(key, stored)
		if err != nil {
			return err
		}
		return visit(key, value)
	})
}

// Keys returns copies of the first keys in [from, to), up to limit of them.
func (t Table) Keys(from, to []byte, limit int) [][]byte {
	var keys [][]byte
	c := t.Bolt.Cursor()
	for key, _ := c.Seek(from); key != nil && bytes.Compare(key, to) < 0 && len(keys) < limit; key, _ = c.Next() {
		keys = append(keys, bytes.Clone(key))
	}
	return keys
}

// Delete ignores keys that are absent.
func (t Table) Delete(keys ...[]byte) error {
	for _, key := range keys {
		if err := t.Bolt.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
