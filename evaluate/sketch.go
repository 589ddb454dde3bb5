package evaluate

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/peak"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A margin is tuned on a sketch: a tape with fewer decisions and fewer refits than the service makes. Like any
// tape it follows from history alone, wherever it begins. On real traces of minutes, its margins keep an
// objective as well, and as cheaply, as those from a full tape. With a refit every two days they do not.
const (
	sketchCycle = 5 * time.Minute // the longest time between its decisions, unless the workload's own cycle is longer

	// The times between its refits and between its trainings, for a signal of [Signal.fine] samples.
	sketchRefit, sketchTraining = day, 6 * day
)

// fine reports whether the samples come more often than a sketch's decisions. Others are cheap to fit.
func (s Signal) fine() bool { return s.Load.Step < sketchCycle }

// sketchPace returns the time between the regular decisions of a sketch, and their lead.
func (w *Workload) sketchPace() (cycle, lead time.Duration) {
	cycle, lead = w.tapeCycle(), w.Contract.Lead
	// A floor is held at the highest of several decisions. One that stands for them all comes out as high if
	// it looks a minute further.
	if w.Signals[0].fine() && 2*cycle <= sketchCycle && lead+time.Minute <= peak.LongestLead {
		lead += time.Minute
	}
	// A rise that is foreseen must still be seen a warm-up before it comes.
	return cycle * max(1, min(sketchCycle, lead-w.Contract.Warmup)/cycle), lead
}

// ownSketch reports whether a sketch would be the same as the workload's full tape.
func (w *Workload) ownSketch() bool {
	cycle, _ := w.sketchPace()
	return cycle == w.tapeCycle() && !slices.ContainsFunc(w.Signals, Signal.fine)
}

// newSketch returns an empty sketch that begins no later than from.
func newSketch(w *Workload, from time.Time) (*tape, error) {
	signals := slices.Clone(w.Signals)
	for i := range signals {
		if signals[i].fine() {
			signals[i].Options.Refit, signals[i].Options.Training = sketchRefit, sketchTraining
		}
	}
	playbacks, err := newPlaybacks(signals)
	t := newTape(w, playbacks, from)
	t.contract.Cycle, t.contract.Lead = w.sketchPace()
	t.start = w.align(from, t.contract.Cycle)
	return t, err
}

// due reports whether the tape has a decision at now, which is the start of its next cycle. Between its regular
// decisions, a sketch has one whenever a new sample passes the peak that was expected: that is when floors rise.
func (t *tape) due(now time.Time) bool {
	if time.Duration(t.cycles)*t.cycle%t.contract.Cycle == 0 {
		return true
	}
	for i, p := range t.playbacks {
		standing := &t.frames[len(t.frames)-len(t.playbacks)+i]
		fresh := p.samples.Slice(p.complete(now.Add(-t.cycle)), p.complete(now)).Values
		if standing.knowledge == schedule.Forecasted && series.Highest(fresh) > standing.estimate.Expected {
			return true
		}
	}
	return false
}
