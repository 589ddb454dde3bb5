package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// The kinds of entry in the audit log. What was found on a target has the kind of its [schedule.Notice].
const (
	AuditFloor      store.AuditKind = "floor"     // the floor moved
	AuditCondition  store.AuditKind = "condition" // it stayed, for other reasons than before
	AuditPushFailed store.AuditKind = "push_failed"
	AuditPushed     store.AuditKind = "push_recovered"
	AuditCeiling    store.AuditKind = "ceiling_ahead"
	AuditOverride   store.AuditKind = "override"
	AuditRelease    store.AuditKind = "release"
	AuditResume     store.AuditKind = "resume"
	AuditReload     store.AuditKind = "reload"
	AuditStart      store.AuditKind = "start"
	AuditStop       store.AuditKind = "stop"
)

// AuditKinds lists every kind of entry.
func AuditKinds() []store.AuditKind {
	kinds := []store.AuditKind{
		AuditFloor, AuditCondition, AuditPushFailed, AuditPushed, AuditCeiling, AuditOverride, AuditRelease, AuditResume,
		AuditReload, AuditStart, AuditStop, store.AuditDamaged,
	}
	for _, notice := range []schedule.NoticeKind{
		schedule.NoticeBaselineChanged, schedule.NoticeMinimumChanged, schedule.NoticeMarksLost, schedule.NoticeBackingOff,
		schedule.NoticeReleased, schedule.NoticeResumed, schedule.NoticeReturned,
	} {
		kinds = append(kinds, store.AuditKind(notice))
	}
	slices.Sort(kinds)
	return kinds
}

// OrderForMany reports whether an entry is a person's order for all workloads, or for those that a selector picks.
func OrderForMany(e store.AuditEntry) bool {
	return e.Workload == "" && (e.Kind == AuditOverride || e.Kind == AuditRelease || e.Kind == AuditResume)
}

// routine reasons come and go with ordinary load, and make no entry unless the floor moves.
var routine = []schedule.ReasonKind{
	schedule.ReasonBaseline, schedule.ReasonMin, schedule.ReasonForecast, schedule.ReasonRise, schedule.ReasonTuning, schedule.ReasonBacklog, schedule.ReasonZones,
	schedule.ReasonSpare, schedule.ReasonRamp, schedule.ReasonRate, schedule.ReasonHold, schedule.ReasonInterval, schedule.ReasonStep,
	schedule.ReasonPerReplica,
}

// An auditKey differs between decisions that deserve separate entries.
type auditKey struct {
	known     bool
	floor     int
	condition string
}

func auditKeyOf(d *schedule.Decision, floor int) auditKey {
	var condition strings.Builder
	for _, r := range d.Reasons {
		if !slices.Contains(routine, r.Kind) {
			condition.WriteString(string(r.Kind) + " " + r.Name + ";")
		}
	}
	return auditKey{true, floor, condition.String()}
}

// conditionsChanged names the conditions that came and went between two decisions, where the summary does not.
func conditionsChanged(old, next *schedule.Decision) string {
	onlyIn := func(r schedule.Reason, other *schedule.Decision) bool {
		return !slices.Contains(routine, r.Kind) &&
			!slices.ContainsFunc(other.Reasons, func(o schedule.Reason) bool { return o.Kind == r.Kind && o.Name == r.Name })
	}
	var text strings.Builder
	for i, r := range next.Reasons {
		if i != next.Decider && onlyIn(r, old) {
			text.WriteString("; new: " + r.String())
		}
	}
	for _, r := range old.Reasons {
		if onlyIn(r, next) {
			text.WriteString("; ended: " + strings.TrimSpace(strings.ReplaceAll(string(r.Kind), "_", " ")+" "+r.Name))
		}
	}
	return text.String()
}

// audit logs what a step changed, and reports whether that included the decision.
func (s *Service) audit(st *step, old, next *Status) bool {
	entry := func(level slog.Level, message string, e store.AuditEntry) {
		e.At, e.Workload = st.now, st.name
		s.writes.add(e)
		s.log.Log(context.Background(), level, message, "workload", st.name, "mode", next.Mode, "floor", next.Floor, "cause", e.Cause)
	}
	for _, n := range st.result.Notices {
		if st.writing && (st.pushErr == nil || !n.NeedsWrite()) {
			entry(slog.LevelInfo, "the target changed", store.AuditEntry{Kind: store.AuditKind(n.Kind), Cause: n.Text})
		}
	}
	switch failure, failing := next.problem(ProblemPush); {
	case failing && !old.Has(ProblemPush):
		entry(slog.LevelError, "a floor could not be pushed", store.AuditEntry{Kind: AuditPushFailed, To: next.Floor, Cause: failure})
	case !failing && old.Has(ProblemPush) && next.TargetStatus.Standing != schedule.Unwritten && !next.Unsure && next.Minimum == next.Floor:
		entry(slog.LevelInfo, "pushes work again", store.AuditEntry{Kind: AuditPushed, To: next.Floor, Cause: "The target has its floor."})
	}

	d := &st.result.Decision
	key, was := auditKeyOf(d, d.Floor), st.audited
	restored := st.result.Status.Undone > 0 && st.result.Write != nil && st.writing && st.pushErr == nil
	if key == was && !restored {
		return false
	}
	st.audited = key
	e := store.AuditEntry{Kind: AuditFloor, From: d.Previous, To: d.Floor, Cause: d.Summary(), Decision: d}
	// A target that is being given back is still written to.
	e.Shadow = next.Mode == config.Shadow && !d.Has(schedule.ReasonReturning)
	if was.known && key.floor == was.floor && !restored {
		e.Kind, e.Cause = AuditCondition, e.Cause+conditionsChanged(&old.Decision, d)
	}
	if e.Kind == AuditFloor {
		if st.result.Write != nil && st.pushErr != nil {
			e.Cause += "; decided, but not written: " + st.pushErr.Error()
		}
		entry(slog.LevelInfo, "the floor is decided", e)
	} else {
		entry(slog.LevelDebug, "the floor's reasons changed", e)
	}
	for _, p := range next.Problems {
		if p.Kind != ProblemPush && !old.Has(p.Kind) {
			s.log.Warn("a workload needs attention", "workload", st.name, "kind", p.Kind, "problem", p.Text)
		}
	}
	return true
}

func (s *Service) auditOverride(o schedule.Override, at time.Time, by, verb string) {
	what := string(o.Kind)
	if o.Kind == schedule.Pin || o.Kind == schedule.Cap {
		what = fmt.Sprintf("%s at %d", o.Kind, o.Replicas)
	}
	if o.Match != nil {
		what += " for " + o.Match.String()
	}
	if !o.Starts.IsZero() {
		what += " from " + o.Starts.UTC().Format(time.RFC3339)
	}
	s.auditCommand(store.AuditEntry{
		At: at, Workload: o.Workload, Kind: AuditOverride, By: by,
		Cause: fmt.Sprintf("Override %s %s: %s until %s, because %q.", o.ID, verb, what, o.Expires.UTC().Format(time.RFC3339), o.Reason),
	})
}

func (s *Service) auditCommand(e store.AuditEntry) {
	s.writes.add(e)
	s.log.Info("an override or release changed", "kind", e.Kind, "workload", cmp.Or(e.Workload, "(all)"), "by", e.By, "cause", e.Cause)
}

// Audit searches the audit log, newest first: all of it for "", or else the entries of one workload,
// with starts, stops, reloads and orders for many. A workload that is gone still has its entries, but
// a name or a kind that is misspelt is an error, so that it does not pass for a quiet time.
func (s *Service) Audit(workload string, q store.AuditQuery) ([]store.AuditEntry, error) {
	for _, kind := range q.Kinds {
		if !slices.Contains(AuditKinds(), kind) {
			return nil, fmt.Errorf("%w: there is no kind of entry %.40q; give one of %v", ErrInvalid, kind, AuditKinds())
		}
	}
	if !q.Before.IsZero() && q.Before.Before(q.Since) {
		return nil, fmt.Errorf("%w: the period ends before it starts; swap since and before", ErrInvalid)
	}
	if workload == "" {
		return s.store.Audit(q)
	}
	if _, unknown := s.find(workload); unknown != nil {
		if own, err := s.store.Audit(store.AuditQuery{Limit: 1}, workload); len(own) == 0 {
			if s.Listing() {
				unknown = StillListing(workload)
			}
			return nil, cmp.Or(err, unknown)
		}
	}
	return s.store.Audit(q, workload, "")
}

// Explain returns the decision that was in force at a time. A zero time asks for the latest.
// A past decision is the last one that moved the floor or changed its conditions.
func (s *Service) Explain(workload string, at time.Time) (*schedule.Decision, error) {
	st, err := s.Status(workload)
	if err == nil && st.Decided && !st.Decision.At.IsZero() && (at.IsZero() || !at.Before(st.Decision.At)) {
		return &st.Decision, nil
	}
	if at.IsZero() {
		return nil, cmp.Or(err, fmt.Errorf("workload %q: %w: its history is still loading", workload, ErrNotReady))
	}
	entry, readErr := s.store.DecisionAt(workload, at)
	if readErr != nil || entry == nil {
		return nil, cmp.Or(readErr, err, fmt.Errorf("a decision for %q at %s: %w; the audit log starts later", workload, at.UTC().Format(time.RFC3339), ErrNotFound))
	}
	return entry.Decision, nil
}
