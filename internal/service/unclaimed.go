package service

import (
	"fmt"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

// ClaimPatience is how long a held target that no workload names keeps its floor, while a fleet or
// discovery may still claim it.
const ClaimPatience = 6 * time.Hour

// awaitsClaim reports whether the step must leave its target as it is, and then shows why.
func (s *Service) awaitsClaim(st *step) bool {
	left, state, now := st.role.left, s.controlState.Load(), s.now()
	if left == nil || left.Awaits == "" || state.intent(st.name, config.Shadow, true) != schedule.Shadow {
		return false
	}
	if since := st.kept.Unclaimed; since.IsZero() || since.After(now) {
		st.kept.Unclaimed = now
		s.keep(st.workload)
	}
	until := st.kept.Unclaimed.Add(ClaimPatience)
	if !now.Before(until) {
		return false
	}
	marks := st.role.targetState.recall(state).Marks
	outcome := &Status{Name: st.name, Decided: true, Floor: marks.Floor, Minimum: marks.Floor, Baseline: marks.Baseline, stepped: true}
	outcome.add(ProblemUnclaimed, fmt.Sprintf(
		"no workload names %s, but %s has not listed its workloads and may still claim it; it keeps its floor until %s, or until `floorcast release`",
		st.role.label, left.Awaits, until.Format(time.RFC3339)))
	s.publish(st.workload, outcome)
	return true
}
