package service

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// The service's own feeds in the store. Their names and steps are part of the stored format.
const (
	floorFeed    = "floor"
	replicasFeed = "replicas"
	expectedFeed = "expected"
	highFeed     = "high"

	recordStep = time.Minute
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
	if sig.source().forecast(&f, c, series.Align(at, sig.options.Step), 1, []float64{0.5, c.Quantile}) != nil {
		return ahead{}
	}
	sig.ahead = ahead{at, f.Values[0][0], f.Values[1][0]}
	return sig.ahead
}

func scoreKey(workload, signal string) string { return workload + "\n" + signal }

// record queues each workload's floor and replicas until the next cycle, and its forecasts.
func (s *Service) record(now time.Time) {
	start, scored := series.Align(now, recordStep), series.Align(now, ScoreStep).Add(ScoreStep)
	steps := int((s.Config().Interval() + recordStep - 1) / recordStep)
	batch := func(feed string, from time.Time, step time.Duration, n int) store.Samples {
		return store.Samples{Feed: feed, Step: step, Range: series.Range{From: from, To: from.Add(time.Duration(n) * step)}, Members: map[string]series.Series{}}
	}
	put := func(b store.Samples, name string, v float64) {
		b.Members[name] = series.Series{Start: b.From, Step: b.Step, Values: slices.Repeat([]float64{v}, int(b.To.Sub(b.From)/b.Step))}
	}
	floors, replicas := batch(floorFeed, start, recordStep, steps), batch(replicasFeed, start, recordStep, steps)
	expected, high := batch(expectedFeed, scored, ScoreStep, 1), batch(highFeed, scored, ScoreStep, 1)
	for _, st := range s.Statuses() {
		if st.Decided {
			put(floors, st.Name, float64(st.Floor))
		}
		if st.TargetStatus.Counted {
			put(replicas, st.Name, float64(st.TargetStatus.Ready))
		}
		for _, sig := range st.Signals {
			if sig.ahead.at.Equal(scored) {
				put(expected, scoreKey(st.Name, sig.Name), sig.ahead.expected)
				put(high, scoreKey(st.Name, sig.Name), sig.ahead.high)
			}
		}
	}
	for _, b := range []store.Samples{floors, replicas, expected, high} {
		if len(b.Members) > 0 {
			s.writes.samples.Add(b)
		}
	}
}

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
	step := recordStep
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
	t := Timeline{Floor: read(floorFeed, workload), Replicas: read(replicasFeed, workload)}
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
