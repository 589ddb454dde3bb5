package demo

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Config returns a config with a workload for each generated load. The shop and the queue are
// enforced and the others in shadow mode, on HPAs that only [Targets] has.
func Config() (*config.Config, error) {
	c := &config.Config{Instance: "demo", Sources: map[string]config.Source{"generated": {Custom: source{}}}}
	for _, l := range Loads() {
		w := config.Spec{
			Name: l.Name, Goal: l.About, Warmup: &l.Warmup, Max: l.Max, Price: 0.05,
			Signals: []config.Signal{{Question: config.Question{Query: l.Name}, Capacity: l.Capacity}},
			Target:  &target.Ref{HPA: &target.Object{Namespace: "simulated", Name: l.Name}},
		}
		if l.PerMessage > 0 {
			w.Signals[0].Capacity, w.Signals[0].Queue = 0, &config.Queue{PerMessage: l.PerMessage, MaxWait: l.MaxWait}
		}
		if l.PerMessage > 0 || l.Name == Shop().Name {
			w.Mode = config.Enforce
		}
		c.Specs = append(c.Specs, w)
	}
	return c, c.Prepare()
}

func named(name string) (Load, error) {
	loads := Loads()
	i := slices.IndexFunc(loads, func(l Load) bool { return l.Name == name })
	if i < 0 {
		return Load{}, fmt.Errorf("the demo has no load named %q", name)
	}
	return loads[i], nil
}

// source answers a query with the load of that name.
type source struct{}

func (source) Read(_ context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	l, err := named(query)
	if err != nil {
		return ingest.Result{}, err
	}
	return ingest.Result{Series: []ingest.Labelled{{Series: l.Series(from, to, step)}}}, nil
}

func (source) Settle(string, time.Duration) time.Duration { return 0 }

// Targets stands in for a cluster: each load has an autoscaler in memory.
type Targets struct {
	Now func() time.Time

	opened sync.Map
}

// Open returns the autoscaler of the load that is named like the workload.
func (t *Targets) Open(_ target.Ref, workload string) (schedule.Target, error) {
	l, err := named(workload)
	if err != nil {
		return nil, err
	}
	a, _ := t.opened.LoadOrStore(workload, &autoscaler{load: l, now: func() time.Time { return t.Now() }, minimum: 2})
	return a.(*autoscaler), nil
}

// An autoscaler has the replicas that the load needed a warm-up ago, and at least its minimum.
type autoscaler struct {
	load Load
	now  func() time.Time

	mu      sync.Mutex
	minimum int
	marks   *schedule.Marks
	writes  int
}

func (a *autoscaler) Observe(context.Context) (schedule.Observation, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen := a.load.At(a.now().Add(-a.load.Warmup - time.Minute))
	replicas := min(a.load.Max, max(a.minimum, int(math.Ceil(seen/a.load.Capacity/schedule.DefaultUtilization))))
	return schedule.Observation{
		Min: a.minimum, Max: a.load.Max, Least: 1, Replicas: replicas, Ready: replicas, Marks: a.marks, Version: fmt.Sprint(a.writes),
	}, nil
}

func (a *autoscaler) Apply(_ context.Context, w schedule.Write) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.minimum, a.marks, a.writes = w.Min, w.Marks, a.writes+1
	return nil
}
