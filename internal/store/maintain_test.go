package store

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

func count(t *testing.T, s *Store, table string) (n int) {
	t.Helper()
	require.NoError(t, s.history.View(func(tx boltfile.Tx) error {
		n = tx.Table(table).Bolt.Stats().KeyN
		return nil
	}))
	return n
}

func TestRetention(t *testing.T) {
	sealAt(t, 1)
	s := open(t, t.TempDir())
	gone, oldQuery := Key{web.Feed, "gone"}, Key{"old query", ""}
	commit(t, s, oldQuery, wave(2, 0, 500))
	commit(t, s, gone, wave(3, 0, 1440))
	commit(t, s, web, wave(1, 0, 5*1440))
	require.NoError(t, s.Commit(Commit{Audit: []AuditEntry{{At: t0, Workload: "web"}, {At: t0.Add(4 * day), Workload: "web"}}}))
	require.NoError(t, s.PutTrackers(map[Key][]byte{web: {1}, gone: {2}}))
	require.NoError(t, os.Chtimes(s.trackerPath(gone), time.Time{}, time.Now().Add(-3*day)))

	require.NoError(t, s.Maintain(t0.Add(5*day), Retention{}, time.Minute))
	requireHistory(t, s, oldQuery, wave(2, 0, 500))
	assert.NoFileExists(t, s.trackerPath(gone))
	assert.FileExists(t, s.trackerPath(web))

	require.NoError(t, s.Maintain(t0.Add(5*day+time.Hour), Retention{History: 3 * day, Audit: 2 * day}, time.Minute))
	for range 2 {
		requireHistory(t, s, web, wave(1, 2*1440, 5*1440))
		info, err := s.Feed(web.Feed)
		require.NoError(t, err)
		assert.Equal(t, FeedInfo{time.Minute, minute(2 * 1440), minute(5 * 1440), map[string]MemberInfo{"web": {minute(2 * 1440), minute(5*1440 - 1)}}}, info)
		info, err = s.Feed(oldQuery.Feed)
		require.NoError(t, err)
		assert.Zero(t, info)
		for table, want := range map[string]int{tableChunks: 12, tableLog: 0, tableMembers: 1, tableFeeds: 1, tableAuditMerged: 1, tableAuditRecent: 0} {
			assert.Equal(t, want, count(t, s, table), table)
		}
		s = reopen(t, s)
	}
	commit(t, s, gone, wave(4, 5*1440, 5*1440+1))
	requireHistory(t, s, gone, wave(4, 5*1440, 5*1440+1))
}

func TestMaintainStopsAtItsBudgetAndGoesOn(t *testing.T) {
	s := open(t, t.TempDir())
	fleet := samplesOf(web, minutes(359, 1))
	for i := range deleteAtOnce + 10 {
		fleet.Members[fmt.Sprint(i)] = minutes(359, 1)
	}
	require.NoError(t, s.Commit(Commit{Samples: []Samples{fleet}}))
	for _, left := range []int{11, 0} {
		require.NoError(t, s.Maintain(t0.Add(500*day), Retention{}, 0))
		assert.Equal(t, left, count(t, s, tableChunks))
	}
}

func TestAClockYearsAheadDoesNotEraseHistory(t *testing.T) {
	s := open(t, t.TempDir())
	commit(t, s, web, wave(1, 0, 1440))
	require.NoError(t, s.Maintain(minute(1440), Retention{}, time.Minute))
	s = reopen(t, s)
	for i := range 30 {
		require.NoError(t, s.Maintain(minute(i).AddDate(10, 0, 0), Retention{}, time.Minute))
	}
	require.NoError(t, s.Maintain(minute(1470), Retention{}, time.Minute))
	requireHistory(t, s, web, wave(1, 0, 1440))
}

func TestAWindowThatASilentFeedKeepsOpenIsSealed(t *testing.T) {
	s := open(t, t.TempDir())
	silent := Key{"silent", ""}
	commit(t, s, silent, minutes(0, 1))
	commit(t, s, web, wave(1, 0, 360))
	require.NoError(t, s.Maintain(minute(400), Retention{}, time.Minute))
	assert.Len(t, s.windows, 1, "a backfill may be under way")
	require.NoError(t, s.Maintain(minute(430), Retention{}, time.Minute))
	assert.Empty(t, s.windows)
	assert.Zero(t, count(t, s, tableLog))

	commit(t, s, silent, minutes(1, 2))
	requireHistory(t, reopen(t, s), silent, series.Series{Start: t0, Step: time.Minute, Values: []float64{1, 2}})
}

// Each reopening also shows that the check of the file accepts what deletions leave behind.
func TestTheFileStopsGrowingAtRetention(t *testing.T) {
	f, s := newFleet(200), open(t, t.TempDir())
	var sizes []int64
	for at := 0; at < 8*1440; at += 60 {
		c := f.records(minute(at))
		c.Samples, c.Forget = []Samples{f.samples("load", at, at+60, 1, true)}, f.names[at%190:][:10]
		require.NoError(t, s.Commit(c))
		require.NoError(t, s.Maintain(minute(at+60), Retention{History: 2 * day, Audit: day}, time.Minute))
		if at%720 == 0 {
			s = reopen(t, s)
			require.NoError(t, s.history.View(func(tx boltfile.Tx) error {
				sizes = append(sizes, tx.Bolt.Size())
				return nil
			}))
		}
	}
	assert.InEpsilon(t, sizes[len(sizes)/2], sizes[len(sizes)-1], 0.1, sizes)
}
