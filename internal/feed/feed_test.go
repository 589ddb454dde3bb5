package feed

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/store"
)

func TestAVanishedSeriesIsNamedWithItsTime(t *testing.T) {
	stopping := steady(5).within(time.Time{}, noon)
	for workload, c := range map[string]struct {
		loads  map[string]load
		member string
		text   string
	}{
		fleet:  {map[string]load{"cart": stopping, "shop": steady(5)}, "cart", `app="cart" has had no samples since 2026-03-02T12:00:00Z`},
		single: {map[string]load{"": stopping}, "", "the query has had no samples since 2026-03-02T12:00:00Z"},
	} {
		r := newRig(t, c.loads).start(workload)
		assert.NoError(t, r.snapshot().Fault(c.member))
		r.until(minute(6))
		err := r.snapshot().Fault(c.member)
		require.ErrorIs(t, err, ingest.ErrEmpty)
		assert.Contains(t, err.Error(), c.text)
		assert.NotContains(t, err.Error(), "empty_is_zero")
	}
}

func TestZerosDoNotReplaceAnImport(t *testing.T) {
	workload := strings.Replace(single, "query: q", "query: q, empty_is_zero: true", 1)
	r := newRig(t, map[string]load{"": steady(5).within(minute(-90), minute(999))})
	r.configure(workload)
	require.NoError(t, r.store.Import(store.Key{Feed: r.spec().ID}, series.Series{Start: minute(-200), Step: time.Minute, Values: whole(100)}))
	assert.Equal(t, whole(100), r.start(workload).stored("", minute(-200), minute(-100)))
}

func TestSamplesOutliveAFailedCommit(t *testing.T) {
	r := newRig(t, nil)
	b, k := NewBuffer(r.store), store.Key{Feed: "floor", Member: "shop"}
	floors := series.Series{Start: noon, Step: time.Minute, Values: []float64{4, 5}}
	b.Add(store.Samples{Feed: k.Feed, Step: time.Minute, Range: series.Range{From: noon, To: minute(2)}, Members: map[string]series.Series{k.Member: floors}})
	require.Error(t, b.Commit(store.Commit{Samples: []store.Samples{{Feed: "without a step"}}}))
	queued, err := b.Read(k, noon, minute(9))
	require.NoError(t, err)
	assert.Equal(t, floors, queued)

	require.NoError(t, b.Commit(store.Commit{}))
	stored, err := r.store.Read(k, noon, minute(9))
	require.NoError(t, err)
	assert.Equal(t, floors.Values, stored.Values)
	assert.Zero(t, b.cells)
}

func manyMembers(n int) map[string]load {
	loads := map[string]load{}
	for i := range n {
		loads[strconv.Itoa(i)] = steady(1400)
	}
	return loads
}

func TestOnlyTheNewestDaysOfALargeFleetAreRead(t *testing.T) {
	r := newRig(t, manyMembers(50))
	r.configure(fleet)
	reading := r.read(Options{Span: 400 * day, MostSamples: 200_000})
	assert.True(t, reading.Cut)
	load, err := reading.Load("7")
	require.NoError(t, err)
	assert.Equal(t, whole(4000), load.Values)
	assert.Equal(t, minute(-1), load.End())
}

func TestALargeFleetWaitsOnDiskAndLeavesNothing(t *testing.T) {
	r, scratch := newRig(t, manyMembers(200)), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	r.configure(fleet)
	reading := r.read(Options{Span: 2 * day})
	assert.LessOrEqual(t, reading.feed.buffer.cells, spillCells)
	load, err := reading.Load("7")
	require.NoError(t, err)
	assert.Equal(t, whole(2880), load.Values)
	require.NoError(t, reading.Close())
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
