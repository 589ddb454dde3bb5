package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Locks belong to an open file, so two stores in one test exclude each other as two processes do.

func listen(t *testing.T, s *Store) {
	t.Helper()
	socket, err := ListenSocket(s.dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, socket.Close()) })
}

func TestOpenWaitsForAHolderWithNoSocket(t *testing.T) {
	s := open(t, t.TempDir())
	commit(t, s, web, minutes(0, 1))
	time.AfterFunc(100*time.Millisecond, func() { assert.NoError(t, s.Close()) })
	requireHistory(t, open(t, s.dir), web, minutes(0, 1))
}

func TestASecondServiceIsRefused(t *testing.T) {
	defer func(d time.Duration) { servicePatience = d }(servicePatience)
	servicePatience = 0
	s := open(t, t.TempDir())
	listen(t, s)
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
