package evaluate

import (
	"context"
	"fmt"
	"time"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// A Member is a workload that draws on shared ceilings, ready for [ShareOut]. It keeps what each
// decision knew, and none of the history or the models.
type Member struct {
	name    string
	tick    time.Duration
	end     time.Time
	tape    *tape
	tunings []*schedule.Tuning // for each decision
	decider *decider
	run     *simulate.Run
	shares  *Shares
}

// Shares are the caps that shared ceilings put on one workload's floors, decision by decision.
type Shares struct {
	start time.Time
	cycle time.Duration
	caps  []int32 // uncapped where there was none
	notes []string
}

const uncapped = -1

// at returns the cap of the decision that stands at a time.
func (s *Shares) at(now time.Time) schedule.Reason {
	if n := int(max(0, now.Sub(s.start)) / s.cycle); n < len(s.caps) && s.caps[n] != uncapped {
		return schedule.Reason{Kind: schedule.ReasonShare, Replicas: int(s.caps[n])}
	}
	return schedule.Reason{}
}

// NewMember makes the forecasts of a workload that has a capacity, as [Run] does.
func NewMember(ctx context.Context, w Workload, o Options) (*Member, error) {
	o.Compare = nil
	r, err := prepare(&w, o, forFloors)
	if err != nil {
		return nil, err
	}
	today := w.Autoscaler.WithDefaults(&w.Contract)
	s := w.simulator(r.period)
	m := &Member{
		name: w.Name, tick: r.tick(), end: r.period.To, tape: &tape{contract: r.own.contract, start: r.period.From, cycle: w.cycle()},
		decider: newDecider(r.own.contract, today), run: s.Begin(today),
		shares: &Shares{start: r.period.From, cycle: w.cycle()},
	}
	r.decided = m.record
	return m, r.run(ctx, o.Progress)
}

func (m *Member) record(in *schedule.Inputs) {
	for i := range in.Signals {
		m.tape.add(&in.Signals[i])
	}
	if n := len(m.tunings); n > 0 && *m.tunings[n-1] == in.Tuning {
		m.tunings = append(m.tunings, m.tunings[n-1])
	} else {
		m.tunings = append(m.tunings, new(in.Tuning))
	}
}

// next returns the time of the member's next decision.
func (m *Member) next() time.Time { return m.tape.time(len(m.shares.caps)) }

func (m *Member) claim(now time.Time) schedule.Claim {
	d, n := m.decider, len(m.shares.caps)
	m.tape.play(d.inputs.Signals, n)
	d.inputs.Tuning, d.inputs.Target.Replicas = *m.tunings[n], m.run.Running()
	return schedule.NewClaim(m.name, &d.contract, d.state, d.inputs, now)
}

func (m *Member) decide(share schedule.Reason, now time.Time) {
	s, limit := m.shares, int32(uncapped)
	if share.Kind != "" {
		limit = int32(share.Replicas)
	}
	s.caps, m.decider.shares = append(s.caps, limit), s
	until := min(m.next().Sub(s.start), m.end.Sub(s.start))
	m.decider.decide(now, int((until+m.tick-1)/m.tick), m.run)
}

// ShareOut replays members side by side, each under today's autoscaler and as if it were enforced, and
// returns the shares of each. With those as its [Workload.Shares], [Run] sets the same floors. The
// members cannot be used again.
func ShareOut(ctx context.Context, members []*Member) ([]*Shares, error) {
	claims, usage := make([]schedule.Claim, len(members)), map[string]*sharedUse{}
	for now := firstDue(members); !now.IsZero() && ctx.Err() == nil; {
		for i, m := range members {
			if !now.Before(m.end) {
				claims[i] = schedule.Claim{}
			} else if m.next().Equal(now) {
				claims[i] = m.claim(now)
			}
		}
		for i, share := range schedule.Allocate(claims) {
			if m := members[i]; now.Before(m.end) && m.next().Equal(now) {
				m.decide(share, now)
				claims[i].Take(share)
			}
		}
		next := firstDue(members)
		for _, t := range schedule.Totals(claims, func(i int) int { return members[i].run.Running() }) {
			if usage[t.Name] == nil {
				usage[t.Name] = &sharedUse{}
			}
			usage[t.Name].add(t, max(0, next.Sub(now)))
		}
		now = next
	}
	shares := make([]*Shares, len(members))
	for i, m := range members {
		shares[i] = m.shares
		m.note(usage)
	}
	return shares, ctx.Err()
}

// firstDue returns the time of the next decision of any member, or the zero time after the last.
func firstDue(members []*Member) (first time.Time) {
	for _, m := range members {
		if next := m.next(); next.Before(m.end) && (first.IsZero() || next.Before(first)) {
			first = next
		}
	}
	return first
}

// sharedUse is what the members' replicas took of one ceiling.
type sharedUse struct {
	peak schedule.Total
	over time.Duration
}

func (u *sharedUse) add(t schedule.Total, span time.Duration) {
	if t.Taken >= u.peak.Taken {
		u.peak = t
	}
	if t.Passed() {
		u.over += span
	}
}

func (m *Member) note(usage map[string]*sharedUse) {
	s := m.shares
	for _, c := range m.decider.contract.Shared() {
		u := usage[c.Name]
		if u == nil {
			continue // the replay was cancelled
		}
		note := fmt.Sprintf("Replayed together under their floors, the members of the shared ceiling %q peaked at %s of its %s: %s.",
			c.Name, prose.Figure(u.peak.Taken), prose.Figure(c.Limit), u.peak.Holders())
		if u.over > 0 {
			note += fmt.Sprintf(" Their own autoscalers and baselines kept them over it for %s, which no floor prevents.", prose.Span(u.over))
		}
		s.notes = append(s.notes, note)
	}
	var capped time.Duration
	for _, limit := range s.caps {
		if limit != uncapped {
			capped += s.cycle
		}
	}
	if capped > 0 {
		s.notes = append(s.notes, fmt.Sprintf("Its share capped its floor for %s. Other settings were tried under the same caps.", prose.Span(capped)))
	}
}

// sharingNotes says how a workload's shared ceilings were replayed.
func (w *Workload) sharingNotes() (notes []string) {
	if w.Shares != nil {
		return w.Shares.notes
	}
	for _, c := range w.Contract.Shared() {
		notes = append(notes, fmt.Sprintf("It was replayed alone, with the whole of the shared ceiling %q. Backtest the whole config to replay its members together.", c.Name))
	}
	return notes
}
