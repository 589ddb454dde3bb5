package plan

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/schedule"
)

const day = 24 * time.Hour

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// history returns so many days of hours before monday.
func history(days int, load func(time.Time) float64) series.Series {
	s := series.Missing(monday.AddDate(0, 0, -days), monday, time.Hour)
	for i := range s.Values {
		s.Values[i] = load(s.Time(i))
	}
	return s
}

func steady(time.Time) float64 { return 700 }

// workloadOf has a capacity of 100, so a steady load of 700 takes 10 replicas.
func workloadOf(load series.Series) evaluate.Workload {
	return evaluate.Workload{
		Name: "shop", Signals: []evaluate.Signal{{Name: "load", Load: load, FromFile: true}},
		Contract: schedule.Contract{
			Signals: []schedule.Signal{{Name: "load", Capacity: 100}}, Warmup: 3 * time.Minute, Cycle: load.Step,
			Lead: max(schedule.DefaultLead, load.Step+3*time.Minute),
		},
	}
}

func over(days int) Options {
	return Options{Range: series.Range{From: monday, To: monday.AddDate(0, 0, days)}, CommitShare: DefaultCommitShare}
}

func planOf(t testing.TB, o Options, workloads ...evaluate.Workload) *Plan {
	t.Helper()
	fleet := NewFleet(o)
	for _, w := range workloads {
		p, err := Of(t.Context(), w, evaluate.Resources{Cores: 0.5, MemoryGiB: 2, GPUs: 1}, o)
		require.NoError(t, err)
		fleet.Add(p)
	}
	return fleet.Finish()
}

func TestASteadyLoadHasAClosedForm(t *testing.T) {
	w := workloadOf(history(10, steady))
	w.Price = 0.5
	p := planOf(t, over(35), w)
	assert.InDelta(t, 10*35*24, p.Total.ReplicaHours, 1)
	assert.InDelta(t, 5*35*24, p.Total.Cost, 1)
	assert.Equal(t, Peak{10, evaluate.Resources{Cores: 5, MemoryGiB: 20, GPUs: 10}}, p.Total.Peak)
	assert.Greater(t, p.Total.Bad.Cost, p.Total.Cost)
	require.Len(t, p.Total.Months, 2)
	assert.InDelta(t, 30, p.Total.Months[0].Days, 0)
	assert.InDelta(t, 10*5*24, p.Total.Months[1].ReplicaHours, 1)
	assert.Equal(t, 10, p.Commitment.Replicas)
	assert.InDelta(t, 0.4*p.Total.Cost, p.Commitment.Saving, 1)
	assert.Nil(t, p.Workloads[0].Growth, "ten days show no trend")
	assert.Nil(t, p.Check)
}

func TestGrowthGivesTheDateOfEachLimit(t *testing.T) {
	w := workloadOf(history(10, func(time.Time) float64 { return 70_000 }))
	w.Autoscaler.Max, w.Autoscaler.Tolerance = 1500, new(0.0)
	w.Contract.Ceilings = []schedule.Ceiling{{Name: "db", PerReplica: 10, Limit: 12_000}, {Name: "far", PerReplica: 1, Limit: 9000}}
	o := over(91)
	o.Growth = new(0.2)
	p := planOf(t, o, w)
	after := func(times float64) time.Time {
		return monday.Add(time.Duration(math.Log(times) / math.Log(1.2) * 30.44 * float64(day)))
	}
	maximum, db, far := p.Workloads[0].Limits[0], p.Workloads[0].Limits[1], p.Workloads[0].Limits[2]
	assert.WithinDuration(t, after(1.5), maximum.At, 2*day)
	assert.WithinDuration(t, after(1.2), db.At, 2*day)
	assert.True(t, db.Bad.At.Before(db.At))
	assert.False(t, far.Reached())
	assert.InEpsilon(t, 1000*1.2*1.2*1.2, maximum.Needed, 0.01)
	assert.InDelta(t, 10*(db.Bad.Needed+1), db.Lift, 0)
	assert.Equal(t, 1500, p.Total.Bad.Peak.Replicas, "what is paid for stays under the maximum")
}

func TestAFleetCommitsToMoreThanItsMembersWould(t *testing.T) {
	shift := func(name string, from int) evaluate.Workload {
		w := workloadOf(history(10, func(at time.Time) float64 {
			if (at.Hour()-from+24)%24 < 9 {
				return 7000
			}
			return 700
		}))
		w.Name, w.Contract.Owner = name, name
		return w
	}
	alone, both := planOf(t, over(14), shift("day", 6)), planOf(t, over(14), shift("day", 6), shift("night", 18))
	assert.Greater(t, both.Commitment.Replicas, 4*alone.Commitment.Replicas)
	assert.Greater(t, both.Commitment.Replicas, 95)
	require.Len(t, both.Owners, 2)
	assert.InDelta(t, alone.Total.ReplicaHours, both.Owners[0].ReplicaHours, 1e-6)
	assert.InDelta(t, both.Total.ReplicaHours, both.Owners[0].ReplicaHours+both.Owners[1].ReplicaHours, 1e-6)
}

func TestTheCommitmentIsTheBestOfAllThatCouldBeMade(t *testing.T) {
	var g group
	for c := range g.cases {
		var replicas []int
		for h := range 100 {
			replicas = append(replicas, slices.Repeat([]int{(c + 1) * (h * 7 % 31)}, 60)...)
		}
		g.cases[c] = hoursOf(replicas, 2, evaluate.Resources{})
	}
	for _, share := range []float64{0.3, 0.6, 0.9} {
		cost := func(c, committed int) (sum float64) {
			for _, u := range g.cases[c] {
				sum += 2 * (share*float64(committed) + max(0, u.ReplicaHours-float64(committed)))
			}
			return sum
		}
		mean := func(n int) float64 { return 0.3*cost(Low, n) + 0.4*cost(Expected, n) + 0.3*cost(Bad, n) }
		got := g.commit(share)
		for n := range 100 {
			assert.LessOrEqual(t, mean(got.Replicas), mean(n)+1e-6)
		}
		assert.InDelta(t, cost(Expected, 0)-cost(Expected, got.Replicas), got.Saving, 1e-6)
		assert.InDelta(t, cost(Low, 0)-cost(Low, got.Replicas), got.LowSaving, 1e-6)
	}
}

func TestIdleNightsStillScaleToZero(t *testing.T) {
	w := workloadOf(history(22, func(at time.Time) float64 {
		if at.Hour() >= 9 && at.Hour() < 15 {
			return 700
		}
		return 0
	}))
	w.Autoscaler.Min = new(0)
	o := over(28)
	o.Growth = new(0.1)
	p, err := Of(t.Context(), w, evaluate.Resources{}, o)
	require.NoError(t, err)
	for d := range 28 {
		assert.Zero(t, p.hours.cases[Bad][24*d+2].ReplicaHours, "day %d", d)
	}

	none := planOf(t, over(7), workloadOf(history(10, func(time.Time) float64 { return 0 })))
	assert.InDelta(t, 7*24, none.Total.Bad.ReplicaHours, 1e-6, "no load takes the minimum")
}

func TestAGapOrAPastEventDoesNotComeAgain(t *testing.T) {
	sale := series.Range{From: monday.Add(-3 * day), To: monday.Add(-2 * day)}
	w := workloadOf(history(22, func(at time.Time) float64 {
		switch {
		case sale.Contains(at) && at.Hour() == 12:
			return 3500
		case sale.Contains(at.Add(3 * day)):
			return math.NaN()
		}
		return 700
	}))
	w.Signals[0].Options.Events = []series.Range{sale}
	p := planOf(t, over(28), w)
	assert.InEpsilon(t, 10*28*24, p.Total.ReplicaHours, 0.01)
	assert.LessOrEqual(t, p.Total.Peak.Replicas, 11)
}

func TestAnEventMultipliesItsOwnDay(t *testing.T) {
	w := workloadOf(history(22, func(at time.Time) float64 {
		if at.Weekday() == time.Sunday {
			return 700
		}
		return 2100
	}))
	w.Autoscaler.Max, w.Contract.Cycle, w.Contract.Lead = 50, time.Minute, 10*time.Minute
	for days, needed := range map[int]int{18: 90, 20: 30} {
		from := monday.AddDate(0, 0, days).Add(10 * time.Hour)
		w.Contract.Events = []schedule.Event{{Name: "sale", Range: series.Range{From: from, To: from.Add(4 * time.Hour)}, Multiplier: 3}}
		o := over(28)
		o.Event = NextEvent(w.Contract.Events, "sale", monday)
		r := planOf(t, o, w).Workloads[0].Readiness
		assert.InEpsilon(t, needed, r.Needed, 0.1, from.Weekday())
		assert.Equal(t, 50, r.Cap.Replicas)
		assert.Equal(t, from.Add(-9*time.Minute), r.FirstRise)
	}
}

func TestTheCheckHasNoSightOfThePastQuarter(t *testing.T) {
	p := planOf(t, over(7), workloadOf(history(125, func(at time.Time) float64 {
		if at.Before(monday.Add(-Quarter)) {
			return 700
		}
		return 1400
	})))
	require.NotNil(t, p.Check)
	assert.InEpsilon(t, 10*91*24, p.Check.Planned.ReplicaHours, 0.01)
	assert.InEpsilon(t, 20*91*24, p.Check.Actual.ReplicaHours, 0.01)
	assert.Equal(t, []int{10, 20}, []int{p.Check.Committed, p.Check.Best})
	assert.InDelta(t, (6.0+10)/12-1, p.Check.Excess, 0.01)
}

// The backtest forecasts afresh at every step, where a plan stretches earlier forecasts.
func TestAPlanAgreesWithABacktestOfTheSameWeek(t *testing.T) {
	load := demo.Shop().Series(monday.Add(-15*day), monday.Add(7*day), 10*time.Minute)
	for name, size := range map[string]func(*schedule.Contract){
		"by hand":      func(c *schedule.Contract) { c.Utilization = 0.5 },
		"an objective": func(c *schedule.Contract) { c.Objective = 0.995 },
	} {
		w := workloadOf(load)
		w.Contract.Signals[0].Capacity, w.Autoscaler.Target = 10, 1
		size(&w.Contract)
		result, err := evaluate.Run(t.Context(), w, evaluate.Options{From: monday})
		require.NoError(t, err)
		floors, alone := result.Scaling.Trial(evaluate.Floors), result.Scaling.Trial(evaluate.Reactive)
		want := floors.Earlier.ReplicaHours + floors.Later.ReplicaHours
		assert.InEpsilon(t, want, planOf(t, over(7), w).Total.ReplicaHours, 0.04, name)
		assert.Greater(t, want, 1.05*(alone.Earlier.ReplicaHours+alone.Later.ReplicaHours), "%s: the floors must matter", name)
	}
}

func TestTooLittleOrTooOldAHistoryIsRefused(t *testing.T) {
	_, err := Of(t.Context(), workloadOf(history(1, steady)), evaluate.Resources{}, over(7))
	require.ErrorIs(t, err, forecast.ErrShortHistory)
	_, err = Of(t.Context(), workloadOf(history(20, steady).Slice(time.Time{}, monday.Add(-8*day))), evaluate.Resources{}, over(7))
	require.ErrorContains(t, err, "over a week before the plan starts")
}

func BenchmarkQuarter(b *testing.B) {
	for _, c := range []struct {
		name      string
		days      int
		step      time.Duration
		objective schedule.Objective
	}{
		{"hours/400d", 400, time.Hour, 0},
		{"5m/56d", 56, 5 * time.Minute, 0},
		{"minutes/56d", 56, time.Minute, 0},
		{"minutes/56d/objective", 56, time.Minute, 0.995},
		{"minutes/400d", 400, time.Minute, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := workloadOf(demo.Shop().Series(monday.AddDate(0, 0, -c.days), monday, c.step))
			w.Contract.Objective = c.objective
			b.ReportAllocs()
			for b.Loop() {
				planOf(b, over(91), w)
			}
		})
	}
}
