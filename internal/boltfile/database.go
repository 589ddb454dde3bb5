// Package boltfile opens bbolt files that have a format version and a checksum in every record, and
// refuses those that are damaged.
package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// A Format describes one kind of file, in all its versions.
type Format struct {
	// Tables lists those that each version added, from version 1 on.
	Tables [][]string
	// Bulk are the tables whose records, in a file larger than [ThoroughSize], are checked only as they are read.
	Bulk []string
}

// Version is the newest version, which this release writes.
func (f Format) Version() int { return len(f.Tables) }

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
	bolt   *bolt.DB
	path   string
	format Format
	// wedged is set once bbolt has panicked while it began or rolled back a transaction. It then
	// keeps its locks, and any further call would wait for ever.
	wedged atomic.Bool
}

// Open opens the file, or creates it. The caller holds the folder's lock. A file of an older version
// stays so, and lacks the newer tables, until its first [DB.Update].
func Open(path string, format Format) (*DB, error) {
	d := &DB{path: path, format: format}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path, format); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	if err := d.guard(func() error { return verify(path, format.Bulk) }); err != nil {
		return nil, err
	}
	if err := d.open(path); err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := d.View(func(tx Tx) error { return tx.checkFormat(format) }); err != nil {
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
func create(path string, format Format) error {
	draft := &DB{path: path + ".new"}
	if err := os.RemoveAll(draft.path); err != nil {
		return err
	}
	if err := draft.open(draft.path); err != nil {
		return err
	}
	err := draft.bolt.Update(func(tx *bolt.Tx) error {
		if _, err := tx.CreateBucket([]byte(TableMeta)); err != nil {
			return err
		}
		return Tx{tx}.upgrade(format)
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

// Update runs do in a transaction, and commits it unless do fails. The same transaction brings an
// older file to the newest version.
func (d *DB) Update(do func(Tx) error) error {
	return d.transact(d.bolt.Update, func(tx Tx) error {
		if err := tx.upgrade(d.format); err != nil {
			return err
		}
		return do(tx)
	})
}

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

// NoRoom reports whether err is that of a full disk, a quota or a limit on the size of files. It goes
// by the text, which is all that bbolt keeps of the cause when it cannot grow its file.
func NoRoom(err error) bool {
	return slices.ContainsFunc([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}, func(cause syscall.Errno) bool {
		return strings.HasSuffix(err.Error(), cause.Error())
	})
}

// A Tx is a transaction.
type Tx struct{ Bolt *bolt.Tx }

// version is 0 in a file that has none.
func (tx Tx) version() (uint64, error) {
	value, err := tx.Table(TableMeta).Get([]byte(keyVersion))
	if len(value) != 8 {
		return 0, err
	}
	return binary.BigEndian.Uint64(value) &^ versionBias, nil
}

// upgrade adds the tables of the versions after the file's own.
func (tx Tx) upgrade(format Format) error {
	version, err := tx.version()
	if err != nil || version >= uint64(format.Version()) {
		return err
	}
	for _, name := range slices.Concat(format.Tables[version:]...) {
		if _, err := tx.Bolt.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return tx.Table(TableMeta).Put([]byte(keyVersion), binary.BigEndian.AppendUint64(nil, uint64(format.Version())|versionBias))
}

func (tx Tx) checkFormat(format Format) error {
	if tx.Bolt.Bucket([]byte(TableMeta)) == nil {
		return Damaged(errors.New("it is no floorcast store"))
	}
	version, err := tx.version()
	switch {
	case err != nil:
		return err
	case version > uint64(format.Version()):
		return fmt.Errorf("%w (format %d, and this one reads up to format %d)", ErrNewer, version, format.Version())
	case version == 0:
		return Damaged(errors.New("it has no format version"))
	}
	for _, name := range slices.Concat(format.Tables[:version]...) {
		if tx.Bolt.Bucket([]byte(name)) == nil {
			return Damaged(fmt.Errorf("table %s is missing", name))
		}
	}
	return nil
}
