package backtest

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/history"
)

// Charted is how many workloads of a fleet keep their charts: those that gain most.
const Charted = 20

// Fleet backtests workloads on all cores. A workload that fails is listed in the report, and stops
// no other. each is given every result in the order of workloads, before its floors and forecasts are dropped.
// o.Progress is given the share of the whole fleet that is done, from several goroutines.
func Fleet(ctx context.Context, workloads []history.Workload, o Options, each func(*evaluate.Result) error) (report.Report, error) {
	type outcome struct {
		name   string
		result *evaluate.Result
		err    error
	}
	group, ctx := errgroup.WithContext(ctx)
	cores := runtime.GOMAXPROCS(0)
	// A slow workload lets only so many later ones finish and wait, which bounds the memory.
	ordered, running := make(chan chan outcome, 2*cores), make(chan struct{}, cores)
	progress := fleetProgress{report: o.Progress, workloads: len(workloads)}
	group.Go(func() error {
		defer close(ordered)
		for _, w := range workloads {
			done := make(chan outcome, 1)
			select {
			case ordered <- done:
			case <-ctx.Done():
				return ctx.Err()
			}
			running <- struct{}{}
			group.Go(func() error {
				own := o
				own.Progress = progress.ofOne()
				result, err := Run(ctx, w, own)
				own.Progress(1)
				<-running
				done <- outcome{w.Name, result, err}
				return nil
			})
		}
		return nil
	})

	var all report.Report
	group.Go(func() error {
		var charted []*evaluate.Result
		for done := range ordered {
			switch next := <-done; {
			case ctx.Err() != nil:
				return ctx.Err()
			case next.err != nil:
				all.Failures = append(all.Failures, report.Failure{Name: next.name, Error: next.err.Error()})
			default:
				if err := each(next.result); err != nil {
					return err
				}
				next.result.Floors = series.Series{}
				for i := range next.result.Signals {
					next.result.Signals[i].Forecasts = nil
				}
				all.Results, charted = append(all.Results, next.result), keepCharts(append(charted, next.result))
			}
		}
		return nil
	})
	err := group.Wait()
	slices.SortStableFunc(all.Results, evaluate.ByGain)
	return all, err
}

func keepCharts(charted []*evaluate.Result) []*evaluate.Result {
	if len(charted) <= Charted {
		return charted
	}
	slices.SortStableFunc(charted, evaluate.ByGain)
	charted[Charted].Charts = nil
	return charted[:Charted]
}

// fleetProgress adds up the progress of workloads, in per cent of one.
type fleetProgress struct {
	report    func(float64)
	workloads int
	done      atomic.Int64
}

func (p *fleetProgress) ofOne() func(float64) {
	var counted int64
	return func(share float64) {
		if now := int64(100 * share); now > counted && p.report != nil {
			p.report(float64(p.done.Add(now-counted)) / float64(100*p.workloads))
			counted = now
		}
	}
}
