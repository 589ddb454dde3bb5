package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Cached trackers are a compressed file each. In bbolt, values this large that are rewritten all day
// would fragment the file, and hold up the cycle's transaction. Nothing is synced: a file that a
// power cut tears fails its checksum, and is a miss.

func (s *Store) trackerPath(k Key) string {
	sum := sha256.Sum256(appendBytes(appendBytes(nil, k.Feed), k.Member))
	return filepath.Join(s.dir, trackersDir, fmt.Sprintf("%x.v1", sum[:16]))
}

// Tracker returns the cached tracker of k, or nil if there is none or it is damaged.
func (s *Store) Tracker(k Key) ([]byte, error) {
	packed, err := os.ReadFile(s.trackerPath(k))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read a cached tracker: %w", err)
	}
	if tracker, err := plain().DecodeAll(packed, nil); err == nil && len(tracker) > 0 {
		return tracker, nil
	}
	return nil, nil
}

// PutTrackers replaces cached trackers, each on its own. It does not wait for commits.
func (s *Store) PutTrackers(trackers map[Key][]byte) error {
	var packed []byte
	for k, tracker := range trackers {
		packed = plain().EncodeAll(tracker, packed[:0])
		if err := replaceFile(s.trackerPath(k), packed); err != nil {
			return fmt.Errorf("cache a tracker: %w", err)
		}
	}
	return nil
}

func replaceFile(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}

// DropTracker removes the cached tracker of k, if there is one.
func (s *Store) DropTracker(k Key) error { return os.RemoveAll(s.trackerPath(k)) }

// expireTrackers goes by the system's clock, as the times of files do.
func (s *Store) expireTrackers(keep time.Duration) error {
	dir := filepath.Join(s.dir, trackersDir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keep {
			if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
