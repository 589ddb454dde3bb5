// Package store keeps what floorcast must remember, in one folder: history, the state of each
// workload, the audit log and cached trackers. The folder's lock covers its [control.File] too.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/internal/control"
)

// The contents of the folder.
const (
	historyFile = "history.db"
	controlFile = "control.db"
	trackersDir = "trackers"
	lockFile    = "lock"
	socketDir   = "run"
)

// The tables of the history file.
const (
	tableFeeds      = "feeds"       // feed: step, from, through
	tableMembers    = "members"     // series number: feed, member, first, end
	tableLog        = "log"         // end of window, step, sequence: patches
	tableChunks     = "chunks"      // end of window, series number: chunk
	tableStates     = "states"      // workload: WorkloadState
	tableAudit      = "audit"       // time, sequence: AuditEntry
	tableAuditIndex = "audit-index" // hash of workload, time, sequence: nothing
)

// A Store is an open data folder. One process holds it at a time; others use [Connect].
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
	sharing    *server

	closing func() error
}

// Open opens the store in dir, and creates it if there is none. It takes the store over from a
// command that has it open, and fails with [ErrInUse] if a service has. A store that is refused
// with [boltfile.ErrDamaged] or [boltfile.ErrNewer] is left as it was.
func Open(dir string) (*Store, error) {
	lock, err := awaitLock(dir)
	if err != nil {
		return nil, err
	}
	return openLocked(dir, lock)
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

// openLocked takes over the lock.
func openLocked(dir string, lock *os.File) (*Store, error) {
	s := &Store{dir: dir, lock: lock, feeds: map[string]*feed{}, windows: map[windowID]*window{}}
	s.closing = sync.OnceValue(s.close)
	if err := s.load(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) load() (err error) {
	for _, name := range []string{trackersDir, socketDir} {
		if err := os.MkdirAll(filepath.Join(s.dir, name), 0o700); err != nil {
			return fmt.Errorf("open the store: %w", err)
		}
	}
	s.history, err = boltfile.Open(filepath.Join(s.dir, historyFile),
		[]string{tableFeeds, tableMembers, tableLog, tableChunks, tableStates, tableAudit, tableAuditIndex},
		tableChunks, tableAudit, tableAuditIndex)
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
func (s *Store) Control() control.Store { return s.control }

// Close waits for calls under way and gives up the folder. It has nothing to flush.
func (s *Store) Close() error { return s.closing() }

func (s *Store) close() error {
	s.mu.RLock()
	sharing := s.sharing
	s.mu.RUnlock()
	if sharing != nil {
		sharing.stop()
	}
	var errs []error
	if s.history != nil {
		errs = append(errs, s.history.Close())
	}
	if s.control != nil {
		errs = append(errs, s.control.Close())
	}
	return errors.Join(append(errs, s.lock.Close())...)
}
