package service

import (
	"context"
	"errors"
	"slices"

	"github.com/floorcast/floorcast/schedule"
)

var errPaused = errors.New("a pause stopped the write")

// untilPaused returns the context of a step's write. A pause ends it, so that neither a write that
// waits for its turn nor a retry goes out afterwards.
func (s *Service) untilPaused(ctx context.Context, st *step) (writing context.Context, done func()) {
	writing, cancel := context.WithCancelCause(ctx)
	if standing := st.result.Status.Standing; standing != schedule.Released && standing != schedule.ReleasedNow && st.situation.Intent != schedule.Resume {
		s.pushes.Store(st, cancel)
		if s.controlState.Load().pauses(st) {
			cancel(errPaused)
		}
	}
	return writing, func() {
		s.pushes.Delete(st)
		cancel(nil)
	}
}

func (s *Service) interruptPaused(state *controlState) {
	s.pushes.Range(func(st, cancel any) bool {
		if state.pauses(st.(*step)) {
			cancel.(context.CancelCauseFunc)(errPaused)
		}
		return true
	})
}

func (o *controlState) pauses(st *step) bool {
	return slices.ContainsFunc(o.overrides(st.workload, st.now), func(o schedule.Override) bool { return o.Kind == schedule.Pause && o.Active(st.now) })
}
