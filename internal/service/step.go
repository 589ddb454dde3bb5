package service

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/internal/redact"
	"github.com/floorcast/floorcast/schedule"
)

const (
	observeTimeout = 20 * time.Second
	pushTimeout    = 45 * time.Second
	holdTimeout    = pushTimeout / 3 // a control store that hangs must leave time for the write
	pushesAtOnce   = 32              // to one destination
)

// A step is one workload's part of one cycle. It has three phases: it finds what the signals need,
// applies the limits to that, and pushes the floor. Each workload goes through them by itself, so a
// slow source or target delays only those with which it shares a ceiling.
type step struct {
	*workload
	role       *role
	control    *controlState
	now        time.Time
	leading    bool
	leaderless error // why no replica leads
	writing    bool  // this replica acts on the outcome
	situation  schedule.Situation
	inputs     schedule.Inputs
	result     schedule.Result
	signals    []SignalStatus
	pushErr    error
	claimed    func() // tells the steps that wait for this one's claim; nil outside a cycle
}

// step decides a workload's floor and pushes it. The caller has the workload's turn.
func (s *Service) step(ctx context.Context, w *workload, resume bool, claimed func()) {
	defer s.survive("a bug stopped a workload's step; its floor stays", w)
	// The cycle that follows a change of role passes over a workload that is in a step.
	for again := true; again; {
		again = s.stepAs(ctx, &step{workload: w, role: w.role.Load(), claimed: claimed}, resume)
	}
}

// survive is deferred, so that a panic in the work on one workload is only logged.
func (s *Service) survive(message string, w *workload) {
	if bug := recover(); bug != nil {
		s.log.Error(message, "workload", w.name, "panic", bug, "stack", string(debug.Stack()))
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
	if st.outdated() {
		return !w.removed.Load()
	}
	if !resume && s.awaitsClaim(st) {
		return false
	}
	if s.observe(ctx, st, resume); st.role.spec != nil && !st.control.index.Names(w.name, st.role.targetID()) {
		return false // its overrides may have gone to another name already; a cycle follows the change
	}
	s.followArrivals(ctx, st)
	s.tune(ctx, st)
	decide := func() {
		s.findNeeds(st)
		s.applyLimits(st)
	}
	if len(st.role.shared()) > 0 {
		if holding(ctx, s.computing, func() { s.findNeeds(st); s.claim(st) }) != nil {
			return false
		}
		if s.awaitClaims(ctx, st); st.outdated() {
			return !w.removed.Load()
		}
		st.inputs.Share = s.sharing.take(st.name)
		decide = func() { s.applyLimits(st) }
	}
	if holding(ctx, s.computing, decide) != nil || ctx.Err() != nil {
		return false
	}
	if st.writing && st.role.targetState != nil {
		s.push(ctx, st, resume)
	}
	s.conclude(st)
	if w.outlook.present = st.limits(); st.claimed == nil { // a cycle looks ahead once all its steps are done
		s.lookAheadIfDue(ctx, w)
	}
	return false
}

func (st *step) outdated() bool { return st.removed.Load() || st.workload.role.Load() != st.role }

func (s *Service) observe(ctx context.Context, st *step, resume bool) {
	sit := &st.situation
	if h := st.role.targetState; h != nil {
		ctx, cancel := context.WithTimeout(ctx, observeTimeout)
		defer cancel()
		observation, err := st.role.target.Observe(ctx)
		sit.Observation, sit.Err, sit.Ownership = &observation, err, h.recall(s.controlState.Load())
	}
	st.control, sit.Instance = s.controlState.Load(), s.Config().Instance
	marked := sit.Ownership.Held || sit.Observation != nil && sit.Observation.Marks != nil && sit.Observation.Marks.Instance == sit.Instance
	sit.Intent = st.control.intent(st.name, st.role.mode, marked)
	if resume && marked {
		sit.Intent = schedule.Resume
	}
	// A resume changes only marks, and under a version check, so any replica may make it.
	st.leading = s.Leading()
	st.writing = st.leading || sit.Intent == schedule.Resume
	if !st.leading && s.leaderless != nil {
		st.leaderless = s.leaderless()
	}
	if sit.Intent != schedule.Resume {
		sit.Writer = s.writer
	}
	if h, term := st.role.targetState, s.term.Load(); h != nil && st.leading && sit.Err == nil {
		sit.Watched, h.watchedIn = h.watchedIn == term, term
		if !sit.Watched && st.role.ref.Webhook != nil && s.doubtWebhooks.Load() {
			sit.Ownership = doubted(sit.Ownership)
		}
	}
}

// findNeeds reads the signals, the guards and the overrides into the decision's inputs.
func (s *Service) findNeeds(st *step) {
	st.now = s.now()
	in, g, c := &st.inputs, st.role.group, st.role.contract()
	in.Overrides = st.control.overrides(st.workload, st.now)
	if g == nil {
		return
	}
	in.Target = schedule.Assess(c, st.situation, st.now)
	st.mu.Lock()
	defer st.mu.Unlock()
	for i, sig := range st.workload.signals {
		sig.update(c, g.backlogs[i], &in.Target, st.now)
		in.Signals = append(in.Signals, sig.input)
		st.signals = append(st.signals, sig.status(c.Signals[i].Name, c, st.now))
	}
	for _, guard := range g.guards {
		in.Guards = append(in.Guards, guard.Truth(st.role.spec.MemberName(), st.now))
	}
}

// applyLimits turns the needs into a floor, under the caps and the limits on how it moves, and that into a write.
func (s *Service) applyLimits(st *step) {
	st.result = schedule.Step(st.role.contract(), s.stateOf(st), st.inputs, st.situation, st.now)
}

// stateOf returns the state from which a step decides. A follower goes on from the leader's floor.
func (s *Service) stateOf(st *step) schedule.State {
	state := st.kept.State
	if floor, ok := st.control.Floors[st.name]; ok && s.shared && (!st.writing || !state.Started) {
		state.Floor, state.Started = floor, state.Started || !st.situation.Ownership.Held
	}
	return state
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
	writing, done := s.untilPaused(ctx, st)
	defer done()
	destination := st.role.ref.Kind()
	if hook := st.role.ref.Webhook; hook != nil {
		destination = redact.URL(hook.URL)
	}
	queue, _ := s.pushing.LoadOrStore(destination, semaphore.NewWeighted(pushesAtOnce))
	err := holding(writing, queue.(*semaphore.Weighted), func() {
		if st.pushErr = cmp.Or(term.Err(), writing.Err()); st.pushErr == nil {
			st.pushErr = st.role.target.Apply(writing, *out.Write)
		}
	})
	if err != nil {
		st.pushErr = errors.New("the write was given up while it waited behind others to " + destination)
	}
	if st.pushErr != nil && errors.Is(context.Cause(writing), errPaused) {
		st.pushErr = errPaused
		return
	}
	s.metrics.pushed(st.role.ref.Kind(), st.pushErr)
	if st.pushErr == nil {
		s.hold(ctx, st.workload, st.role, out.After)
	}
}

// conclude shows, logs and stores what a step did.
func (s *Service) conclude(st *step) {
	old := st.status.Load()
	audited := s.audit(st, old, s.publish(st.workload, outcomeOf(st)))
	claimed := st.role.left == nil && !st.kept.Unclaimed.IsZero()
	if claimed {
		st.kept.Unclaimed = time.Time{}
	}
	if audited || claimed || st.result.State != st.kept.State {
		st.kept.State, st.kept.Decision = st.result.State, st.result.Decision
		s.keep(st.workload)
	}
}
