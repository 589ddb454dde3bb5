package service

import (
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

// An outlookKey says when the ceilings were last looked at, and under which limits.
type outlookKey struct {
	at time.Time
	outlookLimits
}

type outlookLimits struct {
	role      *role
	targetMax int
	caps      string // the IDs of the cap overrides
}

func (st *step) limits() outlookLimits {
	l := outlookLimits{role: st.role, targetMax: st.result.Status.Max}
	for _, o := range st.inputs.Overrides {
		if o.Kind == schedule.Cap {
			l.caps += o.ID
		}
	}
	return l
}

// outlookDue reports whether to look ahead now. A warning whose limits have changed does not wait
// for its share of a large fleet's work.
func (s *Service) outlookDue(st *step) bool {
	if st.role.group == nil || st.result.Decision.Has(schedule.ReasonNoForecast) {
		return false
	}
	changed := st.outlook.outlookLimits != st.limits()
	if changed && len(st.kept.Ceilings) > 0 {
		return true
	}
	return (changed || st.now.Sub(st.outlook.at).Abs() >= outlookEvery) && s.outlooks.Add(-1) >= 0
}

// lookAhead warns of the ceilings that the workload will meet.
func (s *Service) lookAhead(st *step) {
	st.outlook = outlookKey{st.now, st.limits()}
	outcome := *st.outcome
	outcome.Ceilings = st.prospect(st.role.contract(), &outcome).Warnings
	if len(st.role.shared()) > 0 {
		s.sharing.setNeeds(st.name, st.prospect(st.role.contract().Unshared(), &outcome))
	}
	if len(outcome.Ceilings)+len(st.kept.Ceilings) == 0 {
		return
	}
	if len(st.kept.Ceilings) == 0 {
		for _, warning := range outcome.Ceilings {
			s.log.Warn("a ceiling lies ahead", "workload", st.name, "warning", warning.String())
			s.writes.add(store.AuditEntry{At: st.now, Workload: st.name, Kind: AuditCeiling, Cause: warning.String()})
		}
	}
	st.kept.Ceilings = outcome.Ceilings
	s.keep(st.workload)
	s.publish(st.workload, &outcome)
}

func (st *step) prospect(c *schedule.Contract, status *Status) schedule.Prospect {
	st.mu.Lock()
	defer st.mu.Unlock()
	sources := make([]forecastSource, len(st.workload.signals))
	for i, sig := range st.workload.signals {
		sources[i] = sig.source()
	}
	return prospect(c, sources, status, st.now)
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
