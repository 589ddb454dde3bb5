package evaluate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
	follow "github.com/floorcast/floorcast/schedule/demand"
)

// A Workload is what a backtest replays.
type Workload struct {
	Name string
	// Contract is replayed with a decision every Contract.Cycle, which here defaults to the first
	// signal's step. Without Contract.Signals there are no floors, and only forecasts are scored.
	Contract   schedule.Contract
	Signals    []Signal // in the order of Contract.Signals
	Autoscaler Autoscaler
	Live       *Live         // the autoscaler as its target shows it, which Autoscaler already follows; may be nil
	Stated     Autoscaler    // with Live, what Autoscaler was before it followed that
	Assumed    []string      // what the caller took for granted, such as "a warm-up of 3 min"
	Price      float64       // of a replica-hour; 0 for none
	Replicas   series.Series // the real replica count, to check the simulation against; may be empty
	Shares     *Shares       // from [ShareOut]; with none, it has the whole of each shared ceiling
}

// These types of the simulator are part of a [Workload] or a [Result].
type (
	// An Autoscaler describes the reactive autoscaler that a workload has today.
	Autoscaler = simulate.Autoscaler
	// Live is an autoscaler as its target shows it.
	Live = simulate.Live
	// Settings are the knobs of one strategy.
	Settings = simulate.Settings
	// An Outcome is what one strategy cost and risked.
	Outcome = simulate.Outcome
)

// A Signal is the history of one measure of load.
type Signal struct {
	Name     string
	Load     series.Series
	Earlier  series.Series // hourly means from before Load, which only a [Projection] uses; may be empty
	Options  forecast.Options
	Settle   time.Duration // the sample stamped T is final at T + step + Settle, and provisional from T + step
	FromFile bool          // a person chose the samples, so a steady rise is not taken for a raw counter

	Outside  *outside.Source // where its forecasts come from; nil for its own model
	Compared *vintage.Table  // forecasts that are scored beside those, and whose floors are too; may be nil

	withOutliers series.Series // Load as the service would have had it, where those were taken out
}

// Options choose what a backtest covers.
type Options struct {
	// From and To bound the replay; history before From is only learned from. To defaults to the end
	// of the data. From defaults to two weeks before To, but leaves a week, or half the data, to learn from.
	From, To      time.Time
	Compare       []forecast.Model // scored beside each signal's own model
	KeepForecasts bool             // in [SignalResult.Forecasts]
	Progress      func(done float64)
}

// ErrPeriod is wrapped by the error of a period that the data does not cover.
var ErrPeriod = errors.New("cannot replay that period")

// Limits of a replay, far above a year of minutes and a month of seconds.
const (
	longestReplay = 3 * 366 * day
	mostDecisions = 4_000_000
)

func (w *Workload) step() time.Duration { return w.Signals[0].Load.Step }

func (w *Workload) cycle() time.Duration { return cmp.Or(w.Contract.Cycle, w.step()) }

func (w *Workload) scales() bool { return len(w.Contract.Signals) > 0 }

func (w *Workload) location() *time.Location {
	return cmp.Or(w.Contract.Calendar, w.Signals[0].Options.Calendar).Location()
}

// measurable returns the signals with a gap for each sample that cannot be load, as the tracker takes it,
// and for each outlier.
func measurable(signals []Signal) []Signal {
	signals = slices.Clone(signals)
	for i := range signals {
		values := slices.Clone(signals[i].Load.Values)
		for k, v := range values {
			if v < 0 || math.IsInf(v, 0) {
				values[k] = math.NaN()
			}
		}
		signals[i].Load.Values = values
		signals[i].withOutliers, signals[i].Load = signals[i].Load, follow.WithoutOutliers(signals[i].Load)
	}
	return signals
}

// check refuses what cannot be replayed, and returns the period with its defaults, on the first signal's grid.
func (w *Workload) check(o Options) (series.Range, error) {
	if len(w.Signals) == 0 || w.scales() && len(w.Signals) != len(w.Contract.Signals) {
		return series.Range{}, fmt.Errorf("%d signals have history, and the contract has %d", len(w.Signals), len(w.Contract.Signals))
	}
	if w.scales() {
		if err := cmp.Or(w.Contract.Validate(), w.Autoscaler.Validate()); err != nil {
			return series.Range{}, err
		}
	}
	var data series.Range // from when every signal has samples, to when any has
	for i, s := range w.Signals {
		load := s.Load.Trim()
		if len(load.Values) == 0 {
			return data, fmt.Errorf("%w: signal %q has no samples", forecast.ErrShortHistory, s.Name)
		}
		if !s.FromFile && follow.IsCounter(load) {
			return data, follow.ErrCounter
		}
		if err := s.checkCompared(); err != nil {
			return data, err
		}
		if load.Start.After(data.From) {
			data.From = load.Start
		}
		if load.End().After(data.To) {
			data.To = load.End()
		}
		if w.scales() {
			if err := checkCapacity(load, w.Contract.Signals[i]); err != nil {
				return data, err
			}
		}
	}
	return w.period(data, o)
}

func checkCapacity(load series.Series, signal schedule.Signal) error {
	full := signal.FullAt()
	over := 0
	for _, v := range load.Values {
		if v/full > simulate.MostReplicas {
			over++
		}
	}
	if 100*over > load.Measured() { // fewer are wrong samples
		peak := series.Highest(load.Values)
		return fmt.Errorf("a load of %g at a capacity of %g needs over %d replicas: give the capacity in the unit of the load", peak, full, simulate.MostReplicas)
	}
	return nil
}

func (w *Workload) period(data series.Range, o Options) (series.Range, error) {
	grid, stamp := w.Signals[0].Load, func(t time.Time) string { return t.In(w.location()).Format(time.RFC3339) }
	p := series.Range{From: o.From, To: series.Earlier(data.To, cmp.Or(o.To, data.To))}
	if !p.To.After(data.From) || !p.From.Before(data.To) || !p.From.IsZero() && p.From.Before(data.From) {
		return p, fmt.Errorf("%w: the data runs from %s to %s", ErrPeriod, stamp(data.From), stamp(data.To))
	}
	if p.From.IsZero() {
		all := p.To.Sub(data.From)
		if all < 2*forecast.MinHistory {
			return p, fmt.Errorf("%w: there are %s of it, but a backtest needs a day to learn from and a day to replay, and 12 days for a verdict",
				forecast.ErrShortHistory, prose.Span(all))
		}
		p.From = p.To.Add(-min(2*week, max(all-week, all/2)))
	}
	p.From = grid.Time(grid.Index(p.From.Add(-1)) + 1)
	switch length := p.To.Sub(p.From); {
	case length <= 0:
		return p, fmt.Errorf("%w: it starts at %s, which is not before its end at %s", ErrPeriod, stamp(p.From), stamp(p.To))
	case p.From.Sub(data.From) < forecast.MinHistory:
		return p, fmt.Errorf("%w: %s come before %s, but the forecast needs a day; start at %s or later",
			forecast.ErrShortHistory, prose.Span(p.From.Sub(data.From)), stamp(p.From), stamp(data.From.Add(forecast.MinHistory)))
	case length > longestReplay || length/min(w.cycle(), w.step()) > mostDecisions:
		return p, fmt.Errorf("%w: it is over the limit of %s or %d steps; start later", ErrPeriod, prose.Span(longestReplay), mostDecisions)
	case grid.Slice(p.From, p.To).Measured() == 0:
		return p, fmt.Errorf("%w: there are no samples from %s to %s", ErrPeriod, stamp(p.From), stamp(p.To))
	}
	return p, nil
}

func (w *Workload) tick() time.Duration { return simulate.Tick(w.step(), w.Contract.Warmup) }

// load returns the load of a span, in full replicas.
func (w *Workload) load(span series.Range, tick time.Duration) *simulate.Load {
	samples := make([]series.Series, len(w.Signals))
	for i, s := range w.Signals {
		samples[i] = s.Load
	}
	return simulate.NewLoad(w.Contract.Signals, samples, span, tick)
}

func (w *Workload) simulator(span series.Range) *simulate.Simulator {
	return simulate.New(w.load(span, w.tick()), w.Contract.Warmup)
}

// NewSimulation returns the simulation of a workload that has a capacity.
func NewSimulation(w *Workload, span series.Range) *simulate.Simulation {
	return simulate.NewSimulation(&w.Contract, w.load(span, w.tick()))
}
