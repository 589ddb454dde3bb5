package ordered_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/ordered"
)

func TestOutcomesComeInOrderAndNoCoreIdles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, failure := time.Now(), errors.New("no samples")
		var got []time.Duration
		items := []time.Duration{3, 1, 0, 1, 1, 2, 2}
		require.NoError(t, ordered.Each(t.Context(), items, 2, func(_ context.Context, d time.Duration) (time.Duration, error) {
			if time.Sleep(d); d == 0 {
				return 0, failure
			}
			return d, nil
		}, func(item, result time.Duration, err error) error {
			assert.Equal(t, item == 0, errors.Is(err, failure))
			got = append(got, result)
			return nil
		}))
		assert.Equal(t, items, got)
		assert.Equal(t, time.Duration(5), time.Since(began))
	})
}

func TestAnErrorOfTakeOrACancelStopsTheRest(t *testing.T) {
	full := errors.New("the disk is full")
	for _, want := range []error{full, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		var worked atomic.Int64
		taken := 0
		err := ordered.Each(ctx, make([]int, 100), 2, func(context.Context, int) (int64, error) { return worked.Add(1), nil }, func(int, int64, error) error {
			if taken++; errors.Is(want, full) {
				return full
			}
			cancel()
			return nil
		})
		cancel()
		require.ErrorIs(t, err, want)
		assert.Equal(t, 1, taken)
		assert.Less(t, worked.Load(), int64(10))
	}
}
