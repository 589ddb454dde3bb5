package demand

import (
	"cmp"
	"fmt"

	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// growthDays are the whole weeks, before an event and before the one it is like, whose levels give the growth.
	growthDays = 14
	// likeMargin is the bad case of an event, over the scaled load of the one it is like.
	likeMargin = 1.1
)

// A likeness is what history says of the time that an event is like.
type likeness struct {
	asOf   time.Time
	stored bool // most of that time has samples
	growth float64
}

// likenessOf reads history once a day for each event.
func (f *Follower) likenessOf(e schedule.Event) (likeness, error) {
	asOf := f.forecaster.Through()
	if e.From.Before(asOf) {
		asOf = e.From // the event itself is not growth
	}
	asOf = series.Align(asOf, day)
	then := series.Range{From: e.Like, To: e.Like.Add(e.To.Sub(e.From))}
	if known := f.likenesses[then]; known.asOf.Equal(asOf) {
		return known, nil
	}
	load, loadErr := f.history(then.From, then.To)
	before, beforeErr := f.level(series.Align(e.Like, day))
	now, nowErr := f.level(asOf)
	if err := cmp.Or(loadErr, beforeErr, nowErr); err != nil {
		return likeness{}, fmt.Errorf("reading history: %w", err)
	}
	l := likeness{asOf: asOf, stored: 2*load.MeasuredTime() >= then.To.Sub(then.From), growth: 1}
	if before > 0 && now > 0 {
		l.growth = now / before
	}
	if f.likenesses == nil {
		f.likenesses = map[series.Range]likeness{}
	}
	f.likenesses[then] = l
	return l, nil
}

// level returns the median of the daily means of the [growthDays] before end, or 0 if none has samples.
func (f *Follower) level(end time.Time) (float64, error) {
	load, err := f.history(end.Add(-growthDays*day), end)
	var means []float64
	for to := end; end.Sub(to) < growthDays*day; to = to.Add(-day) {
		var sum, n float64
		for _, v := range load.Slice(to.Add(-day), to).Values {
			if measured(v) {
				sum, n = sum+v, n+1
			}
		}
		if n > 0 {
			means = append(means, sum/n)
		}
	}
	if len(means) == 0 {
		return 0, err
	}
	slices.Sort(means)
	return means[len(means)/2], err
}

// resemble raises the median of dst and the quantiles above it, during e, to the scaled load of the
// time that e is like.
func (f *Follower) resemble(dst *forecast.Forecast, e schedule.Event) (likeness, error) {
	l, err := f.likenessOf(e)
	if err != nil || len(dst.Values) == 0 {
		return l, err
	}
	back, grid := e.From.Sub(e.Like), dst.Series(0)
	first, end := max(0, grid.Index(e.From)), min(len(grid.Values), grid.Index(e.To.Add(-1))+1)
	if first >= end {
		return l, nil
	}
	then, err := f.history(grid.Time(first-1).Add(-back), grid.Time(end).Add(-back))
	if err != nil {
		return l, fmt.Errorf("reading history: %w", err)
	}
	for n := first; n < end; n++ {
		load := l.growth * then.At(grid.Time(n).Add(-back))
		for q, quantile := range dst.Quantiles {
			switch {
			case !measured(load) || quantile < 0.5:
			case quantile < badCaseFrom:
				dst.Values[q][n] = max(dst.Values[q][n], load)
			default:
				dst.Values[q][n] = max(dst.Values[q][n], likeMargin*load)
			}
		}
	}
	return l, nil
}
