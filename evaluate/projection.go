package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
	follow "github.com/floorcast/floorcast/schedule/demand"
)

// projectedCycle is the least time between the decisions of a [Projection], as in [schedule.Outlook],
// and the finest step that it forecasts. Its load keeps each minute.
const projectedCycle = 5 * time.Minute

// A Projection is a workload's coming months, minute by minute. To forecast afresh at each of those
// minutes would take far too long. So the last two weeks are replayed once, and their load and
// their forecasts are then repeated, stretched to follow the long-range forecast. That keeps the
// real noise, and the real errors of the forecasts from which floors are set.
type Projection struct {
	Models  []*longrange.Model // for each signal
	Assumed []string           // each to follow "Assumed:"

	workload   *Workload
	autoscaler Autoscaler // with its defaults
	tape       *tape
	tuning     schedule.Tuning
	end        time.Time // of the history
	patterns   []pattern // for each signal, as are the futures
	futures    []future
}

// Project returns the projection of a workload that has a capacity. It reads no sample after the start
// of the span. A growth that is not nil is a share for each month, and replaces the trend.
func Project(ctx context.Context, w Workload, span series.Range, growth *float64) (*Projection, error) {
	if i := slices.IndexFunc(w.Signals, func(s Signal) bool { return len(s.Load.Values) == 0 }); i >= 0 {
		return nil, fmt.Errorf("%w: signal %q has no samples", forecast.ErrShortHistory, w.Signals[i].Name)
	}
	w = *w.until(span.From)
	w.Signals = coarsened(measurable(w.Signals), time.Minute, series.Series.Means)
	for i := range w.Signals {
		w.Signals[i].Outside = nil // those forecasts do not reach so far
	}
	data := series.Range{To: span.From} // of all signals
	for _, s := range w.Signals {
		if load := s.Load.Trim(); len(load.Values) > 0 {
			data.From = series.Later(load.Start, data.From)
			data.To = series.Earlier(load.End(), data.To)
		} else {
			data.From = span.From
		}
	}
	if length := max(0, data.To.Sub(data.From)); length < 2*forecast.MinHistory {
		return nil, fmt.Errorf("%w: there are %s of it, but a plan needs two days, and four weeks for a trend", forecast.ErrShortHistory, prose.Span(length))
	}
	if span.From.Sub(data.To) > schedule.StaleLimit {
		return nil, fmt.Errorf("%w: its history ends at %s, over a week before the plan starts; mend its source, or start the plan earlier",
			ErrPeriod, data.To.In(w.location()).Format(time.RFC3339))
	}
	w = *w.until(data.To)
	if _, err := w.check(Options{}); err != nil {
		return nil, err
	}
	p := &Projection{Assumed: w.assumed(), workload: &w, autoscaler: w.Autoscaler.WithDefaults(&w.Contract), end: data.To}
	past := series.Range{From: data.To.Add(-patternSpan(data.To.Sub(data.From))), To: data.To}
	if err := p.record(ctx, past.From); err != nil {
		return nil, err
	}
	for k, s := range coarsened(w.Signals, projectedCycle, series.Series.Means) {
		s.Load = s.Load.Trim()
		model, err := longrange.Fit(s.Options, s.Earlier, s.Load)
		if err != nil {
			return nil, err
		}
		usual := model.Median(s.Load.Time(s.Load.Index(past.From)), s.Load.Step, int(past.To.Sub(past.From)/s.Load.Step)+2)
		p.patterns = append(p.patterns, newPattern(w.Signals[k], usual, past))
		if growth != nil {
			model = model.WithGrowth(*growth)
		}
		median, err := s.far(model, w.Contract.Events, span.To.Add(2*day))
		if err != nil {
			return nil, fmt.Errorf("signal %q: %w", s.Name, err)
		}
		p.Models, p.futures = append(p.Models, model), append(p.futures, p.patterns[k].along(median, p.end))
	}
	return p, nil
}

// coarsened returns the signals with a step of at least the given one, whose samples merge makes.
func coarsened(signals []Signal, step time.Duration, merge func(series.Series, series.Range, time.Duration) series.Series) []Signal {
	signals = slices.Clone(signals)
	for k, s := range signals {
		if s.Load.Step < step {
			whole := series.Range{From: series.Align(s.Load.Start, step), To: series.Align(s.Load.End(), step)}
			signals[k].Load, signals[k].withOutliers = merge(s.Load, whole, step), series.Series{}
		}
	}
	return signals
}

// record replays the forecasts from a time to the end of the history, and tunes any objective there.
func (p *Projection) record(ctx context.Context, from time.Time) error {
	coarse := *p.workload
	c := &coarse.Contract
	c.Cycle = max(coarse.cycle(), projectedCycle)
	c.Lead = max(c.Lead, min(c.Warmup+c.Cycle, schedule.MaxLead))
	firstBlock := coarse.firstBlock(coarse.final(p.end))
	if c.Objective != 0 {
		from = series.Earlier(firstBlock.Add(-runIn), from)
	}
	merge := series.Series.Peaks // which is what a margin is added to; means would cost noisy load up to a sixth too little
	if c.SizedByHand() {
		merge = series.Series.Means
	}
	recent := slices.Clone(coarse.Signals)
	for i, s := range recent { // older history would only be searched for rare surges, which the far forecast has
		recent[i].Load = s.Load.Slice(from.Add(-cmp.Or(s.Options.Window, forecast.DefaultWindow)), p.end)
		recent[i].withOutliers = s.withOutliers.Slice(recent[i].Load.Start, p.end)
	}
	playbacks, err := newPlaybacks(coarsened(recent, projectedCycle, merge))
	if err != nil {
		return err
	}
	p.tape = newTape(&coarse, playbacks, from)
	p.tape.contract = *c // it serves one sizing only, which may then be by hand
	err = p.tape.record(ctx, p.end)
	p.tape.playbacks = nil
	if err == nil && c.Objective != 0 {
		p.tuning = (&ladder{workload: &coarse, tape: p.tape, autoscaler: p.autoscaler, start: firstBlock}).tunings(c.Objective)(p.end)
	}
	return err
}

// far returns the median load from the last sample up to a time, with surges and events.
func (s Signal) far(model *longrange.Model, events []schedule.Event, to time.Time) (series.Series, error) {
	s.Options.Step = s.Load.Step
	follower, err := follow.Fit(s.Options, s.Load)
	if err != nil {
		return series.Series{}, err
	}
	follower.FromFile = s.FromFile
	var f forecast.Forecast
	r := forecast.Request{From: s.Load.End(), Steps: int(to.Sub(s.Load.End())/s.Load.Step) + 1, Quantiles: []float64{0.5}}
	if err := follower.ForecastFar(&f, model, events, r); err != nil {
		return series.Series{}, err
	}
	return f.Series(0), nil
}

// Tuning returns what the objective is tuned to at the end of the history. A projection keeps that margin.
func (p *Projection) Tuning() schedule.Tuning { return p.tuning }

// Baseline returns the fewest replicas that the owner allows.
func (p *Projection) Baseline() int {
	return max(p.workload.Contract.Min, p.autoscaler.Baseline(&p.workload.Contract))
}

// Limits returns the autoscaler's maximum and each of the contract's caps, but for shared ceilings.
func (p *Projection) Limits() []schedule.Reason {
	target := p.autoscaler.Status(0)
	return p.workload.Contract.Unshared().Limits(&target, nil)
}

// A Case is one way in which a span of a projection may go.
type Case struct {
	series.Range
	Quantile float64 // of the level of load
	Uncapped bool    // with every limit lifted
	Exact    bool    // with a decision in each of the workload's own cycles, which is slower
}

// A Trajectory is the replicas that are paid for, and the floor, in each minute of a span.
type Trajectory struct{ Replicas, Floors []int }

// Run returns the trajectory of a case.
func (p *Projection) Run(c Case) Trajectory {
	loads, levels := make([]series.Series, len(p.futures)), make([]series.Series, len(p.futures))
	for k, f := range p.futures {
		levels[k] = series.Missing(c.From, c.To, time.Hour)
		for h := range levels[k].Values {
			levels[k].Values[h] = p.Models[k].LevelFactor(c.Quantile, levels[k].Time(h))
		}
		loads[k] = series.Missing(c.From, c.To, time.Minute)
		first := f.median.Index(c.From)
		for i := range loads[k].Values {
			loads[k].Values[i] = f.load(first+i) * levels[k].Values[i/60]
		}
	}
	return p.steer(c, p.futures, loads, func(signal, minute int) float64 { return levels[signal].Values[minute/60] })
}

// Hindsight returns the trajectory of a span of the history, under the load that really came. It
// reports false if over a tenth of that is missing.
func (p *Projection) Hindsight(span series.Range) (Trajectory, bool) {
	futures, loads := make([]future, len(p.patterns)), make([]series.Series, len(p.patterns))
	for k, s := range p.workload.Signals {
		if s.Load.Slice(span.From, span.To).MeasuredTime().Hours() < leastCounted*span.To.Sub(span.From).Hours() {
			return Trajectory{}, false
		}
		weeks := p.end.Sub(span.From)/week + 1
		futures[k], loads[k] = p.patterns[k].along(s.Load, p.end.Add(-weeks*week)), withNoise(s.Load, span)
	}
	return p.steer(Case{Range: span}, futures, loads, func(int, int) float64 { return 1 }), true
}

// steer runs the autoscaler over the loads, under the floors of the tape as it is stretched to the futures.
func (p *Projection) steer(c Case, futures []future, loads []series.Series, level func(signal, minute int) float64) Trajectory {
	w, a := *p.workload, p.autoscaler
	if w.Contract.Cycle = w.tapeCycle(); !c.Exact {
		w.Contract = p.tape.contract
	}
	if c.Uncapped {
		w.Contract.Max, w.Contract.Ceilings, a.Max = 0, nil, simulate.MostReplicas
	}
	first := w.align(c.From, w.Contract.Cycle)
	w.Signals = slices.Clone(w.Signals)
	for k := range w.Signals {
		w.Signals[k].Load = loads[k]
	}
	s := simulate.New(w.load(c.Range, time.Minute), w.Contract.Warmup)
	d, run := newDecider(w.Contract, a), s.Begin(a)
	d.inputs.Tuning, d.floors = p.tuning, make([]int, 0, len(s.Total))
	lead := max(1, s.Ticks(w.Contract.Lead))
	for now := first; len(d.floors) < len(s.Total); now = now.Add(w.Contract.Cycle) {
		minute := max(0, futures[0].median.Index(now))
		p.tape.play(d.inputs.Signals, p.tape.decisionAt(futures[0].pattern.time(minute)))
		event := schedule.During(w.Contract.Events, now, now.Add(w.Contract.Lead))
		for k, f := range futures {
			in := &d.inputs.Signals[k]
			f.stretch(in, minute, lead, level(k, len(d.floors)))
			if event { // as the follower has it: an event is covered at its bad case, whatever the margin
				in.Estimate.Foreseen = math.Max(in.Estimate.Foreseen, in.Estimate.High)
			}
		}
		d.decide(now, min(len(s.Total), s.Ticks(now.Add(w.Contract.Cycle).Sub(s.Start))), run)
	}
	return Trajectory{s.Replicas, d.floors}
}
