package evaluate

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast/series"
)

// A trial is a [Trial] with the exact counts by which a search ranks it.
type trial struct {
	Trial
	earlier, later simulate.Counts
	days           []figures // of each day of the later part that has samples
	floors         []int     // nil for none
}

// lowestMin is as far as a search lowers the fixed minimum. Whoever runs two replicas
// or more does so to survive the loss of one, which no forecast replaces.
const lowestMin = 2

// A search runs every strategy at many settings over one load.
type search struct {
	*simulate.Simulator
	split   int // the first tick of the later part
	today   Autoscaler
	price   float64
	hottest float64 // the highest target that is tried
	lowest  int     // the lowest minimum that is tried
	tried   map[Strategy][]*trial
}

// record keeps the simulator's latest run.
func (s *search) record(strategy Strategy, settings Settings) *trial {
	t := new(trial)
	s.Count(&t.earlier, 0, s.split, s.today.Max)
	for from := s.split; from < len(s.Total); from += s.Ticks(day) {
		before, after := t.later, &t.later
		if s.Count(after, from, min(from+s.Ticks(day), len(s.Total)), s.today.Max); after.Ticks > before.Ticks {
			t.days = append(t.days, figures{
				ticks: float64(after.Ticks - before.Ticks), paid: float64(after.Paid - before.Paid), needed: after.Needed - before.Needed,
				short: float64(after.Short.Ticks - before.Short.Ticks), unserved: after.Short.Unserved - before.Short.Unserved,
			})
		}
	}
	t.Trial = Trial{strategy, settings, t.earlier.Outcome(s.Tick, s.price), t.later.Outcome(s.Tick, s.price)}
	s.tried[strategy] = append(s.tried[strategy], t)
	return t
}

// try runs the autoscaler at the given settings under floors.
func (s *search) try(strategy Strategy, settings Settings, floors []int) *trial {
	s.React(s.today.Retuned(settings.Target, settings.Min), floors)
	t := s.record(strategy, settings)
	t.floors = floors
	return t
}

// tryAlone runs floors with no autoscaler.
func (s *search) tryAlone(strategy Strategy, settings Settings, floors []int) *trial {
	s.Alone(s.today.Retuned(1, settings.Min), floors)
	return s.record(strategy, settings)
}

// once tries a setting of a strategy that has no floors, unless it has been tried.
func (s *search) once(strategy Strategy, settings Settings) *trial {
	if i := slices.IndexFunc(s.tried[strategy], func(t *trial) bool { return t.Settings == settings }); i >= 0 {
		return s.tried[strategy][i]
	}
	if strategy == FixedFleet {
		return s.tryAlone(strategy, settings, nil)
	}
	return s.try(strategy, settings, nil)
}

// leastMinimum bisects for the lowest minimum that is enough. Counts are tried to a 256th of the
// peak, which is to the replica for most fleets, and in one order, so that searches share their trials.
func (s *search) leastMinimum(enough func(minimum int) bool) {
	least := s.lowest
	most := max(least, min(simulate.WholeReplicas(series.Highest(s.Total)*(1+simulate.Reserve)), s.today.Max))
	stride := 1 + (most-least)/256
	sort.Search((most-least+stride-1)/stride+1, func(i int) bool { return enough(min(most, least+i*stride)) })
}

// tryRetuning finds the cheapest target and minimum that are good enough, so that floors never win
// by a rival's being roughly tuned. It goes from the hottest target down. A cooler one costs more at
// the same minimum, so it need only try lower minimums, and the search ends when none is left.
func (s *search) tryRetuning(goodEnough func(*trial) bool, cost func(*trial) int) {
	targets := []float64{s.hottest, s.today.Target, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.5, 0.4, 0.3, 0.2}
	targets = slices.DeleteFunc(targets, func(t float64) bool { return t > max(s.hottest, s.today.Target) })
	slices.Sort(targets)
	leastCost, tooHigh := math.MaxInt, math.MaxInt
	for _, t := range s.tried[FixedMinimum] {
		if goodEnough(t) {
			leastCost = min(leastCost, cost(t))
		}
	}
	for _, target := range slices.Backward(slices.Compact(targets)) {
		enough := func(minimum int) bool {
			if minimum >= tooHigh {
				return true
			}
			t := s.once(FixedMinimum, Settings{Target: target, Min: minimum})
			if goodEnough(t) {
				leastCost = min(leastCost, cost(t))
			}
			if cost(t) >= leastCost {
				tooHigh = minimum
			}
			return minimum == tooHigh
		}
		if enough(s.lowest) {
			break
		}
		s.leastMinimum(enough)
	}
	s.leastTarget(FixedMinimum, s.lowest, goodEnough)
}

// leastTarget bisects, to a per cent, for the least cooling of the target that is good enough.
func (s *search) leastTarget(strategy Strategy, minimum int, goodEnough func(*trial) bool) {
	const coolest = 10
	hottest := int(100*s.hottest + simulate.Slack)
	sort.Search(hottest-coolest, func(i int) bool {
		return goodEnough(s.once(strategy, Settings{Target: float64(hottest-i) / 100, Min: minimum}))
	})
}

// tryWithoutForecast runs the strategies that need nothing but the autoscaler, to choose their settings on the earlier part.
func (s *search) tryWithoutForecast(goodEnough func(*trial) bool) {
	today := Settings{Target: s.today.Target, Min: *s.today.Min}
	s.once(Retuned, today)
	s.once(FixedMinimum, today)
	s.leastMinimum(func(n int) bool { return goodEnough(s.once(FixedFleet, Settings{Min: n})) })
	s.leastTarget(Retuned, today.Min, goodEnough)
	s.tryRetuning(goodEnough, func(t *trial) int { return t.earlier.Paid })
}

// tryInHindsight finds the cheapest autoscaler that is short for at most a share of the later part.
// Hindsight favours floorcast's rivals, and is meant to.
func (s *search) tryInHindsight(allowed float64) {
	s.tryRetuning(func(t *trial) bool { return t.Later.Short <= allowed }, func(t *trial) int { return t.later.Paid })
}

// trySchedule runs the autoscaler under the floors that fill expected demand to each of several utilizations.
func (s *search) trySchedule(expected []float64) {
	targets := slices.Compact([]float64{s.today.Target, max(s.today.Target, math.Round(1e3*(s.today.Target+s.hottest)/2)/1e3), max(s.today.Target, s.hottest)})
	for _, utilization := range []float64{0.6, 0.7, 0.8, 0.9, 1, 1.15} {
		floors := make([]int, len(expected))
		for i, v := range expected {
			floors[i] = simulate.WholeReplicas(v / utilization)
		}
		for _, target := range targets {
			s.try(Cron, Settings{Target: target, Min: s.lowest, Utilization: utilization}, floors)
		}
	}
}

// tryForesight returns the least that serves all load, and adds thinner fleets for its curve.
func (s *search) tryForesight() (exact *trial) {
	for _, thin := range []float64{0.9, 0.95, 0.98, 1} {
		exact = s.tryAlone(Foresight, Settings{Min: min(*s.today.Min, 1)}, s.Foresight(thin))
	}
	return exact
}

// choose returns the trial that was good enough at least cost on the earlier part. Of several
// within 1% of that cost it takes the safest, as it does of all if none was good enough.
func (s *search) choose(strategy Strategy, goodEnough func(*trial) bool) *trial {
	candidates := s.tried[strategy]
	if safe := slices.DeleteFunc(slices.Clone(candidates), func(t *trial) bool { return !goodEnough(t) }); len(safe) > 0 {
		least := slices.MinFunc(safe, byCost).earlier.Paid
		candidates = slices.DeleteFunc(safe, func(t *trial) bool { return t.earlier.Paid > least+least/100 })
	}
	return slices.MinFunc(candidates, func(a, b *trial) int { return cmp.Or(byRisk(a, b), byCost(a, b), s.byChange(a, b)) })
}

func byCost(a, b *trial) int { return cmp.Compare(a.earlier.Paid, b.earlier.Paid) }

func byRisk(a, b *trial) int {
	return cmp.Or(cmp.Compare(a.earlier.Short.Ticks, b.earlier.Short.Ticks), cmp.Compare(a.earlier.Nearly.Ticks, b.earlier.Nearly.Ticks))
}

// byChange puts first the trial whose autoscaler is more like today's.
func (s *search) byChange(a, b *trial) int {
	return cmp.Or(
		cmp.Compare(math.Abs(a.Settings.Target-s.today.Target), math.Abs(b.Settings.Target-s.today.Target)),
		cmp.Compare(b.Settings.Min, a.Settings.Min),
	)
}

// curve returns the chosen trial, and the settings of its strategy that none beat in both cost and risk on either part.
func (s *search) curve(chosen *trial) Curve {
	frontier := func(trials []*trial, part func(*trial) simulate.Counts) []*trial {
		trials = slices.SortedFunc(slices.Values(trials), func(a, b *trial) int {
			return cmp.Or(cmp.Compare(part(a).Paid, part(b).Paid), cmp.Compare(part(a).Short.Ticks, part(b).Short.Ticks))
		})
		var kept []*trial
		safest := math.MaxInt
		for _, t := range trials {
			if short := part(t).Short.Ticks; short < safest || t == chosen {
				safest, kept = min(safest, short), append(kept, t)
			}
		}
		return kept
	}
	curve := Curve{Strategy: chosen.Strategy}
	for _, t := range frontier(frontier(s.tried[chosen.Strategy], func(t *trial) simulate.Counts { return t.earlier }), func(t *trial) simulate.Counts { return t.later }) {
		curve.Points = append(curve.Points, t.point())
	}
	return curve
}

func (t *trial) point() Point { return Point{t.Later.ReplicaHours, t.Later.MinutesShort} }
