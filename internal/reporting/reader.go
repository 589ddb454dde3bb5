package reporting

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
)

// A reader reads the records of one workload, and keeps its first error.
type reader struct {
	stored   store.History
	workload string
	err      error
}

func (r *reader) read(feed string, from, to time.Time) series.Series {
	if r.err != nil {
		return series.Series{}
	}
	var s series.Series
	s, r.err = r.stored.Read(store.Key{Feed: feed, Member: r.workload}, from, to)
	return s
}

// settings returns the autoscaler's target and minimum in each hour that overlaps [from, to).
func (r *reader) settings(from, to time.Time) (target, minimum series.Series) {
	from = series.Align(from, record.SettingsStep)
	stored := r.read(record.Target, from, to)
	target = series.Series{Start: stored.Start, Step: record.SettingsStep}
	for _, v := range stored.Values {
		target.Values = append(target.Values, v/1000)
	}
	return target, r.read(record.Min, from, to)
}

// preparation is how long before floors were first enforced the autoscaler may have been retuned for them.
const preparation = 14 * 24 * time.Hour

// before returns the earliest settings that were recorded from shortly before the given time on.
func (r *reader) before(enforced, until time.Time) (evaluate.Settings, bool) {
	target, minimum := r.settings(enforced.Add(-preparation), until)
	for i, v := range target.Values {
		if least := minimum.At(target.Time(i)); !math.IsNaN(v + least) {
			return evaluate.Settings{Target: v, Min: int(least)}, true
		}
	}
	return evaluate.Settings{}, false
}
