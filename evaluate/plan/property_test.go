package plan

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// awkward returns a workload with odd steps, gaps, idle days, late signals and an event at any edge.
func awkward(r *rand.Rand, o Options) evaluate.Workload {
	upTo := func(d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))).Truncate(time.Second) }
	steps := []time.Duration{20 * time.Second, 90 * time.Second, 7 * time.Minute, 25 * time.Minute, time.Hour, 5 * time.Hour, 12 * time.Hour}
	step, length := steps[r.IntN(len(steps))], upTo(5*day)+2*day
	if step >= 5*time.Hour {
		length += upTo(200 * day)
	}
	w := workloadOf(series.Series{Step: step})
	w.Signals, w.Contract.Signals = nil, nil
	for _, name := range []string{"a", "b"}[:1+r.IntN(2)] {
		end := monday.Add(-upTo([]time.Duration{time.Hour, 3 * day}[r.IntN(2)]))
		load := series.Missing(end.Add(-length-3*day), end, step)
		for _, fill := range []float64{math.NaN(), 0} {
			from := load.Start.Add(upTo(length + 3*day))
			odd := series.Range{From: from, To: from.Add(upTo(2 * day))}
			for i := range load.Values {
				if fill != 0 {
					load.Values[i] = 1000 * r.Float64()
				}
				if odd.Contains(load.Time(i)) {
					load.Values[i] = fill
				}
			}
		}
		signal := schedule.Signal{Name: name, Capacity: 100}
		if r.IntN(4) == 0 {
			signal.Queue = &schedule.Queue{PerMessage: 10 * time.Millisecond, MaxWait: time.Minute}
		}
		w.Signals, w.Contract.Signals = append(w.Signals, evaluate.Signal{Name: name, Load: load, FromFile: true}), append(w.Contract.Signals, signal)
	}
	from := []time.Time{o.From.Add(-time.Second), o.To.Add(-time.Second), o.From.Add(upTo(day))}[r.IntN(3)]
	w.Contract.Events = []schedule.Event{{Name: "sale", Range: series.Range{From: from, To: from.Add(2*time.Second + upTo(time.Minute)*time.Duration(r.IntN(3)*100))}, Multiplier: 2}}
	w.Autoscaler.Max, w.Contract.Objective = 5+r.IntN(30), schedule.Objective(0.99*float64(r.IntN(2)))
	return w
}

func TestAwkwardHistoryGivesAPlanWithinItsBounds(t *testing.T) {
	const seeds = 8
	var planned int
	for seed := range uint64(seeds) {
		o := over(2)
		w := awkward(rand.New(rand.NewPCG(seed, 1)), o)
		o.Event = NextEvent(w.Contract.Events, "sale", o.From)
		p, err := Of(t.Context(), w, evaluate.Resources{}, o)
		if err != nil {
			require.ErrorIs(t, err, forecast.ErrShortHistory, "seed %d", seed)
			continue
		}
		planned++
		fleet := NewFleet(o)
		fleet.Add(p)
		_, err = json.Marshal(fleet.Finish())
		require.NoError(t, err, "seed %d has a figure that is no number", seed)
		require.GreaterOrEqual(t, p.ReplicaHours, 48.0, "seed %d", seed)
		require.LessOrEqual(t, p.Bad.Peak.Replicas, w.Autoscaler.Max, "seed %d", seed)
	}
	require.Greater(t, planned, seeds/2)
}
