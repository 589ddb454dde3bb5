package outside

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
)

const (
	// JudgedSpan is how far back the source is compared with the own model.
	JudgedSpan = 24 * time.Hour
	// round is the time between two forecasts that are compared, and how far each reaches.
	round = 10 * time.Minute

	leastJudged = 6 // steps
	// A source is worse if its error is above the own model's by worseShare of that, and by
	// negligibleShare of the load. Closer than that, the two would swap by chance.
	worseShare      = 0.1
	negligibleShare = 0.005
)

// Errors are the mean absolute errors of both medians, over the same steps of the last [JudgedSpan].
type Errors struct {
	Steps        int
	Outside, Own float64
	Load         float64 // the mean
}

func (e Errors) worse() bool {
	return e.Steps >= leastJudged && e.Outside-e.Own > max(worseShare*e.Own, negligibleShare*e.Load)
}

func (e Errors) String() string {
	if e.Steps < leastJudged {
		return "its error is not known yet"
	}
	return fmt.Sprintf("its error in the last day is %.4g, against %.4g for floorcast's own model", e.Outside, e.Own)
}

// A record is what the own model forecast in each round of the last day, and the load that came.
type record struct {
	rounds []pastRound
	open   pastRound // has no load yet

	judged *vintage.Table // for which result holds; nil after a round has ended
	result Errors
}

type pastRound struct {
	origin    time.Time
	own, load series.Series
}

func (r record) clone() record {
	r.rounds = slices.Clone(r.rounds)
	return r
}

func (r *record) errors(source Source, t *vintage.Table) Errors {
	if t == r.judged {
		return r.result
	}
	var e Errors
	for _, past := range r.rounds {
		for n, own := range past.own.Values {
			at := past.own.Time(n)
			row, found := t.Newest(at, past.origin)
			if load := past.load.At(at); found && source.fresh(row, past.origin) && load >= 0 && !math.IsInf(load, 0) {
				e = Errors{e.Steps + 1, e.Outside + math.Abs(t.Quantile(row, 0.5)-load), e.Own + math.Abs(own-load), e.Load + load}
			}
		}
	}
	n := float64(max(1, e.Steps))
	r.judged, r.result = t, Errors{e.Steps, e.Outside / n, e.Own / n, e.Load / n}
	return r.result
}

// Observe has the own model learn s, and notes its forecast at the start of each round on the way.
// It begins a day back, so that the record is the same whenever the forecaster was made.
func (f *Forecaster) Observe(s series.Series) error {
	if f.source.Unjudged {
		return f.Forecaster.Observe(s)
	}
	step := f.Step()
	length := step * max(1, round/step)
	offset := s.Start.Sub(series.Align(s.Start, step))
	last := series.Align(s.End().Add(-offset), length).Add(offset)
	oldest := last.Add(-length * max(leastJudged, JudgedSpan/length))
	origin := oldest
	if next := f.record.open.origin.Add(length); next.After(origin) {
		origin = next
	}
	for ; !origin.After(last); origin = origin.Add(length) {
		if err := f.startRound(s, origin, length); err != nil {
			return err
		}
		f.record.rounds = slices.DeleteFunc(f.record.rounds, func(past pastRound) bool { return past.origin.Before(oldest) })
	}
	return f.Forecaster.Observe(s)
}

// startRound has the own model learn up to origin, from s where that reaches, and ends the round before.
func (f *Forecaster) startRound(s series.Series, origin time.Time, length time.Duration) error {
	r, before := &f.record, s.Slice(s.Start, origin)
	if len(before.Values) == 0 {
		before = series.Series{Start: origin, Step: f.Step()}
	}
	if err := f.Forecaster.Observe(before); err != nil {
		return err
	}
	if past := r.open; len(past.own.Values) > 0 {
		known, err := f.history(past.origin, past.own.End())
		if err != nil {
			return fmt.Errorf("reading history: %w", err)
		}
		past.load = series.Missing(past.origin, past.own.End(), f.Step())
		past.load.Fill(known)
		past.load.Fill(s)
		r.rounds = append(r.rounds, past)
	}
	r.open, r.judged, r.result = pastRound{origin: origin}, nil, Errors{}
	var median forecast.Forecast
	if f.Forecaster.Forecast(&median, forecast.Request{From: origin, Steps: int(length / f.Step()), Quantiles: []float64{0.5}}) == nil {
		r.open.own = median.Series(0) // with too little history, there is nothing to compare
	}
	return nil
}
