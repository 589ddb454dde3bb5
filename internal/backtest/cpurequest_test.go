package backtest

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
)

func TestAdviceOnTheCPURequest(t *testing.T) {
	w := &config.Workload{Spec: config.Spec{CPURequest: 1, Signals: []config.Signal{{Capacity: 1}}, Utilization: new(0.5)}}
	steady := func(hours int, v float64) series.Series {
		return series.Series{Start: time.Unix(0, 0), Step: time.Hour, Values: slices.Repeat([]float64{v}, hours)}
	}
	for name, test := range map[string]struct {
		load      series.Series
		suggested float64 // 0 for no advice
	}{
		"idle at its minimum":     {steady(48, 0.2), 0.1},
		"nearly nothing":          {steady(48, 0.001), leastRequest},
		"held at the target":      {steady(48, 1.8), 0},
		"starving at its maximum": {steady(48, 4), 2},
		"half a day":              {steady(12, 0.2), 0},
		"missing is not idle":     {steady(48, math.NaN()), 0},
	} {
		a, ok := adviseRequest(w, test.load, steady(48, 4))
		if assert.Equal(t, test.suggested > 0, ok, name) && ok {
			assert.InDelta(t, test.suggested, a.Suggested, 1e-9, name)
		}
	}
}
