// Package store keeps what floorcast must remember, in one folder: history, the state of each
// workload, the audit log, cached trackers, overrides and held targets.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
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
	history *database
	control *localControl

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
// with [ErrDamaged] or [ErrNewer] is left as it was.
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
		s.history.bolt.NoSync, s.control.db.bolt.NoSync = true, true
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
	s.history, err = openDatabase(filepath.Join(s.dir, historyFile),
		tableFeeds, tableMembers, tableLog, tableChunks, tableStates, tableAudit, tableAuditIndex)
	if err != nil {
		return err
	}
	err = s.history.view(func(tx txn) error {
		members, err := s.loadCatalog(tx)
		if err != nil {
			return err
		}
		return errors.Join(s.replay(tx, members), s.upkeep.load(tx))
	})
	if err != nil {
		return err
	}
	s.control, err = openControl(filepath.Join(s.dir, controlFile))
	return err
}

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
		errs = append(errs, s.history.close())
	}
	if s.control != nil {
		errs = append(errs, s.control.db.close())
	}
	return errors.Join(append(errs, s.lock.Close())...)
}
