// Package demand turns the samples of one signal into what a decision needs: the load to plan for,
// the same for the coming day, and what is wrong with the signal. The service, the backtest, check
// and forecast all go through it, so that each rule holds for all of them. It does no I/O and reads
// no clock.
package demand

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// RecentSpan is how much of the newest load a [Reading] should hold.
const RecentSpan = 3 * time.Hour

// A Reading is what the source of a signal has said lately.
type Reading struct {
	// Recent holds the samples of the last [RecentSpan], on the forecaster's grid. Those that the
	// follower has not learned yet are provisional: they may raise a forecast, and never lower it.
	Recent  series.Series
	Settle  time.Duration // how late samples may be without anything being wrong
	Failure string        // why the latest read failed; empty if it did not
}

// A Follower follows one signal. It is not safe for concurrent use.
type Follower struct {
	// FromFile says that a person chose the samples, so that a steady rise is no sign of a wrong query.
	FromFile bool
	// Unstored says that history holds only the newest samples, so that an old day may be in the store all the same.
	Unstored bool

	forecaster forecast.Forecaster
	unscreened forecast.History
	limit      float64 // above which a sample is absurd; 0 until history has been seen
	shape      shape
	options    forecast.Options // for the history that is not learned as ordinary load
	likenesses map[series.Range]likeness
	past       recollection
	work       workspace
}

// Follow returns a follower that drives f, whose final samples history returns.
func Follow(f forecast.Forecaster, history forecast.History) *Follower {
	return &Follower{forecaster: f, unscreened: history}
}

// New returns a follower of the forecaster that o describes. It has learned nothing yet.
func New(o forecast.Options, history forecast.History) (*Follower, error) {
	f := &Follower{unscreened: history, options: o}
	tracker, err := forecast.NewTracker(o, f.history)
	if err != nil {
		return nil, err
	}
	f.forecaster = tracker
	return f, nil
}

// Fit returns a follower that is fitted at the very end of load, for one forecast from there.
func Fit(o forecast.Options, load series.Series) (*Follower, error) {
	limit := absurdAbove(load.Trim().Tail(shapeSpan))
	tracker, err := forecast.Fit(o, without(load, limit))
	if err != nil {
		return nil, err
	}
	f := Follow(tracker, func(from, to time.Time) (series.Series, error) { return load.Slice(from, to), nil })
	f.options = o
	f.limit = limit
	return f, f.inspect()
}

// Forecaster returns the model, for its skill, its basis and its saved state.
func (f *Follower) Forecaster() forecast.Forecaster { return f.forecaster }

// Clone returns a follower in the same state, from which another goroutine may forecast.
func (f *Follower) Clone() (*Follower, error) {
	forecaster, err := f.forecaster.Clone()
	return &Follower{FromFile: f.FromFile, forecaster: forecaster, unscreened: f.unscreened, limit: f.limit, shape: f.shape, options: f.options, past: f.past}, err
}

// Advance learns the samples before to, which must be final. It takes them from known if that
// reaches so far, and else from history.
func (f *Follower) Advance(to time.Time, known series.Series) error {
	if err := f.findLimit(to); err != nil {
		return err
	}
	through := f.forecaster.Through()
	fresh := known.Slice(through, to)
	if through.IsZero() || len(fresh.Values) == 0 || !fresh.End().Equal(to) {
		fresh = series.Series{Start: to, Step: f.forecaster.Step()}
	}
	due := !f.shape.inspected || f.forecaster.RefitDue(to)
	if err := f.forecaster.Observe(f.screen(fresh)); err != nil || !due {
		return err
	}
	return f.inspect()
}

// Forecast answers r as the forecaster does, but with remembered surges and events applied. It
// refuses a raw counter with [ErrCounter].
func (f *Follower) Forecast(dst *forecast.Forecast, events []schedule.Event, r forecast.Request) error {
	if f.counts() {
		return ErrCounter
	}
	r.Provisional = f.screen(r.Provisional)
	if err := f.forecaster.Forecast(dst, r); err != nil {
		return err
	}
	median := func() (series.Series, error) {
		if q := slices.Index(r.Quantiles, 0.5); q >= 0 && len(r.Provisional.Values) == 0 && !r.Ordinary {
			median := dst.Series(q) // which nothing has raised yet
			median.Values = slices.Clone(median.Values)
			return median, nil
		}
		var median forecast.Forecast
		if err := f.forecaster.Forecast(&median, forecast.Request{From: r.From, Now: r.Now, Steps: r.Steps, Quantiles: []float64{0.5}}); err != nil {
			return series.Series{}, err
		}
		return median.Series(0), nil
	}
	return f.addKnown(dst, events, median, func() (ordinary forecast.Forecast, err error) {
		r.Ordinary, r.Provisional = true, series.Series{}
		err = f.forecaster.Forecast(&ordinary, r)
		return ordinary, err
	})
}

// addKnown raises dst for remembered surges and for events. It calls the two functions only if it
// needs the model's median, or its quantiles of ordinary load, for the same steps.
func (f *Follower) addKnown(dst *forecast.Forecast, events []schedule.Event, median func() (series.Series, error), ordinaryOf func() (forecast.Forecast, error)) error {
	if len(dst.Values) == 0 {
		return nil
	}
	from, to := dst.Start, dst.Series(0).End()
	if err := f.addSurges(dst, median); err != nil || !raised(events, from, to) {
		return err
	}
	ordinary, err := ordinaryOf()
	if err != nil {
		return err
	}
	for e := range schedule.Occurrences(events, from, to) {
		if _, err := f.applyEvent(dst, &ordinary, e); err != nil {
			return err
		}
	}
	return nil
}
