package evaluate

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/floorcast/floorcast/schedule"
)

// A Strategy is a way to size a workload.
type Strategy string

// The strategies that a backtest compares, in the order in which it reports them.
const (
	FixedFleet   Strategy = "fixed-fleet"       // a constant count
	Reactive     Strategy = "reactive"          // the autoscaler as it is today
	Retuned      Strategy = "reactive-retuned"  // the autoscaler with another target
	FixedMinimum Strategy = "fixed-minimum"     // with another target and minimum
	Cron         Strategy = "weekly-schedule"   // under a minimum for each hour of the week
	Floors       Strategy = "floorcast"         // unchanged, under the contract's floors
	Tuned        Strategy = "floorcast-tuned"   // under floors, with the settings of both searched
	Stopped      Strategy = "floorcast-stopped" // at the settings of Tuned, with no floors
	Foresight    Strategy = "perfect-foresight" // exactly the replicas needed, asked for a warm-up early
)

// Settings are the knobs of one strategy. Those that it lacks are zero.
type Settings struct {
	Target      float64            `json:"target,omitempty"` // the autoscaler's
	Min         int                `json:"min"`              // the autoscaler's, or the size of a fixed fleet
	Objective   schedule.Objective `json:"objective,omitempty"`
	Utilization float64            `json:"utilization,omitempty"`
	Quantile    float64            `json:"quantile,omitempty"`
}

// A Trial is a strategy at one setting. Settings are chosen by Earlier, and judged by Later.
type Trial struct {
	Strategy Strategy `json:"strategy"`
	Settings Settings `json:"settings"`
	Earlier  Outcome  `json:"earlier"`
	Later    Outcome  `json:"later"`
}

// A trial is a [Trial] with the exact counts by which a search ranks it.
type trial struct {
	Trial
	earlier, later tally
}

// hottestTarget is the highest that a search tries: above it, an HPA's 10% tolerance
// lets replicas fill up before it acts.
const hottestTarget = 0.9

// A search runs every strategy at many settings over one load.
type search struct {
	*simulator
	today   Autoscaler
	price   float64
	hottest float64 // the highest target that is tried
	tried   map[Strategy][]trial
}

func (s *search) record(strategy Strategy, settings Settings, earlier, later tally) trial {
	t := trial{Trial{strategy, settings, earlier.outcome(s.tick, s.price), later.outcome(s.tick, s.price)}, earlier, later}
	s.tried[strategy] = append(s.tried[strategy], t)
	return t
}

// try runs the autoscaler at the given settings under floors.
func (s *search) try(strategy Strategy, settings Settings, floors []int) trial {
	earlier, later := s.react(s.today.retuned(settings.Target, settings.Min), floors)
	return s.record(strategy, settings, earlier, later)
}

// targets returns the autoscaler targets that a search tries, from coolest up.
func (s *search) targets(coolest float64) []float64 {
	targets := []float64{0.2, 0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, hottestTarget, s.today.Target}
	slices.Sort(targets)
	return slices.DeleteFunc(slices.Compact(targets), func(t float64) bool { return t < coolest || t > max(s.hottest, s.today.Target) })
}

// tryFloors runs floors under today's target and others near or above it.
func (s *search) tryFloors(strategy Strategy, settings Settings, floors []int) {
	for _, settings.Target = range s.targets(s.today.Target - 0.11) {
		s.try(strategy, settings, floors)
	}
}

// tryAlone runs floors with no autoscaler.
func (s *search) tryAlone(strategy Strategy, settings Settings, floors []int) trial {
	earlier, later := s.run(passive{}, s.today.retuned(1, settings.Min), floors)
	return s.record(strategy, settings, earlier, later)
}

// tryWithoutForecast runs the strategies that need nothing but the autoscaler, and bisects each to the
// cheapest setting that is good enough, so that floors never win by a rival's being roughly tuned.
func (s *search) tryWithoutForecast(goodEnough func(trial) bool) {
	once := func(strategy Strategy, settings Settings) bool {
		if i := slices.IndexFunc(s.tried[strategy], func(t trial) bool { return t.Settings == settings }); i >= 0 {
			return goodEnough(s.tried[strategy][i])
		}
		if strategy == FixedFleet {
			return goodEnough(s.tryAlone(strategy, settings, nil))
		}
		return goodEnough(s.try(strategy, settings, nil))
	}
	least := lowestMin(s.today)
	most := max(least, min(wholeReplicas(peakOf(s.total)*(1+reserve)), s.today.Max))
	// Counts are tried to a 256th of the peak, which is to the replica for most fleets.
	cheapest := func(strategy Strategy, target float64) {
		stride := 1 + (most-least)/256
		sort.Search((most-least+stride-1)/stride+1, func(i int) bool {
			return once(strategy, Settings{Target: target, Min: min(most, least+i*stride)})
		})
	}
	cheapest(FixedFleet, 0)
	for _, target := range s.targets(0) {
		once(Retuned, Settings{Target: target, Min: *s.today.Min})
		once(FixedMinimum, Settings{Target: target, Min: *s.today.Min})
		if !once(FixedMinimum, Settings{Target: target, Min: least}) {
			cheapest(FixedMinimum, target)
		}
	}
	hottest, coolest := int(100*s.hottest+slack), 10
	sort.Search(hottest-coolest, func(i int) bool {
		return once(Retuned, Settings{Target: float64(hottest-i) / 100, Min: *s.today.Min})
	})
}

// lowestMin is as far as a search lowers the fixed minimum. Whoever runs two replicas
// or more does so to survive the loss of one, which no forecast replaces.
func lowestMin(a Autoscaler) int { return min(*a.Min, 2) }

// tryExpected runs the autoscaler under the floors that fill expected demand to each of several utilizations.
func (s *search) tryExpected(strategy Strategy, expected []float64) {
	for _, utilization := range []float64{0.6, 0.7, 0.8, 0.9, 1, 1.15} {
		floors := make([]int, len(expected))
		for i, v := range expected {
			floors[i] = wholeReplicas(v / utilization)
		}
		s.tryFloors(strategy, Settings{Min: lowestMin(s.today), Utilization: utilization}, floors)
	}
}

// tryForesight returns the least that serves all load, and adds thinner fleets for its curve.
func (s *search) tryForesight() trial {
	var exact trial
	for _, thin := range []float64{0.9, 0.95, 0.98, 0.99, 1} {
		floors := make([]int, len(s.total))
		ahead := highWater{span: s.duration(s.ticks(s.warmup) + 1)}
		for i := range floors {
			last := len(floors) - 1 - i
			floors[last] = ahead.add(s.duration(i), wholeReplicas(thin*peakOf(s.total[last:last+1])))
		}
		exact = s.tryAlone(Foresight, Settings{Min: min(*s.today.Min, 1)}, floors)
	}
	return exact
}

// keepsRiskOf reports whether t kept within today's risk on the earlier part. It must do so with
// a margin, unless it only adds replicas to today's.
func (t trial) keepsRiskOf(today trial) bool {
	onlyAdds := t.Settings.Target == today.Settings.Target && t.Settings.Min >= today.Settings.Min
	return t.earlier.nearly.within(today.earlier.short) || onlyAdds && t.earlier.short.within(today.earlier.short)
}

// choose returns the trial that kept today's risk at least cost on the earlier part. Of several
// within 1% of that cost it takes the safest, as it does of all if none kept the risk.
func (s *search) choose(strategy Strategy, today trial) trial {
	candidates := s.tried[strategy]
	if safe := slices.DeleteFunc(slices.Clone(candidates), func(t trial) bool { return !t.keepsRiskOf(today) }); len(safe) > 0 {
		least := slices.MinFunc(safe, byCost).earlier.paid
		candidates = slices.DeleteFunc(safe, func(t trial) bool { return t.earlier.paid > least+least/100 })
	}
	return slices.MinFunc(candidates, func(a, b trial) int { return cmp.Or(byRisk(a, b), byCost(a, b), byChange(a, b, today)) })
}

func byCost(a, b trial) int { return cmp.Compare(a.earlier.paid, b.earlier.paid) }

func byRisk(a, b trial) int {
	return cmp.Or(cmp.Compare(a.earlier.short.ticks, b.earlier.short.ticks), cmp.Compare(a.earlier.nearly.ticks, b.earlier.nearly.ticks))
}

// byChange puts first the trial whose autoscaler is more like today's.
func byChange(a, b, today trial) int {
	return cmp.Or(
		cmp.Compare(math.Abs(a.Settings.Target-today.Settings.Target), math.Abs(b.Settings.Target-today.Settings.Target)),
		cmp.Compare(b.Settings.Min, a.Settings.Min),
	)
}

// cheapestAsSafe returns, with hindsight, the trial of these strategies that was no riskier than t
// on the later part at least cost. Hindsight favours floorcast's rivals, and is meant to.
func (s *search) cheapestAsSafe(t trial, strategies ...Strategy) (best trial, ok bool) {
	for _, strategy := range strategies {
		for _, rival := range s.tried[strategy] {
			if asSafe(rival.Later, t.Later) && (!ok || rival.later.paid < best.later.paid) {
				best, ok = rival, true
			}
		}
	}
	return best, ok
}

// asSafe reports whether a risked no more than b, give or take a tenth, and 0.02% of the time
// (two minutes a week) or 0.002% of the load. Finer differences are luck.
func asSafe(a, b Outcome) bool {
	return a.Short <= 1.1*b.Short+2e-4 && a.Unserved <= 1.1*b.Unserved+2e-5
}

// A Curve is how a strategy trades cost against risk: the settings that none beat in both on the
// earlier part, as they did on the later part, cheapest first.
type Curve struct {
	Strategy Strategy `json:"strategy"`
	Points   []Point  `json:"points"`
}

// A Point is one setting on a [Curve].
type Point struct {
	ReplicaHours float64 `json:"replica_hours"`
	MinutesShort float64 `json:"minutes_short"`
}

func (s *search) curve(strategy Strategy) Curve {
	trials := slices.SortedFunc(slices.Values(s.tried[strategy]), func(a, b trial) int { return cmp.Or(byCost(a, b), byRisk(a, b)) })
	curve, safest := Curve{Strategy: strategy}, math.MaxInt
	for _, t := range trials {
		if t.earlier.short.ticks < safest {
			safest, curve.Points = t.earlier.short.ticks, append(curve.Points, Point{t.Later.ReplicaHours, t.Later.MinutesShort})
		}
	}
	slices.SortStableFunc(curve.Points, func(a, b Point) int { return cmp.Compare(a.ReplicaHours, b.ReplicaHours) })
	return curve
}

// peakOf returns the largest value that is not NaN, or 0.
func peakOf(values []float64) float64 {
	peak := 0.0
	for _, v := range values {
		if v > peak {
			peak = v
		}
	}
	return peak
}
