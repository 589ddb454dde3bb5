package storeapi_test

import (
	"errors"
	"math"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/storeapi"
)

// Locks belong to an open file, so two stores in one test exclude each other as two processes do.

var (
	t0  = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	web = store.Key{Feed: "requests", Member: "caf\xe9"}
)

func minutes(start int, values ...float64) series.Series {
	return series.Series{Start: t0.Add(time.Duration(start) * time.Minute), Step: time.Minute, Values: values}
}

func read(t testing.TB, h store.History) []float64 {
	load, err := h.Read(web, t0, t0.AddDate(1, 0, 0))
	assert.NoError(t, err)
	return load.Values
}

func connect(t testing.TB, dir string) store.History {
	t.Helper()
	h, err := storeapi.Connect(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })
	return h
}

// serve holds the store as a service does. One of another release knows none of the calls.
func serve(t testing.TB, dir string, sameRelease bool) (s *store.Store, stop func()) {
	t.Helper()
	s, err := store.Open(dir)
	require.NoError(t, err)
	socket, err := store.ListenSocket(dir)
	require.NoError(t, err)
	mux := http.NewServeMux()
	if sameRelease {
		mux.Handle(storeapi.NewHandler(s))
	}
	server := &http.Server{Handler: mux}
	var serving sync.WaitGroup
	serving.Go(func() { assert.ErrorIs(t, server.Serve(socket), http.ErrServerClosed) })
	stop = sync.OnceFunc(func() {
		err := server.Close()
		serving.Wait()
		assert.NoError(t, errors.Join(err, s.Close()))
	})
	t.Cleanup(stop)
	return s, stop
}

func TestConnectWhileTheServiceHoldsTheStore(t *testing.T) {
	for name, folder := range map[string]string{"short path": "d", "long path": strings.Repeat("long ", 40)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), folder)
			s, _ := serve(t, dir, true)
			require.NoError(t, s.Import(web, minutes(2, 3, math.NaN(), 5)))

			h := connect(t, dir)
			require.NoError(t, h.Import(web, minutes(0, 1, 2, math.NaN(), 4)))
			load, err := h.Read(web, time.Time{}, t0.Add(time.Hour))
			require.NoError(t, err)
			assert.Equal(t, minutes(0, 1, 2, 3, 4, 5), load)
			for _, feed := range []string{web.Feed, "unknown"} {
				want, _ := s.Feed(feed)
				got, err := h.Feed(feed)
				require.NoError(t, err)
				assert.Equal(t, want, got)
			}
			feeds, err := h.Feeds()
			require.NoError(t, err)
			assert.Equal(t, []string{web.Feed}, feeds)
			err = h.Import(web, series.Series{Start: t0, Step: time.Hour, Values: []float64{1}})
			require.ErrorContains(t, err, "its history has a step of 1m0s")
		})
	}
}

func TestConnectCreatesNothingBeforeAnImport(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	h := connect(t, dir)
	assert.Empty(t, read(t, h))
	assert.NoDirExists(t, dir)
	require.NoError(t, h.Import(web, minutes(0, 1)))
	assert.Equal(t, []float64{1}, read(t, connect(t, dir)), "an idle command lets go")
}

func TestAServiceOfAnotherReleaseIsNamed(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir, false)
	_, err := storeapi.Connect(dir)
	require.ErrorContains(t, err, "another release of floorcast")
}

func TestCommandsCarryOnWhileAServiceStartsAndStops(t *testing.T) {
	dir := t.TempDir()
	first := connect(t, dir)
	require.NoError(t, first.Import(web, minutes(0, 1, 2)))

	var commands sync.WaitGroup
	done := make(chan struct{})
	defer commands.Wait()
	defer close(done)
	for _, h := range []store.History{first, first, connect(t, dir)} {
		commands.Go(func() {
			for {
				assert.Subset(t, read(t, h), []float64{1, 2})
				select {
				case <-done:
					return
				case <-time.After(time.Millisecond):
				}
			}
		})
	}
	for i := range 3 {
		s, stop := serve(t, dir, true)
		require.NoError(t, s.Import(web, minutes(2+i, 7)))
		want := []float64{1, 2, 7, 7, 7}[:3+i]
		assert.Equal(t, want, read(t, first))
		stop()
		assert.Equal(t, want, read(t, first))
	}
}

func BenchmarkRead28DaysFromAService(b *testing.B) {
	dir := b.TempDir()
	s, _ := serve(b, dir, true)
	require.NoError(b, s.Import(web, minutes(0, make([]float64, 28*1440)...)))
	h := connect(b, dir)
	for b.Loop() {
		read(b, h)
	}
}
