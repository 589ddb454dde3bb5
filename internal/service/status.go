package service

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

// A Status is a workload as its latest step left it. It never changes.
type Status struct {
	Name string
	// Config is nil for a workload that has left the config and is giving its target back.
	// A webhook's address and secret are in it, so it must not be shown whole.
	Config *config.Workload
	Mode   config.Mode
	Target string // for people; empty for none

	Decided  bool // there is a floor, from a step, from the store or from the leader
	Floor    int
	Baseline int
	// Pulled is the metric for an autoscaler that fetches its floor, against a target of 1 a
	// replica. It makes up for the autoscaler's tolerance, and is the baseline in shadow mode.
	Pulled int

	Decision     schedule.Decision
	TargetStatus schedule.TargetStatus // as it was observed before the step's write
	Autoscaler   evaluate.Settings     // the target and minimum of its own autoscaler; zero while the target cannot be read
	Warmup       time.Duration         // that the target's scale-ups show; 0 if none was measured
	Minimum      int                   // the target's minimum after the step
	Unsure       bool                  // Minimum is not known, since a write may or may not have reached a webhook
	Settled      bool                  // a release, resume or return has nothing left to do
	Signals      []SignalStatus
	Overrides    []schedule.Override
	Problems     []Problem // the most pressing first
	Ceilings     []schedule.CeilingWarning
	Notes        []string // from the source and the target; no cause for alarm
	PushFailures int      // since the service started

	undelivered undelivered
	stepped     bool           // by this process
	leading     bool           // this replica led at the time
	unled       int            // the floor that is served to be pulled while no replica leads, or 0
	state       schedule.State // from which the next decision goes on
	targeted    bool           // its target is held, or has replicas to count
	down        *ingest.Error  // why a source of its load does not answer at all
	gone        bool           // neither its load nor its target is there
}

// A SignalStatus is one signal of a [Status]. What is not known is NaN.
type SignalStatus struct {
	Name           string
	Load           float64   // the newest sample
	Measured       time.Time // its end; zero if there is none
	Expected, High float64   // the peaks of the median and of the contract's quantile over the lead
	Skill          forecast.Skill
	Surges         []Surge // by their next runs

	ahead ahead
}

// A ProblemKind groups problems that have one remedy. Each [schedule.AlertKind] is one too.
type ProblemKind string

// The problems that are not part of a decision.
const (
	ProblemPush      ProblemKind = "push_failing"
	ProblemSource    ProblemKind = "source_failing"
	ProblemUnclaimed ProblemKind = "unclaimed"
	ProblemCeiling   ProblemKind = "ceiling_ahead"
)

// ProblemKinds lists every kind, the most pressing first.
func ProblemKinds() []ProblemKind { return slices.Clone(problemKinds) }

var problemKinds = func() []ProblemKind {
	kinds := []ProblemKind{ProblemPush}
	for _, kind := range schedule.AlertKinds() {
		kinds = append(kinds, ProblemKind(kind))
		if kind == schedule.AlertOtherWriter {
			kinds = append(kinds, ProblemSource)
		}
	}
	return append(kinds, ProblemUnclaimed, ProblemCeiling)
}()

func (k ProblemKind) failing() bool {
	return k == ProblemPush || k == ProblemSource || schedule.AlertKind(k).Failing()
}

// A Problem needs a person's attention.
type Problem struct {
	Kind ProblemKind
	Text string
}

// Health sums up a workload's problems. A higher one needs attention sooner.
type Health int

// The degrees of health.
const (
	Healthy  Health = iota
	Starting        // this process has made no decision yet, though it may serve a stored floor
	Warning         // floors are set, but something should be looked at
	Failing         // floors are not being forecast, or not reaching the target
)

func (h Health) String() string { return [...]string{"ok", "starting", "warning", "failing"}[h] }

// Health sums up the workload's problems.
func (st *Status) Health() Health {
	switch {
	case !st.stepped:
		return Starting
	case len(st.Problems) == 0:
		return Healthy
	case st.Problems[0].Kind.failing():
		return Failing
	}
	return Warning
}

// KnowsBaseline reports whether Baseline is the owner's minimum, and not a stand-in for it.
func (st *Status) KnowsBaseline() bool {
	return st.Decided && (len(st.Decision.Reasons) == 0 || st.Decision.KnowsBaseline())
}

// KnowsMinimum reports whether Minimum is what the target has.
func (st *Status) KnowsMinimum() bool {
	return st.stepped && st.Target != "" && st.TargetStatus.Problem == "" && !st.Unsure
}

// problem returns the text of the first problem of the given kind.
func (st *Status) problem(kind ProblemKind) (text string, found bool) {
	i := slices.IndexFunc(st.Problems, func(p Problem) bool { return p.Kind == kind })
	if i < 0 {
		return "", false
	}
	return st.Problems[i].Text, true
}

// Has reports whether the workload has a problem of the given kind.
func (st *Status) Has(kind ProblemKind) bool {
	_, found := st.problem(kind)
	return found
}

func rank(kind ProblemKind) int { return slices.Index(problemKinds, kind) }

// Status returns the named workload, or [ErrNotFound].
func (s *Service) Status(name string) (*Status, error) {
	w, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return w.status.Load(), nil
}

// Statuses returns every workload, in the order of their names.
func (s *Service) Statuses() []*Status {
	workloads := s.workloads()
	statuses := make([]*Status, len(workloads))
	for i, w := range workloads {
		statuses[i] = w.status.Load()
	}
	return statuses
}

// add puts a problem in its place by rank.
func (st *Status) add(kind ProblemKind, text string) {
	i := len(st.Problems)
	for i > 0 && rank(st.Problems[i-1].Kind) > rank(kind) {
		i--
	}
	st.Problems = slices.Insert(st.Problems, i, Problem{kind, text})
}
