package service

import (
	"context"
	"slices"
	"time"

	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// lastRunEntries is how far back in the audit log the last start or stop is looked for.
const lastRunEntries = 100

// recordStart audits the start. If the last run recorded no stop, it may have sent webhooks floors
// that it could not store, as on a full disk.
func (s *Service) recordStart() {
	entries, _ := s.store.AuditConcerning("", time.Time{}, lastRunEntries) // an error finds no run
	i := slices.IndexFunc(entries, func(e store.AuditEntry) bool { return e.Kind == AuditStart || e.Kind == AuditStop })
	entry := store.AuditEntry{At: s.tick(), Kind: AuditStart, Cause: "The service started."}
	if i >= 0 && entries[i].Kind == AuditStart {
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
