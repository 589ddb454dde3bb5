package main

import (
	"context"
	"errors"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/history"
)

var errCounter = errors.New("the values only rise, as a raw counter's do, where load is a rate; query its rate, as in sum(rate(METRIC[2m]))")

// refuseCounters makes a signal that is a raw counter fail to load, since a verdict on it would mean nothing.
func refuseCounters(workloads []history.Workload) {
	for _, w := range workloads {
		for i, signal := range w.Signals {
			w.Signals[i].Load = func(ctx context.Context) (series.Series, error) {
				s, err := signal.Load(ctx)
				if err == nil && ingest.IsCounter(s) {
					return series.Series{}, errCounter
				}
				return s, err
			}
		}
	}
}
