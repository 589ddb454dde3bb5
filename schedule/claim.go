package schedule

import (
	"slices"
	"time"
)

// YieldTime is how long replicas get to go after a shared ceiling has cut their floor. It is twice an
// HPA's usual wait before it scales down. Those that outlast it are taken as needed by the load.
const YieldTime = 10 * time.Minute

// A Claim is what one workload has, and asks for, of the ceilings that it shares.
type Claim struct {
	Workload string
	Ceilings []Ceiling // the shared ones

	Baseline int
	Running  int // replicas; 0 if not known
	Floor    int // the present one
	Wanted   int // the floor that it would have if it shared nothing

	Tolerance float64 // of an autoscaler that fetches its floor, and so runs up to [PullValue] replicas
	Shadow    bool    // the floor is only shown
	Fixed     bool    // the floor cannot be moved now
	Yielding  bool    // a shared ceiling has cut the floor within [YieldTime]
	Unknown   bool    // it is yet to be read, and may run any number of replicas
}

// Shared returns the ceilings on which other workloads may draw too.
func (c *Contract) Shared() (shared []Ceiling) {
	for _, ceiling := range c.Ceilings {
		if ceiling.Shared {
			shared = append(shared, ceiling)
		}
	}
	return shared
}

// Unshared returns the contract without its shared ceilings.
func (c *Contract) Unshared() *Contract {
	alone := *c
	alone.Ceilings = slices.DeleteFunc(slices.Clone(c.Ceilings), func(c Ceiling) bool { return c.Shared })
	return &alone
}

// NewClaim returns the claim of a workload for which [Decide] is about to be called with the same
// arguments. The caller fills in Shadow and Tolerance, and passes its share from [Allocate] as in.Share.
func NewClaim(workload string, c *Contract, s State, in Inputs, now time.Time) Claim {
	alone, t := c.Unshared(), &in.Target
	in.Share = Reason{}
	d, _ := Decide(alone, s, in, now)
	claim := Claim{
		Workload: workload, Ceilings: c.Shared(),
		Baseline: d.Baseline, Running: t.Replicas, Floor: max(d.Previous, t.Undone), Wanted: d.Floor,
		Fixed:    d.Has(ReasonPause) || t.Standing != Unwritten && !t.Standing.written(),
		Yielding: now.Sub(s.Yielded) < YieldTime,
	}
	if d.Has(ReasonRate) {
		// Or a small member could only ever ask for one step more, and would stay small.
		claim.Wanted = max(d.Floor, min(d.Wanted, alone.limit(t, c.CapAt(in.Overrides, now)).Replicas))
	}
	return claim
}

// runs returns the replicas that a floor keeps running.
func (c *Claim) runs(floor int) int {
	if floor <= c.Baseline {
		return c.Baseline
	}
	return PullValue(floor, c.Tolerance)
}

// lent returns the replicas that the workload's minimum keeps running.
func (c *Claim) lent() int {
	if c.Shadow {
		return c.Baseline
	}
	return c.runs(c.Floor)
}

// held returns the replicas that the workload has, or has been given.
func (c *Claim) held() int { return max(c.Running, c.lent()) }

// firm returns the replicas that a lower floor would not free.
func (c *Claim) firm() int {
	if c.Shadow || c.Fixed || !c.Yielding && c.Running > c.runs(c.Floor) {
		return c.held()
	}
	return c.Baseline
}

// Take counts the floor that a share allows as written. A cut counts only once the target shows it.
func (c *Claim) Take(share Reason) {
	switch {
	case c.Fixed:
	case share.Kind == "":
		c.Floor = max(c.Floor, c.Wanted)
	default:
		c.Floor = max(c.Floor, share.Replicas)
	}
}
