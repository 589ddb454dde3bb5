package evaluate

import (
	"context"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A tape is what each decision of a span knew of the signals, had no sizing been set by hand. That
// does not depend on the margin or the autoscaler's target, so forecasts are made once for them all.
type tape struct {
	contract schedule.Contract
	target   schedule.TargetStatus // only its scale-up limits count, for how far a forecast looks
	start    time.Time
	frames   []frame // for each decision, one for each signal
	input    schedule.SignalInput
}

// A frame is a signal's input to one decision. Most need only their estimate, and a year has half a million.
type frame struct {
	knowledge schedule.Knowledge
	estimate  schedule.Estimate
	whole     *schedule.SignalInput
}

// newTape returns an empty tape that begins no later than from. It has a decision each cycle, but
// no more than one a minute, at times that do not depend on from.
func newTape(w *Workload, from time.Time) *tape {
	t := &tape{contract: w.Contract, target: w.Autoscaler.status(0)}
	t.contract.Utilization, t.contract.Quantile, t.contract.Cycle = 0, 0, max(w.cycle(), time.Minute)
	t.start = w.align(from, t.contract.Cycle)
	return t
}

// align rounds t down to a multiple of period, offset as the first signal's steps are.
func (w *Workload) align(t time.Time, period time.Duration) time.Time {
	start := w.Signals[0].Load.Start
	offset := start.Sub(series.Align(start, w.step()))
	return series.Align(t.Add(-offset), period).Add(offset)
}

func (t *tape) time(decision int) time.Time {
	return t.start.Add(time.Duration(decision) * t.contract.Cycle)
}

// decisionAt returns the decision that stands at a time.
func (t *tape) decisionAt(at time.Time) int { return int(at.Sub(t.start) / t.contract.Cycle) }

func (t *tape) decisions() int { return len(t.frames) / len(t.contract.Signals) }

// record adds the decisions up to and including the time last.
func (t *tape) record(ctx context.Context, playbacks []*playback, last time.Time) error {
	for now := t.time(t.decisions()); !now.After(last); now = now.Add(t.contract.Cycle) {
		for _, p := range playbacks {
			if err := p.advance(now); err != nil {
				return err
			}
			in := &t.input
			p.follower.Input(in, &t.contract, p.reading(now), &t.target, now)
			f := frame{knowledge: in.Knowledge, estimate: in.Estimate}
			if len(in.Later) > 0 || in.Surge.Rule != "" || t.contract.SizedByHand() {
				f.whole = &schedule.SignalInput{Knowledge: in.Knowledge, Peak: in.Peak, Estimate: in.Estimate, Later: slices.Clone(in.Later), Surge: in.Surge}
			}
			t.frames = append(t.frames, f)
		}
	}
	return ctx.Err()
}

// play fills in the signals of one decision.
func (t *tape) play(signals []schedule.SignalInput, decision int) {
	for i := range signals {
		if f := &t.frames[decision*len(signals)+i]; f.whole != nil {
			signals[i] = *f.whole
		} else {
			signals[i] = schedule.SignalInput{Knowledge: f.knowledge, Estimate: f.estimate}
		}
	}
}

// forecasts reports whether the decision that stands at a time had a forecast of every signal.
func (t *tape) forecasts(at time.Time) bool {
	n := len(t.contract.Signals)
	return !slices.ContainsFunc(t.frames[t.decisionAt(at)*n:][:n], func(f frame) bool { return f.knowledge != schedule.Forecasted })
}

// steer runs the autoscaler a, which has its defaults, over all of s, under the floors that the
// objective's tuning sets. It returns them for each tick, and leaves the run in s.
func (t *tape) steer(s *simulator, a Autoscaler, objective schedule.Objective, tuning func(now time.Time) schedule.Tuning, shares *Shares) []int {
	d := newDecider(t.contract, a)
	d.contract.Objective, d.shares = objective, shares
	d.floors = make([]int, 0, len(s.total))
	run := s.begin(s.scalerOf(a), a)
	for n := t.decisionAt(s.start); len(d.floors) < len(s.total); n++ {
		now := t.time(n)
		t.play(d.inputs.Signals, n)
		d.inputs.Tuning = tuning(now)
		d.decide(now, min(len(s.total), s.ticks(t.time(n+1).Sub(s.start))), run)
	}
	return d.floors
}

// A decider sets the floors of one contract, decision by decision, as the service does.
type decider struct {
	contract schedule.Contract
	inputs   schedule.Inputs
	state    schedule.State
	shares   *Shares // may be nil
	floors   []int   // for each tick
}

// newDecider takes the contract's guards as false, and the autoscaler a, which has its defaults, as its target.
func newDecider(c schedule.Contract, a Autoscaler) *decider {
	return &decider{contract: c, inputs: schedule.Inputs{
		Signals: make([]schedule.SignalInput, len(c.Signals)),
		Guards:  slices.Repeat([]schedule.Truth{schedule.False}, len(c.Guards)),
		Target:  a.status(valueOr(c.Baseline, *a.Min)),
	}}
}

// decide sets the floor of the ticks before end, and runs the autoscaler under it, unless run is nil.
func (d *decider) decide(now time.Time, end int, run *simulation) {
	if run != nil {
		d.inputs.Target.Replicas = run.last.replicas
	}
	d.inputs.Share = d.shares.at(now)
	_, d.state = schedule.Decide(&d.contract, d.state, d.inputs, now)
	for len(d.floors) < end {
		d.floors = append(d.floors, d.state.Floor)
	}
	if run != nil {
		run.advance(end, d.floors)
	}
}
