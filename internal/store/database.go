package store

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

// Reasons to refuse a store. The error that wraps one names the file and the way out.
var (
	ErrDamaged = errors.New("damaged")
	ErrNewer   = errors.New("written by a newer floorcast")
)

const (
	tableMeta  = "meta"
	keyVersion = "version"

	// Half a chunk is lost in each page, so larger ones fill better, but each changed state rewrites one.
	pageSize = 8192
)

// A database is one bbolt file in which every value ends in a checksum of its key and itself.
type database struct {
	bolt *bolt.DB
	path string
	// wedged is set once bbolt has panicked while it began or rolled back a transaction. It then
	// keeps its locks, and any further call would wait for ever.
	wedged atomic.Bool
}

// openDatabase opens the file, or creates it with the tables. The caller holds the folder's lock.
func openDatabase(path string, tables ...string) (*database, error) {
	d := &database{path: path}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(path, tables); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	if err := d.guard(func() error { return verify(path) }); err != nil {
		return nil, err
	}
	if err := d.open(path); err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := d.view(func(tx txn) error { return tx.checkFormat(tables) }); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *database) open(path string) (err error) {
	d.bolt, err = bolt.Open(path, 0o600, &bolt.Options{PageSize: pageSize, FreelistType: bolt.FreelistArrayType, NoStatistics: true})
	if err == nil {
		d.bolt.AllocSize = 1 << 20
	}
	return err
}

// createDatabase builds the file under another name, so that one that exists is always whole.
func createDatabase(path string, tables []string) error {
	draft := &database{path: path + ".new"}
	if err := os.RemoveAll(draft.path); err != nil {
		return err
	}
	if err := draft.open(draft.path); err != nil {
		return err
	}
	err := draft.bolt.Update(func(tx *bolt.Tx) error {
		for _, name := range append(tables, tableMeta) {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return txn{tx}.table(tableMeta).put([]byte(keyVersion), appendInt64(nil, FormatVersion))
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

func (d *database) view(do func(txn) error) error { return d.transact(d.bolt.View, do) }

func (d *database) update(do func(txn) error) error { return d.transact(d.bolt.Update, do) }

func (d *database) transact(run func(func(*bolt.Tx) error) error, do func(txn) error) error {
	return d.guard(func() error {
		if d.wedged.Load() {
			return damaged(errors.New("it changed while it was open"))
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
			return do(txn{tx})
		})
		returned = true
		return err
	})
}

func (d *database) close() error {
	if d.wedged.Load() {
		return nil
	}
	return d.bolt.Close()
}

// guard names the file in errors. bbolt panics or faults on a bad page, which becomes [ErrDamaged].
func (d *database) guard(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = damaged(fmt.Errorf("%v", r))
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

func damaged(cause error) error { return fmt.Errorf("%w (%w)", ErrDamaged, cause) }

type txn struct{ bolt *bolt.Tx }

func (tx txn) checkFormat(tables []string) error {
	if tx.bolt.Bucket([]byte(tableMeta)) == nil {
		return damaged(errors.New("it is no floorcast store"))
	}
	value, err := tx.table(tableMeta).get([]byte(keyVersion))
	if err != nil {
		return err
	}
	f := fields{rest: value}
	switch version := f.int64(); {
	case version > FormatVersion:
		return fmt.Errorf("%w (format %d, and this one reads format %d)", ErrNewer, version, FormatVersion)
	case version != FormatVersion:
		return damaged(errors.New("it has no format version"))
	}
	for _, name := range tables {
		if tx.bolt.Bucket([]byte(name)) == nil {
			return damaged(fmt.Errorf("table %s is missing", name))
		}
	}
	return nil
}

// A table is a bucket of checked values. What it returns is valid until its transaction ends.
type table struct{ bolt *bolt.Bucket }

func (tx txn) table(name string) table { return table{tx.bolt.Bucket([]byte(name))} }

// appendTable is a table whose keys mostly arrive in order, so that pages need no room to spare.
func (tx txn) appendTable(name string) table {
	t := tx.table(name)
	t.bolt.FillPercent = 1
	return t
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// checked returns a stored value without its checksum.
func checked(key, stored []byte) ([]byte, error) {
	n := len(stored) - crc32.Size
	if n < 0 || checksum(key, stored[:n]) != binary.BigEndian.Uint32(stored[n:]) {
		return nil, damaged(errors.New("a record fails its checksum"))
	}
	return stored[:n], nil
}

// put stores a copy of value.
func (t table) put(key, value []byte) error {
	stored := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return t.bolt.Put(key, binary.BigEndian.AppendUint32(stored, checksum(key, value)))
}

// get returns nil for a key that is absent.
func (t table) get(key []byte) ([]byte, error) {
	if stored := t.bolt.Get(key); stored != nil {
		return checked(key, stored)
	}
	return nil, nil
}

// each visits every record in order.
func (t table) each(visit func(key, value []byte) error) error {
	return t.bolt.ForEach(func(key, stored []byte) error {
		value, err := checked(key, stored)
		if err != nil {
			return err
		}
		return visit(key, value)
	})
}

// keys returns copies of the first keys in [from, to), up to limit of them.
func (t table) keys(from, to []byte, limit int) [][]byte {
	var keys [][]byte
	c := t.bolt.Cursor()
	for key, _ := c.Seek(from); key != nil && bytes.Compare(key, to) < 0 && len(keys) < limit; key, _ = c.Next() {
		keys = append(keys, bytes.Clone(key))
	}
	return keys
}

func (t table) delete(keys ...[]byte) error {
	for _, key := range keys {
		if err := t.bolt.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
