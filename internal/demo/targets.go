package demo

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Targets stands in for a cluster: each load has an autoscaler in memory.
type Targets struct {
	Now func() time.Time

	opened sync.Map
}

// Open returns the autoscaler of the load that is named like the workload.
func (t *Targets) Open(_ target.Ref, name string) (schedule.Target, error) {
	w, err := named(name)
	if err != nil {
		return nil, err
	}
	a, _ := t.opened.LoadOrStore(name, &autoscaler{load: w.Load, target: w.Autoscaler.Target, now: t.Now, minima: []minimum{{replicas: baseline}}})
	return a.(*autoscaler), nil
}

const (
	baseline      = 2
	stabilization = 5 * time.Minute
)

// An autoscaler is a plain HPA. It sees the load a minute late and scales down after five, and a
// replica is ready a warm-up after it was asked for.
type autoscaler struct {
	load   Load
	target float64
	now    func() time.Time

	mu     sync.Mutex
	minima []minimum // the latest last; enough to cover a warm-up
	marks  *schedule.Marks
	writes int
}

type minimum struct {
	since    time.Time
	replicas int
}

// replicas returns how many were asked for at a time.
func (a *autoscaler) replicas(at time.Time) int {
	least, load := a.minima[0].replicas, 0.0
	for _, m := range a.minima {
		if !m.since.After(at) {
			least = m.replicas
		}
	}
	for ago := time.Minute; ago <= stabilization; ago += time.Minute {
		load = max(load, a.load.At(at.Add(-ago)))
	}
	return min(a.load.Max, max(least, int(math.Ceil(load/a.load.Capacity/a.target))))
}

func (a *autoscaler) Observe(context.Context) (schedule.Observation, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now()
	o := schedule.Observation{
		Min: a.minima[len(a.minima)-1].replicas, Max: a.load.Max, Least: 1, Replicas: a.replicas(now), Marks: a.marks, Version: fmt.Sprint(a.writes),
	}
	o.Ready = o.Replicas
	for ago := time.Minute; ago <= a.load.Warmup; ago += time.Minute {
		o.Ready = min(o.Ready, a.replicas(now.Add(-ago)))
	}
	return o, nil
}

func (a *autoscaler) Apply(_ context.Context, w schedule.Write) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now()
	for len(a.minima) > 1 && now.Sub(a.minima[1].since) > a.load.Warmup {
		a.minima = slices.Delete(a.minima, 0, 1)
	}
	a.minima, a.marks, a.writes = append(a.minima, minimum{now.Truncate(time.Minute), w.Min}), w.Marks, a.writes+1
	return nil
}
