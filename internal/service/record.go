package service

import (
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
)

// A recording is one of the service's own feeds, for the steps that one cycle covers.
type recording store.Samples

func newRecording(feed string, from time.Time, step time.Duration, steps int) recording {
	return recording{Feed: feed, Step: step, Range: series.Range{From: from, To: from.Add(time.Duration(steps) * step)}, Members: map[string]series.Series{}}
}

func (r recording) put(name string, v float64) {
	r.Members[name] = series.Series{Start: r.From, Step: r.Step, Values: slices.Repeat([]float64{v}, int(r.To.Sub(r.From)/r.Step))}
}

// autoscaler returns the workload's own autoscaler, as its config and its target describe it. It reports
// false while the target cannot be read.
func (st *step) autoscaler(baseline int) (evaluate.Autoscaler, bool) {
	spec, o := st.role.spec, st.situation.Observation
	switch {
	case spec == nil || st.situation.Err != nil:
		return evaluate.Autoscaler{}, false
	case o == nil || o.Blind:
		return spec.Autoscaler, true
	}
	live := evaluate.Live{Reaction: o.Reaction, Min: baseline, Max: o.Max, CPURequest: spec.CPURequest}
	return spec.Autoscaler.Following(live, st.role.contract()), true
}

// settingsRecorded are the workloads whose autoscaler has been recorded in the present hour.
type settingsRecorded struct {
	mu    sync.Mutex
	hour  time.Time
	names map[string]bool
}

// first reports whether this is the first call for the workload in that hour.
func (r *settingsRecorded) first(workload string, hour time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !hour.Equal(r.hour) {
		r.hour, r.names = hour, map[string]bool{}
	}
	seen := r.names[workload]
	r.names[workload] = true
	return !seen
}

// record queues each workload's floor, mode and replicas until the next cycle, its forecasts, and once
// an hour its autoscaler's settings and its warm-up.
func (s *Service) record(now time.Time) {
	start, hour, scored := series.Align(now, record.Step), series.Align(now, record.SettingsStep), series.Align(now, ScoreStep).Add(ScoreStep)
	steps := int((s.Config().Interval() + record.Step - 1) / record.Step)
	var (
		floors, replicas = newRecording(record.Floor, start, record.Step, steps), newRecording(record.Replicas, start, record.Step, steps)
		enforced         = newRecording(record.Enforced, start, record.Step, steps)
		targets, minima  = newRecording(record.Target, hour, record.SettingsStep, 1), newRecording(record.Min, hour, record.SettingsStep, 1)
		warmups          = newRecording(record.Warmup, hour, record.SettingsStep, 1)
		expected, high   = newRecording(expectedFeed, scored, ScoreStep, 1), newRecording(highFeed, scored, ScoreStep, 1)
	)
	for _, st := range s.Statuses() {
		if st.Decided {
			floors.put(st.Name, float64(st.Floor))
		}
		if st.Decided && st.Mode == config.Enforce {
			enforced.put(st.Name, 1)
		}
		if st.TargetStatus.Counted {
			replicas.put(st.Name, float64(st.TargetStatus.Ready))
		}
		if st.Autoscaler.Target > 0 && s.settingsRecorded.first(st.Name, hour) {
			targets.put(st.Name, record.Thousandths(st.Autoscaler.Target))
			minima.put(st.Name, float64(st.Autoscaler.Min))
			if st.Warmup > 0 {
				warmups.put(st.Name, st.Warmup.Seconds())
			}
		}
		for _, sig := range st.Signals {
			if sig.ahead.at.Equal(scored) {
				expected.put(scoreKey(st.Name, sig.Name), sig.ahead.expected)
				high.put(scoreKey(st.Name, sig.Name), sig.ahead.high)
			}
		}
	}
	for _, r := range []recording{floors, replicas, enforced, targets, minima, warmups, expected, high} {
		if len(r.Members) > 0 {
			s.writes.samples.Add(store.Samples(r))
		}
	}
}
