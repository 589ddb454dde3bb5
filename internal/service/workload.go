package service

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// A workload is the running state behind one name.
type workload struct {
	name    string
	role    atomic.Pointer[role]
	status  atomic.Pointer[Status]
	removed atomic.Bool
	turn    chan struct{} // full during a step, which alone uses the fields below

	state     schedule.State
	audited   auditKey
	outlookAt time.Time
	outlookOf *role

	mu      sync.Mutex // guards the trackers, which calls read too
	signals []*signal
	cast    *role // the role for which signals were made
}

// A role is what the config in force wants of a workload. It never changes.
type role struct {
	group       *group           // nil once the workload has left the config
	spec        *config.Workload // likewise
	mode        config.Mode
	targetState *targetState // nil without a target
	opened
}

func newWorkload(name string, stored store.WorkloadState) *workload {
	w := &workload{name: name, turn: make(chan struct{}, 1), state: stored.State}
	d := stored.Decision
	st := &Status{Name: name, Decided: !d.At.IsZero(), Decision: d, Floor: d.Floor, Baseline: d.Baseline}
	if st.Decided {
		w.audited = auditKeyOf(&d, d.Floor)
	}
	w.status.Store(st)
	return w
}

func (r *role) contract() *schedule.Contract {
	if r.group == nil {
		return nil
	}
	return &r.group.contract
}

// vacate gives up the role's target.
func (r *role) vacate(w *workload) {
	if r.targetState != nil && r.targetState.user == w {
		r.targetState.user = nil
	}
}

// pulled returns the metric for an autoscaler that fetches its floor. Only a floor that is
// enforced is served, so that shadow mode moves nothing.
func (r *role) pulled(o *controlState, baseline int) int {
	if r.targetState == nil {
		return baseline
	}
	ownership := r.targetState.recall(o)
	if !ownership.Held || ownership.Marks.Floor <= baseline {
		return baseline
	}
	tolerance := schedule.DefaultTolerance
	if r.ref.Pull != nil {
		tolerance = *cmp.Or(r.ref.Pull.Tolerance, &tolerance)
	}
	return schedule.PullValue(ownership.Marks.Floor, tolerance)
}

// present shows a new role in the workload's status, before its first step.
func (s *Service) present(w *workload, r *role) {
	st, o := *w.status.Load(), s.orders.Load()
	st.Config, st.Mode, st.Target = r.spec, r.mode, r.label
	if r.spec != nil && !st.Decided {
		st.Baseline = *cmp.Or(r.spec.Baseline, new(0))
	}
	st.Pulled = r.pulled(o, st.Baseline)
	if s.shared && !s.Leading() {
		st = s.asLeader(st, r, o)
	}
	w.status.Store(&st)
}
