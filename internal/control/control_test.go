package control_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/control/controltest"
)

func TestControlContract(t *testing.T) {
	controltest.Run(t, func(t *testing.T) controltest.Subject {
		path := filepath.Join(t.TempDir(), "control.db")
		s, err := control.Open(path)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, s.Close()) })
		return controltest.Subject{
			Open: func() control.Store {
				require.NoError(t, s.Close())
				s, err = control.Open(path)
				require.NoError(t, err)
				return s
			},
			Writes: func() int {
				n, err := s.Writes()
				require.NoError(t, err)
				return n
			},
		}
	})
}

func TestACallerThatGivesUpStopsItsWriteAndFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written []int
		finish := make(chan error)
		c := control.NewCoalescer(func(ctx context.Context, edits control.Edits) error {
			written = append(written, len(edits))
			select {
			case err := <-finish:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		update := func(ctx context.Context, name string) chan error {
			result := make(chan error, 1)
			go func() { result <- c.Update(ctx, control.Change{Floors: map[string]int{name: 1}}) }()
			synctest.Wait()
			return result
		}
		term, depose := context.WithCancel(t.Context())
		first, second, leader, third := update(t.Context(), "a"), update(t.Context(), "b"), update(term, "c"), update(t.Context(), "d")
		full := errors.New("full")
		finish <- full
		require.ErrorIs(t, <-first, full)
		synctest.Wait()
		depose()
		require.ErrorIs(t, <-leader, context.Canceled)
		synctest.Wait()
		finish <- nil
		require.NoError(t, errors.Join(<-second, <-third))
		assert.Equal(t, []int{1, 3, 2}, written)
	})
}

func TestCacheAppliesAllOrNothing(t *testing.T) {
	var l control.Cache
	web, api := control.Entry{Section: control.SectionFloors, Name: "web"}, control.Entry{Section: control.SectionFloors, Name: "api"}
	require.NoError(t, l.Apply(control.Edits{web: "1"}))
	for range 20 { // edits are made in any order
		require.ErrorContains(t, l.Apply(control.Edits{web: "2", api: "x"}), `entry "api" of floors`)
		require.Equal(t, map[string]int{"web": 1}, l.State().Floors)
	}
}

func BenchmarkControlLoad(b *testing.B) {
	s, err := control.Open(filepath.Join(b.TempDir(), "control.db"))
	require.NoError(b, err)
	defer s.Close()
	require.NoError(b, s.Update(b.Context(), controltest.Fleet(10_000)))
	for b.Loop() {
		_, err = s.Load(b.Context())
	}
	require.NoError(b, err)
}
