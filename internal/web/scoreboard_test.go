package web

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

var (
	noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	gap  = math.NaN()
)

func every(step time.Duration, values ...float64) series.Series {
	return series.Series{Start: noon, Step: step, Values: values}
}

func minutes(values ...float64) series.Series { return every(time.Minute, values...) }

func TestForecastsAreScoredAgainstTheSampleThatTheyWereOf(t *testing.T) {
	a := scoreForecasts(service.SignalTimeline{
		Load:     every(5*time.Minute, 100, 9999, 200, 9999, gap, 9999, 300, 9999, 100),
		Expected: every(10*time.Minute, 110, 160, 500, gap, 100, 700),
		High:     every(10*time.Minute, 130, 190, 600, gap, 100, 800),
	})
	assert.Equal(t, 3, a.Points, "a gap on either side, and a forecast of the future, are left out")
	assert.InDelta(t, (10+40+0)/400.0, float64(a.WAPE()), 1e-12)
	assert.InDelta(t, (10-40+0)/400.0, float64(a.Bias()), 1e-12)
	assert.InDelta(t, 2/3.0, a.Within, 1e-12)

	assert.Zero(t, scoreForecasts(service.SignalTimeline{Load: minutes(1, 2)}).Points)
	assert.False(t, scoreForecasts(service.SignalTimeline{Load: minutes(0), Expected: minutes(1), High: minutes(2)}).WAPE().Known())
}

func TestShortages(t *testing.T) {
	// Load needs 2 replicas, and 5 from minute 4. The autoscaler has them from minute 7.
	load, ready := minutes(200, 200, 200, 200, 500, 500, 500, 500), minutes(2, 2, 2, 2, 2, 2, 2, 5)
	for name, c := range map[string]struct {
		load, ready, floor      series.Series
		watched, short, covered time.Duration
		extraMinutes            float64
	}{
		"a floor in good time covers all":   {load, ready, minutes(2, 5, 5, 5, 5, 5, 5, 5), 8, 3, 3, 18},
		"a late floor waits for warm-up":    {load, ready, minutes(2, 2, 2, 5, 5, 5, 5, 5), 8, 3, 1, 12},
		"a floor with the load is too late": {load, ready, minutes(2, 2, 2, 2, 5, 5, 5, 5), 8, 3, 0, 9},
		"a floor that is too low":           {load, ready, minutes(4, 4, 4, 4, 4, 4, 4, 4), 8, 3, 0, 14},
		"a dip starts the warm-up again":    {load, ready, minutes(5, 5, 2, 5, 5, 5, 5, 5), 8, 3, 1, 18},
		"an unknown floor covers nothing":   {load, ready, minutes(5, 5, 5, gap, 5, 5, 5, 5), 8, 3, 0, 18},
		"no count of ready replicas":        {load, series.Series{}, minutes(5, 5, 5, 5, 5, 5, 5, 5), 0, 0, 0, 0},
		"a gap in load is no shortage":      {minutes(200, gap, gap, 200), minutes(2, 0, 0, 2), minutes(2, 2, 2, 2), 2, 0, 0, 0},
		"a long sample is judged in each of its minutes": {
			every(4*time.Minute, 200, 500), ready, minutes(2, 2, 2, 2, 2, 2, 2, 2), 8, 3, 0, 0,
		},
		"short samples count for their length": {
			every(30*time.Second, 100, 300, 300, 100), minutes(2, 2), minutes(2, 2), 2, 1, 0, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			contract := &schedule.Contract{Warmup: 2 * time.Minute, Signals: []schedule.Signal{{Capacity: 100}}}
			s := findShortages(contract, service.Timeline{Floor: c.floor, Replicas: c.ready, Signals: []service.SignalTimeline{{Load: c.load}}})
			assert.Equal(t, []time.Duration{c.watched * time.Minute, c.short * time.Minute, c.covered * time.Minute}, []time.Duration{s.Watched, s.Short, s.Covered})
			assert.InDelta(t, c.extraMinutes/60, s.ExtraHours, 1e-12)
		})
	}
}

func TestEpisodesFollowTheNeediestSignal(t *testing.T) {
	contract := &schedule.Contract{Signals: []schedule.Signal{{Capacity: 100}, {Capacity: 1}}}
	s := findShortages(contract, service.Timeline{
		Floor: minutes(4, 4, 4, 4, 4), Replicas: minutes(2, 2, 2, 2, 2),
		Signals: []service.SignalTimeline{{Load: minutes(100, 300, 100, 100, 250)}, {Load: minutes(1, 1, 6, 1, 1)}},
	})
	assert.Equal(t, []episode{
		{At: noon.Add(time.Minute), Short: 2 * time.Minute, Covered: time.Minute, Needed: 6, Ready: 2, Floor: 4},
		{At: noon.Add(4 * time.Minute), Short: time.Minute, Covered: time.Minute, Needed: 2.5, Ready: 2, Floor: 4},
	}, s.Episodes)
}

func TestAQueueIsShortOnlyOnceItsMessagesAreLate(t *testing.T) {
	contract := &schedule.Contract{Signals: []schedule.Signal{{Queue: &schedule.Queue{PerMessage: time.Second, MaxWait: 45 * time.Second}}}}
	s := findShortages(contract, service.Timeline{Replicas: minutes(2, 2, 2, 2, 2), Signals: []service.SignalTimeline{{Load: minutes(1, 4, 4, 0, 0)}}})
	assert.Equal(t, []episode{{At: noon.Add(2 * time.Minute), Short: 2 * time.Minute, Needed: 4, Ready: 2}}, s.Episodes)
}

func TestAChartKeepsSpikesAndGaps(t *testing.T) {
	c := frame{Now: noon}.newChart("Load", series.Range{From: noon, To: noon.Add(6 * time.Minute)}, 2*time.Minute)
	c.add(lookLoad, "Load", minutes(1, 9, gap, gap, gap, 3))
	c.add(lookReady, "Ready", minutes(slices.Repeat([]float64{gap}, 6)...))
	c.addLimit("Maximum", 40)
	text, err := c.JSON()
	require.NoError(t, err)
	assert.JSONEq(t, `{"title": "Load", "start": 1772452800, "step": 120, "now": 1772452800, "lines": [
		{"look": "load", "label": "Load", "values": [9, null, 3]},
		{"look": "maximum", "label": "Maximum", "values": [40, 40, 40]}]}`, text)
}

func TestTimesFollowTheWorkloadsClockThroughAChange(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	f, change := frame{Zone: berlin}, time.Date(2026, 3, 29, 1, 0, 0, 0, time.UTC)
	c := f.newChart("Load", series.Range{From: change.Add(-day), To: change.Add(day)}, time.Hour)
	assert.Equal(t, []zone{{change.Add(-day).Unix(), 3600, "CET"}, {change.Unix(), 7200, "CEST"}}, c.Zones)
	assert.Equal(t, "Sun 29 Mar 01:00 UTC (03:00 CEST)", f.When(change))
	assert.Equal(t, "Sat 28 Mar 23:00 UTC (Sun 00:00 CET)", f.When(change.Add(-2*time.Hour)))
	f.Zone, err = time.LoadLocation("America/Sao_Paulo")
	require.NoError(t, err)
	assert.Equal(t, "Sun 29 Mar 01:00 UTC (Sat 22:00 Sao Paulo)", f.When(change))
}
