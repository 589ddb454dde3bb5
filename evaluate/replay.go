package evaluate

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/margin"
	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	follow "github.com/floorcast/floorcast/schedule/demand"
)

// A playback hands a follower the samples of one signal as they become final, and hides the rest.
type playback struct {
	Signal
	samples  series.Series // as the service would have had them
	follower *follow.Follower
	final    time.Time
}

func newPlayback(s Signal) (*playback, error) {
	p := &playback{Signal: s, samples: s.Load}
	if len(s.withOutliers.Values) > 0 {
		p.samples = s.withOutliers
	}
	p.Options.Step = s.Load.Step
	var err error
	p.follower, err = follow.New(p.Options, func(from, to time.Time) (series.Series, error) {
		return p.samples.Slice(p.Load.Start, p.final).Slice(from, to), nil
	})
	if err == nil {
		p.follower.FromFile = s.FromFile
		p.follower.Prefer(s.Outside)
	}
	return p, err
}

func newPlaybacks(signals []Signal) (all []*playback, err error) {
	all = make([]*playback, len(signals))
	for i, s := range signals {
		if all[i], err = newPlayback(s); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// complete returns the end of the last step that is over at t.
func (p *playback) complete(t time.Time) time.Time { return p.Load.Time(p.Load.Index(t)) }

func (p *playback) advance(now time.Time) error {
	p.final = p.complete(now.Add(-p.Settle))
	if err := p.follower.Advance(p.final, p.samples); err != nil {
		return fmt.Errorf("signal %q: %w", p.Name, err)
	}
	return nil
}

func (p *playback) reading(now time.Time) follow.Reading {
	return follow.Reading{Recent: p.samples.Slice(p.final.Add(-follow.RecentSpan), p.complete(now)), Settle: p.Settle}
}

// A replay is one pass over the period. It sets the contract's floors, and records a tape from which
// those of any objective follow.
type replay struct {
	*Workload
	period    series.Range
	playbacks []*playback
	scorers   [][]*scorer // for each signal: its own model, and then those that it is compared with

	// The rest is empty without a capacity.
	tape    *tape
	sketch  *tape // on which margins are tuned; it may be the tape itself
	ladders []*ladder
	own     *decider
	tuning  func(now time.Time) schedule.Tuning // nil without an objective
	floors  series.Series
	running *simulate.Run          // today's autoscaler under the floors so far, where they depend on its replicas
	decided func(*schedule.Inputs) // is told what each decision knew; may be nil
}

// A purpose says what a replay is for.
type purpose bool

const (
	forVerdict purpose = true  // which wants the floors of any objective
	forFloors  purpose = false // those of the contract alone
)

func newReplay(w *Workload, period series.Range, compare []forecast.Model, wanted purpose) (*replay, error) {
	r := &replay{Workload: w, period: period}
	for _, s := range w.Signals {
		scorers, err := newScorers(s, &w.Contract, period, compare)
		if err != nil {
			return nil, err
		}
		r.scorers, r.playbacks = append(r.scorers, scorers), append(r.playbacks, scorers[0].playback)
	}
	if w.scales() {
		today := w.Autoscaler.WithDefaults(&w.Contract)
		if err := r.startTapes(wanted); err != nil {
			return nil, err
		}
		r.own = newDecider(w.Contract, today)
		r.own.contract.Cycle, r.own.shares = w.cycle(), w.Shares
		if w.Contract.Objective != 0 {
			r.tuning = r.ladder(today).tunings(w.Contract.Objective)
		}
		if len(r.own.inputs.Target.ScaleUp) > 0 {
			s := w.simulator(period)
			r.running = s.Begin(today)
		}
		r.floors = series.Series{Start: period.From, Step: w.step()}
	}
	return r, nil
}

func (r *replay) startTapes(wanted purpose) (err error) {
	from := r.firstBlock().Add(-runIn)
	switch r.tape = newTape(r.Workload, r.playbacks, r.period.From); {
	case wanted == forFloors && r.Contract.Objective == 0:
		r.sketch = r.tape // nothing is tuned
	case r.ownSketch():
		r.tape = newTape(r.Workload, r.playbacks, from)
		r.sketch = r.tape
	default:
		r.sketch, err = newSketch(r.Workload, from)
	}
	return err
}

// record brings the tape and the sketch up to and including the time last.
func (r *replay) record(ctx context.Context, last time.Time) error {
	if !r.scales() {
		return nil
	}
	if err := r.sketch.record(ctx, last); err != nil {
		return err
	}
	return r.tape.record(ctx, last)
}

func (r *replay) run(ctx context.Context, progress func(float64)) error {
	for now := r.period.From; now.Before(r.period.To); now = now.Add(r.cycle()) {
		if err := r.advance(ctx, now); err != nil {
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
		if progress != nil {
			progress(float64(now.Sub(r.period.From)) / float64(r.period.To.Sub(r.period.From)))
		}
	}
	return r.record(ctx, r.period.To.Add(-1))
}

func (r *replay) advance(ctx context.Context, now time.Time) error {
	if err := r.record(ctx, now); err != nil {
		return err
	}
	for _, scorers := range r.scorers {
		for _, s := range scorers {
			if err := s.advance(now); err != nil {
				return err
			}
		}
	}
	return nil
}

// decide sets the contract's floor, which stands until the next cycle.
func (r *replay) decide(now time.Time) {
	own := r.own
	if n := r.tape.decisionAt(now); !own.contract.SizedByHand() && r.tape.time(n).Equal(now) {
		r.tape.play(own.inputs.Signals, n)
	} else {
		for k, p := range r.playbacks {
			own.inputs.Signals[k].Later = nil // it may be the tape's
			p.follower.Input(&own.inputs.Signals[k], &own.contract, p.reading(now), &own.inputs.Target, now)
		}
	}
	if r.tuning != nil {
		own.inputs.Tuning = r.tuning(now)
	}
	until := min(now.Add(r.cycle()).Sub(r.period.From), r.period.To.Sub(r.period.From))
	own.decide(now, int((until+r.tick()-1)/r.tick()), r.running)
	if r.decided != nil {
		r.decided(&own.inputs)
	}
	for r.floors.End().Sub(r.period.From) < until {
		r.floors.Values = append(r.floors.Values, float64(own.state.Floor))
	}
}

// firstBlock returns the start of the oldest block that the period's first margin rests on. Without an
// objective, only the verdict wants margins, and it goes by the later part. Those of the earlier part then
// rest on fewer days than the service's would, which saves a week of forecasts.
func (r *replay) firstBlock() time.Time {
	from := r.period.From
	if later := split(r.period).Add(-margin.BlockSpan); r.Contract.Objective == 0 && later.After(from) {
		from = later
	}
	return series.Earlier(r.blockEnd(r.final(r.period.From)), r.Workload.firstBlock(r.final(from)))
}

// ladder returns the ladder of an autoscaler, which has its defaults. Each is made once.
func (r *replay) ladder(a Autoscaler) *ladder {
	i := slices.IndexFunc(r.ladders, func(l *ladder) bool { return reflect.DeepEqual(l.autoscaler, a) })
	if i < 0 {
		i, r.ladders = len(r.ladders), append(r.ladders, &ladder{workload: r.Workload, tape: r.sketch, autoscaler: a, start: r.firstBlock()})
	}
	return r.ladders[i]
}

// floorsFor returns the floors of each tick that the service would have set for an objective, under
// an autoscaler that has its defaults, and the last tuning. The replay must have run. The first call
// for an autoscaler also makes its ladder.
func (r *replay) floorsFor(objective schedule.Objective, a Autoscaler) ([]int, schedule.Tuning) {
	tuning := r.ladder(a).tunings(objective)
	s := r.simulator(r.period)
	floors := r.tape.steer(s, a, objective, tuning, r.Shares)
	return floors, tuning(r.tape.time(r.tape.decisions() - 1))
}
