package config

import (
	"context"
	"os"
	"time"
)

const pollEvery = time.Second

// Watch returns a channel that gets a value once the file at path has changed and then stayed the
// same for a second, so that one that is half written is not read. It looks at the file rather
// than waiting for events, which follows a ConfigMap's links and a network mount alike.
func Watch(ctx context.Context, path string) <-chan struct{} {
	same := func(a, b os.FileInfo) bool {
		return a == nil && b == nil || os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	}
	changes := make(chan struct{}, 1)
	reported, _ := os.Stat(path) // a file that is missing is one more state
	go func() {
		for ticks, last := time.Tick(pollEvery), reported; ; {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
			now, _ := os.Stat(path)
			if same(now, last) && !same(now, reported) && len(changes) == 0 {
				reported = now
				changes <- struct{}{}
			}
			last = now
		}
	}()
	return changes
}
