package store_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/store/controltest"
)

func TestControlContract(t *testing.T) {
	controltest.Run(t, func(t *testing.T) controltest.Subject {
		dir := t.TempDir()
		s, err := store.Open(dir)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, s.Close()) })
		return controltest.Subject{
			Open: func() store.Control {
				require.NoError(t, s.Close())
				s, err = store.Open(dir)
				require.NoError(t, err)
				return s.Control()
			},
			Writes: func() int {
				n, err := s.ControlWrites()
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
		c := store.NewCoalescer(func(ctx context.Context, edits store.Edits) error {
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
			go func() { result <- c.Update(ctx, store.Change{Floors: map[string]int{name: 1}}) }()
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

func TestLedgerAppliesAllOrNothing(t *testing.T) {
	var l store.Ledger
	web, api := store.Entry{Section: store.SectionFloors, Name: "web"}, store.Entry{Section: store.SectionFloors, Name: "api"}
	require.NoError(t, l.Apply(store.Edits{web: "1"}))
	for range 20 { // edits are made in any order
		require.ErrorContains(t, l.Apply(store.Edits{web: "2", api: "x"}), `entry "api" of floors`)
		require.Equal(t, map[string]int{"web": 1}, l.State().Floors)
	}
}

func BenchmarkControlLoad(b *testing.B) {
	s, err := store.Open(b.TempDir())
	require.NoError(b, err)
	defer s.Close()
	require.NoError(b, s.Control().Update(b.Context(), controltest.Fleet(10_000)))
	for b.Loop() {
		_, err = s.Control().Load(b.Context())
	}
	require.NoError(b, err)
}
