package demand_test

import (
	"fmt"
	"log"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// The whole path from samples to a floor, as the service and the backtest take it.
func Example() {
	// Two weeks of load, which steps from 150 to 950 at 09:00 each day.
	now := time.Date(2026, 3, 16, 8, 45, 0, 0, time.UTC)
	load := series.Missing(now.AddDate(0, 0, -14), now.Add(time.Hour), 5*time.Minute)
	for i := range load.Values {
		if load.Values[i] = 150; load.Time(i).Hour() >= 9 {
			load.Values[i] = 950
		}
	}
	history := func(from, to time.Time) (series.Series, error) { return load.Slice(from, to), nil }

	contract := &schedule.Contract{
		Signals:     []schedule.Signal{{Name: "requests", Capacity: 100}},
		Utilization: 0.7, Quantile: 0.98, Warmup: 3 * time.Minute, Lead: 10 * time.Minute,
	}
	tracker, err := forecast.NewTracker(forecast.Options{Step: load.Step, Reach: contract.TrackerReach()}, history)
	if err != nil {
		log.Fatal(err)
	}
	follower := demand.Follow(tracker, history)

	in := schedule.Inputs{Signals: make([]schedule.SignalInput, 1), Target: schedule.TargetStatus{Baseline: 2}}
	var state schedule.State
	for range 3 {
		recent := load.Slice(now.Add(-demand.RecentSpan), now)
		if err := follower.Advance(now, recent); err != nil {
			log.Fatal(err)
		}
		follower.Input(&in.Signals[0], contract, demand.Reading{Recent: recent}, &in.Target, now)
		_, state = schedule.Decide(contract, state, in, now)
		fmt.Println(now.Format("15:04"), state.Floor)
		now = now.Add(load.Step)
	}
	// Output:
	// 08:45 3
	// 08:50 3
	// 08:55 14
}
