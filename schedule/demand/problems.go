package demand

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// Patience returns how old a signal's newest sample may be before the signal is stale.
func Patience(settle, step time.Duration) time.Duration { return max(5*time.Minute, settle+2*step) }

// shapeSpan is how much of the newest history shows what kind of series a signal is.
const shapeSpan = 2 * day

// A shape is what the newest history shows of a signal. It is looked at again with each fit.
type shape struct {
	inspected bool
	fittedAt  time.Time
	counter   bool
	cadence   time.Duration // the time between samples, if that is regularly more than a step
	clip      Clip

	shift       shift
	shiftSought time.Time // the end of the block before which one was last looked for
}

func (f *Follower) inspect() error {
	end := f.forecaster.LastMeasured()
	if end.IsZero() {
		f.shape = shape{inspected: true}
		return nil
	}
	load, err := f.history(end.Add(-week), end)
	if err != nil {
		return fmt.Errorf("reading history: %w", err)
	}
	s := &f.shape
	s.inspected, s.fittedAt, s.counter, s.cadence = true, f.forecaster.Basis().FittedAt, IsCounter(load), Cadence(load)
	s.clip, _ = Clipped(load)
	return nil
}

// noteShape names load that is clipped, or that has shifted. A collapse that is held says enough.
func (f *Follower) noteShape(p *plan) {
	if clip := f.shape.clip; clip.Share > 0 {
		p.note(clip.reason())
	}
	collapsed := slices.ContainsFunc(p.in.Notes, func(r schedule.Reason) bool { return r.Kind == schedule.ReasonCollapse })
	if shift := p.shift; shift.factor > 0 && !collapsed && !p.inEvent(shift.at) {
		p.note(shift.reason())
	}
}

// reviewEvery is how long a shift must last for [Review] to be sure to see it.
const reviewEvery = 3 * time.Hour

// Review returns what a follower would have said of the shape of load during a period: that it is
// clipped at the end, and its latest shift.
func Review(load series.Series, period series.Range) (problems []schedule.Reason) {
	if clip, ok := Clipped(load.Slice(load.Start, period.To)); ok {
		problems = append(problems, clip.reason())
	}
	for end := period.To; end.After(period.From); end = end.Add(-reviewEvery) {
		if s := newestShift(load.Slice(end.Add(-shiftSpan), end)); s.factor > 0 {
			return append(problems, s.reason())
		}
	}
	return problems
}

// ErrCounter is the reason why nothing is forecast from a raw counter.
var ErrCounter = errors.New("the values only rise, as a raw counter's do, where load is a rate; `floorcast check` prints the query to use")

func (f *Follower) counts() bool { return f.shape.counter && !f.FromFile }

// OnlyRises reports whether s behaves as a counter does. One fall in 20 changes allows for restarts.
func OnlyRises(s series.Series) bool {
	rises, falls, last := 0, 0, math.NaN()
	for _, v := range s.Values {
		switch {
		case math.IsNaN(v):
			continue
		case v > last:
			rises++
		case v < last:
			falls++
		}
		last = v
	}
	return rises >= 10 && rises >= 19*falls
}

// IsCounter reports whether s has lately only risen, for so long that it must be a raw counter: a
// morning's ramp rises too.
func IsCounter(s series.Series) bool {
	s = s.Trim().Tail(shapeSpan)
	return OnlyRises(s) && s.MeasuredTime() >= 18*time.Hour
}

// Cadence returns the time between the samples of the last day of s if nine in ten come at one
// distance of more than a step, and else 0.
func Cadence(s series.Series) time.Duration {
	s = s.Trim().Tail(day)
	gaps := s.Gaps()
	if len(gaps) < 10 {
		return 0
	}
	slices.Sort(gaps)
	usual := gaps[len(gaps)/2]
	if regular := slices.DeleteFunc(gaps, func(n int) bool { return n != usual }); 10*len(regular) < 9*(s.Measured()-1) {
		return 0
	}
	return time.Duration(usual+1) * s.Step
}

// severalReplicas is the count from which a load that never fills two replicas is suspect.
const severalReplicas = 4

// notePerReplica names a load that stays near what one replica takes while an autoscaler runs
// several. With more signals than one, another may account for the replicas.
func (p *plan) notePerReplica(target *schedule.TargetStatus) {
	if len(p.contract.Signals) != 1 || target.Replicas < severalReplicas || target.Replicas <= target.Floor {
		return
	}
	signal, skill := &p.contract.Signals[0], p.forecaster.Skill()
	if signal.Fills(skill.Steady) >= 0.2 && signal.Fills(max(skill.SteadyHigh, p.in.Peak.Expected)) <= 1.5 {
		p.note(schedule.Reason{Kind: schedule.ReasonPerReplica, Replicas: target.Replicas})
	}
}
