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
)

// History is the part of a [Store] that commands use. It is safe for concurrent use.
type History interface {
	Read(k Key, from, to time.Time) (series.Series, error)
	Feed(id string) (FeedInfo, error)
	Import(k Key, load series.Series) error
	Close() error
}

// Connect reaches the history in dir, whoever holds it: through a socket while another process
// does, and directly otherwise. It follows a service that starts or stops meanwhile. Where there is
// no store, the history is empty, and only an import creates one.
func Connect(dir string) (History, error) {
	c := &connection{dir: dir}
	if err := c.use(false, func(History) error { return nil }); err != nil {
		return nil, err
	}
	return c, nil
}

// yieldPause lets the process that asked for the store take its lock.
const yieldPause = 10 * lockPoll

type connection struct {
	dir string

	mu     sync.RWMutex // read-locked during a call
	holder History      // a *Store, a *remote, or nil
	closed bool
}

func (c *connection) Read(k Key, from, to time.Time) (series.Series, error) {
	load := series.Series{Start: from}
	err := c.use(false, func(h History) (err error) {
		load, err = h.Read(k, from, to)
		return err
	})
	return load, err
}

func (c *connection) Feed(id string) (info FeedInfo, err error) {
	err = c.use(false, func(h History) (err error) {
		info, err = h.Feed(id)
		return err
	})
	return info, err
}

func (c *connection) Import(k Key, load series.Series) error {
	return c.use(true, func(h History) error { return h.Import(k, load) })
}

func (c *connection) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	holder := c.holder
	c.holder, c.closed = nil, true
	if holder == nil {
		return nil
	}
	return holder.Close()
}

// use makes a call, unless there is no store and none is to be created. Every call can be repeated,
// so one that loses its holder goes to the next.
func (c *connection) use(create bool, call func(History) error) error {
	err := errHolderGone
	for attempt := 0; attempt < 10 && errors.Is(err, errHolderGone); attempt++ {
		c.mu.RLock()
		holder := c.holder
		if holder != nil {
			err = call(holder)
		}
		c.mu.RUnlock()
		if errors.Is(err, errHolderGone) {
			c.drop(holder, 0)
			if found, err := c.find(create); !found {
				return err
			}
		}
	}
	return err
}

// drop lets go of holder, and keeps this connection from looking for the next during the pause.
func (c *connection) drop(holder History, pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if holder != nil && c.holder == holder {
		c.holder = nil
		holder.Close()
		time.Sleep(pause)
	}
}

func (c *connection) find(create bool) (found bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return false, fmt.Errorf("the store in %s: %w", c.dir, fs.ErrClosed)
	}
	if _, err := os.Lstat(filepath.Join(c.dir, historyFile)); errors.Is(err, fs.ErrNotExist) && !create {
		return false, nil
	}
	for start := time.Now(); c.holder == nil; {
		if c.holder, err = c.tryHolder(); err != nil {
			return false, err
		}
		if c.holder == nil {
			if time.Since(start) > silentPatience {
				return false, inUse(c.dir)
			}
			time.Sleep(lockPoll)
		}
	}
	return true, nil
}

// tryHolder returns nil while the store is held by a process that does not answer yet.
func (c *connection) tryHolder() (History, error) {
	if r, err := dial(c.dir, false); err == nil {
		if r.Version != protocolVersion {
			r.Close()
			return nil, fmt.Errorf("the store in %s is held by another release of floorcast; run this command with that one", c.dir)
		}
		return r, nil
	}
	lock, err := tryLock(c.dir)
	if lock == nil {
		return nil, err
	}
	s, err := openLocked(c.dir, lock)
	if err != nil {
		return nil, err
	}
	// On a file system without sockets this command still works, and others wait for it to end.
	_ = s.share(&endpoint{store: s, yield: func() { c.drop(s, yieldPause) }})
	return s, nil
}
