package control

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A Coalescer makes one write of the updates that arrive while another is being written. It has no
// goroutine: whichever caller gets the turn writes for all who wait.
type Coalescer struct {
	write func(context.Context, Edits) error
	turn  chan struct{}

	mu      sync.Mutex
	waiting []*update
}

type update struct {
	ctx   context.Context
	edits Edits
	done  chan error
}

// NewCoalescer returns a coalescer that makes one call of write at a time.
func NewCoalescer(write func(context.Context, Edits) error) *Coalescer {
	return &Coalescer{write: write, turn: make(chan struct{}, 1)}
}

// Update is [Store.Update]. No write of the change starts after ctx has ended.
func (c *Coalescer) Update(ctx context.Context, change Change) error {
	edits, err := change.edits()
	if err != nil || len(edits) == 0 {
		return err
	}
	u := &update{ctx, edits, make(chan error, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, u)
	c.mu.Unlock()
	for ctx.Err() == nil {
		select {
		case err := <-u.done:
			return err
		case c.turn <- struct{}{}:
			if len(u.done) == 0 {
				c.flush(ctx)
			}
			<-c.turn
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (c *Coalescer) flush(ctx context.Context) {
	c.mu.Lock()
	batch := slices.DeleteFunc(c.waiting, func(u *update) bool { return u.ctx.Err() != nil })
	c.waiting = nil
	c.mu.Unlock()

	// The write stops as soon as any of its callers gives up, who may be a leader that was deposed.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	edits := Edits{}
	for _, u := range batch {
		maps.Copy(edits, u.edits)
		defer context.AfterFunc(u.ctx, cancel)()
	}
	err := c.write(ctx, edits)
	if err != nil && ctx.Err() != nil { // no failure for the others, who try again
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waiting = append(batch, c.waiting...)
		return
	}
	for _, u := range batch {
		u.done <- err
	}
}
