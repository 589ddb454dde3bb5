package service

import (
	"cmp"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// A workload is the running state behind one name.
type workload struct {
	name       string
	role       atomic.Pointer[role]
	removed    atomic.Bool
	changed    atomic.Bool // by discovery, and not yet queued for a step
	backfilled atomic.Bool // it was queued for a step when its cohort had been read
	served     bool        // a service has decided its floor from this data folder before

	turn     *semaphore.Weighted // held during a step, which alone uses the fields up to the gap
	kept     store.WorkloadState
	arrivals arrivals
	audited  auditKey
	outlook  outlook

	objective objective

	mu         sync.Mutex // guards the followers, which calls read too
	signals    []*signal
	signalsFor *role

	publishing sync.Mutex
	outcome    *Status // what the latest step found. A step reads it freely, since only a step changes it.
	status     atomic.Pointer[Status]
}

func newWorkload(name string, stored store.WorkloadState) *workload {
	d := stored.Decision
	w := &workload{name: name, turn: semaphore.NewWeighted(1), kept: stored, served: !d.At.IsZero()}
	w.outcome = &Status{Name: name, Decided: !d.At.IsZero(), Decision: d, Floor: d.Floor, Baseline: d.Baseline, Ceilings: stored.Ceilings}
	if w.outcome.Decided {
		w.audited = auditKeyOf(&d, d.Floor)
	}
	return w
}

// keep queues what a restart needs of the workload. The caller has its turn.
func (s *Service) keep(w *workload) {
	// A command must not make a folder look like the service's.
	if !w.removed.Load() && (w.served || !s.isCommand()) {
		s.writes.setState(w.name, new(w.kept))
	}
}

// A role is what the latest resolution wants of a workload. Only its warm-up ever changes.
type role struct {
	group       *group           // nil once the workload has left the config
	spec        *config.Workload // likewise
	left        *fleet.Left      // set only then
	mode        config.Mode
	targetState *targetState // nil without a target
	opened

	measured atomic.Pointer[schedule.Contract] // the contract with a measured warm-up, where that differs
}

// is reports whether r was made for want.
func (r *role) is(want fleet.Workload) bool {
	if r.left == nil || want.Left == nil {
		return r.spec == want.Config
	}
	return r.left.ID == want.Left.ID && r.left.Awaits == want.Left.Awaits && r.left.Heir == want.Left.Heir
}

func (r *role) targetID() string {
	if r.targetState == nil {
		return ""
	}
	return r.targetState.id
}

func (r *role) contract() *schedule.Contract {
	if r.group == nil {
		return nil
	}
	return cmp.Or(r.measured.Load(), &r.group.contract)
}

// pulled returns the metric for an autoscaler that fetches its floor. Only a floor that is
// enforced is served, so that shadow mode moves nothing.
func (r *role) pulled(o *controlState, baseline int) int {
	if r.targetState == nil {
		return baseline
	}
	return r.pullValue(r.targetState.recall(o).Marks.Floor, baseline)
}

func (r *role) pullValue(floor, baseline int) int {
	if floor <= baseline {
		return baseline
	}
	return schedule.PullValue(floor, r.tolerance())
}

func (r *role) tolerance() float64 {
	if r.ref.Pull != nil && r.ref.Pull.Tolerance != nil {
		return *r.ref.Pull.Tolerance
	}
	return schedule.DefaultTolerance
}
