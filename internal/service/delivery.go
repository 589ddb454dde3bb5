package service

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

var errUnconfirmed = errors.New("the receiver has not confirmed the last write")

// undelivered says why a target lacks its floor. It is zero if nothing has failed.
type undelivered struct {
	cause  error
	paused bool
}

// addDelivery says what kept a step's floor from its target. A failure stands until the target is
// known to have the floor, and not merely until nothing is tried.
func (st *Status) addDelivery(from *step, old *Status) {
	if from.role.targetState == nil {
		return
	}
	err, paused := from.pushErr, st.Decision.Has(schedule.ReasonPause) || errors.Is(from.pushErr, errPaused)
	written := from.writing && from.result.Write != nil && err == nil
	st.Unsure = from.role.ref.Webhook != nil && (err != nil || st.TargetStatus.Unsure && !written)
	switch {
	case from.leaderless != nil && (from.role.mode == config.Enforce || from.situation.Ownership.Held):
		effect := "nothing is written"
		if from.role.ref.Pull != nil && st.TargetStatus.Standing == schedule.Enforced {
			st.unled, effect = max(st.Floor, old.unled), "the pulled floor can rise but not fall"
		}
		st.addUndelivered(undelivered{cause: fmt.Errorf("%s, since %w", effect, from.leaderless)})
	case err != nil && !errors.Is(err, errPaused):
		st.PushFailures++
		// One conflict is an ordinary race with the target's other users, and is retried in the next cycle.
		if !errors.Is(err, schedule.ErrConflict) || old.Minimum != old.Floor {
			st.addUndelivered(undelivered{cause: err})
		}
	case written || !from.writing:
	case paused && (old.undelivered.cause != nil || st.Unsure):
		st.addUndelivered(undelivered{cause: cmp.Or(old.undelivered.cause, errUnconfirmed), paused: true})
	case old.undelivered.cause != nil && st.TargetStatus.Standing == schedule.Unseen:
		st.addUndelivered(old.undelivered)
	}
}

func (st *Status) addUndelivered(u undelivered) {
	text := u.cause.Error()
	if st.undelivered = u; u.paused {
		text += "; it is not tried again during the pause"
	}
	st.add(ProblemPush, text)
}

// followLeader shows, on a replica that does not lead, what the leader has decided and written.
func (st *Status) followLeader(r *role, state *controlState) {
	if floor, ok := state.Floors[st.Name]; ok {
		st.Floor, st.Decided = floor, true
	}
	if r.targetState == nil {
		return
	}
	if k := r.targetState.recall(state); k.Held && !k.Pending && !k.Wrote.Before(st.Decision.At) {
		st.Minimum, st.Unsure = k.Marks.Floor, false
	}
	if pulled := r.pullValue(st.unled, st.Baseline); pulled > st.Pulled && r.mode == config.Enforce {
		st.Floor, st.Minimum, st.Pulled = st.unled, st.unled, pulled
	}
}

// compareWithTarget keeps health from being ok while the target lacks the floor, whatever the cause.
func (st *Status) compareWithTarget(r *role) {
	if len(st.Problems) > 0 || r.targetState == nil || st.TargetStatus.Standing == schedule.Unwritten {
		return
	}
	switch kind := ProblemKind(schedule.AlertNotInEffect); {
	case st.Unsure:
		st.add(kind, fmt.Sprintf("the receiver has not confirmed the floor of %d", st.Floor))
	case st.Minimum != st.Floor:
		st.add(kind, fmt.Sprintf("the target has a minimum of %d, and not yet the floor of %d", st.Minimum, st.Floor))
	}
}
