package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrInUse means that another process holds the store and does not give it up.
var ErrInUse = errors.New("in use by another floorcast")

// How long a process waits for the store.
var (
	servicePatience = 5 * time.Second // for a service, which may be about to stop
	silentPatience  = 2 * time.Minute // for a holder that does not answer, such as one that is starting
)

const lockPoll = 20 * time.Millisecond

// tryLock returns nil if another holds the lock. The system drops a lock when its process ends.
func tryLock(dir string) (*os.File, error) {
	var lock *os.File
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		lock, err = os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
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

func awaitLock(dir string) (*os.File, error) {
	for start := time.Now(); ; time.Sleep(lockPoll) {
		if lock, err := tryLock(dir); lock != nil || err != nil {
			return lock, err
		}
		patience := silentPatience
		if holder, err := dial(dir, true); err == nil {
			holder.Close()
			if holder.Service {
				patience = servicePatience
			}
		}
		if time.Since(start) > patience {
			return nil, inUse(dir)
		}
	}
}

func inUse(dir string) error {
	return fmt.Errorf("the store in %s is %w; stop that one, or give this one its own --data-dir", dir, ErrInUse)
}
