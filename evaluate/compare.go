package evaluate

import (
	"cmp"
	"slices"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	follow "github.com/floorcast/floorcast/schedule/demand"
)

// usualObjectives are priced in every backtest.
var usualObjectives = []schedule.Objective{0.99, 0.995, 0.999}

// A comparison runs every strategy over the load of a finished replay.
type comparison struct {
	*search
	judge
	replay  *replay
	tunings map[*trial]schedule.Tuning
	clip    string // the signal whose load is cut off at a limit, if any is
}

func newComparison(r *replay) *comparison {
	c := &comparison{replay: r, tunings: map[*trial]schedule.Tuning{}, search: &search{
		Simulator: r.simulator(r.period), split: int(split(r.period).Sub(r.period.From) / r.tick()),
		today: r.Autoscaler.WithDefaults(&r.Contract), price: r.Price, hottest: simulate.HottestTarget, tried: map[Strategy][]*trial{},
	}}
	c.lowest = min(*c.today.Min, lowestMin)
	if r.Live != nil {
		c.hottest = r.Live.Hottest(c.today.Target, &r.Contract)
	}
	for _, s := range r.Signals {
		if _, clipped := follow.Clipped(s.Load.Slice(s.Load.Start, r.period.To)); clipped {
			c.clip, c.hottest, c.lowest = s.Name, min(c.hottest, c.today.Target), *c.today.Min
		}
	}
	c.judge = judge{objective: r.Contract.Objective, worthwhile: worthwhile}
	return c
}

// compare adds the comparison of strategies, and its verdict, to result.
func (r *replay) compare(result *Result) {
	c := newComparison(r)
	scaling := &Scaling{
		Kind: c.today.Kind, Max: c.today.Max % simulate.MostReplicas, WarmupSeconds: r.Contract.Warmup.Seconds(), Price: r.Price,
		Queued: c.Queued(), Split: c.Time(c.split).In(r.location()),
	}
	timeline := c.tryToday(scaling)
	c.goal, c.rough = cmp.Or(c.objective, todaysRisk(c.now)), newRoughLoad(*r.Workload, r.period, c.search, c.now)
	c.tryObjectives()

	// These are chosen before anything is tried in hindsight.
	c.trySchedule(scheduledDemand(r.Workload, c.search))
	c.tryWithoutForecast(c.keepsGoal)
	fleet, weekly := c.choose(FixedFleet, c.keepsGoal), c.choose(Cron, c.keepsGoal)
	retuned, minimum := c.choose(Retuned, c.keepsGoal), c.choose(FixedMinimum, c.keepsGoal)
	c.tryRivals()
	c.rankSimple(retuned, minimum)

	finding, advised := c.decide()
	tuned := c.forGoal()
	if c.objective == 0 {
		tuned = c.atTodaysRisk()
	}
	for _, row := range []**trial{&retuned, &minimum, &tuned} {
		if (*row).Strategy == advised.Strategy {
			*row = advised
		}
	}
	stopped := c.try(Stopped, Settings{Target: tuned.Settings.Target, Min: tuned.Settings.Min}, nil)
	for _, t := range []*trial{fleet, c.now, retuned, minimum, weekly, c.floors, tuned, stopped, c.tryForesight()} {
		scaling.Trials = append(scaling.Trials, t.Trial)
		switch t.Strategy {
		case Reactive, Stopped:
		case Floors: // which leads there from today
			scaling.Curves = append(scaling.Curves, Curve{Floors, []Point{c.now.point(), t.point()}})
		default:
			scaling.Curves = append(scaling.Curves, c.curve(t))
		}
	}
	scaling.Objectives = c.priced()

	charts := result.Charts
	charts.Period, charts.CloseUp = timeline.thinned(r.period.From, r.period.To), timeline.closeUp()
	charts.Short = byHourOfWeek(timeline.Reactive.Short, 60, r.location())
	scaling.Tomorrow, charts.Tomorrow = r.tomorrow()
	result.Scaling, result.Verdict, result.NotReplayed = scaling, c.verdict(finding, advised, tuned, stopped, scaling.Reality), notReplayed(&r.Contract)
}

// tryToday runs today's autoscaler, alone and under the contract's floors.
func (c *comparison) tryToday(scaling *Scaling) Timeline {
	r, own := c.replay, c.replay.own
	timeline := Timeline{
		Demand: c.SeriesOf(func(i int) float64 { return c.Total[i] }),
		Floor:  c.SeriesOf(func(i int) float64 { return float64(own.floors[i]) }),
	}
	today := Settings{Target: c.today.Target, Min: *c.today.Min}
	c.now, timeline.Reactive = c.try(Reactive, today, nil), c.course()
	if len(r.Replicas.Values) > 0 {
		timeline.Real = series.Series{Start: c.Start, Step: c.Tick, Values: simulate.Resample(r.Replicas, r.period, c.Tick)}
		scaling.Reality = compareWithReal(timeline.Real, c.Replicas)
	}
	today.Objective, today.Utilization, today.Quantile = own.contract.Objective, own.contract.Utilization, own.contract.Quantile
	c.floors, timeline.Floors = c.try(Floors, today, own.floors), c.course()
	c.tunings[c.floors] = own.inputs.Tuning
	return timeline
}

// tryObjectives runs the hottest autoscaler under the floors that the service would set for each objective.
func (c *comparison) tryObjectives() {
	hot := Settings{Target: max(c.hottest, c.today.Target), Min: c.lowest}
	try := func(objective schedule.Objective) {
		if hot.Objective = objective; !slices.ContainsFunc(c.tuned, func(t *trial) bool { return t.Settings == hot }) {
			floors, tuning := c.replay.floorsFor(objective, c.today.Retuned(hot.Target, hot.Min))
			t := c.try(Tuned, hot, floors)
			c.tuned, c.tunings[t] = append(c.tuned, t), tuning
		}
	}
	try(c.goal)
	if c.objective == 0 && !c.acceptable(c.tuned[0]) {
		try(objectiveOf(allowed(c.goal) / 2))
	}
	for _, objective := range usualObjectives {
		try(objective)
	}
	slices.SortFunc(c.tuned, byObjective)
}

// tryRivals gives the autoscaler alone its best settings for each risk that floors are compared at.
func (c *comparison) tryRivals() {
	c.tryInHindsight(c.risk(c.now))
	for _, t := range append([]*trial{c.floors}, c.tuned...) {
		c.tryInHindsight(c.rivalRisk(t, 0))
		if o := t.Settings.Objective; o != 0 {
			c.tryInHindsight(allowed(o))
		}
	}
	c.rivals = slices.Concat(c.tried[Retuned], c.tried[FixedMinimum])
}

// rankSimple lists the choices of the earlier part, and behind them the dearer settings that also kept
// the goal there, for when a choice does not hold on the later part.
func (c *comparison) rankSimple(chosen ...*trial) {
	least := slices.MinFunc(chosen, byCost)
	c.simple = slices.DeleteFunc(slices.Clone(c.rivals), func(t *trial) bool {
		return !slices.Contains(chosen, t) && (!c.keepsGoal(t) || byCost(t, least) <= 0)
	})
	slices.SortStableFunc(c.simple, byCost)
}

// priced returns what the goal and the usual objectives cost.
func (c *comparison) priced() (all []PricedObjective) {
	for _, t := range c.tuned {
		if o := t.Settings.Objective; o == c.goal || slices.Contains(usualObjectives, o) {
			priced := PricedObjective{Objective: o, Floors: t.Trial}
			if rival := c.cheapest(c.rivals, allowed(o)); rival != nil {
				priced.Alone = &rival.Trial
			}
			all = append(all, priced)
		}
	}
	return all
}
