package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Reasons why a store does not open.
var (
	ErrInUse  = errors.New("in use by another floorcast") // which does not give it up
	ErrServed = errors.New("a service answers on its socket")
)

// How long a process waits for the store.
var (
	servicePatience = 5 * time.Second // for a service, which may be about to stop
	silentPatience  = 2 * time.Minute // for a holder with no socket, such as one that is starting
)

const lockPoll = 20 * time.Millisecond

// tryLock returns nil if another holds the lock. The system drops a lock when its process ends.
func tryLock(dir, name string) (*os.File, error) {
	var lock *os.File
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		lock, err = os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store: %w; --data-dir must be a folder that this user can write", err)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, nil
		}
		return nil, fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	return lock, nil
}

// awaitLock waits for the folder's lock, and only so long for a service to give it up. Whoever is next
// holds a second lock meanwhile: that tells a command to let go, and keeps it from jumping the queue.
func awaitLock(dir string, forService time.Duration) (*os.File, error) {
	began := time.Now()
	await := func(name string) (*os.File, error) {
		for ; ; time.Sleep(lockPoll) {
			if lock, err := tryLock(dir, name); lock != nil || err != nil {
				return lock, err
			}
			switch waited := time.Since(began); {
			case waited >= forService && Served(dir):
				return nil, fmt.Errorf("the store in %s is %w (%w); %s", dir, ErrInUse, ErrServed, inUseRemedy)
			case waited > silentPatience:
				return nil, fmt.Errorf("the store in %s is %w; %s", dir, ErrInUse, inUseRemedy)
			}
		}
	}
	next, err := await(nextLockFile)
	if err != nil {
		return nil, err
	}
	defer next.Close()
	return await(lockFile)
}

const inUseRemedy = "stop that one, or give this one its own --data-dir"

// Awaited reports whether another process waits for the store.
func (s *Store) Awaited() bool {
	next, err := tryLock(s.dir, nextLockFile)
	if next != nil {
		next.Close()
	}
	return next == nil && err == nil
}
