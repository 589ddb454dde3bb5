package evaluate_test

import (
	"context"
	"encoding/json"
	"fmt"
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
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

const day = 24 * time.Hour

var end = time.Date(2026, time.March, 30, 0, 0, 0, 0, time.UTC)

// workload returns so many days of l, in steps of five minutes.
func workload(l demo.Load, days int) evaluate.Workload {
	signal := schedule.Signal{Name: "load", Capacity: l.Capacity}
	if l.PerMessage > 0 {
		signal.Queue = &schedule.Queue{PerMessage: l.PerMessage, MaxWait: l.MaxWait}
	}
	return evaluate.Workload{
		Name:    l.Name,
		Signals: []evaluate.Signal{{Name: "load", Load: l.Series(end.AddDate(0, 0, -days), end, 5*time.Minute)}},
		Contract: schedule.Contract{
			Signals: []schedule.Signal{signal}, Utilization: 0.7, Quantile: 0.98, Warmup: l.Warmup, Lead: 10 * time.Minute, Max: l.Max,
		},
	}
}

func run(t *testing.T, w evaluate.Workload, o evaluate.Options) *evaluate.Result {
	t.Helper()
	r, err := evaluate.Run(t.Context(), w, o)
	require.NoError(t, err)
	return r
}

var lastDay = evaluate.Options{From: end.Add(-day)}

func ExampleRun() {
	result, err := evaluate.Run(context.Background(), workload(demo.Noise(), 15), evaluate.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict.Headline)
	// Output: Do not use floors here.
}

func TestFifteenDaysGiveAVerdict(t *testing.T) {
	for _, l := range []demo.Load{demo.Shop(), demo.Office(), demo.Batch()} {
		t.Run(l.Name, func(t *testing.T) {
			t.Parallel()
			r := run(t, workload(l, 15), evaluate.Options{})
			assert.True(t, r.Verdict.Finding.Helps(), r.Verdict)
			assert.Contains(t, r.Verdict.Reasons[0], "With the autoscaler unchanged")
			assert.Contains(t, r.Verdict.Paste.Floorcast, "objective: ")
			s := r.Scaling
			assert.Less(t, s.Trial(evaluate.Floors).Later.MinutesShort, s.Trial(evaluate.Reactive).Later.MinutesShort/2)
			assert.Zero(t, s.Trial(evaluate.Foresight).Later.MinutesShort)
			assert.Less(t, s.Trial(evaluate.Foresight).Later.ReplicaHours, s.Trial(evaluate.Floors).Later.ReplicaHours)
		})
	}
}

func TestAFewDaysAreTooShortToTell(t *testing.T) {
	v := run(t, workload(demo.Shop(), 8), evaluate.Options{}).Verdict
	assert.Equal(t, evaluate.TooShort, v.Finding)
	assert.Zero(t, v.Paste)
}

func TestAdvisedSettingsGiveTheReportedOutcome(t *testing.T) {
	w := workload(demo.Shop(), 15)
	w.Autoscaler = evaluate.Autoscaler{Target: 0.5, Min: new(6)}
	r := run(t, w, evaluate.Options{})
	require.Equal(t, evaluate.Cheaper, r.Verdict.Finding)
	tuned := r.Scaling.Trial(evaluate.Tuned)
	assert.Contains(t, r.Verdict.Paste.Autoscaler, fmt.Sprintf("averageValue: %.3g ", 80*tuned.Settings.Target))

	w.Contract.Objective, w.Contract.Utilization, w.Contract.Quantile = tuned.Settings.Objective, tuned.Settings.Utilization, tuned.Settings.Quantile
	w.Autoscaler = evaluate.Autoscaler{Target: tuned.Settings.Target, Min: &tuned.Settings.Min}
	second := run(t, w, evaluate.Options{})
	again := second.Scaling
	assert.Equal(t, evaluate.Floors, second.Verdict.Advised, "the advice, once followed, is to change nothing more")
	assert.Empty(t, second.Verdict.Paste.Autoscaler)
	assert.Equal(t, tuned.Later, again.Trial(evaluate.Floors).Later)
	assert.Equal(t, r.Scaling.Trial(evaluate.Stopped).Later, again.Trial(evaluate.Reactive).Later)
}

func TestEachObjectiveIsPricedAndEachChoiceIsOnItsCurve(t *testing.T) {
	w := workload(demo.Shop(), 13)
	w.Contract.Objective, w.Contract.Utilization, w.Contract.Quantile = 0.98, 0, 0
	r := run(t, w, evaluate.Options{})
	assert.Contains(t, r.Verdict.Headline, "98%")
	assert.True(t, r.Verdict.SavingRange.Low < r.Verdict.Saving && r.Verdict.Saving < r.Verdict.SavingRange.High, r.Verdict)

	var objectives []schedule.Objective
	for _, priced := range r.Scaling.Objectives {
		objectives = append(objectives, priced.Objective)
		assert.LessOrEqual(t, priced.Alone.Later.Short, 1-float64(priced.Objective))
		assert.Less(t, priced.Floors.Later.ReplicaHours, priced.Alone.Later.ReplicaHours)
	}
	assert.Equal(t, []schedule.Objective{0.98, 0.99, 0.995, 0.999}, objectives)
	for _, curve := range r.Scaling.Curves {
		chosen := r.Scaling.Trial(curve.Strategy).Later
		assert.Contains(t, curve.Points, evaluate.Point{ReplicaHours: chosen.ReplicaHours, MinutesShort: chosen.MinutesShort}, curve.Strategy)
	}
}

func TestAnObjectiveThatAMaximumBreaksIsExplained(t *testing.T) {
	w := workload(demo.Shop(), 13)
	w.Contract.Objective, w.Contract.Utilization, w.Contract.Quantile, w.Contract.Max = 0.995, 0, 0, 9
	v := run(t, w, evaluate.Options{}).Verdict
	assert.Contains(t, v.Headline, "Neither they nor a retuning kept 99.5%")
	assert.Regexp(t, `floors can keep [\d.]+% and not 99.5%: demand is above the maximum`, fmt.Sprint(v.Reasons))
}

func TestNoHotterTargetIsAdvisedOnClippedLoad(t *testing.T) {
	w := workload(demo.Shop(), 13)
	values := w.Signals[0].Load.Values
	limit := 0.7 * slices.Max(values)
	for i := range values {
		values[i] = min(values[i], limit)
	}
	r := run(t, w, evaluate.Options{})
	for _, trial := range r.Scaling.Trials {
		assert.LessOrEqual(t, trial.Settings.Target, 0.7, trial.Strategy)
	}
	assert.Contains(t, fmt.Sprint(r.Verdict.Reasons), "stops at a limit")
}

func TestLaterLoadChangesNeitherFloorsNorChosenSettings(t *testing.T) {
	w := workload(demo.Shop(), 13)
	w.Contract.Objective, w.Contract.Utilization, w.Contract.Quantile = 0.995, 0, 0
	before := run(t, w, evaluate.Options{})
	load, cut := w.Signals[0].Load, before.Scaling.Split
	for i := load.Index(cut); i < len(load.Values); i++ {
		load.Values[i] = 1.7*load.Values[i] + float64(i%7*40)
	}
	after := run(t, w, evaluate.Options{})

	n := before.Floors.Index(cut) + 1
	assert.Equal(t, before.Floors.Values[:n], after.Floors.Values[:n])
	assert.NotEqual(t, before.Floors.Values[n:], after.Floors.Values[n:])
	for _, trial := range before.Scaling.Trials {
		assert.Equal(t, trial.Settings, after.Scaling.Trial(trial.Strategy).Settings, trial.Strategy)
	}
}

func TestTheWholeContractIsReplayed(t *testing.T) {
	w := workload(demo.Shop(), 3)
	w.Signals = append(w.Signals, workload(demo.Batch(), 3).Signals[0])
	c, at := &w.Contract, func(hour float64) time.Time { return lastDay.From.Add(time.Duration(hour * float64(time.Hour))) }
	c.Signals = append(c.Signals, schedule.Signal{Name: "jobs", Queue: &schedule.Queue{PerMessage: time.Second / 4, MaxWait: time.Minute}})
	c.Windows = []schedule.Window{{From: 5 * time.Hour, To: 6 * time.Hour, Min: 19}}
	c.Events = []schedule.Event{{Name: "sale", Range: series.Range{From: at(15), To: at(16)}, Multiplier: 5}}
	c.Ceilings = []schedule.Ceiling{{Name: "database", PerReplica: 10, Limit: 450}}
	c.Guards = []schedule.Guard{{Name: "deploy"}}
	r := run(t, w, lastDay)

	assert.InDelta(t, 17, r.Floors.At(at(3)), 4, "the queue's flood")
	assert.Equal(t, 19.0, r.Floors.At(at(5.5)), "the window")
	assert.Less(t, r.Floors.At(at(7.5)), 10.0, "a guard that cannot be replayed holds nothing up")
	assert.Equal(t, 45.0, r.Floors.At(at(15.5)), "the event, up to the ceiling")
	assert.Subset(t, r.NotReplayed, []string{`guard "deploy" (taken as false)`, `the backlog of "jobs" (floors follow arrivals alone)`, "overrides"})
}

func TestTomorrowWarnsOfTheMaximum(t *testing.T) {
	w := workload(demo.Shop(), 3)
	w.Contract.Max = 15
	r := run(t, w, lastDay)
	assert.Equal(t, 15, r.Scaling.Tomorrow.Peak)
	assert.NotEmpty(t, r.Scaling.Tomorrow.Warnings)
	assert.Contains(t, fmt.Sprint(r.Notes), "above the maximum of 15")
}

func TestTheSimulationIsSetAgainstRealReplicas(t *testing.T) {
	w := workload(demo.Noise(), 3)
	w.Autoscaler = evaluate.Autoscaler{Min: new(20)}
	w.Replicas = series.Series{Start: lastDay.From, Step: time.Hour, Values: []float64{10, math.NaN(), 14}}
	r := run(t, w, lastDay)
	assert.Equal(t, &evaluate.Reality{Real: 12, Simulated: 20, MAE: 8}, r.Scaling.Reality)
	assert.Contains(t, fmt.Sprint(r.Notes), "The mean difference is 8. The capacity")
}

func TestAHeadlineOwnsUpToASimulationThatIsFarOff(t *testing.T) {
	w := workload(demo.Noise(), 13)
	w.Replicas = series.Series{Start: lastDay.From, Step: day, Values: []float64{500}}
	assert.Contains(t, run(t, w, evaluate.Options{}).Verdict.Headline, "the simulation is far from your real replicas")
}

func TestCoarseSamplesPromiseLessThanTheirReplay(t *testing.T) {
	w := kept(0.99, asIs)
	w.Autoscaler.Target = 0.6
	r := run(t, w, evaluate.Options{})
	v, today := r.Verdict, r.Scaling.Trial(evaluate.Reactive).Later.ReplicaHours
	replayed := 1 - r.Scaling.Trial(v.Advised).Later.ReplicaHours/today
	assert.Less(t, v.Saving, replayed-0.005)
	assert.Greater(t, v.Saving, v.SavingRange.Low)
	assert.InEpsilon(t, v.Saving*v.HoursToday, v.HoursSaved, 1e-9)
	assert.Contains(t, v.Headline, prose.Percent(v.Saving))
	assert.Contains(t, fmt.Sprint(v.Reasons), "The headline allows for that")
}

func TestGapsAreLeftOutAndCounted(t *testing.T) {
	w := workload(demo.Shop(), 3)
	whole := run(t, w, lastDay)
	values := w.Signals[0].Load.Slice(lastDay.From, end).Values
	copy(values[100:], slices.Repeat([]float64{math.NaN(), math.Inf(1), -1}, 12))
	r := run(t, w, lastDay)
	assert.Equal(t, 36, r.Signals[0].Gaps)
	assert.Equal(t, whole.Signals[0].Scores[0].Points-36, r.Signals[0].Scores[0].Points)
	assert.Len(t, r.Floors.Values, len(values))
	assert.Greater(t, slices.Min(r.Floors.Values[130:136]), 10.0, "a gap is not low load")
}

func TestZerosBreakNoFigure(t *testing.T) {
	for name, zeroed := range map[string]series.Range{
		"always": {From: end.Add(-3 * day), To: end}, "in the period": {From: lastDay.From, To: end}, "before it": {From: end.Add(-3 * day), To: lastDay.From},
	} {
		w := workload(demo.Shop(), 3)
		w.Autoscaler.Min = new(0)
		clear(w.Signals[0].Load.Slice(zeroed.From, zeroed.To).Values)
		r := run(t, w, lastDay)
		text, err := json.Marshal(r)
		require.NoError(t, err, name)
		var back evaluate.Result
		require.NoError(t, json.Unmarshal(text, &back), name)
		score := back.Signals[0].Scores[0]
		assert.True(t, score.MAE.Known() && score.Pinball.Known(), name)
		assert.Equal(t, name != "in the period", score.WAPE.Known(), name)
		assert.NotRegexp(t, "NaN|Inf|n/a", fmt.Sprint(r.Verdict), name)
	}
}

func TestWithoutACapacityTheForecastIsScored(t *testing.T) {
	w := workload(demo.Shop(), 3)
	w.Contract = schedule.Contract{}
	r := run(t, w, evaluate.Options{Compare: []forecast.Model{forecast.Auto, forecast.SeasonalNaive}})
	assert.Equal(t, evaluate.Unscaled, r.Verdict.Finding)
	assert.Nil(t, r.Scaling)
	var got []string
	for _, s := range r.Signals[0].Scores {
		got = append(got, fmt.Sprint(s.Model, " ", s.HorizonMinutes))
	}
	assert.Equal(t, []string{"auto 10", "auto 60", "auto 360", "auto 1440", "seasonal-naive 10", "seasonal-naive 60", "seasonal-naive 360", "seasonal-naive 1440"}, got)
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*evaluate.Workload, *evaluate.Options){
		"the data runs from 2026-03-27T00:00:00Z to 2026-03-30T00:00:00Z": func(_ *evaluate.Workload, o *evaluate.Options) { o.From = end },
		"the data runs from":                     func(_ *evaluate.Workload, o *evaluate.Options) { o.From = end.Add(-9 * day) },
		"start at 2026-03-28T00:00:00Z or later": func(_ *evaluate.Workload, o *evaluate.Options) { o.From = end.Add(-60 * time.Hour) },
		"there are 24 h of it":                   func(_ *evaluate.Workload, o *evaluate.Options) { o.To = end.Add(-2 * day) },
		"capacity is 0":                          func(w *evaluate.Workload, _ *evaluate.Options) { w.Contract.Signals[0].Capacity = 0 },
		"in the unit of the load":                func(w *evaluate.Workload, _ *evaluate.Options) { w.Contract.Signals[0].Capacity = 1e-9 },
		"has no samples":                         func(w *evaluate.Workload, _ *evaluate.Options) { w.Signals[0].Load.Values = nil },
		"over the limit": func(w *evaluate.Workload, o *evaluate.Options) {
			w.Signals[0].Load.Step, o.From = 12*time.Hour, end
			w.Contract.Cycle = time.Second
		},
	} {
		w, o := workload(demo.Shop(), 3), evaluate.Options{Progress: func(float64) { t.Error("work began") }}
		change(&w, &o)
		_, err := evaluate.Run(t.Context(), w, o)
		assert.ErrorContains(t, err, want)
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := evaluate.Run(ctx, workload(demo.Shop(), 3), evaluate.Options{Progress: func(float64) { cancel() }})
	assert.ErrorIs(t, err, context.Canceled)
}
