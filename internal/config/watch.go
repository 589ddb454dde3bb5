package config

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"
)

const pollEvery = time.Second

// A Watcher tells when a config, or a calendar file that it names, has changed. It looks at the files
// rather than waiting for events, which follows a ConfigMap's links and a network mount alike.
type Watcher struct {
	path    string
	changed chan struct{}

	mu       sync.Mutex
	named    []string      // the calendar files of the last load, also if that was refused
	reported []os.FileInfo // all files, as they were at the last load or change
}

// Watch follows the file or folder at path until ctx ends.
func Watch(ctx context.Context, path string) *Watcher {
	w := &Watcher{path: path, changed: make(chan struct{}, 1)}
	w.reported = w.stat()
	go func() {
		var last []os.FileInfo
		for ticks := time.Tick(pollEvery); ; {
			select {
			case <-ticks:
				last = w.poll(last)
			case <-ctx.Done():
				return
			}
		}
	}()
	return w
}

// Changed gets a value once the files have changed and then stayed the same for a second, so that one
// that is half written is not read.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Load is [Load] for the watched path. From then on, w also follows the calendar files that the config names.
func (w *Watcher) Load() (*Config, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.named = nil
	w.reported = w.stat()
	return load(w.path, func(name string) {
		w.named, w.reported = append(w.named, name), append(w.reported, statAll(name)...)
	})
}

// poll returns the files as they are now, given how they were a second ago.
func (w *Watcher) poll(last []os.FileInfo) []os.FileInfo {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.stat()
	if sameFiles(now, last) && !sameFiles(now, w.reported) && len(w.changed) == 0 {
		w.reported = now
		w.changed <- struct{}{}
	}
	return now
}

func (w *Watcher) stat() []os.FileInfo {
	files, _ := filesOf(w.path)
	return statAll(append(files, w.named...)...)
}

// statAll leaves out a file that is missing, which is one more state.
func statAll(names ...string) (infos []os.FileInfo) {
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}

func sameFiles(a, b []os.FileInfo) bool {
	return slices.EqualFunc(a, b, func(a, b os.FileInfo) bool {
		return a.Name() == b.Name() && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}
