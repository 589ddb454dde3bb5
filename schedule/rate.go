package schedule

import (
	"sort"
	"time"
)

// longestRamp bounds how much earlier than usual a rise starts in order to keep to a scale-up rate.
const longestRamp = 45 * time.Minute

// A rate is the owner's limits on scaling up, as a floor that moves once a cycle can keep them.
type rate struct {
	limits  []RiseLimit
	fastest bool
	cycle   time.Duration
}

func (x *deciding) rate() rate {
	return rate{x.in.Target.ScaleUp, x.in.Target.Fastest, x.c.cycle()}
}

// next returns the highest floor that may follow n, when the last rise was so long ago.
func (r rate) next(n int, sinceRise time.Duration) int {
	return r.reach(n, func(period time.Duration) int {
		if sinceRise < period {
			return 0
		}
		return max(1, int(min(sinceRise, r.cycle)/period))
	})
}

// start returns the least floor from which the rises that fit in span lead to goal.
func (r rate) start(goal int, span time.Duration) int {
	periods := func(period time.Duration) int {
		cyclesPerRise := (period + r.cycle - 1) / r.cycle
		return int(span/(cyclesPerRise*r.cycle)) * max(1, int(r.cycle/period))
	}
	return sort.Search(goal, func(n int) bool { return r.reach(n, periods) >= goal })
}

// reach returns how far n can grow, given how many of each limit's periods pass.
func (r rate) reach(n int, periods func(time.Duration) int) int {
	var best int
	for i, l := range r.limits {
		m := l.grow(n, periods(max(l.Period, time.Second)))
		if i == 0 || (m > best) == r.fastest {
			best = m
		}
	}
	return best
}

func (l RiseLimit) grow(n, periods int) int {
	if l.Percent <= 0 {
		return n + periods*max(0, l.Replicas)
	}
	for ; periods > 0 && n < MaxReplicas; periods-- {
		n += max(1, l.Replicas, (n*l.Percent+99)/100)
	}
	return n
}

// ramp returns the floor that is needed now if goal must be asked for after wait, which is
// early before the load itself comes.
func (x *deciding) ramp(name string, goal int, wait, early time.Duration) Reason {
	if len(x.in.Target.ScaleUp) == 0 {
		return Reason{}
	}
	r := x.rate()
	goal = min(goal, x.c.limit(&x.in.Target, x.cap).Replicas)
	// The goal first shows in the cycle after wait has passed.
	span := (wait/r.cycle + 1) * r.cycle
	return Reason{Kind: ReasonRamp, Name: name, Replicas: r.start(goal, span), Value: float64(goal), Time: x.now.Add(wait + early)}
}
