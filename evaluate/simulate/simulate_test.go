package simulate

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// phases returns each value of (value, count) pairs, count times.
func phases[T int | float64](pairs ...T) (values []T) {
	for i := 0; i < len(pairs); i += 2 {
		values = append(values, slices.Repeat(pairs[i:i+1], int(pairs[i+1]))...)
	}
	return values
}

// simulate runs a over one load a minute for each signal.
func simulate(a Autoscaler, warmup time.Duration, floors []int, signals []schedule.Signal, loads ...[]float64) (trace, Outcome) {
	var samples []series.Series
	for _, load := range loads {
		samples = append(samples, series.Series{Start: monday, Step: time.Minute, Values: load})
	}
	s := New(NewLoad(signals, samples, series.Range{From: monday, To: samples[0].End()}, time.Minute), warmup)
	a = a.WithDefaults(&schedule.Contract{Signals: signals, Utilization: 0.5})
	s.React(a, floors)
	var all Counts
	s.Count(&all, 0, len(s.Total), a.Max)
	return s.trace, all.Outcome(time.Minute, 2)
}

var unit = []schedule.Signal{{Capacity: 1}}

func TestHPARecommendation(t *testing.T) {
	for _, c := range []struct {
		replicas    int
		use, target float64
		want        int
	}{{4, 0.8, 0.5, 7}, {10, 0.8, 0.6, 14}, {20, 0.55, 0.5, 20}, {20, 0.56, 0.5, 23}, {20, 0.45, 0.5, 20}, {20, 0.44, 0.5, 18}, {5, 1.4, 0.7, 10}} {
		h := newHPA(Autoscaler{Target: c.target, Min: new(1)}, time.Minute)
		assert.Equal(t, c.want, h.recommend(c.use*float64(c.replicas), c.replicas), "%+v", c)
	}
}

func TestAutoscalers(t *testing.T) {
	now, never := new(time.Duration(0)), schedule.SelectDisabled
	gap := math.NaN()
	for name, c := range map[string]struct {
		autoscaler Autoscaler
		warmup     time.Duration
		load       []float64
		floors     []int
		want       []int
	}{
		"an HPA sees load a minute late and falls after five": {
			load: phases[float64](2, 2, 5, 2, 1, 8), want: phases(4, 3, 10, 6, 2, 3)},
		"an HPA doubles at most four times a minute": {
			load: phases[float64](2, 1, 100, 3), want: []int{4, 4, 64, 200}},
		"an HPA stays within its bounds": {
			autoscaler: Autoscaler{Min: new(3), Max: 8, MetricDelay: now}, load: []float64{0.5, 9}, want: []int{3, 8}},
		"a rate limit counts from the start of its period": {
			autoscaler: Autoscaler{MetricDelay: now, Behavior: schedule.Behavior{ScaleUp: schedule.Rules{Policies: []schedule.Policy{{Replicas: 3, Period: 2 * time.Minute}}}}},
			load:       phases[float64](1, 1, 5, 5), want: []int{2, 5, 5, 8, 8, 10}},
		"of two policies the bolder applies": {
			autoscaler: Autoscaler{MetricDelay: now, Behavior: schedule.Behavior{ScaleDown: schedule.Rules{Stabilization: now,
				Policies: []schedule.Policy{{Replicas: 4, Period: time.Minute}, {Percent: 10, Period: time.Minute}}}}},
			load: phases[float64](40, 1, 5, 3), want: []int{80, 72, 64, 57}},
		"or the more timid": {
			autoscaler: Autoscaler{MetricDelay: now, Behavior: schedule.Behavior{ScaleDown: schedule.Rules{Stabilization: now, Select: schedule.SelectMin,
				Policies: []schedule.Policy{{Replicas: 4, Period: time.Minute}, {Percent: 10, Period: time.Minute}}}}},
			load: phases[float64](40, 1, 5, 3), want: []int{80, 76, 72, 68}},
		"each direction has its own tolerance": {
			autoscaler: Autoscaler{MetricDelay: now, Behavior: schedule.Behavior{ScaleUp: schedule.Rules{Tolerance: new(0.02)}, ScaleDown: schedule.Rules{Stabilization: now, Tolerance: new(0.3)}}},
			load:       []float64{20, 21, 17, 10}, want: []int{40, 42, 42, 20}},
		"a window on scaling up ignores a blip": {
			autoscaler: Autoscaler{MetricDelay: now, Behavior: schedule.Behavior{ScaleUp: schedule.Rules{Stabilization: new(2 * time.Minute)}}},
			load:       []float64{1, 3, 1, 3, 3}, want: []int{2, 2, 2, 2, 6}},
		"a floor passes the rate limit, and its fall is not stabilized": {
			autoscaler: Autoscaler{Behavior: schedule.Behavior{ScaleUp: schedule.Rules{Select: never}}},
			load:       phases[float64](1, 4), floors: []int{0, 12, 12, 0}, want: []int{2, 12, 12, 2}},
		"nothing falls in a gap": {
			load: phases(5, 1, gap, 9), want: phases(10, 10)},
		"target tracking waits for its alarms": {
			autoscaler: Autoscaler{Kind: schedule.TargetTracking, MetricDelay: now},
			load:       phases[float64](2, 1, 5, 4, 1, 16), want: phases(4, 3, 10, 16, 2, 2)},
		"a step counts replicas that are warming up": {
			autoscaler: Autoscaler{Kind: schedule.StepScaling, MetricDelay: now, Alarms: Delays{Up: time.Minute},
				Steps: []Adjustment{{Above: 0.6, Percent: 10}, {Above: 0.7, Percent: 30}}},
			warmup: 5 * time.Minute, load: []float64{5, 6.2, 6.2, 7.5, 7.5}, want: []int{10, 11, 11, 13, 13}},
		"simple scaling cools down for a minute up and five down": {
			autoscaler: Autoscaler{Kind: schedule.SimpleScaling, MetricDelay: now, Alarms: Delays{time.Minute, time.Minute},
				Steps: []Adjustment{{Above: 0.6, Replicas: 1}, {Below: 0.3, Replicas: 1}}},
			load: phases[float64](2, 1, 9, 2, 0.5, 6), want: phases(4, 1, 5, 1, 6, 1, 5, 5, 4, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, c.autoscaler.Validate())
			got, _ := simulate(c.autoscaler, c.warmup, c.floors, unit, c.load)
			assert.Equal(t, c.want, got.Replicas)
		})
	}
}

func TestTheLargestSignalWins(t *testing.T) {
	got, _ := simulate(Autoscaler{MetricDelay: new(time.Duration(0))}, 0, nil,
		[]schedule.Signal{{Capacity: 10}, {Capacity: 2}}, []float64{20, 20}, []float64{1, 8})
	assert.Equal(t, []int{4, 8}, got.Replicas)
}

func TestOutcomeOfALateScaleUp(t *testing.T) {
	got, o := simulate(Autoscaler{Max: 12}, 2*time.Minute, nil, unit, phases(2, 2, 6, 5, math.NaN(), 3))
	assert.Equal(t, phases(4, 5, 12, 5), got.Ready)
	assert.InDelta(t, 1, o.ReplicaHours, 1e-9) // 3 minutes of 4 and 4 of 12
	assert.InDelta(t, 2, o.Cost, 1e-9)
	assert.InDelta(t, 6.0/34, o.Unserved, 1e-9)
	assert.InDelta(t, 32.0/60, o.Idle, 1e-9)
	assert.Equal(t, []float64{3, 2, 4}, []float64{o.MinutesShort, o.WorstShortage, o.MinutesAtMax})
	assert.Equal(t, 1, o.Actions)
}

func TestScaleToZeroCountsColdStarts(t *testing.T) {
	load := phases(0.4, 2, 0, 10, 0.4, 5, 0, 10, 0.4, 5)
	got, o := simulate(Autoscaler{Min: new(0)}, time.Minute, nil, unit, load)
	assert.Equal(t, phases(1, 7, 0, 6, 1, 9, 0, 6, 1, 4), got.Replicas)
	assert.Equal(t, 2, o.ColdStarts)
	assert.Equal(t, 4.0, o.MinutesShort)

	_, o = simulate(Autoscaler{Min: new(0)}, time.Minute, phases(0, 11, 1, 2, 0, 13, 1, 2, 0, 4), unit, load)
	assert.Zero(t, o.ColdStarts)
	assert.Zero(t, o.MinutesShort)
}

func TestQueueWorkersFollowTheBacklog(t *testing.T) {
	signals := []schedule.Signal{{Queue: &schedule.Queue{PerMessage: 500 * time.Millisecond, MaxWait: time.Minute}}}
	// One worker does 120 of the 3,720 messages of the second minute, which leaves 3,600.
	burst := phases[float64](0, 1, 62, 1, 0, 5)
	quick := schedule.Behavior{ScaleUp: schedule.Rules{Policies: []schedule.Policy{{Replicas: 100, Period: hpaSync}}}}
	got, o := simulate(Autoscaler{MetricDelay: new(time.Duration(0)), Behavior: quick}, 2*time.Minute, nil, signals, burst)
	assert.Equal(t, 30, got.Replicas[2])
	assert.Equal(t, 2.0, o.MinutesShort)
	assert.InDelta(t, 180-60*3.0/31, o.LongestWait, 1e-6) // three workers' minutes of 31 are done when the rest start
}

func TestResampleKeepsMeansAndEdges(t *testing.T) {
	s := series.Series{Start: monday, Step: 2 * time.Minute, Values: []float64{0, 0, 8, 8, 12, 16, math.NaN()}}
	got := Resample(s, series.Range{From: monday, To: s.Time(6)}, time.Minute)
	assert.Equal(t, []float64{0, 0, 0, 0, 8, 8, 8, 8, 11, 13, 16, 16}, got)
	assert.Equal(t, []float64{0, 8, 14}, Resample(s, series.Range{From: monday, To: s.Time(6)}, 4*time.Minute))
}

func TestReplicasStayWithinFloorAndMaximum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		load := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(0, 60), rapid.Just(0.0), rapid.Just(math.NaN())), 60, 60).Draw(t, "load")
		floors := rapid.SliceOfN(rapid.IntRange(0, 50), 60, 60).Draw(t, "floors")
		a := Autoscaler{Kind: rapid.SampledFrom(Kinds()).Draw(t, "kind"), Min: new(rapid.IntRange(0, 5).Draw(t, "min")), Max: 40}
		got, _ := simulate(a, 3*time.Minute, floors, unit, load)
		for i, replicas := range got.Replicas {
			require.GreaterOrEqual(t, replicas, max(*a.Min, min(floors[i], a.Max)))
			require.LessOrEqual(t, replicas, a.Max)
			require.Equal(t, slices.Min(got.Replicas[max(0, i-3):i+1]), got.Ready[i])
		}
	})
}

// restless is a scaler over which no tick is skipped.
type restless struct{ scaler }

func (restless) calm(int) (low, high float64) { return 1, 0 }

func TestSkippingCalmTicksChangesNothing(t *testing.T) {
	stretches := func(t *rapid.T, value *rapid.Generator[float64]) (values []float64) {
		for len(values) < 200 {
			values = append(values, slices.Repeat([]float64{value.Draw(t, "value")}, rapid.IntRange(1, 20).Draw(t, "ticks"))...)
		}
		return values[:200]
	}
	rapid.Check(t, func(t *rapid.T) {
		minutes := func(name string) *time.Duration {
			return new(time.Duration(rapid.IntRange(0, 9).Draw(t, name)) * time.Minute)
		}
		load := stretches(t, rapid.OneOf(rapid.Float64Range(8, 12), rapid.Float64Range(0, 30), rapid.Just(0.0), rapid.Just(math.NaN())))
		var floors []int
		for _, v := range stretches(t, rapid.Float64Range(0, 25)) {
			floors = append(floors, int(v))
		}
		a := Autoscaler{Min: new(rapid.SampledFrom([]int{0, 1, 14}).Draw(t, "min")), Max: 30, MetricDelay: minutes("delay"), Behavior: schedule.Behavior{
			ScaleUp:   schedule.Rules{Stabilization: minutes("up"), Policies: []schedule.Policy{{Replicas: 3, Period: 2 * time.Minute}}},
			ScaleDown: schedule.Rules{Stabilization: minutes("down")},
		}}.WithDefaults(&schedule.Contract{Signals: unit})
		s := New(&Load{Tick: time.Minute, Total: load, direct: load}, *minutes("warm-up"))
		s.begin(restless{s.scalerOf(a)}, a).Advance(len(load), floors)
		want := trace{Replicas: slices.Clone(s.Replicas), Ready: slices.Clone(s.Ready)}
		s.React(a, floors)
		require.Equal(t, want, s.trace)
	})
}

func TestValidateNamesTheKey(t *testing.T) {
	for want, a := range map[string]Autoscaler{
		`kind is "vpa"`:                     {Kind: "vpa"},
		"target is 70":                      {Target: 70},
		"min is 5, which is above max":      {Min: new(5), Max: 3},
		"tolerance is 10":                   {Tolerance: new(10.0)},
		"metric_delay is -1s":               {MetricDelay: new(-time.Second)},
		"steps need kind":                   {Steps: []Adjustment{{Above: 0.7, Replicas: 1}}},
		"steps[0] needs either":             {Kind: schedule.StepScaling, Steps: []Adjustment{{Above: 0.7}}},
		"where another step removes":        {Kind: schedule.StepScaling, Steps: []Adjustment{{Above: 0.5, Replicas: 1}, {Below: 0.6, Replicas: 1}}},
		"behavior.scale_up.policies[0]":     {Behavior: schedule.Behavior{ScaleUp: schedule.Rules{Policies: []schedule.Policy{{Replicas: 1}}}}},
		`behavior.scale_down.select is "x"`: {Behavior: schedule.Behavior{ScaleDown: schedule.Rules{Select: "x"}}},
	} {
		assert.ErrorContains(t, a.Validate(), want)
	}
}
