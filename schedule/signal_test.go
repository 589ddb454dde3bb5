package schedule_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	step = 5 * time.Minute
)

// shop needs 2 replicas at midnight and 20 at noon.
func shop(t time.Time) float64 {
	return 1100 - 900*math.Cos(2*math.Pi*float64(t.Unix()%86400)/86400)
}

// A replay drives a real tracker and Decide over generated load, with three weeks before monday.
type replay struct {
	t        testing.TB
	contract *schedule.Contract
	load     series.Series
	tracker  *forecast.Tracker
	inputs   schedule.Inputs
	state    schedule.State
	now      time.Time
}

func newReplay(t testing.TB, load func(time.Time) float64, noise float64) *replay {
	r := &replay{t: t, contract: contract(), now: monday, load: series.Missing(monday.Add(-21*day), monday.Add(10*day), step)}
	r.contract.Cycle = step
	r.inputs = schedule.Inputs{Signals: make([]schedule.SignalInput, 1), Target: schedule.TargetStatus{Baseline: 1}}
	random := rand.New(rand.NewPCG(7, 7))
	for i := range r.load.Values {
		r.load.Values[i] = load(r.load.Time(i)) * math.Exp(noise*random.NormFloat64())
	}
	return r
}

// scale multiplies the load of a span, counted from monday.
func (r *replay) scale(from, length time.Duration, factor float64) *replay {
	values := r.load.Slice(monday.Add(from), monday.Add(from+length)).Values
	for i := range values {
		values[i] *= factor
	}
	return r
}

func (r *replay) track() {
	if r.tracker == nil {
		o := forecast.Options{Step: step, Reach: r.contract.TrackerReach()}
		for _, e := range r.contract.Events {
			o.Events = append(o.Events, e.Range)
		}
		var err error
		r.tracker, err = forecast.NewTracker(o, func(from, to time.Time) (series.Series, error) { return r.load.Slice(from, to), nil })
		require.NoError(r.t, err)
	}
	require.NoError(r.t, r.tracker.Observe(series.Series{Start: r.now, Step: step}))
}

func (r *replay) run(d time.Duration) decisions {
	var all decisions
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(step) {
		r.track()
		recent := r.load.Slice(r.now.Add(-schedule.RecentSpan), r.now)
		r.inputs.Signals[0].Update(r.contract, r.tracker, recent, r.inputs.Target.ScaleUp, r.now)
		var decision schedule.Decision
		decision, r.state = schedule.Decide(r.contract, r.state, r.inputs, r.now)
		all = append(all, decision)
	}
	return all
}

type decisions []schedule.Decision

func (ds decisions) floors() []int {
	var floors []int
	for _, d := range ds {
		floors = append(floors, d.Floor)
	}
	return floors
}

func (ds decisions) count(kinds ...schedule.ReasonKind) int {
	n := 0
	for _, d := range ds {
		if slices.ContainsFunc(kinds, d.Has) {
			n++
		}
	}
	return n
}

func usualFloors(t *testing.T, d time.Duration) []int {
	return newReplay(t, shop, 0.03).run(d).floors()
}

func TestOrdinaryLoadIsCoveredWithNoAlert(t *testing.T) {
	for _, d := range newReplay(t, shop, 0.03).run(2 * day) {
		require.Empty(t, d.Alerts())
		require.GreaterOrEqual(t, float64(d.Floor), shop(d.At.Add(step))/100)
		require.LessOrEqual(t, float64(d.Floor), 1.2*shop(d.At)/100+3)
	}
}

func TestAFailedSourceFollowsTheSeasonForAWeek(t *testing.T) {
	r := newReplay(t, shop, 0.03).scale(0, 10*day, math.NaN())
	r.inputs.Signals[0].Failure = "connection refused"
	week := r.run(7 * day)
	assert.Equal(t, len(week), week.count(schedule.ReasonStale), "it alerts from the start")
	for _, d := range week {
		require.GreaterOrEqual(t, float64(d.Floor), shop(d.At)/100)
		require.LessOrEqual(t, float64(d.Floor), 1.3*shop(d.At)/100+3)
	}

	after := r.run(2 * time.Hour)
	assert.Equal(t, 1, after[len(after)-1].Floor)
	assert.Greater(t, after[3].Floor, 10, "in steps")

	r.now, r.tracker = monday.Add(9*day), nil
	assert.True(t, r.run(step)[0].Has(schedule.ReasonExpired), "a restart knows it too")
}

func TestAnEmptyResultAlertsWithNoError(t *testing.T) {
	ds := newReplay(t, shop, 0.03).scale(0, day, math.NaN()).run(time.Hour)
	assert.Equal(t, len(ds)-3, ds.count(schedule.ReasonStale))
}

func TestASourceThatIsAlwaysLateIsNotStale(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.track()
	in := schedule.SignalInput{Settle: 15 * time.Minute}
	in.Update(r.contract, r.tracker, r.load.Slice(monday.Add(-time.Hour), monday), nil, monday.Add(19*time.Minute))
	assert.Empty(t, in.Notes)
}

func TestAnEventMultipliesTheOrdinaryForecastOnce(t *testing.T) {
	sale := schedule.Event{Name: "sale", Range: series.Range{From: monday.Add(time.Hour), To: monday.Add(3 * time.Hour)}, Multiplier: 3}
	usual := usualFloors(t, 2*day)
	for name, tc := range map[string]struct{ load, floor float64 }{
		"as planned":       {3, 3},
		"nobody comes":     {1, 3},
		"the source fails": {math.NaN(), 3},
		"far more come":    {60, 60},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplay(t, shop, 0.03).scale(time.Hour, 2*time.Hour, tc.load)
			r.contract.Events, r.contract.Max = []schedule.Event{sale}, 0
			ds := r.run(2 * day)
			assert.Equal(t, usual[10], ds[10].Floor)
			assert.InEpsilon(t, 3*usual[11], ds[11].Floor, 0.1, "it starts within the lead")
			assert.Greater(t, float64(ds[30].Floor), 0.8*tc.floor*float64(usual[30]))
			assert.Less(t, float64(ds[30].Floor), 1.8*tc.floor*float64(usual[30]))
			assert.Zero(t, ds[:36].count(schedule.ReasonGlitch))
			assert.InDeltaSlice(t, usual[288:], ds[288:].floors(), 4, "it is not repeated tomorrow")
		})
	}
}

func TestAForecastRiseKeepsToTheOwnersRate(t *testing.T) {
	office := func(t time.Time) float64 {
		return map[bool]float64{true: 2000, false: 200}[t.Hour() >= 14 && t.Hour() < 20]
	}
	r := newReplay(t, office, 0.01)
	r.inputs.Target.ScaleUp = []schedule.RiseLimit{{Replicas: 4, Period: step}}
	floors := r.run(2 * time.Hour).floors()
	for i := 1; i < len(floors); i++ {
		require.LessOrEqual(t, floors[i], floors[i-1]+4)
	}
	assert.GreaterOrEqual(t, floors[23], 20, "%v", floors)
	assert.LessOrEqual(t, floors[12], 4, "%v", floors)
}

func TestShortHistoryIsNoForecast(t *testing.T) {
	r := newReplay(t, shop, 0.03).scale(-21*day, 21*day-time.Hour, math.NaN())
	d := r.run(step)[0]
	reason, ok := d.Find(schedule.ReasonNoForecast)
	require.True(t, ok)
	assert.Contains(t, reason.Detail, forecast.ErrShortHistory.Error())

	r.inputs.Signals[0].Update(r.contract, nil, series.Series{}, nil, monday)
	assert.Equal(t, schedule.NoForecast, r.inputs.Signals[0].Knowledge)
}

func TestASaggingProvisionalSampleLowersNothing(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.track()
	var before, after schedule.SignalInput
	now := monday.Add(step)
	before.Update(r.contract, r.tracker, r.load.Slice(now.Add(-schedule.RecentSpan), monday), nil, now)
	after.Update(r.contract, r.tracker, r.scale(0, step, 0.01).load.Slice(now.Add(-schedule.RecentSpan), now), nil, now)
	assert.Equal(t, before.Peak, after.Peak)
	assert.Empty(t, after.Notes)
}

func TestACloneOutlivesLaterUpdates(t *testing.T) {
	r := newReplay(t, shop, 0.03).scale(0, 30*time.Minute, 0).scale(time.Hour, day, math.NaN())
	r.run(20 * time.Minute)
	clone := r.inputs.Signals[0].Clone()
	r.run(2 * time.Hour)
	require.Len(t, clone.Notes, 1)
	assert.Equal(t, schedule.ReasonCollapse, clone.Notes[0].Kind)
}

func TestOutlookForeseesFloorsAndCeilings(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.now = monday.Add(12 * time.Hour)
	c := r.contract
	c.Max, c.Ceilings = 40, []schedule.Ceiling{{Name: "database", PerReplica: 20, Limit: 300}}
	week := series.Range{From: monday.Add(7 * day), To: monday.Add(8 * day)}
	c.Events = []schedule.Event{{Name: "launch", Range: week, Multiplier: 3}}
	r.track()
	ahead, err := schedule.DayAhead(c, r.tracker, r.now)
	require.NoError(t, err)
	p := schedule.Outlook(c, []forecast.Forecast{ahead}, r.inputs.Target, r.now)

	require.Len(t, p.Warnings, 3)
	today := p.Warnings[0]
	assert.Equal(t, "database", today.Limit.Name)
	assert.WithinDuration(t, r.now.Add(7*time.Hour), today.At, 45*time.Minute)
	assert.InDelta(t, 7, today.Shortfall, 2)
	for _, w := range p.Warnings[1:] {
		assert.Equal(t, week.From, w.At)
		assert.InDelta(t, 66, w.Needed, 6)
		assert.Contains(t, w.String(), `the event "launch" meets a cap at Mon 9 Mar 12:00 UTC`)
	}
	assert.InDeltaSlice(t, r.run(day).floors(), p.Floors, 2)
}

func TestOutlookWithNoForecastShowsSchedules(t *testing.T) {
	c := contract()
	c.Windows = []schedule.Window{{From: 14 * time.Hour, To: 15 * time.Hour, Min: 10}}
	p := schedule.Outlook(c, nil, schedule.TargetStatus{Baseline: 2, Max: 8, Bounded: true}, monday)
	assert.Equal(t, []int{2, 8}, p.Floors[22:24])
	require.Len(t, p.Warnings, 1)
	assert.Equal(t, 2, p.Warnings[0].Shortfall)
}

func BenchmarkUpdate(b *testing.B) {
	r := newReplay(b, shop, 0.03)
	r.run(step)
	recent := r.load.Slice(monday.Add(-schedule.RecentSpan), monday)
	b.ReportAllocs()
	for b.Loop() {
		r.inputs.Signals[0].Update(r.contract, r.tracker, recent, nil, monday)
	}
}
