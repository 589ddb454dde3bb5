// Package flight runs background work of which one run at most is under way.
package flight

import (
	"context"
	"sync"
)

// A Flight is one such piece of work. Its zero value is idle.
type Flight struct {
	mu   sync.Mutex
	done chan struct{} // nil while nothing runs
}

// Start runs work in the background, unless an earlier run has not ended.
func (f *Flight) Start(tasks *sync.WaitGroup, work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done != nil {
		return
	}
	f.done = make(chan struct{})
	tasks.Go(func() {
		work()
		f.mu.Lock()
		defer f.mu.Unlock()
		close(f.done)
		f.done = nil
	})
}

// Await reports whether the run under way, if any, ended before ctx did.
func (f *Flight) Await(ctx context.Context) bool {
	f.mu.Lock()
	done := f.done
	f.mu.Unlock()
	if done == nil {
		return true
	}
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}
