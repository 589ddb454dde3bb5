package evaluate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// Run backtests one workload. Each floor rests only on samples that were complete when it was set.
// What cannot be replayed is refused before any work, with [ErrPeriod] or [forecast.ErrShortHistory]
// where those are the cause.
func Run(ctx context.Context, w Workload, o Options) (*Result, error) {
	r, err := prepare(&w, o, forVerdict)
	if err != nil {
		return nil, err
	}
	for i := 0; o.KeepForecasts && i < len(r.scorers); i++ {
		r.scorers[i][0].written = vintage.NewBuilder(writtenQuantiles...)
	}
	if err := r.run(ctx, o.Progress); err != nil {
		return nil, err
	}
	result, err := r.result()
	if err != nil {
		return nil, err
	}
	if w.scales() {
		r.compare(result)
		if err := r.compareFile(ctx, result); err != nil {
			return nil, err
		}
	}
	result.Notes = slices.Concat(notes(&w, result), w.sharingNotes(), result.Notes)
	return result, nil
}

// prepare returns the replay of w, from whose signals it takes what cannot be load.
func prepare(w *Workload, o Options, wanted purpose) (*replay, error) {
	w.Signals = measurable(w.Signals)
	period, err := w.check(o)
	if err != nil {
		return nil, err
	}
	return newReplay(w, period, o.Compare, wanted)
}

// result returns how the forecasts did.
func (r *replay) result() (*Result, error) {
	loc := r.location()
	result := &Result{
		Name: r.Name, From: r.period.From.In(loc), To: r.period.To.In(loc), Floors: r.floors,
		Charts: &Charts{Load: byHourOfWeek(r.scorers[0][0].load, 1, loc)},
		Verdict: Verdict{Finding: Unscaled, Headline: "Only the forecast was scored.", Reasons: []string{
			"For a verdict on floors, give the capacity: the load at which one replica is full.",
		}},
	}
	for i, scorers := range r.scorers {
		own := scorers[0]
		signal := SignalResult{Name: own.Name, Steps: len(own.load.Values), Gaps: len(own.load.Values) - own.load.Measured(), Misses: own.misses(loc)}
		if r.scales() {
			signal.Capacity = r.Contract.Signals[i].FullAt()
		}
		for _, s := range scorers {
			signal.Scores = append(signal.Scores, s.scores()...)
		}
		if own.failure != nil && len(own.scores()) == 0 {
			return nil, fmt.Errorf("no forecast could be made in the period: %w", own.failure)
		}
		if err := own.addOutside(&signal); err != nil {
			return nil, err
		}
		result.Signals, result.Notes = append(result.Signals, signal), append(result.Notes, own.outsideNotes()...)
		result.Charts.Forecasts = append(result.Charts.Forecasts, own.chart())
	}
	return result, nil
}

// split returns where the later part begins: it is half the period, in whole days if there are two.
func split(period series.Range) time.Time {
	later := period.To.Sub(period.From) / 2
	if later >= day {
		later = later.Round(day)
	}
	return period.To.Add(-later)
}

func notReplayed(c *schedule.Contract) []string {
	var inputs []string
	for _, g := range c.Guards {
		inputs = append(inputs, fmt.Sprintf("guard %q (taken as false)", g.Name))
	}
	for _, s := range c.Signals {
		if s.Queue != nil {
			inputs = append(inputs, fmt.Sprintf("the backlog of %q (floors follow arrivals alone)", s.Name))
		}
	}
	return append(inputs, "overrides", "rollouts")
}

// notes returns what a reader must know before trusting the result.
func notes(w *Workload, r *Result) []string {
	var notes []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	for _, s := range r.Signals {
		note(s.Gaps > 0, "%s of the %s steps of %q have no sample, and are left out.", prose.Figure(float64(s.Gaps)), prose.Figure(float64(s.Steps)), s.Name)
	}
	for _, s := range w.Signals {
		notes = append(notes, s.doubts(series.Range{From: r.From, To: r.To})...)
	}
	s := r.Scaling
	if s == nil {
		return notes
	}
	now, later := s.Trial(Reactive).Later, r.To.Sub(s.Split)
	note(later < week && r.Verdict.Finding != TooShort, "The figures cover %s, not every day of the week. Three weeks of history would.", prose.Span(later))
	note(w.step() > 5*time.Minute, "Samples are %s apart, which hides the brief surges that catch an autoscaler out. A finer step gives a truer result.", prose.Span(w.step()))
	note(w.Contract.Warmup == 0, "The warm-up is 0, so replicas serve the moment they are asked for. Give the real one: floors exist to cover it.")
	note(now.MinutesAtMax > 0 && s.Trial(Foresight).Later.MinutesShort > 0,
		"Demand is above the maximum of %d for %s. No floor helps with that.", s.Max, prose.Minutes(s.Trial(Foresight).Later.MinutesShort))
	if check := s.Reality; check != nil {
		text := fmt.Sprintf("Today's autoscaler ran %s replicas on average in the simulation, and %s in reality. The mean difference is %s.",
			prose.Figure(check.Simulated), prose.Figure(check.Real), prose.Figure(check.MAE))
		if check.Disagrees() {
			text += " The capacity, the warm-up or the autoscaler is likely described wrongly."
		}
		notes = append(notes, text)
	}
	note(len(w.Replicas.Values) > 0 && s.Reality == nil, "The real replica count has no samples in the period.")
	return notes
}
