package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// A target whose replicas are overdue is asked for the reason this often, and may take this long.
	obstacleEvery   = 5 * time.Minute
	obstacleTimeout = 5 * time.Second
)

// arrivals are what a workload's steps have seen of its replicas.
type arrivals struct {
	of       *targetState
	meter    schedule.WarmupMeter
	obstacle string
	asked    time.Time // for the obstacle
}

// followArrivals times the target's scale-ups, gives the role the warm-up that they show, and finds
// why replicas that are overdue do not arrive.
func (s *Service) followArrivals(ctx context.Context, st *step) {
	r, o, a, now := st.role, st.situation.Observation, &st.arrivals, s.now()
	if r.spec == nil || o == nil {
		return
	}
	if a.of != r.targetState {
		*a = arrivals{of: r.targetState}
	}
	seen := st.situation.Err == nil
	if seen {
		var changed bool
		if st.kept.Warmups, changed = st.kept.Warmups.With(a.meter.Observe(o, now), now); changed {
			s.keep(st.workload)
		}
	}
	// The trackers keep the reach of the written contract, which leaves an hour to spare, and so are not refitted.
	if r.spec.MeasuresWarmup() && (seen || r.measured.Load() == nil) {
		c := r.spec.ContractWith(st.kept.Warmups, o.Reaction.Warmup)
		if c.Warmup != r.contract().Warmup {
			r.measured.Store(new(c))
		}
	}

	diagnoser, ok := r.target.(schedule.Diagnoser)
	if !ok || !seen || !a.meter.Overdue(r.contract().Warmup) {
		a.obstacle, a.asked = "", time.Time{}
		return
	}
	if now.Sub(a.asked) >= obstacleEvery {
		ctx, cancel := context.WithTimeout(ctx, obstacleTimeout)
		defer cancel()
		text, err := diagnoser.Obstacle(ctx)
		if err != nil {
			text = "the reason cannot be read: " + err.Error()
		}
		a.obstacle, a.asked = fmt.Sprintf("%.500s", strings.TrimSuffix(prose.Printable(text), ".")), now
	}
	o.Obstacle = a.obstacle
}

// measuredWarmup returns the warm-up in force if it comes from scale-ups, and else 0.
func (st *step) measuredWarmup() time.Duration {
	if spec := st.role.spec; spec == nil || !spec.MeasuresWarmup() || len(st.kept.Warmups) == 0 {
		return 0
	}
	return st.role.contract().Warmup
}

// arrivalNotes say what the decision's reasons do not: that the warm-up is measured, and why
// replicas are missing that no floor waits for.
func (st *step) arrivalNotes() (notes []string) {
	if warmup := st.measuredWarmup(); warmup > 0 {
		notes = append(notes, fmt.Sprintf("its scale-ups show a warm-up of %v, so the floor looks %v ahead", prose.Duration(warmup), prose.Duration(st.role.contract().Lead)))
	}
	if o := st.situation.Observation; o != nil && o.Obstacle != "" && !st.result.Decision.Has(schedule.ReasonNotReady) {
		notes = append(notes, fmt.Sprintf("%d of %d replicas are ready; %s", o.Ready, max(o.Replicas, o.Min), o.Obstacle))
	}
	return notes
}
