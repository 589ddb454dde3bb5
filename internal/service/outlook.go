package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// Limits of a call for a forecast.
const (
	MaxForecastSteps = 100_000
	MaxQuantiles     = 16
)

// outlookEvery is how often the next 24 hours are held against a workload's ceilings.
const outlookEvery = time.Hour

// An outlook says when a workload's ceilings were last looked at, and under which limits.
type outlook struct {
	at      time.Time
	limits  outlookLimits
	present outlookLimits // as the latest step found them; zero if it had no forecast
}

type outlookLimits struct {
	role      *role
	targetMax int
	caps      string // the IDs of the cap overrides
}

func (st *step) limits() outlookLimits {
	if st.role.group == nil || st.result.Decision.Has(schedule.ReasonNoForecast) {
		return outlookLimits{}
	}
	l := outlookLimits{role: st.role, targetMax: st.result.Status.Max}
	for _, o := range st.inputs.Overrides {
		if o.Kind == schedule.Cap {
			l.caps += o.ID
		}
	}
	return l
}

// lookAheadAll looks ahead for the workloads that are due and in no step. An outlook costs as much as
// a hundred decisions, so it comes after the floors.
func (s *Service) lookAheadAll(ctx context.Context) {
	for _, w := range s.workloads() {
		if w.turn.TryAcquire(1) {
			s.lookAheadIfDue(ctx, w)
			w.turn.Release(1)
		}
	}
	s.warnOfTotals(s.now())
	_ = s.flush() // it logs its own failure, and keeps everything for the next try
}

// lookAheadIfDue needs the workload's turn. A warning whose limits have changed does not wait for its
// share of a large fleet's work.
func (s *Service) lookAheadIfDue(ctx context.Context, w *workload) {
	o := &w.outlook
	if o.present.role != w.role.Load() || w.removed.Load() {
		return
	}
	changed := o.limits != o.present
	if changed && len(w.kept.Ceilings) > 0 || (changed || s.now().Sub(o.at).Abs() >= outlookEvery) && s.outlooks.Add(-1) >= 0 {
		_ = holding(ctx, s.computing, func() { s.lookAhead(w) }) // it fails only when the service stops
	}
}

// lookAhead warns of the ceilings that the workload will meet.
func (s *Service) lookAhead(w *workload) {
	defer s.survive("a bug stopped a workload's outlook", w)
	r, now, outcome := w.outlook.present.role, s.now(), *w.outcome
	w.outlook.at, w.outlook.limits = now, w.outlook.present
	outcome.Ceilings = w.prospect(r.contract(), &outcome, now).Warnings
	if len(r.shared()) > 0 {
		s.sharing.setNeeds(w.name, w.prospect(r.contract().Unshared(), &outcome, now))
	}
	if len(outcome.Ceilings)+len(w.kept.Ceilings) == 0 {
		return
	}
	if len(w.kept.Ceilings) == 0 {
		for _, warning := range outcome.Ceilings {
			s.log.Warn("a ceiling lies ahead", "workload", w.name, "warning", warning.String())
			s.writes.add(store.AuditEntry{At: now, Workload: w.name, Kind: AuditCeiling, Cause: warning.String()})
		}
	}
	w.kept.Ceilings = outcome.Ceilings
	s.keep(w)
	s.publish(w, &outcome)
}

func (w *workload) prospect(c *schedule.Contract, status *Status, now time.Time) schedule.Prospect {
	w.mu.Lock()
	defer w.mu.Unlock()
	sources := make([]forecastSource, len(w.signals))
	for i, sig := range w.signals {
		sources[i] = sig.source()
	}
	return prospect(c, sources, status, now)
}

func prospect(c *schedule.Contract, sources []forecastSource, st *Status, now time.Time) schedule.Prospect {
	ahead := make([]schedule.DayAhead, len(sources))
	for i, source := range sources {
		ahead[i] = source.DayAhead(c, source.reading, now)
	}
	target := st.TargetStatus
	target.Take(st.Minimum, st.Decision.At)
	return schedule.Outlook(c, ahead, st.state, st.Overrides, target, now)
}

// A forecastSource is all that it takes to forecast a signal.
type forecastSource struct {
	*demand.Follower
	reading demand.Reading
}

func (sig *signal) source() forecastSource { return forecastSource{sig.follower, sig.reading()} }

func (f forecastSource) forecast(dst *forecast.Forecast, c *schedule.Contract, now time.Time, steps int, quantiles []float64) error {
	through := f.Forecaster().Through()
	from := series.Later(series.Align(now, f.Forecaster().Step()), through)
	return f.Forecast(dst, c.Events, forecast.Request{From: from, Now: now, Steps: steps, Quantiles: quantiles, Provisional: f.reading.Recent.Slice(through, from)})
}

// forecastSources returns a copy of each signal's follower. A long forecast reads history, and must
// not keep the workload's next decision waiting meanwhile.
func (w *workload) forecastSources() (*schedule.Contract, []forecastSource, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.signals) == 0 {
		return nil, nil, fmt.Errorf("workload %q: %w: it has no history loaded", w.name, ErrNotReady)
	}
	sources := make([]forecastSource, len(w.signals))
	for i, sig := range w.signals {
		if sources[i] = sig.source(); sig.follower == nil {
			return nil, nil, fmt.Errorf("workload %q: %w: %s", w.name, ErrNotReady, sources[i].reading.Failure)
		}
		var err error
		if sources[i].Follower, err = sig.follower.Clone(); err != nil {
			return nil, nil, err
		}
	}
	return w.signalsFor.contract(), sources, nil
}

// Prospect returns a workload's floors for the next 24 hours, if the forecast holds.
func (s *Service) Prospect(workload string) (schedule.Prospect, error) {
	w, err := s.find(workload)
	if err != nil {
		return schedule.Prospect{}, err
	}
	c, sources, err := w.forecastSources()
	if err != nil {
		return schedule.Prospect{}, err
	}
	return prospect(c, sources, w.status.Load(), s.clock()), nil
}

// A SignalForecast is the forecast of one signal, and what it rests on.
type SignalForecast struct {
	Name string
	forecast.Forecast
	Basis forecast.Basis
	Skill forecast.Skill
}

// Forecast returns quantiles of each of a workload's signals, from the step that holds the present.
func (s *Service) Forecast(workload string, horizon time.Duration, quantiles []float64) ([]SignalForecast, error) {
	w, err := s.find(workload)
	if err != nil {
		return nil, err
	}
	if len(quantiles) == 0 || len(quantiles) > MaxQuantiles || slices.ContainsFunc(quantiles, func(q float64) bool { return !(q > 0 && q < 1) }) {
		return nil, fmt.Errorf("%w: give from 1 to %d quantiles, each between 0 and 1", ErrInvalid, MaxQuantiles)
	}
	c, sources, err := w.forecastSources()
	if err != nil {
		return nil, err
	}
	step := sources[0].Forecaster().Step()
	if longest := min(forecast.MaxHorizon, MaxForecastSteps*step); horizon <= 0 || horizon > longest {
		return nil, fmt.Errorf("%w: the horizon is %v, and must be above 0 and at most %v", ErrInvalid, horizon, longest)
	}
	forecasts := make([]SignalForecast, len(sources))
	for i, source := range sources {
		f := &forecasts[i]
		if err := source.forecast(&f.Forecast, c, s.clock(), int((horizon+step-1)/step), quantiles); err != nil {
			return nil, fmt.Errorf("workload %q: %w: %w", workload, ErrNotReady, err)
		}
		f.Name, f.Basis, f.Skill = c.Signals[i].Name, source.Forecaster().Basis(), source.Forecaster().Skill()
	}
	return forecasts, nil
}
