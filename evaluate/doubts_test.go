package evaluate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/demo"
)

func TestAbsurdSamplesAreNoDemand(t *testing.T) {
	clean := run(t, workload(demo.Shop(), 9), lastDay)
	for _, absurd := range []float64{1.8e19, 4e9} {
		w := workload(demo.Shop(), 9)
		load := w.Signals[0].Load
		load.Values[10], load.Values[load.Index(end.Add(-5*time.Hour))] = absurd, absurd
		r := run(t, w, lastDay)
		assert.InEpsilon(t, clean.Scaling.Trial(evaluate.Floors).Later.ReplicaHours, r.Scaling.Trial(evaluate.Floors).Later.ReplicaHours, 0.02, absurd)
		assert.Contains(t, strings.Join(r.Notes, " "), "Such samples (2 in all) count as gaps")
		assert.Less(t, r.Signals[0].Scores[0].MAE, 3*clean.Signals[0].Scores[0].MAE, absurd)
	}
}

func TestShiftedAndClippedLoadIsNoted(t *testing.T) {
	shifted, clipped := workload(demo.Shop(), 9), workload(demo.Shop(), 9)
	limit := 0.7 * slices.Max(clipped.Signals[0].Load.Values)
	for i, v := range clipped.Signals[0].Load.Values {
		clipped.Signals[0].Load.Values[i] = min(v, limit)
	}
	after := shifted.Signals[0].Load.Tail(10 * time.Hour).Values
	for i := range after {
		after[i] *= 2
	}
	assert.Contains(t, strings.Join(run(t, shifted, lastDay).Notes, " "), "the load suddenly rose by a factor of 2")
	assert.Contains(t, strings.Join(run(t, clipped, lastDay).Notes, " "), "the load is clipped")
}
