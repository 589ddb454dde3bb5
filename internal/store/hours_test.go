package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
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
