package service_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

func TestServiceAndBacktestSetIdenticalFloors(t *testing.T) {
	const contract = `
  - name: shop
    signals: [{query: shop, capacity: 20}, {name: jobs, query: jobs, capacity: 25}]
    history: 7d
    max: 50
    mode: enforce
    target: {hpa: {namespace: test, name: shop}}
    autoscaler: {min: 3, target: 0.5, behavior: {scale_up: {policies: [{replicas: 2, period: 1m}]}}}
    warmup: 0s
    windows: [{from: "03:00", to: "04:00", min: 25}]
`
	from, to := clock(2, 0), clock(13, 0) // longer than the time between refits
	r := newRig(t, from)
	load := demo.Shop()
	r.source.set("shop", loadOf(func(t time.Time) float64 {
		if !t.Before(clock(9, 0)) && t.Before(clock(9, 45)) {
			return math.NaN()
		}
		return load.At(t)
	}))
	later := newRig(t, to.Add(time.Hour))
	later.source = r.source
	later.start(strings.Replace(contract, "history: 7d", "history: 8d", 1)) // it holds all that the first fit read
	later.cycle()
	require.NoError(t, later.reload(contract))
	w, err := later.History("shop")
	require.NoError(t, err)
	result, err := backtest.Run(t.Context(), w, backtest.Options{Options: evaluate.Options{From: from, To: to}})
	require.NoError(t, err)

	// The HPA runs the replicas that the simulated one did. With no warm-up, those are the ready ones.
	running := result.Charts.Period.Floors.Ready
	require.Equal(t, time.Minute, running.Step)
	r.start(contract)
	var floors []float64
	ahead := 0
	for at := from; at.Before(to); at = at.Add(time.Minute) {
		if at.Equal(clock(11, 0)) {
			r.restart()
		}
		r.targets.hpa("shop").edit(func(s *hpaState) {
			s.scaleUp, s.replicas = []schedule.RiseLimit{{Replicas: 2, Period: time.Minute}}, int(running.Values[max(0, running.Index(at)-1)])
			ahead = max(ahead, s.replicas-s.min)
		})
		r.cycleAt(at)
		floors = append(floors, float64(r.targets.hpa("shop").get().min))
	}
	require.Greater(t, ahead, 2, "the running replicas must matter")
	assert.Equal(t, floors, result.Floors.Values)

	timeline, err := r.Timeline("shop", from, to)
	require.NoError(t, err)
	assert.Equal(t, floors, timeline.Floor.Values)
	assert.Equal(t, int(to.Sub(from)/service.ScoreStep)-1, timeline.Signals[0].Expected.Measured())
}
