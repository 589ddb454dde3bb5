package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/internal/prose"
)

// explain fills in the shares of the capped members that are in shadow mode, or of those that are not.
func (a *allocation) explain(bounds, due []bound, shadows bool) {
	for _, p := range a.pools {
		var rest *holders
		for _, m := range p.members {
			b := bounds[m.index]
			if b.by != p || m.Shadow != shadows {
				continue
			}
			if rest == nil {
				rest = p.holders(func(m member) int { return max(m.held(), m.runs(due[m.index].floor)) })
			}
			r := Reason{Kind: ReasonShare, Name: p.name, Replicas: b.floor, Value: p.limit, Capacity: m.PerReplica}
			r.Detail = "the rest goes to " + rest.besides(m.Claim)
			switch owed := due[m.index].floor; {
			case len(p.members) == 1:
				r.Detail = "no other workload draws on it"
			case owed > b.floor && p.unknown != "":
				r.Detail = fmt.Sprintf("it may rise once the replicas of %q have been counted", p.unknown)
			case owed > b.floor && m.Yielding:
				r.Detail += fmt.Sprintf("; it is due %d, but was cut less than %s ago", owed, prose.Duration(YieldTime))
			case owed > b.floor:
				r.Detail += fmt.Sprintf("; it is due %d, once replicas of the others have gone", owed)
			}
			a.shares[m.index] = r
		}
	}
}

// holders are the members that take some of a pool, the largest first.
type holders struct {
	all   []holder
	taken map[*Claim]float64
	total float64
}

type holder struct {
	member
	replicas int
}

func (h holder) takes() float64 { return float64(h.replicas) * h.PerReplica }

func (p *pool) holders(replicas func(member) int) *holders {
	h := &holders{taken: make(map[*Claim]float64, len(p.members))}
	for _, m := range p.members {
		if one := (holder{m, replicas(m)}); one.replicas > 0 {
			h.all, h.taken[m.Claim], h.total = append(h.all, one), one.takes(), h.total+one.takes()
		}
	}
	slices.SortFunc(h.all, func(a, b holder) int {
		return cmp.Or(cmp.Compare(b.takes(), a.takes()), strings.Compare(a.Workload, b.Workload))
	})
	return h
}

// besides names the largest holders other than one claim, which may be nil, and sums up the others.
func (h *holders) besides(self *Claim) string {
	const mostNamed = 3
	others, left := len(h.all), h.total
	if own, ok := h.taken[self]; ok {
		others, left = others-1, left-own
	}
	var parts []string
	for _, one := range h.all {
		if len(parts) == mostNamed {
			break
		}
		if one.Claim == self {
			continue
		}
		part := fmt.Sprintf("%s (%s for %s", one.Workload, number(one.takes()), count(one.replicas))
		if one.Priority != 0 {
			part += fmt.Sprintf(", at priority %d", one.Priority)
		}
		parts, others, left = append(parts, part+")"), others-1, left-one.takes()
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", prose.Count(others, "other"), number(left)))
	}
	return cmp.Or(strings.Join(parts, ", "), "nobody")
}
