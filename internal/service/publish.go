package service

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

// publish is the only function that changes a workload's [Status]. It makes one from the role, the
// control state and the outcome of the latest step, as each is now, so that no caller can undo what
// another has just shown. A step passes its new outcome, and any other caller nil.
func (s *Service) publish(w *workload, outcome *Status) *Status {
	w.publishing.Lock()
	defer w.publishing.Unlock()
	if outcome != nil {
		w.outcome = outcome
	}
	r, state, st := w.role.Load(), s.controlState.Load(), *w.outcome
	st.Config, st.Mode, st.Target = r.spec, r.mode, r.label
	if r.spec == nil {
		st.Ceilings, st.targeted, st.gone = nil, false, false
	} else if !st.Decided {
		st.Baseline = *cmp.Or(r.spec.Baseline, new(0))
	}
	st.Problems = slices.Clip(st.Problems) // so that adding to them copies them
	st.Ceilings = slices.Concat(st.Ceilings, s.sharing.warnings(w.name))
	for _, warning := range st.Ceilings {
		st.add(ProblemCeiling, warning.String())
	}
	st.Pulled = r.pulled(state, st.Baseline)
	if s.shared && (!st.leading || !s.Leading()) {
		st.followLeader(r, state)
	}
	st.compareWithTarget(r)
	if old := w.status.Swap(&st); old != nil && (st.Floor != old.Floor || st.Pulled != old.Pulled || st.Decided != old.Decided) {
		s.watchers.signal(w.name)
	}
	return &st
}

func (sig *signal) status(name string, c *schedule.Contract, now time.Time) SignalStatus {
	st := SignalStatus{Name: name, Measured: sig.input.Measured, Expected: math.NaN(), High: math.NaN()}
	recent := sig.samples().Recent
	if at, load, ok := recent.Last(); ok {
		st.Load, st.Measured = load, at.Add(recent.Step)
	} else {
		st.Load = math.NaN()
	}
	if sig.input.Knowledge == schedule.Forecasted {
		peak := cmp.Or(sig.input.Estimate.Peak, sig.input.Peak)
		st.Expected, st.High, st.Skill = peak.Expected, peak.High, sig.model().Skill()
		st.ahead, st.Surges = sig.forecastAhead(c, now), sig.surges(now)
	}
	return st
}

// outcomeOf returns what a step found, for [Service.publish].
func outcomeOf(st *step) *Status {
	result, old := &st.result, st.outcome
	next := &Status{
		Name: st.name, Decided: true, Floor: result.Decision.Floor, Baseline: result.Decision.Baseline,
		Decision: result.Decision, TargetStatus: result.Status, Minimum: result.Status.Floor,
		Signals: st.signals, Overrides: st.inputs.Overrides, Ceilings: old.Ceilings, PushFailures: old.PushFailures,
		stepped: true, leading: st.leading, state: result.State,
	}
	if result.Write == nil || st.writing && st.pushErr == nil {
		next.Minimum, next.Settled = result.Minimum, result.Done
	}
	if o := st.situation.Observation; o != nil {
		next.Notes = slices.Concat(o.Notes, st.arrivalNotes())
		if o.Unread != nil {
			next.Notes = append(next.Notes, o.Unread.Error())
		}
	}
	if a, ok := st.autoscaler(result.Status.Baseline); ok {
		next.Autoscaler = a.Settings(st.role.contract())
	}
	next.Warmup = st.measuredWarmup()
	next.addProblems(st, old)
	return next
}

func (st *Status) addProblems(from *step, old *Status) {
	for _, alert := range st.Decision.Alerts() {
		// Of a signal that has never been read, the source's failure says it all.
		if ofData := alert.Kind == schedule.AlertNoForecast || alert.Kind == schedule.AlertStaleData; !ofData || !from.role.group.failedFromStart(alert.Name) {
			st.add(ProblemKind(alert.Kind), alert.String())
		}
	}
	st.addDelivery(from, old)
	if err := from.situation.Err; err != nil && !st.Decision.Alerting(schedule.AlertTarget) {
		st.add(ProblemKind(schedule.AlertTarget), err.Error())
	}
	if err := from.objective.failure.Load(); err != nil {
		st.add(ProblemKind(schedule.AlertObjective), notTuned+": "+(*err).Error())
	}
	if g := from.role.group; g != nil {
		st.Notes = slices.Concat(st.Notes, from.role.spec.Warnings())
		st.addSourceProblems(g, from.role.spec.MemberName())
	}
	st.targeted = from.situation.Ownership.Held || st.TargetStatus.Counted
	st.gone = errors.Is(from.situation.Err, schedule.ErrTargetMissing) && st.Decision.Alerting(schedule.AlertStaleData) && !st.Has(ProblemSource)
}

func (st *Status) addSourceProblems(g *group, member string) {
	for _, text := range g.wrong {
		st.add(ProblemKind(schedule.AlertWrongQuery), text)
	}
	for i, f := range g.signals {
		v := f.Snapshot()
		st.Notes = slices.Concat(st.Notes, v.Warnings, v.Notes(member))
		if v.Err != nil {
			st.add(ProblemSource, v.Err.Error())
			st.down = cmp.Or(st.down, sourceDown(v.Err))
		}
		if backlog := g.backlogs[i]; backlog != nil && backlog.Err() != nil {
			st.add(ProblemSource, fmt.Sprintf("the backlog is not known: %v", backlog.Err()))
		}
	}
	for i, guard := range g.guards {
		if err := guard.Err(); err != nil {
			st.add(ProblemKind(schedule.AlertGuard), fmt.Sprintf("guard %q: %v", g.contract.Guards[i].Name, err))
		}
	}
}
