package demo

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
)

// On this machine, every look at the clock takes a hundredth of a second.
func TestASlowMachineGetsAWholeDayUpToThePresent(t *testing.T) {
	st, err := store.OpenScratch(t.TempDir())
	require.NoError(t, err)
	defer st.Close()
	var looks atomic.Int64
	began := monday.Add(9 * time.Hour)
	clock := func() time.Time { return began.Add(time.Duration(looks.Add(1)) * 10 * time.Millisecond) }
	svc, err := Start(t.Context(), st, nil, clock)
	require.NoError(t, err)
	now := clock().Truncate(time.Minute)
	require.Greater(t, now.Sub(began), time.Minute)

	for _, w := range svc.Statuses() {
		assert.WithinDuration(t, now, w.Decision.At, time.Minute, w.Name)
		floors, err := st.Read(store.Key{Feed: record.Floor, Member: w.Name}, now.Add(-24*time.Hour), now)
		require.NoError(t, err)
		assert.Equal(t, 24*60, floors.Measured(), w.Name)
	}
	shop, err := svc.Status("shop")
	require.NoError(t, err)
	assert.True(t, shop.Decision.Tuning.Tuned())
	checkout, err := svc.Status("checkout")
	require.NoError(t, err)
	assert.Len(t, checkout.Ceilings, 1, "the sale meets it")
}
