package evaluate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	follow "github.com/floorcast/floorcast/schedule/demand"
)

// A playback hands a follower the samples of one signal as they become final, and hides the rest.
type playback struct {
	Signal
	follower *follow.Follower
	final    time.Time
}

func newPlayback(s Signal) (*playback, error) {
	p := &playback{Signal: s}
	p.Options.Step = s.Load.Step
	var err error
	p.follower, err = follow.New(p.Options, func(from, to time.Time) (series.Series, error) {
		return p.Load.Slice(p.Load.Start, p.final).Slice(from, to), nil
	})
	if err == nil {
		p.follower.FromFile = s.FromFile
	}
	return p, err
}

// complete returns the end of the last step that is over at t.
func (p *playback) complete(t time.Time) time.Time { return p.Load.Time(p.Load.Index(t)) }

func (p *playback) advance(now time.Time) error {
	p.final = p.complete(now.Add(-p.Settle))
	if err := p.follower.Advance(p.final, p.Load); err != nil {
		return fmt.Errorf("signal %q: %w", p.Name, err)
	}
	return nil
}

func (p *playback) reading(now time.Time) follow.Reading {
	return follow.Reading{Recent: p.Load.Slice(p.final.Add(-follow.RecentSpan), p.complete(now)), Settle: p.Settle}
}

// A variant is the contract, or one with other settings, and the floors that it has set.
type variant struct {
	contract schedule.Contract
	inputs   schedule.Inputs
	updates  bool // it fills in inputs.Signals, which later variants of its quantile share
	state    schedule.State
	floors   []int // for each tick
}

func (v *variant) settings() Settings {
	return Settings{Min: v.inputs.Target.Baseline, Utilization: v.contract.Utilization, Quantile: v.contract.Quantile}
}

// variants returns the contract as it is, and then with each of the settings that a search tries.
func variants(w *Workload, today Autoscaler) []*variant {
	own := Settings{Min: valueOr(w.Contract.Baseline, *today.Min), Utilization: w.Contract.Utilization, Quantile: w.Contract.Quantile}
	all := []Settings{own}
	utilizations := []float64{own.Utilization, 0.6, 0.7, 0.8, 0.9, 1}
	for _, quantile := range []float64{own.Quantile, 0.9, 0.5} {
		for _, utilization := range utilizations {
			for _, minimum := range []int{own.Min, lowestMin(today)} {
				if s := (Settings{Min: minimum, Utilization: utilization, Quantile: quantile}); !slices.Contains(all, s) {
					all = append(all, s)
				}
			}
		}
		utilizations = []float64{0.8, 0.9, 1} // a lower quantile only shows where the median leaves little headroom
	}
	variants := make([]*variant, len(all))
	guards := slices.Repeat([]schedule.Truth{schedule.False}, len(w.Contract.Guards))
	var signals []schedule.SignalInput
	for i, s := range all {
		v := &variant{contract: w.Contract, updates: i == 0 || s.Quantile != all[i-1].Quantile}
		v.contract.Utilization, v.contract.Quantile, v.contract.Cycle = s.Utilization, s.Quantile, w.cycle()
		if v.updates {
			signals = make([]schedule.SignalInput, len(w.Signals))
		}
		v.inputs = schedule.Inputs{Signals: signals, Guards: guards, Target: today.status(s.Min)}
		variants[i] = v
	}
	return variants
}

// status is the autoscaler as a target in shadow mode, with the given baseline.
func (a Autoscaler) status(baseline int) schedule.TargetStatus {
	up := a.Behavior.ScaleUp
	s := schedule.TargetStatus{Baseline: baseline, Floor: baseline, Max: a.Max, Bounded: a.Max < mostReplicas, Fastest: up.Select != SelectMin}
	for _, p := range up.Policies {
		s.ScaleUp = append(s.ScaleUp, schedule.RiseLimit(p))
	}
	if up.Select == SelectDisabled {
		s.ScaleUp = []schedule.RiseLimit{{}}
	}
	return s
}

// A replay is one pass over the period. It forecasts once, and decides for every variant.
type replay struct {
	*Workload
	period    series.Range
	tick      time.Duration
	playbacks []*playback
	scorers   [][]*scorer // for each signal: its own model, and then those that it is compared with
	variants  []*variant  // none without a capacity
	floors    series.Series
	running   *simulation // today's autoscaler under the floors so far, where they depend on its replicas
}

func newReplay(w *Workload, period series.Range, compare []forecast.Model) (*replay, error) {
	r := &replay{Workload: w, period: period, tick: simulationTick(w), scorers: make([][]*scorer, len(w.Signals))}
	for i, s := range w.Signals {
		own, err := forecast.ParseModel(string(s.Options.Model))
		if err != nil {
			return nil, err
		}
		for _, model := range slices.Concat([]forecast.Model{own}, compare) {
			if slices.ContainsFunc(r.scorers[i], func(s *scorer) bool { return s.Options.Model == model }) {
				continue
			}
			s.Options.Model = model
			p, err := newPlayback(s)
			if err != nil {
				return nil, err
			}
			r.scorers[i] = append(r.scorers[i], newScorer(p, w.Contract.Events, period))
		}
		r.playbacks = append(r.playbacks, r.scorers[i][0].playback)
	}
	if w.scales() {
		today := w.Autoscaler.withDefaults(&w.Contract)
		r.variants = variants(w, today)
		if len(r.variants[0].inputs.Target.ScaleUp) > 0 {
			s := newSimulator(newDemand(w, period, r.tick), w.Contract.Warmup, 0)
			r.running = s.begin(s.scalerOf(today), today)
		}
		r.floors = series.Series{Start: period.From, Step: w.step()}
	}
	return r, nil
}

func (r *replay) run(ctx context.Context, progress func(float64)) error {
	for now := r.period.From; now.Before(r.period.To); now = now.Add(r.cycle()) {
		if err := r.advance(now); err != nil {
			return err
		}
		for _, scorers := range r.scorers {
			for _, s := range scorers {
				s.score()
			}
		}
		if r.scales() {
			r.decide(now)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		progress(float64(now.Sub(r.period.From)) / float64(r.period.To.Sub(r.period.From)))
	}
	return nil
}

func (r *replay) advance(now time.Time) error {
	for _, scorers := range r.scorers {
		for _, s := range scorers {
			if err := s.advance(now); err != nil {
				return err
			}
		}
	}
	return nil
}

// decide sets the floors that stand until the next cycle. Where cycles are finer than ticks,
// only the contract itself decides in each.
func (r *replay) decide(now time.Time) {
	until := min(now.Add(r.cycle()).Sub(r.period.From), r.period.To.Sub(r.period.From))
	ticks := int((until + r.tick - 1) / r.tick)
	for i, v := range r.variants {
		if i > 0 && len(v.floors) == ticks {
			break
		}
		if r.running != nil {
			v.inputs.Target.Replicas = r.running.last.replicas
		}
		if v.updates {
			for k, p := range r.playbacks {
				p.follower.Input(&v.inputs.Signals[k], &v.contract, p.reading(now), &v.inputs.Target, now)
			}
		}
		_, v.state = schedule.Decide(&v.contract, v.state, v.inputs, now)
		for len(v.floors) < ticks {
			v.floors = append(v.floors, v.state.Floor)
		}
	}
	if r.running != nil {
		r.running.advance(ticks, r.variants[0].floors)
	}
	for r.floors.End().Sub(r.period.From) < until {
		r.floors.Values = append(r.floors.Values, float64(r.variants[0].state.Floor))
	}
}
