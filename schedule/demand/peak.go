package demand

import (
	"cmp"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/peak"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// recallPeriod is the time between two readings of the last days, and slowRecallPeriod that of a follower
	// that refits no more than daily. It is counted from the forecaster's fit, so that it is the same after a
	// restart and differs from signal to signal.
	recallPeriod, slowRecallPeriod = 2 * time.Hour, 12 * time.Hour
	// Each reading serves for recallGrace longer, since samples are final only after a while.
	recallGrace = time.Hour

	// A forecast that rises by sharpRise within the lead is covered at its bad case, up to coveredRise
	// times its median. An autoscaler at any useful target comes too late for it.
	sharpRise, coveredRise = 1.3, 1.2
	// Load under idleShare of its mean is none. A margin on top of it would keep a replica awake.
	idleShare = 1e-3
)

// A recollection is a [peak.Past], and what it was made for.
type recollection struct {
	*peak.Past
	end  time.Time
	lead time.Duration
}

// recall brings f.past up to date. It reads history once in each [recallPeriod].
func (f *Follower) recall(lead time.Duration) error {
	through, step := f.forecaster.Through(), f.forecaster.Step()
	every := recallPeriod
	if f.options.Refit >= day {
		every = slowRecallPeriod
	}
	period := step * max(1, every/step)
	end := through.Add(-(through.Sub(f.shape.fittedAt) % period))
	if f.past.Past != nil && f.past.end.Equal(end) && f.past.lead == lead {
		return nil
	}
	history, err := f.history(end.Add(-min(peak.Memory, cmp.Or(f.options.Window, peak.Memory))), end)
	if err != nil {
		return err
	}
	history = withoutSpikes(history, spikeRatio) // one spike would move its means for a week
	history.Step = step
	unusual := slices.Concat(f.options.Exclude, f.options.EventsIn(history.Start, end))
	f.past = recollection{peak.Recall(history, end, every+recallGrace, min(lead, peak.LongestLead), unusual), end, lead}
	return nil
}

// estimate fills in the forecast of the peak itself, for a contract that is not sized by hand.
// Where a rule has replaced the live forecast, that forecast stands for the peak.
func (f *Follower) estimate(p *plan, trusted bool) {
	in, step := p.in, f.forecaster.Step()
	in.Estimate = schedule.Estimate{Peak: in.Peak}
	if err := f.recall(p.contract.Lead); err != nil {
		in.Failure = "reading history: " + err.Error()
		return
	}
	if !(in.Peak.High > idleShare*f.past.Mean) {
		return
	}
	e, first := &in.Estimate, at(&p.live, 0)
	e.Usual = schedule.Usual{Rise: f.past.Rise, Highest: f.past.Highest}
	final := p.recent.Slice(time.Time{}, f.forecaster.Through())
	if sharp := in.Peak.Expected > sharpRise*max(first.Expected, latest(final)); sharp {
		e.Foreseen = min(in.Peak.High, coveredRise*in.Peak.Expected)
	}
	if raised(p.contract.Events, p.now, p.now.Add(p.contract.Lead)) {
		e.Foreseen = in.Peak.High
	} else if trusted && step <= peak.LongestStep && p.contract.Lead <= peak.LongestLead {
		band := p.model.Forecast(&peak.Case{
			At: p.now, First: bandOf(first), Highest: bandOf(in.Peak), Ordinary: bandOf(peakOf(&p.ordinary, p.leadSteps)), Recent: final,
		}, f.past.Past)
		e.Expected = max(in.Peak.Expected, band.Median)
		e.High = max(e.Expected, band.High)
	}
}

func bandOf(p schedule.Peak) peak.Band { return peak.Band{Median: p.Expected, High: p.High} }

// latest returns the newest sample of s, or 0.
func latest(s series.Series) float64 {
	if i := newest(s.Values); i >= 0 {
		return s.Values[i]
	}
	return 0
}
