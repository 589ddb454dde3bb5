package service

import (
	"context"

	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// recordStart audits the start. If the last run recorded no stop, it may have sent webhooks floors
// that it could not store, as on a full disk.
func (s *Service) recordStart() {
	last, _ := s.store.Audit(store.AuditQuery{Kinds: []store.AuditKind{AuditStart, AuditStop}, Limit: 1}, "") // an error finds no run
	entry := store.AuditEntry{At: s.tick(), Kind: AuditStart, Cause: "The service started."}
	if len(last) > 0 && last[0].Kind == AuditStart {
		entry.Cause += " Its last run recorded no stop."
		s.doubtWebhooks.Store(!s.shared)
	}
	s.writes.add(entry)
}

// doubted returns what is remembered of a webhook as a write that must be repeated.
func doubted(k schedule.Ownership) schedule.Ownership {
	if k.Held && !k.Pending {
		k.Pending, k.Marks.Previous = true, k.Marks.Floor
	}
	return k
}

// recordStop audits the stop, after a last try to store what the control file has refused.
func (s *Service) recordStop(ctx context.Context) {
	if !s.shared { // or the term has ended
		_ = s.catchUp(ctx) // the stop is then not stored either
		for _, w := range s.workloads() {
			if r := w.role.Load(); r.targetState != nil {
				s.hold(ctx, w, r, r.targetState.recall(s.controlState.Load()))
			}
		}
	}
	s.writes.add(store.AuditEntry{At: s.tick(), Kind: AuditStop, Cause: "The service stopped, and left every floor as it was."})
}
