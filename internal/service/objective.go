package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/margin"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/internal/flight"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// budgetPeriod is the time between two counts of the minutes short, to keep the budget up to date.
	budgetPeriod = 5 * time.Minute
	// routineBlocks is the most that a tuning replays in the queue of routine work: a day.
	routineBlocks = int(24 * time.Hour / margin.BlockSpan)
)

const notTuned = "the floors could not be tuned to the objective, so the last margin stays"

// An objective is the work on a workload's objective. It runs beside the steps, one run at a time.
type objective struct {
	running flight.Flight
	busy    atomic.Bool
	latest  atomic.Pointer[tuned]
	failure atomic.Pointer[error] // of the last run; nil if it succeeded
}

// tuned is what a run was asked for, and what it found. It never changes.
type tuned struct {
	role       *role
	autoscaler evaluate.Autoscaler
	final      time.Time // the end of the samples
	revision   int       // of the signals' history

	tuner  *evaluate.Tuner
	tuning schedule.Tuning
}

// sameBlocks reports whether the blocks of t also serve next.
func (t *tuned) sameBlocks(next *tuned) bool {
	return t.role == next.role && t.revision == next.revision && reflect.DeepEqual(t.autoscaler, next.autoscaler) &&
		t.tuner.Through.Equal(evaluate.BlockEnd(next.role.spec.Name, next.role.spec.Step, next.final))
}

// tune gives a step the tuning for its objective. It starts a run if one is due, and waits a little for it.
func (s *Service) tune(ctx context.Context, st *step) {
	o, c := &st.objective, st.role.contract()
	if c == nil || c.Objective == 0 {
		o.latest.Store(nil)
		o.failure.Store(nil)
		return
	}
	next, ok := s.tuningWanted(st)
	if last := o.latest.Load(); ok && (last == nil || !last.sameBlocks(next) || next.final.Sub(last.final) >= budgetPeriod) && !o.busy.Swap(true) {
		w := st.workload // a run may queue for minutes, and must not keep the step's memory
		o.running.Start(&s.tasks, func() {
			defer o.busy.Store(false)
			if err := s.retune(ctx, w, next); err == nil {
				o.failure.Store(nil)
			} else if ctx.Err() == nil && o.failure.Swap(&err) == nil {
				s.log.Warn(notTuned, "workload", w.name, "error", err)
			}
		})
		waiting, stop := within(ctx, time.Duration(s.stepPatience.Load()))
		defer stop()
		o.running.Await(waiting)
	}
	if last := o.latest.Load(); last != nil && last.role.contract().Objective == c.Objective {
		st.inputs.Tuning = last.tuning
	}
}

// tuningWanted describes the tuning that fits a step. There is none until history has loaded, and
// while the autoscaler cannot be read.
func (s *Service) tuningWanted(st *step) (*tuned, bool) {
	next, ok := &tuned{role: st.role, final: s.now()}, false
	next.autoscaler, ok = st.autoscaler(schedule.Assess(st.role.contract(), st.situation, s.now()).Baseline)
	for _, f := range st.role.group.signals {
		snapshot := f.Snapshot()
		m := snapshot.Member(st.role.spec.MemberName())
		next.final, next.revision, ok = series.Earlier(next.final, m.Final), next.revision+m.Revision, ok && snapshot.LoadedFor(st.role.spec.MemberName())
	}
	return next, ok
}

// retune completes next, and makes it the workload's latest. It replays only what it must.
func (s *Service) retune(ctx context.Context, w *workload, next *tuned) (err error) {
	defer func() {
		if bug := recover(); bug != nil {
			s.log.Error("a bug stopped a workload's tuning", "workload", w.name, "panic", bug, "stack", string(debug.Stack()))
			err = fmt.Errorf("a bug: %v", bug)
		}
	}()
	last := w.objective.latest.Load()
	if last != nil {
		next.tuner = last.tuner
	} else {
		next.tuner = s.cachedTuner(w.name)
	}
	if last == nil || !last.sameBlocks(next) {
		if err := s.replayBlocks(ctx, w.name, next); err != nil {
			return err
		}
	}
	return computed(ctx, func() error {
		history, happened, err := s.tuningInputs(next, next.tuner.Through)
		if err == nil {
			next.tuning = next.tuner.Tuning(history, happened, next.final)
			w.objective.latest.Store(next)
		}
		return err
	}, s.computing)
}

// replayBlocks brings t.tuner up to date.
func (s *Service) replayBlocks(ctx context.Context, name string, t *tuned) error {
	var outdated int
	err := computed(ctx, func() error {
		history, _, err := s.tuningInputs(t, t.final.Add(-evaluate.TuningSpan))
		if err == nil {
			outdated = t.tuner.Outdated(history, t.final)
		}
		return err
	}, s.computing)
	if outdated == 0 {
		return err
	}
	queues := []*semaphore.Weighted{s.computing}
	if outdated > routineBlocks {
		queues = []*semaphore.Weighted{s.firstTuning, s.firstFitting}
	}
	return computed(ctx, func() error {
		history, happened, err := s.tuningInputs(t, t.final.Add(-evaluate.TuningHistory(t.role.contract().Objective)-max(t.role.spec.History, surge.Span)))
		if err != nil {
			return err
		}
		if t.tuner, err = t.tuner.Tune(ctx, history, happened, t.final); err == nil {
			s.cacheTuner(name, t.tuner)
		}
		return err
	}, queues...)
}

// computed calls work while it holds a unit of each queue, taken in order.
func computed(ctx context.Context, work func() error, queues ...*semaphore.Weighted) error {
	for _, queue := range queues {
		if err := queue.Acquire(ctx, 1); err != nil {
			return err
		}
		defer queue.Release(1)
	}
	return work()
}

// tuningInputs reads a workload's load from the given time on, and what happened under its floors.
func (s *Service) tuningInputs(t *tuned, from time.Time) (*evaluate.Workload, evaluate.Record, error) {
	spec, member := t.role.spec, t.role.spec.MemberName()
	w := &evaluate.Workload{Name: spec.Name, Contract: *t.role.contract(), Autoscaler: t.autoscaler}
	for i, f := range t.role.group.signals {
		m := f.Snapshot().Member(member)
		start := series.Align(series.Later(from.Add(-spec.Step), m.First), spec.Step)
		load, err := f.History(member, start, t.final)
		if err != nil {
			return nil, evaluate.Record{}, err
		}
		if len(load.Values) == 0 {
			load = series.Series{Start: start, Step: spec.Step}
		}
		w.Signals = append(w.Signals, evaluate.Signal{
			Name: spec.Signals[i].Name, Load: load, Options: spec.TrackerOptions(i), Settle: m.Settle,
			Outside: s.feeds.Outside(spec.Outside(i), evaluate.TuningSpan),
		})
	}
	happened, err := s.happened(w, series.Later(from, t.final.Add(-evaluate.TuningSpan)), t.final)
	return w, happened, err
}

// happened reads the ready replicas and the floors of the time in which floors were enforced.
func (s *Service) happened(w *evaluate.Workload, from, to time.Time) (_ evaluate.Record, err error) {
	read := func(feed string) series.Series {
		recorded, readErr := s.writes.samples.Read(store.Key{Feed: feed, Member: w.Name}, series.Align(from, record.SettingsStep), to)
		err = errors.Join(err, readErr)
		return recorded
	}
	enforced := read(record.Enforced)
	if len(enforced.Values) == 0 {
		return evaluate.Record{}, err
	}
	ready, floors, targets := read(record.Replicas), read(record.Floor), read(record.Target)
	target := record.Thousandths(w.Autoscaler.Settings(&w.Contract).Target)
	r := evaluate.Record{Ready: series.Missing(enforced.Start, to, record.Step), Floors: series.Missing(enforced.Start, to, record.Step)}
	for i := range r.Ready.Values {
		if at := r.Ready.Time(i); !math.IsNaN(enforced.At(at)) {
			if r.Ready.Values[i] = ready.At(at); targets.At(at) == target {
				r.Floors.Values[i] = floors.At(at)
			}
		}
	}
	return r, err
}

// tunerKey is where a workload's tuner is cached, among the trackers.
func tunerKey(workload string) store.Key { return store.Key{Feed: "objective", Member: workload} }

// cachedTuner returns the zero tuner if the cache has none that can be read.
func (s *Service) cachedTuner(workload string) *evaluate.Tuner {
	var t evaluate.Tuner
	if data, err := s.store.Tracker(tunerKey(workload)); err != nil || json.Unmarshal(data, &t) != nil {
		return &evaluate.Tuner{}
	}
	return &t
}

func (s *Service) cacheTuner(workload string, t *evaluate.Tuner) {
	data, err := json.Marshal(t)
	if err == nil {
		err = s.store.PutTrackers(map[store.Key][]byte{tunerKey(workload): data})
	}
	if err != nil {
		s.log.Debug("a tuner was not cached", "workload", workload, "error", err)
	}
}
