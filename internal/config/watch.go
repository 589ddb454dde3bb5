package config

import (
	"context"
	"os"
	"slices"
	"time"
)

const pollEvery = time.Second

// Watch returns a channel that gets a value once the file or folder at path has changed and then stayed the
// same for a second, so that one that is half written is not read. It looks at the file rather
// than waiting for events, which follows a ConfigMap's links and a network mount alike.
func Watch(ctx context.Context, path string) <-chan struct{} {
	same := func(a, b []os.FileInfo) bool {
		return slices.EqualFunc(a, b, func(a, b os.FileInfo) bool {
			return a.Name() == b.Name() && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
		})
	}
	changes := make(chan struct{}, 1)
	reported := stat(path)
	go func() {
		for ticks, last := time.Tick(pollEvery), reported; ; {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
			now := stat(path)
			if same(now, last) && !same(now, reported) && len(changes) == 0 {
				reported = now
				changes <- struct{}{}
			}
			last = now
		}
	}()
	return changes
}

// stat describes the files of a config. One that is missing is left out, which is one more state.
func stat(path string) (infos []os.FileInfo) {
	files, _ := filesOf(path)
	for _, name := range files {
		if info, err := os.Stat(name); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}
