package api

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

const defaultHorizon = time.Hour

var defaultQuantiles = []float64{0.5, 0.9, 0.99}

func (c *calls) GetForecast(_ context.Context, r *v1.GetForecastRequest) (*v1.GetForecastResponse, error) {
	if _, err := find(c.service, r.Workload); err != nil {
		return nil, err
	}
	horizon, quantiles := defaultHorizon, defaultQuantiles
	if r.Horizon != nil {
		horizon = r.Horizon.AsDuration()
	}
	if len(r.Quantiles) > 0 {
		quantiles = slices.Compact(slices.Sorted(slices.Values(r.Quantiles)))
	}
	forecasts, err := c.service.Forecast(r.Workload, horizon, quantiles)
	if err != nil {
		return nil, err
	}
	return &v1.GetForecastResponse{Workload: r.Workload, Signals: each(forecasts, forecastMessage)}, nil
}

func forecastMessage(f service.SignalForecast) *v1.SignalForecast {
	message := &v1.SignalForecast{Name: f.Name, Start: stamp(f.Start), Step: durationpb.New(f.Step), Basis: f.Basis.String(), Skill: f.Skill.String()}
	message.Surges = surgeMessages(f)
	for i, q := range f.Quantiles {
		message.Quantiles = append(message.Quantiles, &v1.Quantile{Quantile: q, Values: f.Values[i]})
	}
	return message
}

func surgeMessages(f service.SignalForecast) []*v1.Surge {
	return each(f.Basis.Surges, func(s surge.Summary) *v1.Surge {
		return &v1.Surge{
			Signal: f.Name, Rule: s.Name, OtherReadings: s.Or, NextRun: stamp(s.Next), Height: s.Height,
			Length: durationpb.New(time.Duration(s.Seconds * float64(time.Second))),
			Seen:   int32(s.Seen), Due: int32(s.Due), Dropped: s.Dropped, Text: s.String(),
		}
	})
}

func (c *calls) GetOutlook(_ context.Context, r *v1.GetOutlookRequest) (*v1.GetOutlookResponse, error) {
	if _, err := find(c.service, r.Workload); err != nil {
		return nil, err
	}
	// Without a forecast the outlook would be a day of low floors, which is not what will happen.
	if _, err := c.service.Forecast(r.Workload, time.Second, defaultQuantiles); err != nil {
		return nil, err
	}
	p, err := c.service.Prospect(r.Workload)
	if err != nil {
		return nil, err
	}
	return &v1.GetOutlookResponse{
		Start: stamp(p.Start), Step: durationpb.New(p.Step), Floors: each(p.Floors, func(n int) int32 { return int32(n) }),
		Warnings: each(p.Warnings, func(w schedule.CeilingWarning) *v1.CeilingWarning {
			return &v1.CeilingWarning{At: stamp(w.At), Needed: int32(w.Needed), Shortfall: int32(w.Shortfall), Text: w.String()}
		}),
	}, nil
}
