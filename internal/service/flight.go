package service

import (
	"context"
	"sync"
)

// A flight is work of which one run at most is under way.
type flight struct {
	mu   sync.Mutex
	done chan struct{} // nil while nothing runs
}

// start runs work in the background, unless an earlier run has not ended.
func (f *flight) start(tasks *sync.WaitGroup, work func()) {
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

// await reports whether the run under way, if any, ended before ctx did.
func (f *flight) await(ctx context.Context) bool {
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
