package evaluate_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/margin"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/schedule"
)

// kept is 15 days of a daily wave around 40 replicas, with 8% noise, under an HPA that aims at 90%.
func kept(objective schedule.Objective, change func(at time.Time, load float64) float64) evaluate.Workload {
	load, r := series.Missing(end.AddDate(0, 0, -15), end, 5*time.Minute), rand.New(rand.NewPCG(1, 2))
	for i := range load.Values {
		load.Values[i] = change(load.Time(i), 40*(1+0.4*math.Sin(2*math.Pi*float64(i)/288))*(1+0.08*r.NormFloat64()))
	}
	return evaluate.Workload{
		Name: "web", Signals: []evaluate.Signal{{Name: "load", Load: load}}, Autoscaler: evaluate.Autoscaler{Target: 0.9},
		Contract: schedule.Contract{
			Signals: []schedule.Signal{{Name: "load", Capacity: 1}}, Objective: objective, Warmup: 5 * time.Minute, Lead: 10 * time.Minute,
		},
	}
}

func asIs(_ time.Time, load float64) float64 { return load }

func TestAnObjectiveIsKeptAndAStricterOneCostsMore(t *testing.T) {
	t.Parallel()
	var hours float64
	for _, objective := range []schedule.Objective{0.97, 0.995} {
		got := run(t, kept(objective, asIs), evaluate.Options{From: end.Add(-10 * day)}).Scaling.Trial(evaluate.Floors)
		spent := (got.Earlier.Short + got.Later.Short) / 2 / (1 - float64(objective))
		assert.LessOrEqual(t, spent, 1.0, objective)
		assert.Greater(t, spent, 0.2, "%s: a reserve is cheap on such noise, but not free", objective)
		assert.Greater(t, got.Later.ReplicaHours, hours)
		hours = got.Later.ReplicaHours
	}
}

func TestMishapsDoNotRunTheFloorsUp(t *testing.T) {
	t.Parallel()
	meanFloor := func(change func(time.Time, float64) float64) float64 {
		return stat.Mean(run(t, kept(0.995, change), evaluate.Options{From: end.Add(-2 * day)}).Floors.Values, nil)
	}
	usual, mishap := meanFloor(asIs), series.Range{From: end.Add(-100 * time.Hour), To: end.Add(-80 * time.Hour)}
	for name, factor := range map[string]func(time.Time) float64{
		"an outage":   func(time.Time) float64 { return 0 },
		"a gap":       func(time.Time) float64 { return math.NaN() },
		"a freak day": func(at time.Time) float64 { return 1 + float64(at.Unix()/300*7919%13)/6 },
	} {
		assert.InEpsilon(t, usual, meanFloor(func(at time.Time, load float64) float64 {
			if mishap.Contains(at) {
				return load * factor(at)
			}
			return load
		}), 0.06, name)
	}
}

func TestAForeseenSurgeIsCoveredThoughTheBudgetWouldLetItGo(t *testing.T) {
	t.Parallel()
	w := kept(0.9, func(at time.Time, load float64) float64 {
		if at.Hour() == 3 && at.Minute() < 20 {
			return load + 100
		}
		return load
	})
	floors := run(t, w, evaluate.Options{From: end.Add(-3 * day)}).Floors
	for days := range 3 {
		surge := end.Add(3*time.Hour - time.Duration(days+1)*day)
		assert.GreaterOrEqual(t, floors.At(surge.Add(-5*time.Minute)), 156.0, "the wave is at 51, give or take 4")
	}
}

func TestDefaultFloorsCostNothingWhereTheAutoscalerCopes(t *testing.T) {
	t.Parallel()
	w := kept(0, asIs)
	w.Autoscaler.Target = 0.6
	s := run(t, w, evaluate.Options{From: end.Add(-2 * day)}).Scaling
	assert.InEpsilon(t, s.Trial(evaluate.Reactive).Later.ReplicaHours, s.Trial(evaluate.Floors).Later.ReplicaHours, 0.003)
}

func TestATunerReplaysOnlyWhatIsNewOrChanged(t *testing.T) {
	t.Parallel()
	w, earlier := kept(0.995, asIs), end.Add(-margin.BlockSpan)
	tune := func(from *evaluate.Tuner, final time.Time) *evaluate.Tuner {
		next, err := from.Tune(t.Context(), &w, evaluate.Record{}, final)
		require.NoError(t, err)
		return next
	}
	data, err := json.Marshal(tune(&evaluate.Tuner{}, earlier))
	require.NoError(t, err)
	var saved evaluate.Tuner
	require.NoError(t, json.Unmarshal(data, &saved))
	assert.Zero(t, saved.Outdated(&w, earlier))
	assert.Equal(t, 1, saved.Outdated(&w, end))
	assert.Equal(t, tune(&evaluate.Tuner{}, end), tune(&saved, end))

	w.Contract.Objective = 0.99
	assert.Zero(t, saved.Outdated(&w, earlier), "the blocks serve any objective")
	load := w.Signals[0].Load
	load.Values[load.Index(saved.Through.Add(-day))]++
	assert.Equal(t, 6, saved.Outdated(&w, earlier))
	assert.Equal(t, margin.Blocks, saved.Outdated(&w, earlier.Add(-day)), "the clock has gone back")
	w.Autoscaler.Target = 0.8
	assert.Equal(t, margin.Blocks, saved.Outdated(&w, earlier))
}

// BenchmarkTuner times the first tuning of a workload with minutes of history, and each later one.
func BenchmarkTuner(b *testing.B) {
	for _, history := range []struct {
		name string
		days int
	}{{"41d", 41}, {"400d", 400}} {
		w := kept(0.995, asIs)
		w.Signals[0].Load = demo.Shop().Series(end.AddDate(0, 0, -history.days), end, time.Minute)
		w.Contract.Signals[0].Capacity = demo.Shop().Capacity
		tuned, err := new(evaluate.Tuner).Tune(b.Context(), &w, evaluate.Record{}, end.Add(-margin.BlockSpan))
		require.NoError(b, err)
		for n, from := range []*evaluate.Tuner{{}, tuned} {
			b.Run(history.name+[]string{"/first", "/routine"}[n], func(b *testing.B) {
				for b.Loop() {
					_, err := from.Tune(b.Context(), &w, evaluate.Record{}, end)
					require.NoError(b, err)
				}
			})
		}
	}
}
