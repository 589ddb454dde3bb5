package evaluate

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

func TestScoresAgainstTheirDefinitions(t *testing.T) {
	// Two days of history differ by 4, and then the load is 10, 0 and 20.
	load := series.Series{Start: monday, Step: 12 * time.Hour, Values: []float64{1, 9, 5, 5, 10, 0, 20}}
	s := newScorer(&playback{Signal: Signal{Load: load}}, &schedule.Contract{}, series.Range{From: load.Time(4), To: load.End()})
	f := forecast.Forecast{Values: [][]float64{p50: {8, 1, 14}, p90: {12, 2, 15}, p99: {13, 3, 20}}}
	for i, v := range s.load.Values {
		s.sums[0].add(v, &f, i)
	}
	scores := s.scores()
	require.Len(t, scores, 1)
	got := scores[0]
	assert.InDeltaSlice(t,
		[]float64{3, math.Sqrt(41.0 / 3), 0.3, 0.75, -7.0 / 30, (0.2 + 0.2 + 4.5) / 3, 2.0 / 3, 1},
		[]float64{float64(got.MAE), float64(got.RMSE), float64(got.WAPE), float64(got.MASE), float64(got.Bias), float64(got.Pinball), float64(got.Cover90), float64(got.Cover99)},
		1e-12)
}

func TestAPlaybackHandsOverOnlyWhatHasSettled(t *testing.T) {
	load := series.Series{Start: monday, Step: time.Minute, Values: slices.Repeat([]float64{5}, 600)}
	f, err := newPlayback(Signal{Load: load, Settle: 150 * time.Second})
	require.NoError(t, err)
	for _, minute := range []int{400, 401, 410} {
		now := load.Time(minute).Add(10 * time.Second)
		require.NoError(t, f.advance(now))
		assert.Equal(t, load.Time(minute-3), f.follower.Forecaster().Through())
		assert.Equal(t, load.Time(minute), f.reading(now).Recent.End())
	}
}

func TestAScheduleFollowsTheLocalClock(t *testing.T) {
	india, err := calendar.New(time.FixedZone("", 5*3600+1800), "", nil)
	require.NoError(t, err)
	load := series.Series{Start: monday, Step: 30 * time.Minute, Values: make([]float64, 2*48)}
	load.Values[7] = 6 // Monday, 03:30 UTC
	w := &Workload{Contract: schedule.Contract{Signals: []schedule.Signal{{Capacity: 1}}, Calendar: india}, Signals: []Signal{{Load: load}}}
	grid := fitSchedule(w, load.End())
	assert.Equal(t, []Number{0, 6, 0}, grid[time.Monday][8:11])
	assert.Equal(t, Number(0), grid[time.Tuesday][9])
	assert.Equal(t, Number(6), grid[time.Friday][9], "a day that was never seen takes the highest of the others")
}

func TestFiguresForPeople(t *testing.T) {
	assert.Equal(t,
		[]string{"0", "0.0123", "45.7", "7,890", "n/a", "0%", "0.012%", "4.5%", "-21.6%", "45 s", "1.5 min", "6 h", "3.5 days"},
		[]string{
			prose.Figure(0), prose.Figure(0.01234), prose.Figure(45.67), prose.Figure(7890.2), prose.Figure(math.NaN()), prose.Percent(0), prose.Percent(0.000123), prose.Percent(0.0451), prose.Percent(-0.2161),
			prose.Span(45 * time.Second), prose.Span(90 * time.Second), prose.Span(6 * time.Hour), prose.Span(84 * time.Hour),
		})
}
