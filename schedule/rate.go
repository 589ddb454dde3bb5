package schedule

import (
	"sort"
	"time"
)

// LongestRamp bounds how much earlier than usual a rise starts in order to keep to a scale-up rate.
const LongestRamp = 45 * time.Minute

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
		// A cycle that runs a moment earlier than the last must not lose a whole turn.
		if sinceRise < period-min(period, r.cycle)/10 {
			return 0
		}
		return max(1, int(min(sinceRise, r.cycle)/period))
	})
}

// within returns how far the rises that fit in span can take n.
func (r rate) within(n int, span time.Duration) int {
	return r.reach(n, func(period time.Duration) int {
		cyclesPerRise := (period + r.cycle - 1) / r.cycle
		return int(span/(cyclesPerRise*r.cycle)) * max(1, int(r.cycle/period))
	})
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
// early before the load itself comes. It returns nothing if the floor so far will do.
func (x *deciding) ramp(name string, goal int, wait, early time.Duration) Reason {
	if len(x.in.Target.ScaleUp) == 0 {
		return Reason{}
	}
	r := x.rate()
	goal = min(goal, x.c.limit(&x.in.Target, x.cap).Replicas)
	// The goal first shows in the cycle after wait has passed.
	span := (wait/r.cycle + 1) * r.cycle
	if r.within(x.d.Floor, span) >= goal {
		return Reason{}
	}
	start := sort.Search(goal, func(n int) bool { return r.within(n, span) >= goal })
	return Reason{Kind: ReasonRamp, Name: name, Replicas: start, Value: float64(goal), Time: x.d.At.Add(wait + early)}
}
