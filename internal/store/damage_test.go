package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/internal/control"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func flip(t *testing.T, path string, at int, mask byte) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	defer file.Close()
	b := []byte{0}
	_, err = file.ReadAt(b, int64(at))
	require.NoError(t, err)
	_, err = file.WriteAt([]byte{b[0] ^ mask}, int64(at))
	require.NoError(t, err)
}

func requireRefused(t *testing.T, path string, want error) {
	t.Helper()
	before := readFile(t, path)
	_, err := Open(filepath.Dir(path))
	require.ErrorIs(t, err, want)
	require.ErrorContains(t, err, path)
	_, err = Borrow(filepath.Dir(path))
	require.ErrorIs(t, err, want)
	require.True(t, bytes.Equal(before, readFile(t, path)), "the file was changed")
}

func TestDamagedFilesAreRefusedAndLeftAlone(t *testing.T) {
	for _, name := range []string{historyFile, controlFile} {
		for damage, apply := range map[string]func([]byte) []byte{
			"empty":        func([]byte) []byte { return nil },
			"text":         func([]byte) []byte { return bytes.Repeat([]byte("timestamp,value\n"), 5000) },
			"zeros":        func(b []byte) []byte { return make([]byte, len(b)) },
			"truncated":    func(b []byte) []byte { return b[:4*boltfile.PageSize+100] },
			"zeroed pages": func(b []byte) []byte { clear(b[2*boltfile.PageSize:]); return b },
			"one header":   func(b []byte) []byte { clear(b[boltfile.PageSize : 2*boltfile.PageSize]); return b },
		} {
			t.Run(name+" "+damage, func(t *testing.T) {
				path := filepath.Join(unpackGolden(t), name)
				require.NoError(t, os.WriteFile(path, apply(readFile(t, path)), 0o600))
				requireRefused(t, path, boltfile.ErrDamaged)
			})
		}
	}
}

func TestAnotherProgramsDatabaseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), historyFile)
	db, err := bolt.Open(path, 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	requireRefused(t, path, boltfile.ErrDamaged)
}

func TestANewerStoreIsRefused(t *testing.T) {
	s := open(t, t.TempDir())
	require.NoError(t, s.history.Update(func(tx boltfile.Tx) error {
		return tx.Table(boltfile.TableMeta).Put([]byte("version"), appendInt64(nil, int64(historyFormat.Version())+1))
	}))
	require.NoError(t, s.Close())
	requireRefused(t, filepath.Join(s.dir, historyFile), boltfile.ErrNewer)
}

// A flip in unused space does no harm. Any other must be noticed.
func TestAFlippedBitIsRefusedOrHarmless(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	dir := unpackGolden(t)
	for _, name := range []string{historyFile, controlFile} {
		path, refused := filepath.Join(dir, name), 0
		pages := len(bytes.TrimRight(readFile(t, path), "\x00")) / boltfile.PageSize
		for range 600 {
			// Headers are small, and a flip there does the most harm.
			at, mask := random.IntN(pages+1)*boltfile.PageSize+random.IntN(16<<random.IntN(10)), byte(1<<random.IntN(8))
			flip(t, path, at, mask)
			if s, err := Open(dir); err != nil {
				require.ErrorIs(t, err, boltfile.ErrDamaged)
				refused++
			} else {
				assertGolden(t, s)
				require.False(t, t.Failed(), "%s, byte %d, mask %#x", name, at, mask)
				require.NoError(t, s.Close())
			}
			flip(t, path, at, mask)
		}
		assert.Greater(t, refused, 50)
	}
}

func TestDamageInALargeStoreIsFoundOnReading(t *testing.T) {
	sealAt(t, 1)
	defer func(size int64) { boltfile.ThoroughSize = size }(boltfile.ThoroughSize)
	boltfile.ThoroughSize = 0
	for name, offset := range map[string]int{"key": 12, "samples": 100} {
		s := open(t, t.TempDir())
		commit(t, s, web, wave(1, 0, 30*windowSteps))
		path, key := s.history.Path(), (&feed{step: int64(time.Minute)}).windowAt(minute(9*windowSteps).UnixNano()).chunkKey(nil, &member{number: 1})
		require.NoError(t, s.Close())
		flip(t, path, bytes.Index(readFile(t, path), key)+offset, 1)

		s = open(t, s.dir)
		_, err := s.Read(web, t0, minute(30*windowSteps))
		require.ErrorIs(t, err, boltfile.ErrDamaged, name)
		require.ErrorContains(t, err, path)
		_, err = s.Read(web, minute(20*windowSteps), minute(30*windowSteps))
		require.NoError(t, err, "other samples are still read")
	}
}

func TestTruncationUnderAnOpenStoreIsAnError(t *testing.T) {
	sealAt(t, 1)
	s := open(t, t.TempDir())
	commit(t, s, web, wave(1, 0, 30*windowSteps))
	require.NoError(t, os.Truncate(s.history.Path(), 2*boltfile.PageSize))
	_, err := s.Read(web, t0, minute(30*windowSteps))
	require.ErrorIs(t, err, boltfile.ErrDamaged)
	require.ErrorIs(t, s.Commit(Commit{Samples: []Samples{samplesOf(web, minutes(0, 1))}}), boltfile.ErrDamaged)
}

// limitFileSize makes writes past that size fail, as on a full disk, until lift is called.
func limitFileSize(t *testing.T, size uint64) (lift func()) {
	t.Helper()
	var old syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	return func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
}

const aloneEnv = "FLOORCAST_TEST_ALONE"

// ranAlone runs the test in a process of its own, unless it is in one. A limit on the size of files
// applies to a whole process, and would also hit those that `go test` has it write.
func ranAlone(t *testing.T) bool {
	if os.Getenv(aloneEnv) != "" {
		return false
	}
	alone := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	alone.Env = append(os.Environ(), aloneEnv+"=1")
	out, err := alone.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return true
}

func TestCommitsWorkAgainAfterAFullDisk(t *testing.T) {
	if ranAlone(t) {
		return
	}
	sealAt(t, 1)
	for _, limit := range []uint64{boltfile.PageSize, 10 * boltfile.PageSize, 40 * boltfile.PageSize} {
		s := open(t, t.TempDir())
		commit(t, s, web, wave(0, 0, 100))
		fleet := samplesOf(web, wave(0, 100, 2000))
		for i := range 200 {
			fleet.Members[fmt.Sprint(i)] = fleet.Members[web.Member]
		}
		big := Commit{Samples: []Samples{fleet}, Audit: []AuditEntry{{At: t0}}}
		change := control.Change{Floors: map[string]int{"web": 3}}

		lift := limitFileSize(t, limit)
		err, controlErr := s.Commit(big), s.Control().Update(t.Context(), change)
		lift()
		require.ErrorContains(t, err, s.history.Path())
		require.Equal(t, limit == boltfile.PageSize, controlErr != nil, "the control file needs no new space")
		requireHistory(t, s, web, wave(0, 0, 100))
		info, err := s.Feed(web.Feed)
		require.NoError(t, err)
		assert.Equal(t, FeedInfo{time.Minute, t0, minute(100), map[string]MemberInfo{"web": {t0, minute(99)}}}, info)

		require.NoError(t, s.Commit(big))
		require.NoError(t, s.Control().Update(t.Context(), change))
		s = reopen(t, s)
		requireHistory(t, s, web, wave(0, 0, 2000))
		requireHistory(t, s, Key{web.Feed, "199"}, wave(0, 100, 2000))
		assert.Equal(t, 1, len(wholeAudit(t, s)))
		state, err := s.Control().Load(t.Context())
		require.NoError(t, err)
		assert.Equal(t, change.Floors, state.Floors)
	}
}
