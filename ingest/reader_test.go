package ingest_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
)

func ask(t *testing.T, r *ingest.Reader, text string, steps int) error {
	return r.Scan(t.Context(), ingest.Query{Text: text, Step: time.Minute}, epoch, minute(steps), func(ingest.Batch) error { return nil })
}

func TestAFailingQueryBacksOffAlone(t *testing.T) {
	for _, kind := range []error{ingest.ErrBadQuery, ingest.ErrTimeout, ingest.ErrOverloaded, ingest.ErrDenied} {
		synctest.Test(t, func(t *testing.T) {
			asked := map[string]int{}
			r := reader(fake(func(_ context.Context, q string, _, _ time.Time) ([]ingest.Labelled, error) {
				if asked[q]++; q == "bad" {
					return nil, ingest.Errorf(kind, "no")
				}
				return nil, nil
			}))
			for range 600 {
				require.ErrorIs(t, ask(t, r, "bad", 5), kind)
				require.NoError(t, ask(t, r, "good", 5))
				time.Sleep(time.Second)
			}
			assert.InDelta(t, 12, asked["bad"], 3, "1 s, doubling to 2 min, over 10 min")
			assert.Equal(t, 600, asked["good"])
		})
	}
}

func TestASourceThatIsDownBacksOffAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down, asked := true, 0
		r := reader(fake(func(context.Context, string, time.Time, time.Time) ([]ingest.Labelled, error) {
			if asked++; down {
				return nil, ingest.Errorf(ingest.ErrUnreachable, "refused")
			}
			return nil, nil
		}))
		for range 10 {
			for i := range 100 {
				require.ErrorIs(t, ask(t, r, strconv.Itoa(i), 5), ingest.ErrUnreachable)
			}
			time.Sleep(time.Minute)
		}
		assert.LessOrEqual(t, asked, 30)

		down = false
		time.Sleep(time.Minute)
		for i := range 100 {
			require.NoError(t, ask(t, r, strconv.Itoa(i), 5))
		}
	})
}

func TestAClockSetBackEndsABackOff(t *testing.T) {
	asked, now := 0, epoch
	r := reader(fake(func(context.Context, string, time.Time, time.Time) ([]ingest.Labelled, error) {
		asked++
		return nil, ingest.Errorf(ingest.ErrUnreachable, "refused")
	}))
	r.SetClock(func() time.Time { return now })
	require.Error(t, ask(t, r, "q", 5))
	now = now.Add(-day)
	require.Error(t, ask(t, r, "q", 5))
	assert.Equal(t, 2, asked)
}

func TestRequestsAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		r := ingest.NewReader("main", fake(func(ctx context.Context, _ string, _, _ time.Time) ([]ingest.Labelled, error) {
			running.Add(1)
			defer running.Add(-1)
			<-ctx.Done()
			return nil, ctx.Err()
		}), ingest.Limits{Concurrency: 3, Timeout: time.Second})
		var all sync.WaitGroup
		for i := range 20 {
			all.Go(func() { assert.ErrorIs(t, ask(t, r, strconv.Itoa(i), 5), ingest.ErrTimeout) })
		}
		synctest.Wait()
		assert.EqualValues(t, 3, running.Load())
		all.Wait()
	})
}

func TestSlowQueriesAndBackfillsHoldUpNoOtherRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := reader(fake(func(_ context.Context, q string, _, _ time.Time) ([]ingest.Labelled, error) {
			if q != "quick" {
				time.Sleep(20 * time.Second)
			}
			return nil, nil
		}))
		var all sync.WaitGroup
		for i := range 20 {
			require.NoError(t, ask(t, r, "slow"+strconv.Itoa(i), 5))
		}
		for i := range 20 {
			all.Go(func() { assert.NoError(t, ask(t, r, "slow"+strconv.Itoa(i), 5)) })
			all.Go(func() { assert.NoError(t, ask(t, r, "backfill"+strconv.Itoa(i), 500)) })
		}
		synctest.Wait()
		start := time.Now()
		require.NoError(t, ask(t, r, "quick", 5))
		assert.Zero(t, time.Since(start))
		all.Wait()
	})
}
