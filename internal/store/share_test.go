package store

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
)

// Locks belong to an open file, so two stores in one test exclude each other as two processes do.

func connect(t *testing.T, dir string) History {
	t.Helper()
	h, err := Connect(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })
	return h
}

func TestConnectWhileTheServiceHoldsTheStore(t *testing.T) {
	for name, folder := range map[string]string{"short path": "d", "long path": strings.Repeat("long ", 40)} {
		t.Run(name, func(t *testing.T) {
			s := open(t, filepath.Join(t.TempDir(), folder))
			imported := make(chan Key, 1)
			require.NoError(t, s.Share(func(k Key) { imported <- k }))
			commit(t, s, web, minutes(2, 3, nan, 5))

			h := connect(t, s.dir)
			require.NoError(t, h.Import(web, minutes(0, 1, 2, nan, 4)))
			assert.Equal(t, web, <-imported)
			requireHistory(t, h, web, minutes(0, 1, 2, 3, 4, 5))
			requireHistory(t, h, Key{"unknown", ""}, series.Series{})
			for _, feed := range []string{web.Feed, "unknown"} {
				want, _ := s.Feed(feed)
				got, err := h.Feed(feed)
				require.NoError(t, err)
				assert.Equal(t, want, got)
			}
			err := h.Import(web, series.Series{Start: t0, Step: time.Hour, Values: []float64{1}})
			require.ErrorContains(t, err, "its history has a step of 1m0s")
		})
	}
}

func TestConnectCreatesNothingBeforeAnImport(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	h := connect(t, dir)
	requireHistory(t, h, web, series.Series{})
	assert.NoDirExists(t, dir)
	require.NoError(t, h.Import(web, minutes(0, 1)))
	requireHistory(t, connect(t, dir), web, minutes(0, 1))
}

func TestCommandsCarryOnWhileAServiceStartsAndStops(t *testing.T) {
	dir := t.TempDir()
	first := connect(t, dir)
	require.NoError(t, first.Import(web, minutes(0, 1, 2)))

	var commands sync.WaitGroup
	stop := make(chan struct{})
	defer commands.Wait()
	defer close(stop)
	for _, h := range []History{first, first, connect(t, dir)} {
		commands.Go(func() {
			for {
				got, err := h.Read(web, t0, minute(2))
				assert.NoError(t, err)
				assert.Equal(t, []float64{1, 2}, got.Values)
				select {
				case <-stop:
					return
				case <-time.After(time.Millisecond):
				}
			}
		})
	}
	for i := range 3 {
		s := open(t, dir)
		require.NoError(t, s.Share(nil))
		commit(t, s, web, minutes(2+i, 7))
		requireHistory(t, first, web, minutes(0, []float64{1, 2, 7, 7, 7}[:3+i]...))
		require.NoError(t, s.Close())
		requireHistory(t, first, web, minutes(0, []float64{1, 2, 7, 7, 7}[:3+i]...))
	}
}

func TestOpenWaitsForAHolderThatDoesNotShare(t *testing.T) {
	s := open(t, t.TempDir())
	commit(t, s, web, minutes(0, 1))
	time.AfterFunc(100*time.Millisecond, func() { assert.NoError(t, s.Close()) })
	requireHistory(t, open(t, s.dir), web, minutes(0, 1))
}

func TestASecondServiceIsRefused(t *testing.T) {
	defer func(d time.Duration) { servicePatience = d }(servicePatience)
	servicePatience = 0
	s := open(t, t.TempDir())
	require.NoError(t, s.Share(nil))
	_, err := Open(s.dir)
	require.ErrorIs(t, err, ErrInUse)
	assert.ErrorContains(t, err, s.dir)
}

func TestOpenNamesAFolderThatCannotBeMade(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := Open(file)
	require.ErrorContains(t, err, file)
	assert.ErrorContains(t, err, "--data-dir")
}
