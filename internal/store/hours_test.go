package store

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

// expire runs retention at a time, however far ahead. Only the feed of web is load.
func expire(t *testing.T, s *Store, now time.Time, history time.Duration) {
	t.Helper()
	s.upkeep.swept = time.Time{}
	require.NoError(t, s.Maintain(now, Retention{History: history, Load: func(k Key, from, to time.Time) (series.Series, error) {
		if k.Feed != web.Feed {
			return series.Series{}, nil
		}
		return s.Read(k, from, to)
	}}, time.Minute))
}

func TestHours(t *testing.T) {
	assert.Equal(t, []float64{2, 7}, Mean.Hours(minutes(57, 1, nan, 3, 7)).Values)
	assert.Equal(t, []float64{3, 7}, Peak.Hours(minutes(57, 1, nan, 3, 7)).Values)
	coarse := Peak.Hours(series.Series{Start: t0, Step: 2 * time.Hour, Values: []float64{4, nan, 6}})
	assert.Equal(t, []int{2}, coarse.Gaps())
	assert.Equal(t, []float64{6, 6}, coarse.Values[4:])
}

func TestAVersion1StoreKeepsItsHoursForThreeYears(t *testing.T) {
	s := open(t, unpackGolden(t))
	expire(t, s, t0.Add(500*day), 0)
	s = reopen(t, s)
	expire(t, s, t0.Add(HoursKept), 0)
	for k, load := range goldenHistory {
		for _, u := range Summaries() {
			got, err := s.Read(u.Of(k), time.Time{}, latest)
			require.NoError(t, err)
			if k.Feed != web.Feed {
				assert.Empty(t, got.Values, k)
			} else {
				assert.InEpsilonSlice(t, u.Hours(load).Values, got.Values, 1e-3, k)
			}
		}
	}
	expire(t, s, t0.Add(HoursKept+20*day), 0)
	for _, table := range []string{tableChunks, tableMembers, tableFeeds} {
		assert.Zero(t, count(t, s, table), table)
	}
}

// At this step a window ends in the middle of an hour.
func TestAnHourThatIsCutInTwoIsSummedUpWhole(t *testing.T) {
	s, load := open(t, t.TempDir()), series.Missing(t0, t0.Add(day), 15*time.Second)
	for i := range load.Values {
		load.Values[i] = float64(i % 240)
	}
	commit(t, s, web, load)
	for at := t0; at.Before(t0.Add(26 * time.Hour)); at = at.Add(time.Hour) {
		expire(t, s, at.Add(day), day)
	}
	means, err := s.Read(Mean.Of(web), time.Time{}, latest)
	require.NoError(t, err)
	require.Len(t, means.Values, 24)
	for _, mean := range means.Values {
		assert.InDelta(t, 119.5, mean, 0)
	}
}

func TestHoursLeaveAnHourlyFeedsOpenWindowAlone(t *testing.T) {
	s, other := open(t, t.TempDir()), Key{"hourly", ""}
	load := series.Series{Start: t0, Step: time.Hour, Values: []float64{1, 2}}
	commit(t, s, other, load)
	commit(t, s, Mean.Of(web), load)
	s = reopen(t, s)
	requireHistory(t, s, other, load)
	requireHistory(t, s, Mean.Of(web), load)
}

func TestOnAFullDiskSamplesExpireWithoutTheirHours(t *testing.T) {
	if ranAlone(t) {
		return
	}
	s, fleet := open(t, t.TempDir()), newFleet(40)
	for from := 0; from < 30*1440; from += 5 * 1440 {
		require.NoError(t, s.Commit(Commit{Samples: []Samples{fleet.samples(web.Feed, from, from+5*1440, 1, true)}}))
	}
	k := Key{web.Feed, fleet.names[0]}
	firstOf := func(k Key) time.Time {
		info, err := s.Feed(k.Feed)
		require.NoError(t, err)
		return info.Members[k.Member].First
	}
	var used int64
	require.NoError(t, s.history.View(func(tx boltfile.Tx) error { used = tx.Bolt.Size(); return nil }))

	defer limitFileSize(t, uint64(used))()
	expire(t, s, t0.Add(30*day), 5*day)
	s = reopen(t, s)
	assert.Equal(t, t0.Add(25*day), firstOf(k))
	assert.Zero(t, firstOf(Mean.Of(k)))

	// The disk is as full as it was, but the file has room inside it now.
	expire(t, s, t0.Add(31*day), 5*day)
	assert.Equal(t, t0.Add(26*day), firstOf(k))
	assert.Equal(t, t0.Add(25*day), firstOf(Mean.Of(k)))
}

func TestSamplesStayWhileTheirHoursFailForAnotherCause(t *testing.T) {
	s := open(t, t.TempDir())
	commit(t, s, web, wave(1, 0, 1440))
	keep := Retention{History: day, Load: func(Key, time.Time, time.Time) (series.Series, error) { return series.Series{}, syscall.EIO }}
	require.ErrorIs(t, s.Maintain(t0.Add(9*day), keep, time.Minute), syscall.EIO)
	requireHistory(t, s, web, wave(1, 0, 1440))
}
