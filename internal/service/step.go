package service

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/floorcast/floorcast/internal/redact"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

const (
	observeTimeout = 20 * time.Second
	pushTimeout    = 45 * time.Second
	holdTimeout    = pushTimeout / 3 // a control store that hangs must leave time for the write
	pushesAtOnce   = 32              // to one destination
)

// A step is one workload's part of one cycle.
type step struct {
	*workload
	role      *role
	orders    *controlState
	now       time.Time
	writing   bool // this replica acts on the outcome
	situation schedule.Situation
	result    schedule.Result
	overrides []schedule.Override
	signals   []SignalStatus
	pushErr   error
}

// step decides a workload's floor and pushes it. The caller has the workload's turn.
func (s *Service) step(ctx context.Context, w *workload, resume bool) {
	defer func() {
		if bug := recover(); bug != nil {
			s.log.Error("a bug stopped a workload's step; its floor stays", "workload", w.name, "panic", bug, "stack", string(debug.Stack()))
		}
	}()
	// The cycle that follows a change of role passes over a workload that is in a step.
	for again := true; again; {
		again = s.stepAs(ctx, &step{workload: w, role: w.role.Load()}, resume)
	}
}

// stepAs reports whether it did nothing because the config changed while it waited.
func (s *Service) stepAs(ctx context.Context, st *step, resume bool) (outdated bool) {
	w := st.workload
	if s.fit(ctx, w, st.role) != nil {
		return false
	}
	if h := st.role.targetState; h != nil {
		h.turn.Lock()
		defer h.turn.Unlock()
	}
	if removed := w.removed.Load(); removed || w.role.Load() != st.role {
		return !removed
	}
	s.observe(ctx, st, resume)
	if s.computing.run(ctx, func() { s.decide(st) }) != nil || ctx.Err() != nil {
		return false
	}
	if st.writing && st.role.targetState != nil {
		s.push(ctx, st, resume)
	}
	s.conclude(st)
	if st.outlookDue() && s.outlooks.Add(-1) >= 0 {
		_ = s.computing.run(ctx, func() { s.lookAhead(st) }) // it fails only when the service stops
	}
	return false
}

func (s *Service) observe(ctx context.Context, st *step, resume bool) {
	sit := &st.situation
	if h := st.role.targetState; h != nil {
		ctx, cancel := context.WithTimeout(ctx, observeTimeout)
		defer cancel()
		observation, err := st.role.target.Observe(ctx)
		sit.Observation, sit.Err, sit.Ownership = &observation, err, h.recall(s.orders.Load())
	}
	st.orders, sit.Instance = s.orders.Load(), s.Config().Instance
	marked := sit.Ownership.Held || sit.Observation != nil && sit.Observation.Marks != nil && sit.Observation.Marks.Instance == sit.Instance
	sit.Intent = st.orders.intent(st.name, st.role.mode, marked)
	if resume && marked {
		sit.Intent = schedule.Resume
	}
	// A resume changes only marks, and under a version check, so any replica may make it.
	st.writing = s.Leading() || sit.Intent == schedule.Resume
}

func (s *Service) decide(st *step) {
	st.now = s.now()
	st.overrides = st.orders.overrides(st.name, st.now)
	in := schedule.Inputs{Overrides: st.overrides}
	if g := st.role.group; g != nil {
		target := schedule.Assess(&g.contract, st.situation, st.now)
		st.mu.Lock()
		defer st.mu.Unlock()
		for i, sig := range st.workload.signals {
			sig.update(&g.contract, g.backlogs[i], &target, st.now)
			in.Signals = append(in.Signals, sig.input)
			st.signals = append(st.signals, sig.status(g.contract.Signals[i].Name, &g.contract, st.now))
		}
		for _, guard := range g.guards {
			in.Guards = append(in.Guards, guard.Truth(st.role.spec.MemberName(), st.now))
		}
	}
	state := st.state
	if floor, ok := st.orders.Floors[st.name]; ok && s.shared && (!st.writing || !state.Started) {
		state.Floor, state.Started = floor, state.Started || !st.situation.Ownership.Held
	}
	st.result = schedule.Step(st.role.contract(), state, in, st.situation, st.now)
}

// push makes the outcome's write, between the two records of ownership that let a kill do no harm.
func (s *Service) push(ctx context.Context, st *step, resume bool) {
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	term := ctx
	if !resume {
		term = *s.term.Load()
		defer context.AfterFunc(term, cancel)()
	}
	out := &st.result.Outcome
	s.hold(ctx, st.workload, st.role, out.Before)
	if out.Write == nil {
		return
	}
	destination := st.role.ref.Kind()
	if hook := st.role.ref.Webhook; hook != nil {
		destination = redact.URL(hook.URL)
	}
	queue, _ := s.pushing.LoadOrStore(destination, make(slots, pushesAtOnce))
	err := queue.(slots).run(ctx, func() {
		if st.pushErr = term.Err(); st.pushErr == nil {
			st.pushErr = st.role.target.Apply(ctx, *out.Write)
		}
	})
	if err != nil {
		st.pushErr = errors.New("the write was given up while it waited behind others to " + destination)
	}
	s.metrics.pushed(st.role.ref.Kind(), st.pushErr)
	if st.pushErr == nil {
		s.hold(ctx, st.workload, st.role, out.After)
	}
}

// conclude shows, logs and stores what a step did.
func (s *Service) conclude(st *step) {
	old, next := st.status.Load(), s.statusOf(st)
	st.status.Store(next)
	if next.Floor != old.Floor || next.Pulled != old.Pulled || !old.Decided {
		s.watchers.signal(st.name)
	}
	audited := s.audit(st, old, next)
	if state := st.result.State; (state != st.state || audited) && !st.removed.Load() {
		st.state = state
		s.writes.setState(st.name, &store.WorkloadState{State: state, Decision: st.result.Decision})
	}
}
