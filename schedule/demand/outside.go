package demand

import (
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// Prefer has f take its forecasts from source, with its own model behind that. It must come before
// f has learned anything. A nil source changes nothing.
func (f *Follower) Prefer(source *outside.Source) {
	if source != nil {
		f.forecaster = outside.New(*source, f.forecaster, f.history)
	}
}

// FitBehind is [Fit] for a signal that may take its forecasts from source, which is judged on the last of load.
func FitBehind(source *outside.Source, o forecast.Options, load series.Series) (*Follower, error) {
	if source == nil {
		return Fit(o, load)
	}
	f, err := New(o, func(from, to time.Time) (series.Series, error) { return load.Slice(from, to), nil })
	if err != nil {
		return nil, err
	}
	f.Prefer(source)
	return f, f.Advance(load.End(), load)
}

// Standing says how far the answer to r comes from outside. It is the zero value without a source.
func (f *Follower) Standing(r forecast.Request) outside.Standing {
	if preferred, ok := f.forecaster.(*outside.Forecaster); ok {
		return preferred.Standing(r)
	}
	return outside.Standing{}
}

// noteOutside says where the forecast of the lead comes from, if there is a choice. When all of it
// comes from outside, the rules that rest on the own model's errors do not apply.
func (f *Follower) noteOutside(p *plan) {
	s := f.Standing(forecast.Request{From: p.live.Start, Now: p.now, Steps: p.leadSteps})
	switch p.outside = s.Used > 0 && s.Why == ""; {
	case s.Why != "":
		p.note(schedule.Reason{Kind: schedule.ReasonOwnModel, Detail: s.String()})
	case p.outside && !p.blind():
		p.note(schedule.Reason{Kind: schedule.ReasonOutside, Detail: s.String()})
	}
}
