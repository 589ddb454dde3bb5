package demand

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A sample is absurd, and so a gap, if it is above absurdLoad and absurdRatio times the median. A
// counter that has wrapped at 2^64 gives such values, and a change of unit does not.
const (
	absurdLoad  = 1e15
	absurdRatio = 1e6
)

// absurdAbove returns the largest sample of a signal that can be load.
func absurdAbove(load series.Series) float64 {
	if median := quantileOf(load.Values, 0.5); median > absurdLoad/absurdRatio {
		return absurdRatio * median
	}
	return absurdLoad
}

// findLimit sets the follower's limit from the history before to, once there is any.
func (f *Follower) findLimit(to time.Time) error {
	if f.limit > 0 && !f.forecaster.LastMeasured().IsZero() {
		return nil
	}
	load, err := f.unscreened(to.Add(-shapeSpan), to)
	if err != nil {
		return fmt.Errorf("reading history: %w", err)
	}
	if limit := absurdAbove(load); limit != f.limit { // a clone may be reading it
		f.limit = limit
	}
	return nil
}

// history is the signal's history without absurd samples.
func (f *Follower) history(from, to time.Time) (series.Series, error) {
	load, err := f.unscreened(from, to)
	return f.screen(load), err
}

// screen returns s with a gap for each sample that is too large to be this signal's load.
func (f *Follower) screen(s series.Series) series.Series {
	return without(s, cmp.Or(f.limit, absurdLoad))
}

// dropAbsurd takes the absurd samples out of the recent ones, and names the newest.
func (f *Follower) dropAbsurd(p *plan) {
	limit := cmp.Or(f.limit, absurdLoad)
	for i, v := range slices.Backward(p.recent.Values) {
		if v > limit && measured(v) {
			p.note(schedule.Reason{Kind: schedule.ReasonAbsurd, Value: v, Time: p.recent.Time(i)})
			p.recent = f.screen(p.recent)
			return
		}
	}
}

// without returns s with a gap for each sample above limit, in new memory if there is any.
func without(s series.Series, limit float64) series.Series {
	first := slices.IndexFunc(s.Values, func(v float64) bool { return v > limit })
	if first < 0 {
		return s
	}
	s.Values = slices.Clone(s.Values)
	for i := first; i < len(s.Values); i++ {
		if s.Values[i] > limit {
			s.Values[i] = math.NaN()
		}
	}
	return s
}

// outlierRatio times a signal's high load is, in hindsight, no real demand.
const outlierRatio = 10_000

// WithoutOutliers returns load with a gap for each sample that its whole shows to be no real demand.
// It looks ahead, so it suits the truth that a backtest scores against, and not what is replayed.
func WithoutOutliers(load series.Series) series.Series {
	return without(withoutSpikes(load, outlierRatio), absurdAbove(load))
}

// withoutSpikes returns load with a gap for each sample above ratio times the 99th percentile of those above 0.
func withoutSpikes(load series.Series, ratio float64) series.Series {
	// As a rule, so many samples are near the highest that the percentile need not be found.
	near, bar := 0, series.Highest(load.Values)/ratio
	for _, v := range load.Values {
		if v > bar {
			if near++; 20*near > len(load.Values) {
				return load
			}
		}
	}
	positive := slices.DeleteFunc(slices.Clone(load.Values), func(v float64) bool { return !(v > 0) })
	return without(load, ratio*quantileOf(positive, 0.99))
}
