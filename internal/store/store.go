// Package store keeps what floorcast must remember, in one folder: history, the state of each
// workload, the audit log and cached trackers. The folder's lock covers its [control.File] too.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/internal/control"
)

// The contents of the folder.
const (
	historyFile  = "history.db"
	controlFile  = "control.db"
	trackersDir  = "trackers"
	lockFile     = "lock"
	nextLockFile = "lock.next"
	socketDir    = "run"
)

// The tables of the history file.
const (
	tableFeeds   = "feeds"   // feed: step, from, through
	tableMembers = "members" // series number: feed, member, first, end
	tableLog     = "log"     // end of window, step, sequence: patches
	tableChunks  = "chunks"  // end of window, series number: chunk; for summaries, after a prefix
	tableStates  = "states"  // workload: WorkloadState

	tableAuditRecent = "audit-recent" // run, last entry: block
	tableAuditMerged = "audit-merged" // the same
	tableAudit1      = "audit"        // time, serial: AuditEntry; empty once format 1 is converted
	tableAudit1Index = "audit-index"  // hash of workload, time, serial: nothing; likewise
)

var historyFormat = boltfile.Format{
	Tables: [][]string{
		{tableFeeds, tableMembers, tableLog, tableChunks, tableStates, tableAudit1, tableAudit1Index},
		{tableAuditRecent, tableAuditMerged},
	},
	Bulk: []string{tableChunks, tableAuditMerged, tableAudit1, tableAudit1Index},
}

// History is the part of a [Store] that commands use. It is safe for concurrent use.
type History interface {
	Feeds() ([]string, error)
	Feed(id string) (FeedInfo, error)
	Read(k Key, from, to time.Time) (series.Series, error)
	Import(k Key, load series.Series) error
	Close() error
}

// A Store is an open data folder. One process holds it at a time.
// Its methods are safe for concurrent use.
type Store struct {
	dir     string
	lock    *os.File
	history *boltfile.DB
	control *control.File

	writing sync.Mutex // held for the whole of a change to the history file
	encoder encoder
	upkeep  upkeep

	// A writer holds mu only while it changes these, and reads them under writing alone.
	mu         sync.RWMutex
	feeds      map[string]*feed
	windows    map[windowID]*window
	lastSeries uint64

	opening time.Duration
	closing func() error
}

// Open opens the store in dir, and creates it if there is none. It takes the store over from a
// command that has it open, and fails with [ErrInUse] if a service has. A store that is refused
// with [boltfile.ErrDamaged] or [boltfile.ErrNewer] is left as it was.
func Open(dir string) (*Store, error) { return openWithin(dir, servicePatience) }

// Borrow is [Open] for a command, which closes the store once it is [Store.Awaited]. It does not
// wait for a service, and fails with [ErrServed].
func Borrow(dir string) (*Store, error) { return openWithin(dir, 0) }

// Exists reports whether dir has a store, or may have one that cannot be seen.
func Exists(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, historyFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// OpenScratch is [Open] for a folder that will be thrown away: its commits do not wait for the disk.
func OpenScratch(dir string) (*Store, error) {
	s, err := Open(dir)
	if err == nil {
		s.history.SkipSync()
		s.control.SkipSync()
	}
	return s, err
}

func openWithin(dir string, forService time.Duration) (*Store, error) {
	lock, err := awaitLock(dir, forService)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	s := &Store{dir: dir, lock: lock, feeds: map[string]*feed{}, windows: map[windowID]*window{}}
	s.closing = sync.OnceValue(s.close)
	if err := s.load(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.opening = time.Since(began)
	return s, nil
}

// OpeningTime is how long the store took to open, once it had the lock.
func (s *Store) OpeningTime() time.Duration { return s.opening }

func (s *Store) load() (err error) {
	for _, name := range []string{trackersDir, socketDir} {
		if err := os.MkdirAll(filepath.Join(s.dir, name), 0o700); err != nil {
			return fmt.Errorf("open the store: %w", err)
		}
	}
	s.history, err = boltfile.Open(filepath.Join(s.dir, historyFile), historyFormat)
	if err != nil {
		return err
	}
	err = s.history.View(func(tx boltfile.Tx) error {
		members, err := s.loadCatalog(tx)
		if err != nil {
			return err
		}
		return errors.Join(s.replay(tx, members), s.upkeep.load(tx))
	})
	if err != nil {
		return err
	}
	s.control, err = control.Open(filepath.Join(s.dir, controlFile))
	return err
}

// Control returns the control state in this folder.
func (s *Store) Control() *control.File { return s.control }

// OpenControl opens only the control state in dir, for a release when the whole store does not open.
func OpenControl(dir string) (*control.File, error) {
	path := filepath.Join(dir, controlFile)
	if _, err := os.Lstat(path); err != nil {
		return nil, err
	}
	return control.Open(path)
}

// Close waits for calls under way and gives up the folder. It has nothing to flush.
func (s *Store) Close() error { return s.closing() }

func (s *Store) close() error {
	var errs []error
	if s.history != nil {
		errs = append(errs, s.history.Close())
	}
	if s.control != nil {
		errs = append(errs, s.control.Close())
	}
	return errors.Join(append(errs, s.lock.Close())...)
}
