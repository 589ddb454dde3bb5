package api

import (
	"bytes"
	"context"
	"math"
	"slices"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/history"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

func (c *calls) GetPlan(ctx context.Context, r *v1.GetPlanRequest) (*v1.GetPlanResponse, error) {
	o, err := planOptions(r)
	if err != nil {
		return nil, err
	}
	p, err := c.backtests.Plan(ctx, r.Workloads, o)
	if err != nil {
		return nil, err
	}
	var figures bytes.Buffer
	if err := (report.Plan{Plan: p}).JSON(&figures); err != nil {
		return nil, err
	}
	response := &v1.GetPlanResponse{From: stamp(p.From), To: stamp(p.To), Headline: report.Plan{Plan: p}.Headline(), Result: &structpb.Struct{}}
	return response, response.Result.UnmarshalJSON(figures.Bytes())
}

func planOptions(r *v1.GetPlanRequest) (o backtest.PlanOptions, err error) {
	o.Request = plan.Request{Horizon: r.Horizon.AsDuration(), Growth: r.Growth, Event: r.Event}
	if r.CommitPrice != "" {
		if o.Commit, err = plan.ParseCommitPrice(r.CommitPrice); err != nil {
			return o, invalidf("commitPrice: %v", err)
		}
	}
	if r.Objective != "" {
		if o.Objective, err = schedule.ParseObjective(r.Objective); err != nil {
			return o, invalidf("objective: %v", err)
		}
	}
	if o.Capacity = r.Capacity; !(o.Capacity >= 0 && o.Capacity <= math.MaxFloat64) {
		return o, invalidf("capacity is %v; give the load at which one replica is full", o.Capacity)
	}
	return o, o.Validate()
}

// Plan plans the named workloads, or else all, on one core and in turns with the backtests.
func (b *Backtests) Plan(ctx context.Context, names []string, o backtest.PlanOptions) (*plan.Plan, error) {
	if !b.admitted.TryAcquire(1) {
		return nil, ErrBusy
	}
	defer b.admitted.Release(1)
	workloads, err := b.planned(names)
	if err != nil {
		return nil, err
	}
	o.Targets, o.Now, o.Cores, o.Turn = b.service.Targets(), b.service.Now(), 1, b.running
	p, err := backtest.Plan(ctx, workloads, o)
	if err == nil && len(p.Workloads) == 0 {
		return nil, p.Failures[0]
	}
	return p, err
}

// planned returns the named workloads, or else all that are in the config.
func (b *Backtests) planned(names []string) (workloads []history.Workload, err error) {
	all := len(names) == 0
	if all {
		for _, st := range b.service.Statuses() {
			names = append(names, st.Name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch w, err := b.service.HistorySince(name, b.service.Now().Add(-config.DefaultRetention)); {
		case err == nil:
			workloads = append(workloads, w)
		case !all:
			return nil, err
		}
	}
	return workloads, nil
}
