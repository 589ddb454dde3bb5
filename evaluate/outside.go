package evaluate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/internal/prose"
)

// The names under which forecasts from elsewhere are scored.
const (
	OutsideModel forecast.Model = "outside" // a signal's [Signal.Outside], with its own model behind it
	FileModel    forecast.Model = "file"    // its [Signal.Compared]
)

// A fileScorer scores a table at the origins and steps at which the signal's own model is scored.
type fileScorer struct {
	table    *vintage.Table
	sums     [len(horizons)]errorSums
	own      [len(horizons)]Errors // on the steps that the table has
	forecast forecast.Forecast     // of one step
}

func newFileScorer(t *vintage.Table) *fileScorer {
	if t == nil {
		return nil
	}
	s := &fileScorer{table: t}
	for range scoredQuantiles {
		s.forecast.Values = append(s.forecast.Values, make([]float64, 1))
	}
	return s
}

// add scores the table's forecast of one step, if it had issued one by origin. s may be nil.
func (s *fileScorer) add(horizon int, origin, at time.Time, load, own float64) {
	if s == nil {
		return
	}
	if row, ok := s.table.Newest(at, origin); ok {
		for i, q := range scoredQuantiles {
			s.forecast.Values[i][0] = s.table.Quantile(row, q)
		}
		s.sums[horizon].add(load, &s.forecast, 0)
		s.own[horizon].Add(load, own)
	}
}

// addOutside adds the scores of the compared table, and the forecasts that were kept.
func (s *scorer) addOutside(result *SignalResult) (err error) {
	scores := s.fileScores()
	if s.file != nil && len(scores) == 0 {
		return fmt.Errorf("the file of forecasts has no row for %s to %s that was issued at or before its timestamp; check its times and their zone, or give --from and --to",
			s.load.Start.UTC().Format(time.RFC3339), s.load.End().UTC().Format(time.RFC3339))
	}
	result.Scores = append(result.Scores, scores...)
	if s.written != nil {
		result.Forecasts, err = s.written.Table()
	}
	return err
}

// fileScores returns the scores of the compared table. Those of a quantile beyond its highest are undefined.
func (s *scorer) fileScores() []Score {
	if s.file == nil {
		return nil
	}
	scores, highest := s.scoresOf(FileModel, &s.file.sums), slices.Max(s.file.table.Quantiles())
	for i := range scores {
		if highest < scoredQuantiles[p90] {
			scores[i].Cover90 = Number(math.NaN())
		}
		if highest < scoredQuantiles[p99] {
			scores[i].Cover99 = Number(math.NaN())
		}
	}
	return scores
}

// writtenQuantiles are those of [Result.Forecasts]: the scored ones that a file may have, and the usual bad case.
var writtenQuantiles = []float64{0.5, 0.9, 0.98, 0.99}

// write keeps the forecast that was just scored, as issued at its start.
func (s *scorer) write(r forecast.Request) error {
	var f forecast.Forecast
	r.Quantiles = writtenQuantiles
	if err := s.follower.Forecast(&f, s.events, r); err != nil {
		return err
	}
	row := vintage.Row{Issued: r.From, Values: make([]float64, len(f.Values))}
	for n := range r.Steps {
		for q := range row.Values {
			row.Values[q] = f.Values[q][n]
		}
		row.At = f.Series(0).Time(n)
		s.written.Add(row)
	}
	return nil
}

// outsideNotes tells how much of the period forecasts from elsewhere covered.
func (s *scorer) outsideNotes() (notes []string) {
	if s.takenOver > 0 {
		notes = append(notes, fmt.Sprintf("The outside forecast of %q was not used, or not for the whole lead, for %s of the time, which its scores include. The last time: %s.",
			s.Name, prose.Percent(float64(s.takenOver)/float64(s.origins)), s.lastTakeover))
	}
	if s.file == nil {
		return notes
	}
	for h, theirs := range s.file.sums {
		if ours := s.sums[h].Points; theirs.Points > 0 && theirs.Points < ours {
			notes = append(notes, fmt.Sprintf("Up to %s ahead, the file had issued a forecast of %q for %s of the steps, and only those are scored. On them, %s has an MAE of %s.",
				prose.Span(horizons[h]), s.Name, prose.Percent(float64(theirs.Points)/float64(ours)), s.model(), prose.Figure(s.file.own[h].absolute/float64(theirs.Points))))
		}
	}
	return notes
}

// checkCompared refuses a table that does not fit the signal's load.
func (s *Signal) checkCompared() error {
	if err := s.Compared.CheckGrid(s.Load.Start, s.Load.Step); err != nil {
		return fmt.Errorf("the file of forecasts: %w", err)
	}
	return nil
}

// compareFile replays the contract once more, on the compared forecasts alone, and puts its trial
// after that of the contract's own floors. A note says how the two differ.
func (r *replay) compareFile(ctx context.Context, result *Result) error {
	w, compared := *r.Workload, false
	w.Signals = slices.Clone(w.Signals)
	for i, s := range w.Signals {
		if s.Compared != nil {
			w.Signals[i].Outside, w.Signals[i].Compared = &outside.Source{Name: "the file", Table: outside.Fixed(s.Compared), Unjudged: true}, nil
			compared = true
		}
	}
	if !compared {
		return nil
	}
	other, err := newReplay(&w, r.period, nil, forFloors)
	if err == nil {
		err = other.run(ctx, func(float64) {})
	}
	if err != nil {
		return err
	}
	scaling := result.Scaling
	c := newComparison(other)
	c.tryToday(&Scaling{})
	c.floors.Strategy = FileFloors
	own := slices.IndexFunc(scaling.Trials, func(t Trial) bool { return t.Strategy == Floors })
	scaling.Trials = slices.Insert(scaling.Trials, own+1, c.floors.Trial)

	result.Notes = append(result.Notes, "The file's floors rest on its newest rows and its own quantiles. floorcast's own also follow every new sample "+
		"and a model of the peak, so the two differ even for a file from --forecasts-out.")
	for _, scorers := range other.scorers {
		if s := scorers[0]; s.takenOver > 0 && s.Outside.Unjudged {
			result.Notes = append(result.Notes, fmt.Sprintf("For %s of the time, the file did not cover the lead of %q, and %s filled in.",
				prose.Percent(float64(s.takenOver)/float64(s.origins)), s.Name, s.Options.Model))
		}
	}
	return nil
}
