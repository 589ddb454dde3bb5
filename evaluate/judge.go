package evaluate

import (
	"cmp"
	"math"
	"slices"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// worthwhile is the least difference in cost, as a share, that a verdict rests on.
	worthwhile = 0.02
	// A week is too short to tell an objective that is kept from one that is missed by less than this factor.
	nearMiss = 1.5
)

// figures are what a judge goes by, in ticks and replica-ticks.
type figures struct{ ticks, paid, short, unserved, needed float64 }

func (f figures) risk() float64 { return share(f.short, f.ticks) }

// forgiven returns f with less time short, by a share of all the time, which may be negative.
func (f figures) forgiven(grace float64) figures {
	if f.short > 0 {
		left := max(0, 1-grace*f.ticks/f.short)
		f.short, f.unserved = left*f.short, left*f.unserved
	}
	return f
}

// A judge comes to a finding from the trials of a search.
type judge struct {
	objective   schedule.Objective // the owner's; 0 to keep today's risk
	goal        schedule.Objective // that, or today's risk put as an objective
	now, floors *trial             // today's autoscaler, alone and under the contract's floors
	tuned       []*trial           // the hottest autoscaler under the floors of each objective, loosest first
	simple      []*trial           // the settings of the autoscaler alone that kept the goal on the earlier part, best first
	rivals      []*trial           // every setting of the autoscaler alone that was tried
	rough       *roughLoad         // nil where the samples hide nothing

	worthwhile float64
	grace      float64   // a share of the time that is taken off the shortage of a candidate
	weights    []float64 // how often each day of the later part counts; nil for once each
}

// of returns the figures of the later part.
func (j *judge) of(t *trial) (sum figures) {
	for d, f := range t.days {
		n := 1.0
		if j.weights != nil {
			n = j.weights[d]
		}
		sum = figures{sum.ticks + n*f.ticks, sum.paid + n*f.paid, sum.short + n*f.short, sum.unserved + n*f.unserved, sum.needed + n*f.needed}
	}
	return sum
}

func (j *judge) risk(t *trial) float64 { return j.of(t).risk() }

func (j *judge) saving(t, against *trial) float64 {
	paid := j.of(against).paid
	return share(paid-j.of(t).paid, paid)
}

// decide returns the finding, and the trial to follow.
func (j *judge) decide() (Finding, *trial) {
	if j.objective != 0 {
		return j.forObjective()
	}
	if t := j.atTodaysRisk(); j.savesSafely(t) && j.outsaves(t, j.risk(j.now)) {
		return Cheaper, t
	}
	if t := j.safer(); t != nil {
		return Safer, t
	}
	return NoUse, j.bestAlone()
}

// forObjective leaves the autoscaler as it is unless a hotter one is worth the change, so that advice,
// once followed, is given again.
func (j *judge) forObjective() (Finding, *trial) {
	candidates := []*trial{j.floors, j.forGoal()}
	if hot := j.forGoal(); j.saving(hot, j.floors) >= j.worthwhile && (j.acceptable(hot) || !j.acceptable(j.floors)) {
		slices.Reverse(candidates)
	}
	alone := j.bestAlone()
	for _, t := range candidates {
		switch {
		case j.savesSafely(t) && j.outsaves(t, 0):
			return Cheaper, t
		case !j.missesToday() || j.risk(t) > j.risk(j.now) && !j.acceptable(t):
		case j.beatsRivals(t, 0):
			return Safer, t
		case j.acceptable(t) && (alone == j.now || j.saving(t, alone) >= j.worthwhile):
			return Safer, t // only in hindsight does the autoscaler alone do as well
		}
	}
	return NoUse, alone
}

func (j *judge) forGoal() *trial {
	return j.tuned[slices.IndexFunc(j.tuned, func(t *trial) bool { return t.Settings.Objective == j.goal })]
}

// atTodaysRisk returns the floors of today's risk or, if they turned out less safe than today's
// autoscaler, those of the next objective that did not.
func (j *judge) atTodaysRisk() *trial {
	for _, t := range j.tuned {
		if t.Settings.Objective >= j.goal && j.acceptable(t) {
			return t
		}
	}
	return j.forGoal()
}

// safer returns floors that cut the risk for less than the autoscaler alone could, or nil. Those of an
// objective come before the contract's own if they keep it, and do four fifths as much for less.
func (j *judge) safer() (best *trial) {
	avoided := func(t *trial) float64 { return j.risk(j.now) - j.risk(t) }
	qualifies := func(t *trial) bool { return j.cutsRisk(t) && j.beatsRivals(t, 0) }
	own := qualifies(j.floors)
	if own {
		best = j.floors
	}
	for _, t := range j.tuned {
		enough := j.nearlyKeeps(t, t.Settings.Objective) && (!own || avoided(t) >= 0.8*avoided(j.floors))
		if enough && (best == nil || j.saving(t, best) >= j.worthwhile) && qualifies(t) {
			best = t
		}
	}
	return best
}

// bestAlone returns the best advice that needs no floors, which may be to change nothing.
func (j *judge) bestAlone() *trial {
	missed := j.missesToday()
	for _, t := range j.simple {
		if missed && j.acceptable(t) && !t.keepsAutoscalerOf(j.now) && j.rough.keeps(t, j.objective) || j.savesSafely(t) {
			return t
		}
	}
	return j.now
}

func (j *judge) missesToday() bool {
	return j.objective != 0 && (j.risk(j.now) > luck(allowed(j.objective)) || !j.rough.keeps(j.now, j.objective))
}

// allowed returns the share of the time that an objective lets be short.
func allowed(o schedule.Objective) float64 { return math.Round((1-float64(o))*1e9) / 1e9 }

// luck returns the most time short that is still as safe as the given share: a tenth more, and 0.02%
// of the time, which is two minutes a week.
func luck(risk float64) float64 { return 1.1*risk + 2e-4 }

// acceptable reports whether t kept the owner's objective, or else today's risk.
func (j *judge) acceptable(t *trial) bool {
	if j.objective != 0 {
		return j.of(t).forgiven(j.grace).risk() <= nearly(j.objective)
	}
	return asSafe(j.of(t).forgiven(j.grace), j.of(j.now))
}

func (j *judge) nearlyKeeps(t *trial, o schedule.Objective) bool { return j.risk(t) <= nearly(o) }

// nearly returns the most time short with which an objective still counts as kept.
func nearly(o schedule.Objective) float64 { return max(nearMiss*allowed(o), luck(allowed(o))) }

// asSafe reports whether a risked no more than b, in time short and in load unserved. Finer differences are luck.
func asSafe(a, b figures) bool {
	return a.risk() <= luck(b.risk()) && share(a.unserved, a.needed) <= 1.1*share(b.unserved, b.needed)+2e-5
}

func (j *judge) savesSafely(t *trial) bool {
	return j.saving(t, j.now) >= j.worthwhile && j.acceptable(t) && j.promise(t) >= j.worthwhile && j.rough.bearsOut(t, j.objective)
}

// cutsRisk reports whether t takes away a quarter of today's time short, and more than luck would.
func (j *judge) cutsRisk(t *trial) bool {
	const leastMinutes = 5
	now, own := j.of(j.now), j.of(t)
	avoided := share(now.short-own.short, float64(j.now.later.Short.Ticks)) * j.now.Later.MinutesShort
	return own.short <= 0.75*now.short && avoided >= leastMinutes && asSafe(own, now)
}

// rivalRisk returns the share of the time that a rival of t may be short, which is at least atLeast.
func (j *judge) rivalRisk(t *trial, atLeast float64) float64 {
	if o := t.Settings.Objective; o != 0 {
		atLeast = max(atLeast, allowed(o))
	}
	return max(atLeast, luck(j.risk(t)))
}

func (j *judge) beatsRivals(t *trial, atLeast float64) bool {
	rival := j.cheapest(j.rivals, j.rivalRisk(t, atLeast))
	return rival == nil || j.saving(t, rival) >= j.worthwhile
}

// outsaves reports whether floors save enough more than the autoscaler alone. They have no hindsight, so
// it is enough that they beat the retuning that would be advised, if hindsight finds none that is cheaper
// and their autoscaler does need them.
func (j *judge) outsaves(t *trial, atLeast float64) bool {
	if j.beatsRivals(t, atLeast) {
		return true
	}
	risk := j.rivalRisk(t, atLeast)
	needless := slices.ContainsFunc(j.rivals, func(alone *trial) bool { return alone.keepsAutoscalerOf(t) && j.risk(alone) <= luck(risk) })
	return !needless && j.saving(t, j.cheapest(j.rivals, risk)) >= 0 && j.promise(t)-j.promise(j.bestAlone()) >= j.worthwhile
}

// promise returns the saving over today that t may be expected to bring, also on finer samples.
func (j *judge) promise(t *trial) float64 { return j.saving(t, j.now) - j.rough.allowance(t) }

// cheapest returns the trial that was short for at most a share of the time at least cost, or nil.
func (j *judge) cheapest(trials []*trial, risk float64) (best *trial) {
	least := math.Inf(1)
	for _, t := range trials {
		if f := j.of(t); f.risk() <= risk && f.paid < least {
			best, least = t, f.paid
		}
	}
	return best
}

// keepsGoal reports whether t kept the objective, or today's risk, on the earlier part. It must do so
// with a reserve, unless it only adds replicas to today's.
func (j *judge) keepsGoal(t *trial) bool {
	own, today := t.earlier.Nearly, j.now.earlier.Short
	if t.Settings.Target == j.now.Settings.Target && t.Settings.Min >= j.now.Settings.Min {
		own = t.earlier.Short
	}
	if j.objective != 0 {
		return float64(own.Ticks) <= allowed(j.objective)*float64(t.earlier.Ticks)
	}
	return own.Within(today)
}

// todaysRisk puts the risk of today's autoscaler as an objective: that of the whole replay or of its
// later part, whichever is lower, rounded down to two digits.
func todaysRisk(now *trial) schedule.Objective {
	whole := share(float64(now.earlier.Short.Ticks+now.later.Short.Ticks), float64(now.earlier.Ticks+now.later.Ticks))
	return objectiveOf(min(whole, now.Later.Short))
}

func objectiveOf(risk float64) schedule.Objective {
	steps := math.Floor(risk*1e4 + simulate.Slack)
	if steps >= 100 {
		steps -= math.Mod(steps, 10)
	}
	return min(max(schedule.Objective((1e4-steps)/1e4), schedule.LeastObjective), schedule.MostObjective)
}

func (t *trial) keepsAutoscalerOf(today *trial) bool {
	return t.Settings.Target == today.Settings.Target && t.Settings.Min == today.Settings.Min
}

func byObjective(a, b *trial) int { return cmp.Compare(a.Settings.Objective, b.Settings.Objective) }
