package demand_test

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
	"github.com/floorcast/floorcast/schedule/demand"
)

const (
	step = 5 * time.Minute
	day  = 24 * time.Hour
)

var monday = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func contract() *schedule.Contract {
	return &schedule.Contract{
		Signals:     []schedule.Signal{{Name: "requests", Capacity: 100}},
		Utilization: 1, Quantile: 0.98, Warmup: 3 * time.Minute, Lead: 10 * time.Minute, Max: 100,
	}
}

// shop needs 2 replicas at midnight and 20 at noon.
func shop(t time.Time) float64 {
	return 1100 - 900*math.Cos(2*math.Pi*float64(t.Unix()%86400)/86400)
}

// A replay drives a real tracker and Decide over generated load, with three weeks before monday.
type replay struct {
	t        testing.TB
	contract *schedule.Contract
	load     series.Series
	follower *demand.Follower
	failure  string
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
	if r.follower == nil {
		o := forecast.Options{Step: step, Reach: r.contract.TrackerReach()}
		for _, e := range r.contract.Events {
			o.Events = append(o.Events, e.Range)
		}
		var err error
		r.follower, err = demand.New(o, func(from, to time.Time) (series.Series, error) { return r.load.Slice(from, to), nil })
		require.NoError(r.t, err)
	}
	require.NoError(r.t, r.follower.Advance(r.now, r.load))
}

func (r *replay) run(d time.Duration) decisions {
	var all decisions
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(step) {
		r.track()
		r.inputs.Signals[0] = r.input(r.reading(), r.now)
		var decision schedule.Decision
		decision, r.state = schedule.Decide(r.contract, r.state, r.inputs, r.now)
		all = append(all, decision)
	}
	return all
}

func (r *replay) reading() demand.Reading {
	return demand.Reading{Recent: r.load.Slice(r.now.Add(-demand.RecentSpan), r.now), Failure: r.failure}
}

func (r *replay) input(reading demand.Reading, now time.Time) (in schedule.SignalInput) {
	r.follower.Input(&in, r.contract, reading, &r.inputs.Target, now)
	return in
}

func (r *replay) outlook() schedule.Prospect {
	r.track()
	ahead := r.follower.DayAhead(r.contract, r.reading(), r.now)
	return schedule.Outlook(r.contract, []schedule.DayAhead{ahead}, r.state, r.inputs.Overrides, r.inputs.Target, r.now)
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
	r.failure = "connection refused"
	week := r.run(7 * day)
	assert.Equal(t, len(week), week.count(schedule.ReasonStale), "it alerts from the start")
	for _, d := range week {
		require.GreaterOrEqual(t, float64(d.Floor), shop(d.At)/100)
		require.LessOrEqual(t, float64(d.Floor), 1.3*shop(d.At)/100+3)
	}

	after := r.run(2 * time.Hour)
	assert.Equal(t, 1, after[len(after)-1].Floor)
	assert.Greater(t, after[3].Floor, 10, "in steps")

	r.now, r.follower = monday.Add(9*day), nil
	assert.True(t, r.run(step)[0].Has(schedule.ReasonExpired), "a restart knows it too")
}

func TestAnEmptyResultAlertsWithNoError(t *testing.T) {
	ds := newReplay(t, shop, 0.03).scale(0, day, math.NaN()).run(time.Hour)
	assert.Equal(t, len(ds)-3, ds.count(schedule.ReasonStale))
}

func TestASourceThatIsAlwaysLateIsNotStale(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.track()
	reading := r.reading()
	assert.NotEmpty(t, r.input(reading, monday.Add(19*time.Minute)).Notes)
	reading.Settle = 15 * time.Minute
	assert.Empty(t, r.input(reading, monday.Add(19*time.Minute)).Notes)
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

	r.follower = nil
	assert.Equal(t, schedule.NoForecast, r.input(r.reading(), monday).Knowledge)
}

func TestASaggingProvisionalSampleLowersNothing(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.track()
	now := monday.Add(step)
	before := r.input(r.reading(), now)
	after := r.input(demand.Reading{Recent: r.scale(0, step, 0.01).load}, now)
	assert.Equal(t, before.Peak, after.Peak)
	assert.Empty(t, after.Notes)
}

func TestACloneForecastsAsItsOriginalDid(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.track()
	request := forecast.Request{From: monday, Steps: int(2 * day / step), Quantiles: []float64{0.5, 0.9}}
	var want, got forecast.Forecast
	require.NoError(t, r.follower.Forecast(&want, nil, request))
	clone, err := r.follower.Clone()
	require.NoError(t, err)
	r.run(day)
	require.NoError(t, clone.Forecast(&got, nil, request))
	assert.Equal(t, want, got)
}

func TestTheOutlookCarriesOnFromThePresentFloor(t *testing.T) {
	for name, r := range map[string]*replay{
		"after a pin":       newReplay(t, shop, 0.03),
		"during a collapse": newReplay(t, shop, 0.03).scale(0, day, 0.02),
		"on noise":          newReplay(t, func(time.Time) float64 { return 1000 }, 0.25),
	} {
		t.Run(name, func(t *testing.T) {
			r.inputs.Overrides = []schedule.Override{{Kind: schedule.Pin, Replicas: 90, Expires: monday.Add(30 * time.Minute)}}
			r.run(20 * time.Minute)
			planned := r.outlook().Floors[:15]
			assert.InDeltaSlice(t, r.run(15*step).floors(), planned, 2)
		})
	}
}

func TestACapOverrideStandsInForMaxInTheWarnings(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.contract.Max = 10
	require.Len(t, r.outlook().Warnings, 1)
	r.inputs.Overrides = []schedule.Override{{Kind: schedule.Cap, Workload: "shop", Replicas: 50, Expires: monday.Add(2 * day)}}
	assert.Empty(t, r.outlook().Warnings)
}

func TestOutlookForeseesFloorsAndCeilings(t *testing.T) {
	r := newReplay(t, shop, 0.03)
	r.now = monday.Add(12 * time.Hour)
	c := r.contract
	c.Max, c.Ceilings = 40, []schedule.Ceiling{{Name: "database", PerReplica: 20, Limit: 300}}
	week := series.Range{From: monday.Add(7 * day), To: monday.Add(8 * day)}
	c.Events = []schedule.Event{{Name: "launch", Range: week, Multiplier: 3}}
	p := r.outlook()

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
	p := schedule.Outlook(c, nil, schedule.State{}, nil, schedule.TargetStatus{Baseline: 2, Max: 8, Bounded: true}, monday)
	assert.Equal(t, []int{2, 8}, p.Floors[22:24])
	require.Len(t, p.Warnings, 1)
	assert.Equal(t, 2, p.Warnings[0].Shortfall)
}

func BenchmarkInput(b *testing.B) {
	r := newReplay(b, shop, 0.03)
	r.run(step)
	reading := r.reading()
	b.ReportAllocs()
	for b.Loop() {
		r.follower.Input(&r.inputs.Signals[0], r.contract, reading, &r.inputs.Target, monday)
	}
}
