package evaluate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate/margin"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// minutely is a workload of a noisy daily wave around 40 replicas, sampled each minute, under an HPA that aims at 90%.
func minutely(days int) Workload {
	load, r := series.Missing(monday, monday.AddDate(0, 0, days), time.Minute), rand.New(rand.NewPCG(1, 2))
	for i := range load.Values {
		load.Values[i] = 40 * (1 + 0.4*math.Sin(2*math.Pi*float64(i)/1440)) * (1 + 0.08*r.NormFloat64())
	}
	return Workload{
		Name: "web", Signals: []Signal{{Name: "load", Load: load}}, Autoscaler: Autoscaler{Target: 0.9},
		Contract: schedule.Contract{
			Signals: []schedule.Signal{{Name: "load", Capacity: 1}}, Objective: 0.995, Warmup: 5 * time.Minute, Lead: 10 * time.Minute,
		},
	}
}

func TestASketchIsTheSameWhereverItBegins(t *testing.T) {
	t.Parallel()
	w := minutely(12)
	last := w.Signals[0].Load.End()
	var sketches [2]*tape
	for i, length := range []time.Duration{3*day + 2*time.Minute, 9*time.Hour + 4*time.Minute} {
		var err error
		sketches[i], err = newSketch(&w, last.Add(-length))
		require.NoError(t, err)
		require.NoError(t, sketches[i].record(t.Context(), last))
	}
	long, short := sketches[0], sketches[1]
	assert.Equal(t, long.frames[long.decisionAt(short.start):], short.frames)
	assert.InDelta(t, 0.25, float64(long.decisions())/float64(long.cycles), 0.05, "a fifth are regular, and a few follow a high sample")
}

func TestASketchTunesAsAFullTapeDoes(t *testing.T) {
	t.Parallel()
	w := minutely(7)
	last := w.Signals[0].Load.End()
	first := w.firstBlock(last)
	playbacks, err := newPlaybacks(w.Signals)
	require.NoError(t, err)
	full := newTape(&w, playbacks, first.Add(-runIn))
	require.NoError(t, full.record(t.Context(), last))
	l := ladder{workload: &w, tape: full, autoscaler: w.Autoscaler.WithDefaults(&w.Contract), start: first}

	tuner, err := new(Tuner).Tune(t.Context(), &w, Record{}, last)
	require.NoError(t, err)
	assert.InDelta(t, l.tunings(0.995)(last).Margin, tuner.Tuning(&w, Record{}, last).Margin, 0.08)
}

func TestRungsThatAreEquallyShortAreNotAllTried(t *testing.T) {
	var all, b margin.Block
	for r := range margin.Rungs {
		all.Short[r], all.Paid[r] = max(0, float64(3-r)), math.Round(1e4+1e3*margin.Rung(r).Margin())
	}
	tried := 0
	try := func(r int) { b.Short[r], b.Paid[r], tried = all.Short[r], all.Paid[r], tried+1 }
	try(0)
	try(margin.Rungs - 1)
	fillRungs(&b, 0, margin.Rungs-1, try)
	assert.Equal(t, all, b)
	assert.Equal(t, 8, tried)
}

func TestAFloorDropsAtOnceAfterAnImplausibleSpike(t *testing.T) {
	t.Parallel()
	w := minutely(3)
	w.Contract.Objective = 0
	load := w.Signals[0].Load
	over := load.End().Add(-2 * time.Hour)
	for i := load.Index(over.Add(-time.Hour)); i < load.Index(over); i++ {
		load.Values[i] *= 1000
	}
	r, err := Run(t.Context(), w, Options{From: over.Add(-2 * time.Hour)})
	require.NoError(t, err)
	floors := r.Floors.Slice(over, over.Add(time.Hour)).Values
	var steepest float64
	for i := range floors[1:] {
		steepest = max(steepest, 1-floors[i+1]/floors[i])
	}
	assert.Greater(t, slices.Max(floors), 20_000.0)
	assert.Greater(t, steepest, 2*schedule.DefaultFallFraction)
}

func TestATunerAndABacktestOfMinutesReplayTheSameBlocks(t *testing.T) {
	t.Parallel()
	w := minutely(5)
	last := w.Signals[0].Load.End()
	tuner := new(Tuner)
	for _, final := range []time.Time{last.Add(-day), last.Add(-time.Minute)} {
		var err error
		tuner, err = tuner.Tune(t.Context(), &w, Record{}, final)
		require.NoError(t, err)
	}
	r, err := prepare(&w, Options{From: last.Add(-12 * time.Hour)}, forFloors)
	require.NoError(t, err)
	require.NoError(t, r.run(t.Context(), nil))
	blocks := r.ladders[0].blocks
	assert.Equal(t, tuner.Blocks, blocks[len(blocks)-margin.Blocks:])
	assert.True(t, r.own.inputs.Tuning.Tuned())
	assert.Equal(t, tuner.Tuning(&w, Record{}, last), r.own.inputs.Tuning)
}
