package evaluate

import (
	"fmt"
	"slices"
	"time"
)

// A Finding is the conclusion of a backtest.
type Finding string

// The findings.
const (
	Cheaper  Finding = "cheaper"   // floors keep today's risk for less, and beat retuning the autoscaler alone
	Safer    Finding = "safer"     // floors cut the risk, for less than retuning the autoscaler alone would take
	NoUse    Finding = "no-use"    // floors do not help
	TooShort Finding = "too-short" // too little was replayed to tell
	Unscaled Finding = "unscaled"  // there is no capacity, so only the forecast was scored
)

// Helps reports whether the finding is in favour of floors.
func (f Finding) Helps() bool { return f == Cheaper || f == Safer }

// A Verdict is a finding with its reasons in plain words. Its figures are of the later part.
type Verdict struct {
	Finding  Finding  `json:"finding"`
	Headline string   `json:"headline"`
	Reasons  []string `json:"reasons"`
	Assumed  []string `json:"assumed,omitempty"` // what was not known, and was taken for granted

	// Advised is the strategy to follow, which is [Reactive] for no change, and the gain is its own.
	Advised Strategy `json:"advised,omitempty"`
	Gain
	HoursToday float64 `json:"replica_hours_today_per_30_days"`
	Alone      Gain    `json:"retuning_alone"` // of the best advice that needs no floors; zero if that is to change nothing

	Paste Paste `json:"paste,omitzero"`
}

// Changes reports whether the advice is to change anything.
func (v *Verdict) Changes() bool { return v.Advised != "" && v.Advised != Reactive }

// A Gain is how much better a strategy does than today's. It is negative where it costs or risks more.
type Gain struct {
	Saving         float64 `json:"saving"` // a share of today's replica-hours
	HoursSaved     float64 `json:"replica_hours_saved_per_30_days"`
	MoneySaved     float64 `json:"cost_saved_per_30_days"`
	MinutesAvoided float64 `json:"minutes_short_avoided_per_30_days"`
}

const (
	// leastPart is the measured time that each part needs: no weekend fills it.
	leastPart = 60 * time.Hour
	// worthwhile is the least difference in cost, as a share, that a verdict rests on.
	worthwhile = 0.02
	month      = 30 * day
)

// A judge holds the evidence for a verdict.
type judge struct {
	*search
	workload       *Workload
	now, floors    trial // today's settings, without floors and with them
	tuned, stopped trial
	simple         []trial // the choices that need no forecast
}

func (j judge) verdict() Verdict {
	v := Verdict{Reasons: []string{j.unchanged()}, Assumed: j.workload.assumed()}
	if earlier, later := j.duration(j.now.earlier.ticks), j.duration(j.now.later.ticks); min(earlier, later) < leastPart {
		v.Finding, v.Headline = TooShort, "Too short to tell."
		v.Reasons = append(v.Reasons, fmt.Sprintf("Settings are chosen on one part of the replay and checked on the other. "+
			"Each needs %s of samples, and they have %s and %s. Twelve days of history are enough.", Span(leastPart), Span(earlier), Span(later)))
		return v
	}
	if j.savesSafely(j.tuned) && j.beatsRivals(j.tuned) {
		v.Finding, v.Headline = Cheaper, fmt.Sprintf("Use floors: today's risk for %s less.", Percent(saving(j.tuned, j.now)))
		if j.cutsRisk(j.tuned) {
			v.Headline = fmt.Sprintf("Use floors: %s cheaper, and %s.", Percent(saving(j.tuned, j.now)), j.riskCut(j.tuned))
		}
		j.endorse(&v, j.tuned)
	} else if t, ok := j.safer(); ok {
		v.Finding, v.Headline = Safer, fmt.Sprintf("Use floors for safety: %s, for %s replica-hours.", j.riskCut(t), j.costAgainst(t, j.now))
		j.endorse(&v, t)
	} else {
		j.refuse(&v)
	}
	return v
}

// safer returns floors that cut the risk for less than the autoscaler alone could. The tuned ones
// come before the contract's own if, on the earlier part, they did four fifths as much for less.
func (j judge) safer() (trial, bool) {
	avoided := func(t trial) int { return j.now.earlier.short.ticks - t.earlier.short.ticks }
	candidates := []trial{j.floors, j.tuned}
	if 5*avoided(j.tuned) >= 4*avoided(j.floors) && byCost(j.tuned, j.floors) < 0 {
		slices.Reverse(candidates)
	}
	for _, t := range candidates {
		if j.cutsRisk(t) && j.beatsRivals(t) {
			return t, true
		}
	}
	return trial{}, false
}

// endorse gives the reasons for floors at the settings of t.
func (j judge) endorse(v *Verdict, t trial) {
	if t.Strategy == Tuned {
		v.Reasons = append(v.Reasons, j.tuning(), j.ifStopped(t), j.rivals(t), j.schedule(t))
	} else {
		v.Reasons = append(v.Reasons, j.rivals(t), j.schedule(t), j.noSaving(), j.ifStopped(t))
	}
	j.advise(v, t)
}

// refuse says why floors do not help, and what does.
func (j judge) refuse(v *Verdict) {
	v.Finding, v.Headline = NoUse, "Do not use floors here."
	switch {
	case j.savesSafely(j.tuned):
		v.Reasons = append(v.Reasons, j.tuning(), j.rivals(j.tuned))
	case j.cutsRisk(j.floors):
		v.Reasons = append(v.Reasons, j.rivals(j.floors), j.noSaving())
	default:
		v.Reasons = append(v.Reasons, j.noSaving())
	}
	best := j.bestAlone()
	if best.Strategy != Reactive {
		v.Reasons = append(v.Reasons, fmt.Sprintf("Retune the autoscaler instead: %s keeps today's risk for %s replica-hours, with %s.",
			describe(best.Settings), j.costAgainst(best, j.now), j.riskAgainstToday(best)))
	}
	j.advise(v, best)
}

func (j judge) bestAlone() trial {
	best := j.now
	for _, t := range j.simple {
		if j.savesSafely(t) && t.earlier.paid < best.earlier.paid {
			best = t
		}
	}
	return best
}

func (j judge) advise(v *Verdict, t trial) {
	v.Advised, v.Gain, v.Alone, v.Paste = t.Strategy, j.gain(t), j.gain(j.bestAlone()), paste(j.workload, j.today, t.Trial)
	v.HoursToday = j.now.Later.ReplicaHours * j.perMonth()
}

func (j judge) perMonth() float64 { return float64(month) / float64(j.duration(j.now.later.ticks)) }

func (j judge) gain(t trial) Gain {
	perMonth := j.perMonth()
	hours := (j.now.Later.ReplicaHours - t.Later.ReplicaHours) * perMonth
	return Gain{saving(t, j.now), hours, hours * j.price, (j.now.Later.MinutesShort - t.Later.MinutesShort) * perMonth}
}

func saving(t, against trial) float64 {
	return share(float64(against.later.paid-t.later.paid), float64(against.later.paid))
}

func (j judge) savesSafely(t trial) bool {
	return saving(t, j.now) >= worthwhile && asSafe(t.Later, j.now.Later)
}

// cutsRisk reports whether t takes away a quarter of today's time short, and more than luck would.
func (j judge) cutsRisk(t trial) bool {
	return t.Later.Short <= 0.75*j.now.Later.Short && j.now.Later.MinutesShort-t.Later.MinutesShort >= 5 && asSafe(t.Later, j.now.Later)
}

func (j judge) riskCut(t trial) string {
	if t.Later.Short == 0 {
		return "no time " + j.shortage()
	}
	return Percent(1-t.Later.Short/j.now.Later.Short) + " less time " + j.shortage()
}

func (j judge) beatsRivals(t trial) bool {
	rival, ok := j.cheapestAsSafe(t, Retuned, FixedMinimum)
	return !ok || saving(t, rival) >= worthwhile
}

func (j judge) shortage() string {
	if len(j.queues) > 0 {
		return "over the longest wait"
	}
	return "short of capacity"
}

func (j judge) unchanged() string {
	over := Span(j.duration(len(j.total) - j.split))
	before, after, cost := j.now.Later.MinutesShort, j.floors.Later.MinutesShort, j.costAgainst(j.floors, j.now)
	switch {
	case before == 0 && after == 0:
		return fmt.Sprintf("With the autoscaler unchanged, floors have nothing to prevent: it spent no time %s in the last %s. They take %s replica-hours.",
			j.shortage(), over, cost)
	case before == after:
		return fmt.Sprintf("With the autoscaler unchanged, floors leave the time %s at %s in the last %s, for %s replica-hours.",
			j.shortage(), minutes(before), over, cost)
	}
	return fmt.Sprintf("With the autoscaler unchanged, floors take the time %s from %s to %s in the last %s, for %s replica-hours.",
		j.shortage(), Figure(before), minutes(after), over, cost)
}

func (j judge) tuning() string {
	s, today := j.tuned.Settings, j.now.Settings
	change := fmt.Sprintf("Under floors the autoscaler can run at %s (today %s and %d).", describe(s), Percent(today.Target), today.Min)
	if j.tuned.keepsAutoscalerOf(j.now) {
		change = "The autoscaler can stay as it is."
	}
	return fmt.Sprintf("%s That takes %s replica-hours than today, with %s.", change, j.costAgainst(j.tuned, j.now), j.riskAgainstToday(j.tuned))
}

// noSaving says why the tuned settings are not advised.
func (j judge) noSaving() string {
	cost := j.costAgainst(j.tuned, j.now)
	switch {
	case saving(j.tuned, j.now) < worthwhile:
		return fmt.Sprintf("Floors bring no saving worth having: the cheapest settings that kept today's risk with them take %s replica-hours.", cost)
	case j.savesSafely(j.tuned):
		return fmt.Sprintf("At today's risk, tuned floors take %s replica-hours, but the autoscaler alone can be tuned to match that.", cost)
	}
	return fmt.Sprintf("A saving did not hold up. Under floors, %s kept today's risk on the earlier part, but on the later had %s, and %s.",
		describe(j.tuned.Settings), j.riskAgainstToday(j.tuned), j.lossAgainstToday(j.tuned))
}

func (t trial) keepsAutoscalerOf(today trial) bool {
	return t.Settings.Target == today.Settings.Target && t.Settings.Min == today.Settings.Min
}

func (j judge) ifStopped(t trial) string {
	if t.keepsAutoscalerOf(j.now) {
		return "If floorcast stopped, the autoscaler would be as it is today."
	}
	return fmt.Sprintf("If floorcast stopped, the autoscaler alone at those settings would have %s, and %s.",
		j.riskAgainstToday(j.stopped), j.lossAgainstToday(j.stopped))
}

func (j judge) rivals(t trial) string {
	rival, ok := j.cheapestAsSafe(t, Retuned, FixedMinimum)
	switch {
	case !ok:
		return "No target or fixed minimum makes the autoscaler alone as safe."
	case j.beatsRivals(t):
		return fmt.Sprintf("To be as safe with no forecast, even tuned in hindsight, takes %s replica-hours than that (%s).",
			j.costAgainst(rival, t), describe(rival.Settings))
	}
	return fmt.Sprintf("That needs no forecast: the autoscaler alone, at %s, is as safe, for %s replica-hours than that.",
		describe(rival.Settings), j.costAgainst(rival, t))
}

func (j judge) schedule(t trial) string {
	rival, ok := j.cheapestAsSafe(t, Cron)
	switch {
	case !ok:
		return "No weekly schedule that was tried is as safe."
	case saving(t, rival) < worthwhile:
		return fmt.Sprintf("A weekly schedule does as well here, for %s replica-hours, as long as someone refits it when the load changes.", j.costAgainst(rival, t))
	}
	return fmt.Sprintf("A weekly schedule that is as safe takes %s replica-hours.", j.costAgainst(rival, t))
}

// costAgainst words the difference in replica-hours, such as "12% fewer".
func (judge) costAgainst(t, against trial) string {
	switch s := saving(t, against); {
	case s >= 0.0005:
		return Percent(s) + " fewer"
	case s <= -0.0005:
		return Percent(-s) + " more"
	}
	return "no more"
}

func (j judge) riskAgainstToday(t trial) string {
	return fmt.Sprintf("%s %s against today's %s", minutes(t.Later.MinutesShort), j.shortage(), Figure(j.now.Later.MinutesShort))
}

func (j judge) lossAgainstToday(t trial) string {
	fate := "unserved"
	if len(j.queues) > 0 {
		fate = "served late"
	}
	return fmt.Sprintf("%s of the load %s against %s", Percent(t.Later.Unserved), fate, Percent(j.now.Later.Unserved))
}

func describe(s Settings) string {
	return fmt.Sprintf("a target of %s and a minimum of %d", Percent(s.Target), s.Min)
}

func minutes(n float64) string {
	if n == 1 {
		return "1 minute"
	}
	return Figure(n) + " minutes"
}
