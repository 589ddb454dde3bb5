package service

import (
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// Limits of a call for a forecast.
const (
	MaxForecastSteps = 100_000
	MaxQuantiles     = 16
)

// outlookEvery is how often the next 24 hours are held against a workload's ceilings.
const outlookEvery = time.Hour

func (st *step) outlookDue() bool {
	return st.role.group != nil && !st.result.Decision.Has(schedule.ReasonNoForecast) &&
		(st.outlookOf != st.role || st.now.Sub(st.outlookAt).Abs() >= outlookEvery)
}

// lookAhead warns of the ceilings that the workload will meet.
func (s *Service) lookAhead(st *step) {
	st.outlookOf, st.outlookAt = st.role, st.now
	old := st.status.Load()
	next := *old
	next.Ceilings = st.prospect(st.result.Status, st.now).Warnings
	next.Problems = slices.DeleteFunc(slices.Clone(old.Problems), func(p Problem) bool { return p.Kind == ProblemCeiling })
	for _, warning := range next.Ceilings {
		next.add(ProblemCeiling, warning.String())
		if !old.Has(ProblemCeiling) {
			s.log.Warn("a ceiling lies ahead", "workload", st.name, "warning", warning.String())
			s.journal.add(store.AuditEntry{At: st.now, Workload: st.name, Kind: AuditCeiling, Cause: warning.String()})
		}
	}
	st.status.Store(&next)
}

func (w *workload) prospect(target schedule.TargetStatus, now time.Time) schedule.Prospect {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cast == nil || w.cast.group == nil {
		return schedule.Prospect{}
	}
	c, ahead := w.cast.contract(), make([]forecast.Forecast, len(w.signals))
	for i, sig := range w.signals {
		ahead[i], _ = schedule.DayAhead(c, sig.tracker, now) // with no forecast it asks for nothing, and the status says why
	}
	return schedule.Outlook(c, ahead, target, now)
}

// Prospect returns a workload's floors for the next 24 hours, if the forecast holds.
func (s *Service) Prospect(workload string) (schedule.Prospect, error) {
	w, err := s.find(workload)
	if err != nil {
		return schedule.Prospect{}, err
	}
	return w.prospect(w.status.Load().TargetStatus, s.clock()), nil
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
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.signals) == 0 {
		return nil, fmt.Errorf("workload %q: %w: it has no history loaded", workload, ErrNotReady)
	}
	step := w.signals[0].options.Step
	if longest := min(forecast.MaxHorizon, MaxForecastSteps*step); horizon <= 0 || horizon > longest {
		return nil, fmt.Errorf("%w: the horizon is %v, and must be above 0 and at most %v", ErrInvalid, horizon, longest)
	}
	forecasts := make([]SignalForecast, len(w.signals))
	for i, sig := range w.signals {
		f := &forecasts[i]
		f.Name = w.cast.contract().Signals[i].Name
		if sig.tracker == nil {
			return nil, fmt.Errorf("workload %q: %w: %s", workload, ErrNotReady, sig.input.Failure)
		}
		if err := sig.forecast(&f.Forecast, series.Align(s.clock(), step), int((horizon+step-1)/step), quantiles); err != nil {
			return nil, fmt.Errorf("workload %q: %w: %w", workload, ErrNotReady, err)
		}
		f.Basis, f.Skill = sig.tracker.Basis(), sig.tracker.Skill()
	}
	return forecasts, nil
}

func (sig *signal) forecast(dst *forecast.Forecast, from time.Time, steps int, quantiles []float64) error {
	through := sig.tracker.Through()
	from = later(from, through)
	provisional := sig.feed.view.Load().members[sig.member].recent.Slice(through, from)
	return sig.tracker.Forecast(dst, forecast.Request{From: from, Steps: steps, Quantiles: quantiles, Provisional: provisional})
}
