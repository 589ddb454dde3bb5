package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// sharing holds the latest claim of each workload that draws on a shared ceiling. Every step of such
// a workload, in a cycle or not, takes its share here before it writes.
type sharing struct {
	mu      sync.Mutex
	members map[string]*sharer
	pending map[string]int // by ceiling: the claims that are on their way
	changed chan struct{}  // closed when a waiting step should look again

	posted, divided int       // claims so far, and how many of them the shares rest on
	restUntil       time.Time // before which the shares are not worked out again
}

// A sharer is a workload, or a fleet that has yet to list its workloads.
type sharer struct {
	claim    schedule.Claim
	share    schedule.Reason
	needs    schedule.Prospect
	warnings []schedule.CeilingWarning
}

// setMembers makes the registry's workloads the members. Until its first step, one keeps the others
// from rising, as does each of the unlisted fleets.
func (h *sharing) setMembers(workloads []*workload, unlisted []*group) {
	h.mu.Lock()
	defer h.mu.Unlock()
	members := map[string]*sharer{}
	add := func(name string, ceilings []schedule.Ceiling) {
		if len(ceilings) == 0 {
			return
		}
		m := h.members[name]
		if m == nil {
			m = &sharer{claim: schedule.Claim{Workload: name, Unknown: true}}
		}
		members[name], m.claim.Ceilings = m, ceilings
	}
	for _, w := range workloads {
		add(w.name, w.role.Load().shared())
	}
	for _, g := range unlisted {
		add(g.spec.Name, g.shared)
	}
	h.members = members
	h.wake()
}

func (r *role) shared() []schedule.Ceiling {
	if r.group == nil {
		return nil
	}
	return r.group.shared
}

func (h *sharing) wake() {
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// expect makes the steps that draw on any of the ceilings wait, until arrived is called.
func (h *sharing) expect(ceilings []schedule.Ceiling) (arrived func()) {
	if len(ceilings) == 0 {
		return func() {}
	}
	add := func(n int) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.pending == nil {
			h.pending = map[string]int{}
		}
		for _, c := range ceilings {
			if h.pending[c.Name] += n; h.pending[c.Name] == 0 {
				delete(h.pending, c.Name)
				h.wake()
			}
		}
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// await returns when no claim on the step's ceilings is on its way, its role is outdated, or ctx ends.
func (h *sharing) await(ctx context.Context, st *step) {
	for ctx.Err() == nil {
		h.mu.Lock()
		if st.outdated() || !slices.ContainsFunc(st.role.shared(), func(c schedule.Ceiling) bool { return h.pending[c.Name] > 0 }) {
			h.mu.Unlock()
			return
		}
		if h.changed == nil {
			h.changed = make(chan struct{})
		}
		changed := h.changed
		h.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// post records a claim. A target that could not be read is taken to run what it last did.
func (h *sharing) post(claim schedule.Claim, unread bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m := h.members[claim.Workload]; m != nil {
		if unread {
			claim.Running = m.claim.Running
		}
		claim.Ceilings = m.claim.Ceilings
		m.claim = claim
		h.posted++
	}
}

// take returns a workload's share, and counts the floor that it allows as written.
func (h *sharing) take(name string) schedule.Reason {
	h.mu.Lock()
	defer h.mu.Unlock()
	for posted := h.posted; h.divided < posted; {
		if rest := time.Until(h.restUntil); rest > 0 {
			h.mu.Unlock()
			time.Sleep(rest)
			h.mu.Lock()
		} else {
			h.divide()
		}
	}
	m := h.members[name]
	if m == nil {
		return schedule.Reason{}
	}
	m.claim.Take(m.share)
	return m.share
}

// divide works out every share. It then rests for as long again, in which more claims come in. So an
// override for thousands of members costs a few allocations, and not one for each.
func (h *sharing) divide() {
	began := time.Now()
	members, claims := h.claims()
	for i, share := range schedule.Allocate(claims) {
		members[i].share = share
	}
	h.divided, h.restUntil = h.posted, time.Now().Add(time.Since(began))
}

// claims returns the members and their claims, in the order of their names.
func (h *sharing) claims() (members []*sharer, claims []schedule.Claim) {
	for _, name := range slices.Sorted(maps.Keys(h.members)) {
		members, claims = append(members, h.members[name]), append(claims, h.members[name].claim)
	}
	return members, claims
}

// claim posts what a step wants of its shared ceilings.
func (s *Service) claim(st *step) {
	claim := schedule.NewClaim(st.name, st.role.contract(), s.stateOf(st), st.inputs, st.now)
	claim.Shadow = st.role.mode != config.Enforce && st.inputs.Target.Standing == schedule.Unwritten
	if ref := st.role.ref; ref != nil && ref.Pull != nil {
		claim.Tolerance = st.role.tolerance()
	}
	err := st.situation.Err
	s.sharing.post(claim, err != nil && !errors.Is(err, schedule.ErrTargetMissing))
}

// awaitClaims lets a step of a cycle wait for those with which it shares a ceiling, so that the first
// to be ready does not take what is due to another.
func (s *Service) awaitClaims(ctx context.Context, st *step) {
	if st.claimed == nil {
		return
	}
	st.claimed()
	waiting, stop := within(ctx, time.Duration(s.stepPatience.Load()))
	defer stop()
	s.sharing.await(waiting, st)
}

func (h *sharing) setNeeds(name string, needs schedule.Prospect) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m := h.members[name]; m != nil {
		m.needs = needs
	}
}

func (h *sharing) warnings(name string) []schedule.CeilingWarning {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m := h.members[name]; m != nil {
		return m.warnings
	}
	return nil
}

// lookAhead renews the warnings on the totals. It returns the earlier ones of each member whose have changed.
func (h *sharing) lookAhead(now time.Time) map[string][]schedule.CeilingWarning {
	h.mu.Lock()
	defer h.mu.Unlock()
	members, claims := h.claims()
	needs := make([]schedule.Prospect, len(members))
	for i, m := range members {
		needs[i] = m.needs
	}
	earlier := map[string][]schedule.CeilingWarning{}
	for i, warnings := range schedule.SharedOutlook(claims, needs, now) {
		if m := members[i]; !slices.Equal(m.warnings, warnings) {
			earlier[m.claim.Workload], m.warnings = m.warnings, warnings
		}
	}
	return earlier
}

// warnOfTotals shows on each member the shared ceilings that lie ahead. It logs a new one once.
func (s *Service) warnOfTotals(now time.Time) {
	logged := map[string]bool{}
	for name, earlier := range s.sharing.lookAhead(now) {
		w, err := s.find(name)
		if err != nil {
			continue
		}
		for _, warning := range s.sharing.warnings(name) {
			ceiling := warning.Limit.Name
			if slices.ContainsFunc(earlier, func(w schedule.CeilingWarning) bool { return w.Limit.Name == ceiling }) {
				continue
			}
			s.writes.add(store.AuditEntry{At: now, Workload: name, Kind: AuditCeiling, Cause: warning.String()})
			if !logged[ceiling] {
				s.log.Warn("a ceiling lies ahead", "ceiling", ceiling, "warning", warning.String())
			}
			logged[ceiling] = true
		}
		s.publish(w, nil)
	}
}
