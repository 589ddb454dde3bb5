package backtest

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/ordered"
)

// Charted is how many workloads of a fleet keep their charts: those that gain most.
const Charted = 20

// Fleet backtests workloads on all cores, and those that share ceilings together. A workload that fails is
// listed in the report, and stops no other.
// each is given every result in the order of workloads, before its floors and forecasts are dropped.
// o.Progress is given the share of the whole fleet that is done, from several goroutines.
func Fleet(ctx context.Context, workloads []history.Workload, o Options, each func(*evaluate.Result) error) (report.Report, error) {
	var (
		all      report.Report
		charted  []*evaluate.Result
		members  = sharers(workloads)
		progress = fleetProgress{report: o.Progress, workloads: len(members) + len(workloads)}
	)
	shares, err := shareOut(ctx, members, o, &progress)
	if err != nil {
		return all, err
	}
	err = ordered.Each(ctx, workloads, runtime.GOMAXPROCS(0), func(ctx context.Context, w history.Workload) (*evaluate.Result, error) {
		own := o
		own.Progress, own.shares = progress.ofOne(), shares[w.Name]
		defer own.Progress(1)
		return Run(ctx, w, own)
	}, func(w history.Workload, result *evaluate.Result, err error) error {
		if err != nil {
			all.Failures = append(all.Failures, report.Failure{Name: w.Name, Error: err.Error()})
			return nil
		}
		if err := each(result); err != nil {
			return err
		}
		result.Floors = series.Series{}
		for i := range result.Signals {
			result.Signals[i].Forecasts = nil
		}
		all.Results, charted = append(all.Results, result), keepCharts(append(charted, result))
		return nil
	})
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
