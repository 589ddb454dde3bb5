package evaluate

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/schedule"
)

// A Score is one model's accuracy over the steps that end within Horizon of the time of the forecast,
// and beyond the horizon before. With y the load and f its median forecast:
//
//	MAE  = mean |f − y|        RMSE = √mean (f − y)²
//	WAPE = Σ|f − y| / Σy       Bias = Σ(f − y) / Σy
//	MASE = MAE / mean |y − y a season earlier|, the latter over the history before the period
//
// The season is a week, or a day with under eight days of history. Gaps are left out.
type Score struct {
	Model          forecast.Model `json:"model"`
	HorizonMinutes int            `json:"horizon_minutes"`
	Points         int            `json:"points"`

	MAE     Number `json:"mae"`
	RMSE    Number `json:"rmse"`
	WAPE    Number `json:"wape"`
	MASE    Number `json:"mase"`
	Bias    Number `json:"bias"`
	Pinball Number `json:"pinball_p90"`  // mean max(0.9 (y − p90), 0.1 (p90 − y))
	Cover90 Number `json:"coverage_p90"` // the share of y at or below p90
	Cover99 Number `json:"coverage_p99"`
}

var (
	horizons        = [...]time.Duration{10 * time.Minute, time.Hour, 6 * time.Hour, day}
	scoredQuantiles = []float64{0.1, 0.5, 0.9, 0.99}
)

// Positions in scoredQuantiles.
const (
	p10 = iota
	p50
	p90
	p99
)

// longEvery is the time between forecasts of a whole day. It moves them round the clock.
const longEvery = 5*time.Hour + 10*time.Minute

type errorSums struct {
	Errors
	squared, pinball, within90, within99 float64
}

func (e *errorSums) add(load float64, f *forecast.Forecast, i int) {
	miss, high := f.Values[p50][i]-load, f.Values[p90][i]
	e.Add(load, f.Values[p50][i])
	e.squared += miss * miss
	e.pinball += max(0.9*(load-high), 0.1*(high-load))
	if Within(load, high) {
		e.within90++
	}
	if Within(load, f.Values[p99][i]) {
		e.within99++
	}
}

// A scorer asks a tracker for an hour's forecast every ten minutes, and for a day's every few hours.
type scorer struct {
	*playback
	events              []schedule.Event
	load                series.Series // of the period
	band                [p99 + 1]series.Series
	sums                [len(horizons)]errorSums
	nextShort, nextLong time.Time
	forecast            forecast.Forecast
	failure             error // of the latest forecast

	file    *fileScorer      // nil if nothing is compared
	written *vintage.Builder // nil unless the forecasts are kept

	lead               time.Duration
	origins, takenOver int // all, and those at which an outside forecast did not cover the lead
	lastTakeover       outside.Standing
}

// newScorers returns a scorer of the signal's own forecasts, and then one for each other model.
func newScorers(s Signal, c *schedule.Contract, period series.Range, compare []forecast.Model) (all []*scorer, err error) {
	own, err := forecast.ParseModel(string(s.Options.Model))
	if err != nil {
		return nil, err
	}
	// The own model is listed twice, so that it is also scored alone where it stands behind an outside one.
	for _, model := range slices.Concat([]forecast.Model{own, own}, compare) {
		if slices.ContainsFunc(all, func(s *scorer) bool { return s.model() == model }) {
			continue
		}
		scored := s
		if scored.Options.Model = model; model == forecast.SeasonalNaive && model != own && period.From.Sub(s.Load.Start) >= week {
			scored.Options.Refit, scored.Options.Reach = day, day // it repeats last week, which no newer fit changes
		}
		p, err := newPlayback(scored)
		if err != nil {
			return nil, err
		}
		all = append(all, newScorer(p, c, period))
		s.Outside, s.Compared = nil, nil
	}
	return all, nil
}

func newScorer(p *playback, c *schedule.Contract, period series.Range) *scorer {
	s := &scorer{playback: p, events: c.Events, lead: c.Lead, load: p.Load.Slice(period.From, period.To), file: newFileScorer(p.Compared)}
	for q := range s.band {
		s.band[q] = series.Missing(s.load.Start, s.load.End(), p.Load.Step)
	}
	return s
}

// score forecasts from where the tracker stands, if it is time to. A tracker that cannot
// forecast, as after a long gap, scores no points.
func (s *scorer) score() {
	from, step := s.follower.Forecaster().Through(), s.Load.Step
	if from.Before(s.nextShort) {
		return
	}
	s.nextShort = from.Add(horizons[0])
	reach := time.Hour
	if !from.Before(s.nextLong) {
		reach, s.nextLong = day, from.Add(longEvery)
	}
	request := forecast.Request{From: from, Steps: int(max(1, reach/step)), Quantiles: scoredQuantiles}
	if s.failure = s.follower.Forecast(&s.forecast, s.events, request); s.failure != nil {
		return
	}
	if s.written != nil {
		s.failure = s.write(request)
	}
	s.origins++
	if standing := s.follower.Standing(forecast.Request{From: from, Steps: int(max(1, (s.lead+step-1)/step))}); standing.Why != "" {
		s.takenOver, s.lastTakeover = s.takenOver+1, standing
	}
	h, since := 0, from.Sub(s.load.Start)
	for i := range s.forecast.Values[p50] {
		for time.Duration(i+1)*step > horizons[h] {
			h++
		}
		ahead := time.Duration(i) * step
		if load := s.load.After(since + ahead); !math.IsNaN(load) {
			s.sums[h].add(load, &s.forecast, i)
			s.file.add(h, from, from.Add(ahead), load, s.forecast.Values[p50][i])
		}
	}
	for q, band := range s.band {
		band.Fill(s.forecast.Series(q).Slice(from, s.nextShort.Add(step))) // the next forecast overwrites the excess
	}
}

func (s *scorer) model() forecast.Model {
	if s.Outside != nil {
		return OutsideModel
	}
	return s.Options.Model
}

func (s *scorer) scores() []Score { return s.scoresOf(s.model(), &s.sums) }

func (s *scorer) scoresOf(model forecast.Model, sums *[len(horizons)]errorSums) []Score {
	scale := naiveError(s.Load.Slice(s.Load.Start, s.load.Start).Trim())
	var scores []Score
	for h, e := range sums {
		n := float64(e.Points)
		if n == 0 {
			continue
		}
		scores = append(scores, Score{
			Model: model, HorizonMinutes: int(horizons[h].Minutes()), Points: e.Points,
			MAE: Number(e.absolute / n), RMSE: Number(math.Sqrt(e.squared / n)), MASE: ratio(e.absolute/n, scale),
			WAPE: e.WAPE(), Bias: e.Bias(),
			Pinball: Number(e.pinball / n), Cover90: Number(e.within90 / n), Cover99: Number(e.within99 / n),
		})
	}
	return scores
}

// naiveError returns the mean absolute difference between s and itself a season earlier.
func naiveError(s series.Series) float64 {
	season := week
	if s.End().Sub(s.Start) < week+day {
		season = day
	}
	differences := make([]float64, len(s.Values))
	for i, v := range s.Values {
		differences[i] = math.Abs(v - s.After(time.Duration(i)*s.Step-season))
	}
	return series.Mean(differences)
}
