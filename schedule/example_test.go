package schedule_test

import (
	"fmt"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

func checkout() *schedule.Contract {
	return &schedule.Contract{
		Owner:       "payments",
		Signals:     []schedule.Signal{{Name: "requests", Capacity: 80}},
		Utilization: 0.7, Quantile: 0.98, Warmup: 3 * time.Minute, Lead: 10 * time.Minute,
		Max: 40, Spare: 1,
		Ceilings: []schedule.Ceiling{{Name: "database", PerReplica: 20, Limit: 500}},
		Windows:  []schedule.Window{{Name: "office", From: 8*time.Hour + 30*time.Minute, To: 19 * time.Hour, Min: 10}},
	}
}

func ExampleDecide() {
	in := schedule.Inputs{
		Signals: []schedule.SignalInput{{Knowledge: schedule.Forecasted, Peak: schedule.Peak{Expected: 1420, High: 1810}}},
		Target:  schedule.TargetStatus{Baseline: 3},
	}
	d, _ := schedule.Decide(checkout(), schedule.State{}, in, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC))
	for _, line := range d.Explain() {
		fmt.Println(line)
	}
	// Output:
	// The floor rises from 3 to 25: the ceiling "database" caps the floor at 25: a limit of 500, at 20 a replica.
	// The baseline, the owner's own minimum, is 3.
	// In the next 10m, the signal "requests" should peak at 1,420: 1,420 ÷ (80 a replica × 70%) = 25.36. A bad case (p98) is 1,810: 1,810 ÷ 80 = 22.63. The larger, rounded up, is 26 replicas.
	// With 1 spare, the signal "requests" needs 27 replicas.
	// The window "office" asks for 10 replicas.
	// The ceiling "database" caps the floor at 25: a limit of 500, at 20 a replica.
	// With no cap and no limit on how it moves, the floor would be 27.
}

func ExampleContract_Record() {
	for _, e := range checkout().Record() {
		fmt.Printf("%-8s %s\n", e.Label, e.Text)
	}
	// Output:
	// owner    payments
	// signal   requests: 80 fills a replica
	// sizing   70% utilization, room for p98, 10m ahead, 3m warm-up
	// bounds   min 0, max 40, 1 spare
	// ceiling  database: 25 replicas (500 at 20 each)
	// window   office: at least 10, every day, 08:30 to 19:00 UTC
	// falls    after 5m, by up to 25% every 5m
}
