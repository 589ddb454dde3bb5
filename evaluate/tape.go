package evaluate

import (
	"context"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A tape is what each decision of a span knew of the signals, had no sizing been set by hand. That
// does not depend on the margin or the autoscaler's target, so forecasts are made once for them all.
type tape struct {
	contract  schedule.Contract     // its cycle is the longest time between two decisions
	target    schedule.TargetStatus // only its scale-up limits count, for how far a forecast looks
	playbacks []*playback           // of each signal, for as long as the tape is being recorded
	input     schedule.SignalInput

	start  time.Time
	cycle  time.Duration // each decision is at a multiple of it from the start
	cycles int           // how many have passed
	made   []int32       // the cycle of each decision
	frames []frame       // for each decision, one for each signal
}

// A frame is a signal's input to one decision. Most need only their estimate, and a year has half a million.
type frame struct {
	knowledge schedule.Knowledge
	estimate  schedule.Estimate
	whole     *schedule.SignalInput
}

// newTape returns an empty tape that begins no later than from. It has a decision each cycle, but
// no more than one a minute, at times that do not depend on from.
func newTape(w *Workload, playbacks []*playback, from time.Time) *tape {
	t := &tape{contract: w.Contract, target: w.Autoscaler.Status(0), playbacks: playbacks, cycle: w.tapeCycle()}
	t.contract.Utilization, t.contract.Quantile, t.contract.Cycle = 0, 0, t.cycle
	t.start = w.align(from, t.cycle)
	return t
}

func (w *Workload) tapeCycle() time.Duration { return max(w.cycle(), time.Minute) }

// align rounds t down to a multiple of period, offset as the first signal's steps are.
func (w *Workload) align(t time.Time, period time.Duration) time.Time {
	start := w.Signals[0].Load.Start
	offset := start.Sub(series.Align(start, w.step()))
	return series.Align(t.Add(-offset), period).Add(offset)
}

// time returns when a decision was made or, past the last, when the tape ends.
func (t *tape) time(decision int) time.Time {
	cycle := t.cycles
	if decision < len(t.made) {
		cycle = int(t.made[decision])
	}
	return t.start.Add(time.Duration(cycle) * t.cycle)
}

// decisionAt returns the decision that stands at a time.
func (t *tape) decisionAt(at time.Time) int {
	cycle := int(at.Sub(t.start) / t.cycle)
	if len(t.made) == t.cycles {
		return cycle
	}
	next, _ := slices.BinarySearch(t.made, int32(cycle+1))
	return next - 1
}

func (t *tape) decisions() int { return len(t.made) }

// record adds the decisions up to and including the time last.
func (t *tape) record(ctx context.Context, last time.Time) error {
	for now := t.time(t.decisions()); !now.After(last); now = now.Add(t.cycle) {
		if !t.due(now) {
			t.cycles++
			continue
		}
		for _, p := range t.playbacks {
			if err := p.advance(now); err != nil {
				return err
			}
			p.follower.Input(&t.input, &t.contract, p.reading(now), &t.target, now)
			t.add(&t.input)
		}
	}
	return ctx.Err()
}

// add keeps what a decision needs of one signal's input. The last signal's ends the cycle.
func (t *tape) add(in *schedule.SignalInput) {
	f := frame{knowledge: in.Knowledge, estimate: in.Estimate}
	spikeOver := slices.ContainsFunc(in.Notes, func(r schedule.Reason) bool { return r.Kind == schedule.ReasonSpikeOver }) // the one note that moves a floor
	if len(in.Later) > 0 || in.Surge.Rule != "" || spikeOver || t.contract.SizedByHand() {
		f.whole = new(*in)
		f.whole.Later, f.whole.Notes = slices.Clone(in.Later), slices.Clone(in.Notes)
	}
	if t.frames = append(t.frames, f); len(t.frames)%len(t.contract.Signals) == 0 {
		t.made, t.cycles = append(t.made, int32(t.cycles)), t.cycles+1
	}
}

// play fills in the signals of one decision.
func (t *tape) play(signals []schedule.SignalInput, decision int) {
	for i := range signals {
		if f := &t.frames[decision*len(signals)+i]; f.whole != nil {
			signals[i] = *f.whole
		} else {
			signals[i] = schedule.SignalInput{}
			signals[i].Knowledge, signals[i].Estimate = f.knowledge, f.estimate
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
func (t *tape) steer(s *simulate.Simulator, a Autoscaler, objective schedule.Objective, tuning func(now time.Time) schedule.Tuning, shares *Shares) []int {
	d := newDecider(t.contract, a)
	d.contract.Objective, d.shares = objective, shares
	d.floors = make([]int, 0, len(s.Total))
	run := s.Begin(a)
	n := t.decisionAt(s.Start)
	for now := t.time(n); len(d.floors) < len(s.Total); n++ {
		next := t.time(n + 1)
		t.play(d.inputs.Signals, n)
		d.inputs.Tuning = tuning(now)
		d.decide(now, min(len(s.Total), s.Ticks(next.Sub(s.Start))), run)
		now = next
	}
	return d.floors
}

// A decider sets the floors of one contract, decision by decision, as the service does.
type decider struct {
	contract schedule.Contract
	inputs   schedule.Inputs
	state    schedule.State
	decision schedule.Decision
	shares   *Shares // may be nil
	floors   []int   // for each tick
}

// newDecider takes the contract's guards as false, and the autoscaler a, which has its defaults, as its target.
func newDecider(c schedule.Contract, a Autoscaler) *decider {
	return &decider{contract: c, inputs: schedule.Inputs{
		Signals: make([]schedule.SignalInput, len(c.Signals)),
		Guards:  slices.Repeat([]schedule.Truth{schedule.False}, len(c.Guards)),
		Target:  a.Status(a.Baseline(&c)),
	}}
}

// decide sets the floor of the ticks before end, and runs the autoscaler under it, unless run is nil.
func (d *decider) decide(now time.Time, end int, run *simulate.Run) {
	if run != nil {
		d.inputs.Target.Replicas = run.Running()
	}
	if d.shares != nil {
		d.inputs.Share = d.shares.at(now)
	}
	d.decision.Make(&d.contract, &d.state, &d.inputs, now)
	for len(d.floors) < end {
		d.floors = append(d.floors, d.state.Floor)
	}
	if run != nil {
		run.Advance(end, d.floors)
	}
}
