package demand

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/schedule"
)

// badCaseFrom is the lowest quantile that shows a surge at its bad case, and wherever it may fall.
const badCaseFrom = 0.95

// runs returns the runs of remembered surges that may be under way between now and a time.
func (p *plan) runs(until time.Time) []surge.Run {
	if memory := p.forecaster.Surges(); len(memory.Rules) > 0 {
		return slices.Collect(memory.Runs(p.recent, p.now, until))
	}
	return nil
}

// foresee raises the load to plan for to the onset of each remembered surge. The tallest within the
// lead becomes a need of its own, so that no setting or fallback can trade it away.
func (p *plan) foresee() {
	leadEnd := timeOf(&p.live, p.leadSteps)
	for _, run := range p.runs(p.live.Series(0).End()) {
		raise(p.live.Series(0), run.Onset, run.Expected)
		raise(p.live.Series(1), run.Onset, run.High)
		if run.Onset.From.Before(leadEnd) && run.Onset.To.After(p.now) && run.High > p.in.Surge.High {
			p.in.Surge = schedule.Surge{Peak: schedule.Peak{Expected: run.Expected, High: run.High}, Rule: run.Rule.String(), Start: run.Start}
		}
	}
}

const (
	// A uniform surge bounds the forecast, but not below surgeHeadroom times the usual load or
	// that of the last surgeLately.
	surgeHeadroom = 1.1
	surgeLately   = 15 * time.Minute
)

// capAtSurge bounds the lead by the height of a uniform surge that is due or under way. One that comes
// a little early or late is a huge error to the model, whose bad case is then twice the surge.
func (p *plan) capAtSurge() {
	var high float64
	for _, run := range p.runs(timeOf(&p.live, p.leadSteps)) {
		if !run.Rule.Uniform() {
			return
		}
		high = max(high, run.High)
	}
	if high == 0 {
		return
	}
	for _, v := range p.recent.Tail(max(surgeLately, p.recent.Step)).Values {
		if measured(v) {
			high = max(high, surgeHeadroom*v)
		}
	}
	for n := range p.leadSteps {
		limit := max(high, surgeHeadroom*at(&p.ordinary, n).Expected)
		p.live.Values[0][n], p.live.Values[1][n] = min(limit, p.live.Values[0][n]), min(limit, p.live.Values[1][n])
	}
}

// holdSurge keeps the plan at the present load while a remembered surge is under way. After quiet
// weeks the model has forgotten it, and would expect the load to fall back at any moment.
func (p *plan) holdSurge() {
	for _, run := range p.runs(p.now) {
		level := min(latest(p.recent), quantileOf(p.recent.Tail(max(surgeLately, p.recent.Step)).Values, 0.5), run.High)
		if run.Shows(level) {
			rest := series.Range{From: p.now, To: run.Start.Add(run.Rule.Length)}
			raise(p.live.Series(0), rest, level)
			raise(p.live.Series(1), rest, level)
		}
	}
}

// surging returns the bad case of the remembered surges that are under way, or 0.
func (p *plan) surging() (high float64) {
	for _, run := range p.runs(p.now) {
		high = max(high, run.High)
	}
	return high
}

// addSurges raises the median of dst and the quantiles above it to the coming runs that the model does
// not foresee. Where its seasons hold a surge, they have its shape better than a rule does.
func (f *Follower) addSurges(dst *forecast.Forecast, medianOf func() (series.Series, error)) error {
	memory, through := f.forecaster.Surges(), f.forecaster.Through()
	if len(memory.Rules) == 0 {
		return nil
	}
	recent, err := f.history(through.Add(-RecentSpan), through)
	if err != nil {
		return fmt.Errorf("reading history: %w", err)
	}
	medianOf = sync.OnceValues(medianOf)
	for run := range memory.Runs(recent, through, dst.Series(0).End()) {
		if run.Onset.From.Before(through) {
			continue
		}
		median, err := medianOf()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(during(median, run.Onset), run.Shows) {
			continue
		}
		for q, quantile := range dst.Quantiles {
			if quantile >= 0.5 {
				raise(dst.Series(q), run.Usual, run.Mean)
			}
			if quantile >= badCaseFrom {
				raise(dst.Series(q), run.Onset, run.High)
			}
		}
	}
	return nil
}

// during returns the steps of s that overlap r.
func during(s series.Series, r series.Range) []float64 {
	if !r.To.After(r.From) {
		return nil
	}
	return s.Slice(r.From.Add(1-s.Step), r.To).Values
}

// raise lifts each step of s that overlaps r to at least load.
func raise(s series.Series, r series.Range, load float64) {
	values := during(s, r)
	for n := range values {
		values[n] = max(values[n], load)
	}
}
