package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A workload is a load with what its owner has made of it.
type workload struct {
	Load
	config.Spec
}

// workloads are those of the demo. Between them they have one of everything that the dashboard shows.
// The owners of the first two run their autoscalers hotter since they have floors, and so save.
func workloads(now time.Time) []workload {
	sale := now.AddDate(0, 0, 2).Format(time.DateOnly)
	hot := evaluate.Autoscaler{Target: 0.85, Before: simulate.Before{Target: 0.6}}
	usual := evaluate.Autoscaler{Kind: schedule.HPA, Target: schedule.DefaultUtilization}
	return []workload{
		{Shop(), config.Spec{Owner: "storefront", Mode: config.Enforce, Autoscaler: hot, Objective: 0.995}},
		{checkout(), config.Spec{
			Owner: "storefront", Mode: config.Enforce, Autoscaler: hot, Timezone: "America/Sao_Paulo",
			Events:   []config.Event{{Name: "sale", From: sale, To: sale, Multiplier: 3}},
			Ceilings: []config.Ceiling{{Name: "postgres", PerReplica: 20, Limit: 500}},
		}},
		{Batch(), config.Spec{Owner: "data", Mode: config.Enforce, Autoscaler: usual}},
		{Office(), config.Spec{Owner: "workplace", Autoscaler: usual}},
		{Noise(), config.Spec{Owner: "data", Autoscaler: usual}},
	}
}

// Config returns the demo's config as it is at a time. Its HPAs are those that only [Targets] has.
func Config(now time.Time) (*config.Config, error) {
	c := &config.Config{Instance: "demo", Sources: map[string]config.Source{"generated": {Custom: source{}}}}
	for _, w := range workloads(now) {
		l, spec := w.Load, w.Spec
		spec.Name, spec.Goal, spec.Warmup, spec.Max, spec.Price = l.Name, l.About, &l.Warmup, l.Max, 0.05
		spec.Signals = []config.Signal{{Question: config.Question{Query: l.Name}, Capacity: l.Capacity}}
		spec.Target = &target.Ref{HPA: &target.Object{Namespace: "simulated", Name: l.Name}}
		if l.PerMessage > 0 {
			spec.Signals[0].Capacity, spec.Signals[0].Queue = 0, &config.Queue{PerMessage: l.PerMessage, MaxWait: l.MaxWait}
		}
		c.Specs = append(c.Specs, spec)
	}
	return c, c.Prepare()
}

func named(name string) (workload, error) {
	for _, w := range workloads(time.Time{}) {
		if w.Load.Name == name {
			return w, nil
		}
	}
	return workload{}, fmt.Errorf("the demo has no load named %q", name)
}

// source answers a query with the load of that name.
type source struct{}

func (source) Read(_ context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	w, err := named(query)
	if err != nil {
		return ingest.Result{}, err
	}
	return ingest.Result{Series: []ingest.Labelled{{Series: w.Series(from, to, step)}}}, nil
}

func (source) Settle(string, time.Duration) time.Duration { return 0 }
