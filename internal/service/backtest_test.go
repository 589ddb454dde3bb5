package service_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/service"
)

func TestServiceAndBacktestSetIdenticalFloors(t *testing.T) {
	const contract = `
  - name: shop
    signals: [{query: shop, capacity: 20}]
    history: 7d
    baseline: 1
    warmup: 3m
    windows: [{from: "03:00", to: "04:00", min: 25}]
`
	from, to := clock(2, 0), clock(15, 0) // longer than the time between refits
	r := newRig(t, from)
	load := demo.Shop()
	r.source.set("shop", loadOf(func(t time.Time) float64 {
		if !t.Before(clock(9, 0)) && t.Before(clock(9, 45)) {
			return math.NaN()
		}
		return load.At(t)
	}))
	r.start(contract)
	var floors []float64
	for at := from; at.Before(to); at = at.Add(time.Minute) {
		if at.Equal(clock(11, 0)) {
			r.restart()
		}
		r.cycleAt(at)
		floors = append(floors, float64(r.status("shop").Floor))
	}
	r.cycleAt(to.Add(time.Hour))

	w, err := r.History("shop")
	require.NoError(t, err)
	result, err := backtest.Run(t.Context(), w, backtest.Options{Options: evaluate.Options{From: from}})
	require.NoError(t, err)
	assert.Equal(t, floors, result.Floors.Slice(from, to).Values)

	timeline, err := r.Timeline("shop", from, to)
	require.NoError(t, err)
	assert.Equal(t, floors, timeline.Floor.Values)
	assert.Equal(t, int(to.Sub(from)/service.ScoreStep)-1, timeline.Signals[0].Expected.Measured())
}
