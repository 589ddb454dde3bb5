package storeapi

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
)

// Connect reaches the history in dir. It follows a service that starts or stops meanwhile, and takes
// turns with other commands. Where there is no store, the history is empty, and only an import
// creates one.
func Connect(dir string) (store.History, error) {
	c := &client{dir: dir, remote: newRemote(dir)}
	if _, err := c.Feed(""); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

const (
	// shortestTurn is how long a command keeps the store from others who wait for it, and how often
	// it then looks whether any do. A store that took longer than that to open is kept for as long.
	shortestTurn = 100 * time.Millisecond
	attempts     = 10
)

type client struct {
	dir    string
	remote remote

	mu     sync.RWMutex  // read-locked during a call
	holder store.History // the store itself, the remote, or nil
	closed bool
}

func (c *client) Feeds() (ids []string, err error) {
	err = c.use(false, func(h store.History) (err error) {
		ids, err = h.Feeds()
		return err
	})
	return ids, err
}

func (c *client) Feed(id string) (info store.FeedInfo, err error) {
	err = c.use(false, func(h store.History) (err error) {
		info, err = h.Feed(id)
		return err
	})
	return info, err
}

func (c *client) Read(k store.Key, from, to time.Time) (series.Series, error) {
	load := series.Series{Start: from}
	err := c.use(false, func(h store.History) (err error) {
		load, err = h.Read(k, from, to)
		return err
	})
	return load, err
}

func (c *client) Import(k store.Key, load series.Series) error {
	return c.use(true, func(h store.History) error { return h.Import(k, load) })
}

func (c *client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	holder := c.holder
	if c.holder, c.closed = nil, true; holder == nil {
		return nil
	}
	return holder.Close()
}

// use makes a call, unless there is no store and none is to be created. Every call can be repeated,
// so one that loses its service goes to the next holder.
func (c *client) use(create bool, call func(store.History) error) error {
	for lost := 0; ; {
		c.mu.RLock()
		holder, err := c.holder, errNoAnswer
		if holder != nil {
			err = call(holder)
			lost++
		}
		c.mu.RUnlock()
		if !errors.Is(err, errNoAnswer) || lost == attempts {
			return err
		}
		c.drop(holder)
		if found, err := c.find(create); !found {
			return err
		}
	}
}

// drop lets go of holder, unless another call has.
func (c *client) drop(holder store.History) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if holder != nil && c.holder == holder {
		c.holder = nil
		holder.Close()
	}
}

func (c *client) find(create bool) (found bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return false, fmt.Errorf("the store in %s: %w", c.dir, fs.ErrClosed)
	case c.holder != nil:
		return true, nil
	case !create && !store.Exists(c.dir):
		return false, nil
	}
	s, err := store.Borrow(c.dir)
	switch {
	case errors.Is(err, store.ErrServed):
		c.holder = c.remote
	case err != nil:
		return false, err
	default:
		c.holder = s
		go c.yield(s)
	}
	return true, nil
}

// yield gives the store up once another process waits for it.
func (c *client) yield(s *store.Store) {
	time.Sleep(max(shortestTurn, s.OpeningTime()))
	for c.holds(s) && !s.Awaited() {
		time.Sleep(shortestTurn)
	}
	c.drop(s)
}

func (c *client) holds(s *store.Store) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.holder == s
}
