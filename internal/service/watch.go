package service

import (
	"context"
	"sync"
)

// watchers are the channels that wait for floors to change, by workload; "" is any.
type watchers struct {
	mu     sync.Mutex
	byName map[string]map[chan struct{}]bool
}

// Watch returns a channel that gets a value after the floor or the pulled metric of the named
// workload has changed, or it has come or gone. The name "" stands for any workload. Changes that
// follow one another may make one value. The watch ends with ctx.
func (s *Service) Watch(ctx context.Context, workload string) <-chan struct{} {
	w, changed := &s.watchers, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byName == nil {
		w.byName = map[string]map[chan struct{}]bool{}
	}
	if w.byName[workload] == nil {
		w.byName[workload] = map[chan struct{}]bool{}
	}
	w.byName[workload][changed] = true
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byName[workload], changed); len(w.byName[workload]) == 0 {
			delete(w.byName, workload)
		}
	})
	return changed
}

func (w *watchers) signal(workload string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range []string{workload, ""} {
		for changed := range w.byName[name] {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
}
