package demand_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

func TestARepeatingEventIsNotLearnedAndThenMultipliedAgain(t *testing.T) {
	usual := usualFloors(t, 4*time.Hour)
	r := newReplay(t, shop, 0.03)
	for week := range time.Duration(4) {
		r.scale(time.Hour-7*week*day, 2*time.Hour, 3)
	}
	mondays := recur.Span{Days: recur.Days{Weekdays: recur.SetOf(time.Monday)}, From: 13 * time.Hour, To: 15 * time.Hour}
	r.contract.Events = []schedule.Event{{Name: "stream", Repeat: &mondays, Multiplier: 3}}
	var err error
	r.follower, err = demand.New(forecast.Options{Step: step, Repeating: []recur.Span{mondays}},
		func(from, to time.Time) (series.Series, error) { return r.load.Slice(from, to), nil })
	require.NoError(t, err)

	ds := r.run(4 * time.Hour)
	assert.InDelta(t, usual[10], ds[10].Floor, 1)
	assert.InEpsilon(t, 3*usual[11], ds[11].Floor, 0.1)
	assert.True(t, ds[30].Has(schedule.ReasonMultiplied))
	assert.False(t, ds[40].Has(schedule.ReasonMultiplied))
}

// likeReplay has had a sale 18 days before monday, with three times the load in its first hour and
// twice in its second. A day later all load grew by half.
func likeReplay(t *testing.T) *replay {
	const ago = -18 * day
	r := newReplay(t, shop, 0.01).scale(ago+time.Hour, time.Hour, 3).scale(ago+2*time.Hour, time.Hour, 2).scale(ago+day, 30*day, 1.5)
	r.contract.Max = 0
	r.contract.Events = []schedule.Event{{
		Name: "sale", Range: series.Range{From: monday.Add(time.Hour), To: monday.Add(3 * time.Hour)}, Like: monday.Add(ago + time.Hour),
	}}
	return r
}

func TestAnEventTakesItsShapeFromTheDayThatItIsLike(t *testing.T) {
	r := likeReplay(t)
	r.track()
	var f forecast.Forecast
	require.NoError(t, r.follower.Forecast(&f, r.contract.Events, forecast.Request{From: monday, Steps: 48, Quantiles: []float64{0.5}}))
	for n, factor := range map[int]float64{11: 1, 12: 3, 23: 3, 24: 2, 35: 2, 36: 1} {
		assert.InEpsilon(t, 1.5*factor*shop(f.Series(0).Time(n)), f.Values[0][n], 0.04, n)
	}

	ds := r.run(2 * time.Hour)
	assert.Less(t, ds[10].Floor, 35)
	assert.InEpsilon(t, 1.1*1.5*3*shop(ds[12].At)/100, ds[11].Floor, 0.04)
	like, ok := ds[11].Find(schedule.ReasonLike)
	require.True(t, ok)
	assert.Contains(t, like.String(), "as it was from 2026-02-12 13:00 UTC, times 1.")
	assert.Zero(t, ds.count(schedule.ReasonNoLike))
}

func TestADayThatIsNotStoredRaisesAnAlertBeforeTheEvent(t *testing.T) {
	d := likeReplay(t).scale(-18*day, day, math.NaN()).run(step)[0]
	require.Len(t, d.Alerts(), 1)
	assert.Contains(t, d.Alerts()[0].String(), `the event "sale" is like 2026-02-12 13:00 UTC, but most of the signal "requests" at that time is not stored`)
}

func TestARepeatingEventIsNotLikeItself(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.contract.Events = []schedule.Event{{Repeat: &recur.Span{Days: recur.Days{First: recur.SetOf(2)}}, Like: monday.Add(-12 * time.Hour)}}
	assert.Zero(t, r.run(time.Hour).count(schedule.ReasonLike, schedule.ReasonNoLike))
}
