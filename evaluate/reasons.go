package evaluate

import (
	"fmt"
	"math"
	"slices"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// A brief puts a comparison into words.
type brief struct {
	*comparison
	advised, tuned, stopped *trial
	saving                  Range // of the advised trial
}

func (b brief) headline(finding Finding) string {
	t, cost := b.advised, b.promise(b.advised)
	switch {
	case finding == Cheaper && b.objective != 0:
		return fmt.Sprintf("Use floors: %s for %s less than today%s.", b.objective, prose.Percent(cost), b.spread(1))
	case finding == Cheaper && b.cutsRisk(t):
		return fmt.Sprintf("Use floors: %s cheaper%s, and %s.", prose.Percent(cost), b.spread(1), b.riskCut(t))
	case finding == Cheaper:
		return fmt.Sprintf("Use floors: today's risk for %s less%s.", prose.Percent(cost), b.spread(1))
	case finding == Safer && b.objective != 0:
		aim := "keep"
		if !b.acceptable(t) {
			aim = "come nearer to"
		}
		return fmt.Sprintf("Use floors to %s %s, which today's autoscaler misses, for %s.", aim, b.objective, b.change())
	case finding == Safer:
		return fmt.Sprintf("Use floors for safety: %s, for %s.", b.riskCut(t), b.change())
	case t != b.now:
		return fmt.Sprintf("Do not use floors here. Retune the autoscaler, for %s.", b.change())
	case b.missesToday() && !b.acceptable(b.tuned) && !b.acceptable(b.floors):
		return fmt.Sprintf("Do not use floors here. Neither they nor a retuning kept %s.", b.objective)
	}
	return "Do not use floors here."
}

// change words the advised cost against today's, with its range.
func (b brief) change() string {
	saving := b.promise(b.advised)
	return fewer(saving) + " replica-hours" + b.spread(math.Copysign(1, saving))
}

// spread words the range of the saving (sign 1), or of the extra cost (sign -1).
func (b brief) spread(sign float64) string {
	low, high := min(sign*b.saving.Low, sign*b.saving.High), max(sign*b.saving.Low, sign*b.saving.High)
	if prose.Percent(low) == prose.Percent(high) {
		return ""
	}
	return fmt.Sprintf(" (%s to %s)", prose.Percent(low), prose.Percent(high))
}

func (b brief) reasons(finding Finding) []string {
	t := b.advised
	reasons := []string{b.unchanged()}
	switch {
	case t.Strategy == Tuned:
		reasons = append(reasons, b.tuning(), b.ifStopped(), b.rivals(t), b.schedule(t))
	case t.Strategy == Floors:
		reasons = append(reasons, b.rivals(t), b.schedule(t), b.noSaving(), b.ifStopped())
	case b.objective == 0 && b.cutsRisk(b.floors):
		reasons = append(reasons, b.rivals(b.floors), b.noSaving())
	default:
		reasons = append(reasons, b.noSaving())
	}
	if finding.Helps() {
		reasons = append(reasons, b.kept(t), b.obstacle(t))
	} else {
		reasons = append(reasons, b.obstacle(b.tuned))
	}
	return slices.DeleteFunc(append(reasons, b.alone(finding), b.coarse(), b.clipped()), func(s string) bool { return s == "" })
}

func (b brief) shortage() string {
	if b.Queued() {
		return "over the longest wait"
	}
	return "short of capacity"
}

func (b brief) riskCut(t *trial) string {
	if t.Later.Short == 0 {
		return "no time " + b.shortage()
	}
	return prose.Percent(1-t.Later.Short/b.now.Later.Short) + " less time " + b.shortage()
}

func (b brief) unchanged() string {
	over := prose.Span(b.Duration(len(b.Total) - b.split))
	before, after, cost := b.now.Later.MinutesShort, b.floors.Later.MinutesShort, b.cost(b.floors, b.now)
	switch {
	case before == 0 && after == 0:
		return fmt.Sprintf("With the autoscaler unchanged, floors have nothing to prevent: it spent no time %s in the last %s. They take %s.", b.shortage(), over, cost)
	case before == after:
		return fmt.Sprintf("With the autoscaler unchanged, floors leave the time %s at %s in the last %s, for %s.", b.shortage(), prose.Minutes(before), over, cost)
	}
	return fmt.Sprintf("With the autoscaler unchanged, floors take the time %s from %s to %s in the last %s, for %s.",
		b.shortage(), prose.Figure(before), prose.Minutes(after), over, cost)
}

func (b brief) tuning() string {
	s, today := b.tuned.Settings, b.now.Settings
	change := fmt.Sprintf("can run at %s (today %s and %d)", describe(s), prose.Percent(today.Target), today.Min)
	if b.tuned.keepsAutoscalerOf(b.now) {
		change = "can stay as it is"
	}
	return fmt.Sprintf("Under floors for an objective of %s, the autoscaler %s. That takes %s, with %s.",
		s.Objective, change, b.cost(b.tuned, b.now), b.riskAgainstToday(b.tuned))
}

// noSaving says why a hotter autoscaler under floors is not advised.
func (b brief) noSaving() string {
	t := b.tuned
	how := fmt.Sprintf("Floors for an objective of %s, under %s,", t.Settings.Objective, describe(t.Settings))
	switch {
	case t.Settings == b.floors.Settings && b.advised == b.floors:
		return "The autoscaler needs no change."
	case b.judge.saving(t, b.now) < worthwhile && !b.missesToday():
		return fmt.Sprintf("%s bring no saving worth having: they take %s.", how, b.cost(t, b.now))
	case !b.acceptable(t):
		return fmt.Sprintf("%s are not safe enough: they had %s, and %s.", how, b.riskAgainstToday(t), b.lossAgainstToday(t))
	case b.advised == b.floors && b.objective != 0:
		return fmt.Sprintf("%s take %s, so the autoscaler can stay as it is.", how, b.cost(t, b.floors))
	case !b.missesToday() && !b.savesSafely(t):
		return fmt.Sprintf("%s seem to take %s, but that may not hold on finer samples.", how, b.cost(t, b.now))
	}
	return fmt.Sprintf("%s take %s. %s", how, b.cost(t, b.now), b.rivals(t))
}

func (b brief) ifStopped() string {
	if b.advised.keepsAutoscalerOf(b.now) {
		return "If floorcast stopped, the autoscaler would be as it is today."
	}
	return fmt.Sprintf("If floorcast stopped, the autoscaler alone at those settings would have %s, and %s. So enforce the floors before you change it.",
		b.riskAgainstToday(b.stopped), b.lossAgainstToday(b.stopped))
}

func (b brief) rivals(t *trial) string {
	risk := b.rivalRisk(t, 0)
	if b.objective == 0 && t.Strategy == Tuned && (t != b.advised || t == b.atTodaysRisk() && b.outsaves(t, b.risk(b.now))) {
		risk = b.rivalRisk(t, b.risk(b.now))
	}
	switch rival := b.cheapest(b.judge.rivals, risk); {
	case rival == nil:
		return "No target or fixed minimum makes the autoscaler alone safe enough."
	case b.judge.saving(t, rival) >= worthwhile:
		return fmt.Sprintf("To be safe enough alone, even tuned in hindsight to %s, the autoscaler takes %s.", describe(rival.Settings), b.cost(rival, t))
	case t == b.advised:
		return fmt.Sprintf("Only in hindsight does the autoscaler alone do about as well: at %s, it takes %s.", describe(rival.Settings), b.cost(rival, t))
	default:
		return fmt.Sprintf("Tuned in hindsight, to %s, the autoscaler alone is safe enough for %s.", describe(rival.Settings), b.cost(rival, t))
	}
}

func (b brief) schedule(t *trial) string {
	switch rival := b.cheapest(b.tried[Cron], b.rivalRisk(t, 0)); {
	case rival == nil:
		return "No weekly schedule that was tried is as safe."
	case b.judge.saving(t, rival) < worthwhile:
		return fmt.Sprintf("A weekly schedule does as well here, for %s, as long as someone refits it when the load changes.", b.cost(rival, t))
	default:
		return fmt.Sprintf("A weekly schedule that is as safe takes %s.", b.cost(rival, t))
	}
}

// kept owns up to an objective that the advised floors missed.
func (b brief) kept(t *trial) string {
	o := t.Settings.Objective
	if o == 0 || t.Later.Short <= luck(allowed(o)) {
		return ""
	}
	return fmt.Sprintf("On these days the floors missed the objective: they met demand in %s of the minutes, not %s.", Met(t.Later.Short), o)
}

// obstacle says why no floors keep the owner's objective, and what they can keep.
func (b brief) obstacle(t *trial) string {
	tuning := b.tunings[t]
	if b.objective == 0 || tuning.Obstacle == "" {
		return ""
	}
	why := "load rises too sharply and without warning, which only a shorter warm-up or a cooler target helps with"
	if tuning.Obstacle == schedule.ObstacleCap {
		why = "demand is above the maximum or a ceiling"
	}
	return fmt.Sprintf("By the last days, floors can keep %s and not %s: %s.", Met(1-tuning.Kept), b.objective, why)
}

// alone says what retuning the autoscaler does with no floors.
func (b brief) alone(finding Finding) string {
	t := b.bestAlone()
	switch {
	case t == b.now:
		return ""
	case finding.Helps():
		return fmt.Sprintf("Retuning alone, to %s, would take %s, with %s.", describe(t.Settings), b.cost(t, b.now), b.riskAgainstToday(t))
	}
	return fmt.Sprintf("Retune the autoscaler instead: %s takes %s, with %s.", describe(t.Settings), b.cost(t, b.now), b.riskAgainstToday(t))
}

func (b brief) coarse() string {
	if b.rough.allowance(b.advised) == 0 {
		return ""
	}
	return fmt.Sprintf("Samples of %s hide the noise within them. The headline allows for that, and the other figures do not: "+
		"by them, the advice takes %s replica-hours. Samples of a minute would tell.", prose.Span(b.replay.step()), fewer(b.judge.saving(b.advised, b.now)))
}

func (b brief) clipped() string {
	if b.clip == "" {
		return ""
	}
	return fmt.Sprintf("The load of %q stops at a limit, so the real demand is unknown, and no hotter target or lower minimum was tried.", b.clip)
}

// cost words the difference in cost, such as "12% fewer replica-hours than today (saving 31.5 in 30 days)".
func (b brief) cost(t, against *trial) string {
	saving := b.judge.saving(t, against)
	than := "floors"
	switch {
	case against == b.now:
		than = "today"
	case t.Strategy == Tuned:
		than = "under today's autoscaler"
	}
	text := fewer(saving) + " replica-hours than " + than
	switch money := (against.Later.Cost - t.Later.Cost) * b.perMonth(); {
	case b.price == 0 || math.Abs(saving) < leastShown:
		return text
	case money > 0:
		return fmt.Sprintf("%s (saving %s in 30 days)", text, prose.Money(money))
	default:
		return fmt.Sprintf("%s (costing %s in 30 days)", text, prose.Money(-money))
	}
}

const leastShown = 0.0005

func fewer(saving float64) string {
	switch {
	case saving >= leastShown:
		return prose.Percent(saving) + " fewer"
	case saving <= -leastShown:
		return prose.Percent(-saving) + " more"
	}
	return "no more"
}

func (b brief) riskAgainstToday(t *trial) string {
	return fmt.Sprintf("%s %s against today's %s", prose.Minutes(t.Later.MinutesShort), b.shortage(), prose.Figure(b.now.Later.MinutesShort))
}

func (b brief) lossAgainstToday(t *trial) string {
	fate := "unserved"
	if b.Queued() {
		fate = "served late"
	}
	return fmt.Sprintf("%s of the load %s against %s", prose.Percent(t.Later.Unserved), fate, prose.Percent(b.now.Later.Unserved))
}

func describe(s Settings) string {
	return fmt.Sprintf("a target of %s and a minimum of %d", prose.Percent(s.Target), s.Min)
}

// Met writes the share of the time that was not short as an objective is written, rounded down.
func Met(short float64) string {
	return schedule.Objective(math.Floor((1-short)*1e4+simulate.Slack) / 1e4).String()
}
