package schedule

import "time"

// A Result is one cycle of one workload.
type Result struct {
	Decision Decision
	State    State
	Status   TargetStatus
	Outcome
}

// Step runs [Assess], [Decide] and [Reconcile] for one workload. It fills in in.Target itself.
// Calls for one target must not overlap. The caller then does this, in order:
//
//  1. If Before differs from sit.Ownership, store it durably under the target's identity, so
//     that a kill during the write cannot leave a floor that the store does not know of.
//     If it cannot be stored, keep it in memory and go on: the marks also hold the baseline.
//  2. If Write is not nil, apply it. On any error, [ErrConflict] too, keep Before and stop:
//     the next Step, on a new observation, tries again.
//  3. If After differs from Before, store it. An ownership that is not Held is deleted.
//  4. Keep State for the next Step, whatever became of the write, and store it when it
//     differs from s. Losing it costs at most one more hold before a fall.
//
// Notices go to the audit log, those that [Notice.NeedsWrite] only after a successful write.
//
// A workload that has left the config is stepped with a nil contract (or its last one), no
// inputs and the intent [Shadow], until its ownership is no longer Held or the result is Done.
// A command ([Release], [ReleaseNow], [Resume]) needs no forecast and no state, and is stepped
// until Done, or until Status.Standing is [Foreign] or [Unseen], which the decision explains.
// After its first write, a release also goes on under [Enforce].
func Step(c *Contract, s State, in Inputs, sit Situation, now time.Time) Result {
	v := examine(c, &sit, whole(now))
	in.Target = v.status()
	r := Result{Status: in.Target}
	r.Decision, r.State = Decide(c, s, in, now)
	r.Outcome = v.reconcile(&r.Decision, s, r.State)
	return r
}
