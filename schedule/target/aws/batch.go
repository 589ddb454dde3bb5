package aws

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A name that nobody has asked about for this long is left out of other names' describes.
const forgetAfter = time.Hour

// A batch describes many names in one call, and reuses the answers, errors too, for a while.
type batch[T any] struct {
	size     int // the most names in a call
	maxAge   time.Duration
	describe func(ctx context.Context, names []string) (map[string]T, error)

	mu      sync.Mutex
	entries map[string]*entry[T]
}

type entry[T any] struct {
	wanted time.Time
	call   *call[T] // the latest; nil if there is none to reuse
}

type call[T any] struct {
	names []string
	done  chan struct{} // closed once the fields below are set
	at    time.Time
	found map[string]T
	err   error
}

func (c *call[T]) usable(maxAge time.Duration) bool {
	if c == nil {
		return false
	}
	select {
	case <-c.done:
		if c.err != nil {
			maxAge = min(maxAge, DefaultMaxAge)
		}
		return time.Since(c.at) < maxAge
	default:
		return true
	}
}

// want makes the name part of the describes to come.
func (b *batch[T]) want(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entry(name)
}

func (b *batch[T]) entry(name string) *entry[T] {
	if b.entries == nil {
		b.entries = map[string]*entry[T]{}
	}
	if b.entries[name] == nil {
		b.entries[name] = &entry[T]{}
	}
	b.entries[name].wanted = time.Now()
	return b.entries[name]
}

// forget drops the answer for a name that has been written to.
func (b *batch[T]) forget(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entry(name).call = nil
}

// get returns the name's description, which is the zero value if there is no such thing. With
// fresh, it comes from a call that starts now.
func (b *batch[T]) get(ctx context.Context, name string, fresh bool) (T, error) {
	c := b.join(ctx, name, fresh)
	select {
	case <-c.done:
	case <-ctx.Done():
		var none T
		return none, fmt.Errorf("AWS has not answered: %w", ctx.Err())
	}
	if errors.Is(c.err, ErrDenied) && len(c.names) > 1 {
		return b.get(ctx, name, true) // IAM may deny only another name of the call
	}
	return c.found[name], c.err
}

func (b *batch[T]) join(ctx context.Context, name string, fresh bool) *call[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := b.entry(name)
	if !fresh && own.call.usable(b.maxAge) {
		return own.call
	}
	c := &call[T]{names: []string{name}, done: make(chan struct{})}
	own.call = c
	for other, e := range b.entries {
		if fresh || len(c.names) == b.size {
			break
		}
		if time.Since(e.wanted) > forgetAfter {
			delete(b.entries, other)
		} else if !e.call.usable(b.maxAge) {
			e.call, c.names = c, append(c.names, other)
		}
	}
	go func() {
		// Others wait for this call, so it outlives the caller who began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		c.found, c.err = b.describe(ctx, c.names)
		c.at = time.Now()
		close(c.done)
	}()
	return c
}
