package schedule

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"
)

// Allocate divides shared ceilings among the workloads that draw on them. For each claim it returns the
// cap on its floor, or the zero Reason if it may have the floor that it wants.
//
// A member's due is what it would get once every floor had its effect. Baselines and the replicas that
// autoscalers run by themselves come off the limit first. The rest goes to the highest priority, and
// among equals in proportion to the floors that they want. A floor above its due is cut at once. One
// below it rises only into room that is free now, so no rise takes the total past the limit, even if
// every cut fails. The floors alone also fit in the limit, whatever runs above them, or they would keep
// the total past it if floorcast stopped.
//
// A member in shadow mode is given the due that it would have if all were enforced. To the others it is
// only the replicas that it runs.
func Allocate(claims []Claim) []Reason {
	a := allocation{claims: claims, pools: poolsOf(claims), shares: make([]Reason, len(claims))}
	if slices.ContainsFunc(claims, func(c Claim) bool { return c.Shadow }) {
		due := a.dues(true)
		a.explain(due, due, true)
	}
	due := a.dues(false)
	a.explain(a.grants(due), due, false)
	return a.shares
}

type allocation struct {
	claims []Claim
	pools  []*pool
	shares []Reason
}

// A pool is one shared ceiling and its members.
type pool struct {
	name    string
	limit   float64
	members []member
	unknown string // a member that is yet to be read
}

type member struct {
	*Claim
	index int // of the claim
	Ceiling
}

// poolsOf returns the pools in the order of their names.
func poolsOf(claims []Claim) (pools []*pool) {
	byName := map[string]*pool{}
	for i := range claims {
		for _, c := range claims[i].Ceilings {
			p := byName[c.Name]
			if p == nil {
				p = &pool{name: c.Name, limit: c.Limit}
				pools, byName[c.Name] = append(pools, p), p
			}
			// During a reload, some members have the old limit and some the new.
			p.limit, p.members = min(p.limit, c.Limit), append(p.members, member{&claims[i], i, c})
			if claims[i].Unknown {
				p.unknown = cmp.Or(p.unknown, claims[i].Workload)
			}
		}
	}
	slices.SortFunc(pools, func(a, b *pool) int { return strings.Compare(a.name, b.name) })
	return pools
}

// A bound is the highest floor for a claim, and the pool that set it if that is less than it wants.
type bound struct {
	floor int
	by    *pool
}

func (b *bound) lower(floor int, by *pool) {
	if floor < b.floor {
		*b = bound{floor, by}
	}
}

// dues returns each claim's due. Floors in shadow mode compete only if asked to.
func (a *allocation) dues(shadows bool) []bound {
	due := make([]bound, len(a.claims))
	for i := range a.claims {
		if c := &a.claims[i]; !c.Fixed && (shadows || !c.Shadow) {
			due[i].floor = c.Wanted
		}
	}
	divide := func(p *pool) []int {
		bids := make([]bid, len(p.members))
		for k, m := range p.members {
			bids[k] = bid{member: &p.members[k], counted: m.firm(), floor: m.Baseline, most: due[m.index].floor, denied: due[m.index].by == p}
		}
		floors := p.fill(bids, true)
		for k, m := range p.members {
			floors[k] = max(floors[k], min(m.Floor, m.firm())) // a cut that frees nothing is not made
			bids[k] = bid{member: &p.members[k], counted: m.Baseline, floor: m.Baseline, most: min(floors[k], due[m.index].floor)}
			if m.Fixed {
				bids[k].counted = m.lent()
			}
		}
		return p.fill(bids, false) // of the floors alone
	}
	// What one ceiling denies a member is not kept for it under another. So each is first divided by
	// itself, and then again under the bounds of the others.
	alone := make([][]int, len(a.pools))
	for n := 1; n < len(a.pools); n++ {
		alone[n] = divide(a.pools[n])
	}
	for n, p := range a.pools {
		for _, m := range p.members {
			for _, other := range m.Ceilings {
				if k, _ := slices.BinarySearchFunc(a.pools, other.Name, func(p *pool, name string) int { return strings.Compare(p.name, name) }); k > n {
					due[m.index].lower(alone[k][a.pools[k].place(m.index)], a.pools[k])
				}
			}
		}
		for k, floor := range divide(p) {
			due[p.members[k].index].lower(floor, p)
		}
	}
	return due
}

// place returns where a claim is among the members.
func (p *pool) place(claim int) int {
	k, _ := slices.BinarySearchFunc(p.members, claim, func(m member, claim int) int { return m.index - claim })
	return k
}

// grants returns how much of its due each claim can have now.
func (a *allocation) grants(due []bound) []bound {
	granted := slices.Clone(due)
	for _, p := range a.pools {
		bids := make([]bid, len(p.members))
		for k, m := range p.members {
			b, present := &granted[m.index], max(m.Floor, m.Baseline)
			if p.unknown != "" {
				b.lower(max(present, m.Running), p)
			}
			if m.Yielding && b.floor < m.Wanted {
				b.lower(present, cmp.Or(b.by, p)) // a floor that was just cut does not creep back
			}
			bids[k] = bid{member: &p.members[k], counted: m.held(), floor: min(present, b.floor), most: b.floor}
		}
		alone := slices.Clone(bids)
		for k, floor := range p.fill(bids, false) {
			alone[k].counted, alone[k].most = alone[k].lent(), floor
		}
		for k, floor := range p.fill(alone, false) {
			granted[p.members[k].index].lower(floor, p)
		}
	}
	return granted
}

// A bid is a member's place in the queue for one more replica.
type bid struct {
	*member
	counted     int // the replicas that have come off the limit
	floor, most int
	denied      bool // this pool has already refused it more than most
	progress    float64
}

// asks reports whether the bid has yet to be served in full, or refused.
func (b *bid) asks() bool { return b.floor < b.most || b.denied }

// stickiness is the share of its floor, and at least one replica, by which a member must be above its
// proportion before an equal takes a replica from it. Needs that wobble then move nothing.
const stickiness = 0.05

// rank works out how far towards what it wants the next replica would take the member.
func (b *bid) rank() {
	next := float64(b.floor) + 0.5
	if b.floor < b.Floor {
		next -= max(1, stickiness*float64(b.Floor)) - 1e-6 // a tie goes to the member that has less
	}
	b.progress = next / float64(b.Wanted)
}

// fill hands out the pool one replica at a time, each to the member that has the least of what it wants:
// Webster's method of apportionment. It returns the floors of the bids.
//
// A floor under replicas that already run costs nothing. But it would keep them from going, so with
// makeWay it stops rising once a member ahead of it has been refused. Where the limit is already
// passed, it stays below them: at their number it would count as holding them, and be cut again.
func (p *pool) fill(bids []bid, makeWay bool) []int {
	room, asked := p.limit*(1+roundoff), 0.0
	for i := range bids {
		b := &bids[i]
		room -= float64(b.counted) * b.PerReplica
		asked += b.cost(b.most)
	}
	var waiting queue
	ample := asked <= room && !slices.ContainsFunc(bids, func(b bid) bool { return b.denied })
	for i := range bids {
		if b := &bids[i]; ample {
			b.floor = max(b.floor, b.most)
		} else if b.asks() {
			b.rank()
			waiting = append(waiting, b)
		}
	}
	heap.Init(&waiting)
	for refused := false; len(waiting) > 0; {
		b := waiting[0]
		cost := b.cost(b.floor + 1)
		fits := cost <= room
		if cost == 0 {
			fits = !makeWay || !refused && (room >= 0 || b.runs(b.floor+1) < b.counted)
		}
		fits = fits && b.floor < b.most
		if refused = refused || !fits; fits {
			b.floor++
			room, b.counted = room-cost, max(b.counted, b.runs(b.floor))
		}
		if b.rank(); fits && b.asks() {
			heap.Fix(&waiting, 0)
		} else {
			heap.Pop(&waiting)
		}
	}
	floors := make([]int, len(bids))
	for i := range bids {
		floors[i] = bids[i].floor
	}
	return floors
}

// cost returns what a floor would take of the limit, beyond what is counted.
func (b *bid) cost(floor int) float64 { return float64(max(0, b.runs(floor)-b.counted)) * b.PerReplica }

// A queue is a [heap.Interface] of bids.
type queue []*bid

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(b any)   { *q = append(*q, b.(*bid)) }

func (q queue) Less(i, j int) bool {
	switch a, b := q[i], q[j]; {
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	case a.progress != b.progress:
		return a.progress < b.progress
	default:
		return a.Workload < b.Workload
	}
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
