package service

import (
	"cmp"
	"fmt"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// The feeds of recorded forecasts. Their names and step are part of the stored format.
const (
	expectedFeed = "expected"
	highFeed     = "high"

	// ScoreStep is the time between recorded forecasts. Each is made about that long before its stamp.
	ScoreStep = 10 * time.Minute

	// MaxTimelineSteps bounds a call for a timeline.
	MaxTimelineSteps = 1_000_000
)

// ahead is a forecast of one sample, recorded so that it can be scored later. The zero value is none.
type ahead struct {
	at             time.Time
	expected, high float64
}

// forecastAhead returns the forecast of the next multiple of [ScoreStep], in the first decision before it.
func (sig *signal) forecastAhead(c *schedule.Contract, now time.Time) ahead {
	at := series.Align(now, ScoreStep).Add(ScoreStep)
	if sig.ahead.at.Equal(at) {
		return ahead{}
	}
	var f forecast.Forecast
	if sig.source().forecast(&f, c, series.Align(at, sig.options.Step), 1, []float64{0.5, c.BadCase()}) != nil {
		return ahead{}
	}
	sig.ahead = ahead{at, f.Values[0][0], f.Values[1][0]}
	return sig.ahead
}

func scoreKey(workload, signal string) string { return workload + "\n" + signal }

// A Timeline is what happened to a workload. Each series covers only what is known, with NaN in gaps.
type Timeline struct {
	Floor    series.Series // by the minute, whether or not it was enforced
	Replicas series.Series // ready, by the minute, where the target counts them
	Signals  []SignalTimeline
}

// A SignalTimeline is one signal's load, and what was forecast of it at the time.
type SignalTimeline struct {
	Name string
	Load series.Series
	// Expected and High are the median and the contract's quantile, one every [ScoreStep].
	// Each is a forecast of the one sample of Load that holds its stamp.
	Expected, High series.Series
}

// Timeline returns what happened to a workload in [from, to).
func (s *Service) Timeline(workload string, from, to time.Time) (Timeline, error) {
	w, err := s.find(workload)
	if err != nil {
		return Timeline{}, err
	}
	r := w.role.Load()
	step := record.Step
	if r.spec != nil {
		step = min(step, r.spec.Step)
	}
	if !from.Before(to) || to.Sub(from)/step > MaxTimelineSteps {
		return Timeline{}, fmt.Errorf("%w: a timeline spans more than nothing and at most %v", ErrInvalid, MaxTimelineSteps*step)
	}
	read := func(feed, member string) series.Series {
		load, readErr := s.writes.samples.Read(store.Key{Feed: feed, Member: member}, from, to)
		err = cmp.Or(err, readErr)
		return load
	}
	t := Timeline{Floor: read(record.Floor, workload), Replicas: read(record.Replicas, workload)}
	if r.group == nil {
		return t, err
	}
	for i, f := range r.group.signals {
		name, member := r.group.contract.Signals[i].Name, r.spec.MemberName()
		final, readErr := f.History(member, from, to)
		err = cmp.Or(err, readErr)
		load := series.Missing(series.Align(from, r.spec.Step), to, r.spec.Step)
		load.Fill(f.Snapshot().Member(member).Recent)
		load.Fill(final)
		key := scoreKey(workload, name)
		t.Signals = append(t.Signals, SignalTimeline{Name: name, Load: load.Trim(), Expected: read(expectedFeed, key), High: read(highFeed, key)})
	}
	return t, err
}
