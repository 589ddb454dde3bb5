package schedule

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/floorcast/floorcast/internal/prose"
)

// Summary says in one line what the floor did, and the reason that settled it.
func (d *Decision) Summary() string {
	if len(d.Reasons) == 0 {
		return "no decision yet"
	}
	return d.movement() + ": " + d.words(d.Cause())
}

// words gives a reason as it bears on this decision. A target that is given back falls whatever its load needs.
func (d *Decision) words(r Reason) string {
	if delay := r.delayWords(); delay != "" && (d.Has(ReasonReleased) || d.Has(ReasonReturning)) {
		return "the target is going back to its baseline" + delay
	}
	return r.String()
}

// Explain gives the summary, and then every term of the decision with its arithmetic, a line each.
func (d *Decision) Explain() []string {
	lines := []string{prose.Sentence(d.Summary())}
	for _, r := range d.Reasons {
		text := d.words(r)
		if r.Kind == ReasonForecast {
			text = d.arithmetic(r)
		}
		lines = append(lines, prose.Sentence(text))
	}
	lines = append(lines, d.explainObjective()...)
	if d.Wanted != d.Floor {
		lines = append(lines, fmt.Sprintf("With no cap and no limit on how it moves, the floor would be %d.", d.Wanted))
	}
	return lines
}

func (d *Decision) movement() string {
	switch {
	case d.Floor > d.Previous:
		return fmt.Sprintf("the floor rises from %d to %d", d.Previous, d.Floor)
	case d.Floor < d.Previous:
		return fmt.Sprintf("the floor falls from %d to %d", d.Previous, d.Floor)
	}
	return fmt.Sprintf("the floor stays at %d", d.Floor)
}

func (d *Decision) arithmetic(r Reason) string {
	if d.Utilization == 0 {
		return d.marginArithmetic(r)
	}
	return fmt.Sprintf("in the next %s, %s should peak at %s: %s ÷ (%s a replica × %s) = %s. A bad case (p%s) is %s: %s ÷ %s = %s. The larger, rounded up, is %s",
		prose.Duration(d.Lead), r.signal(), number(r.Expected),
		number(r.Expected), number(r.Capacity), prose.Percent(d.Utilization), share(r.Expected/(r.Capacity*d.Utilization)),
		number(100*d.Quantile), number(r.High), number(r.High), number(r.Capacity), share(r.High/r.Capacity),
		count(r.Replicas))
}

// String gives the reason in plain words, on one line. Times are in UTC.
func (r Reason) String() string {
	for _, words := range []func() string{r.needWords, r.forecastWords, r.objectiveWords, r.limitWords, r.targetWords} {
		if text := words(); text != "" {
			return prose.Printable(text)
		}
	}
	return prose.Printable(string(r.Kind))
}

func (r Reason) needWords() string {
	n := count(r.Replicas)
	switch r.Kind {
	case ReasonBaseline:
		if r.Detail != "" {
			return "the baseline, the owner's own minimum, is not known: " + r.Detail
		}
		return fmt.Sprintf("the baseline, the owner's own minimum, is %d", r.Replicas)
	case ReasonMin:
		return fmt.Sprintf("the contract's min is %d", r.Replicas)
	case ReasonForecast:
		return fmt.Sprintf("%s should peak at %s (%s in a bad case), which needs %s", r.signal(), number(r.Expected), number(r.High), n)
	case ReasonRise:
		return fmt.Sprintf("%s is about to rise sharply, so %s is covered whatever the margin, which needs %s", r.signal(), number(r.High), n)
	case ReasonSurge:
		return fmt.Sprintf("%s should surge at %s to %s (%s in a bad case), which needs %s; the rule is: %s",
			r.signal(), stamp(r.Time), number(r.Expected), number(r.High), n, r.Detail)
	case ReasonBacklog:
		return fmt.Sprintf("%s messages are waiting, and a replica clears %s within the longest wait; with new arrivals, that needs %s", number(r.Value), number(r.Capacity), n)
	case ReasonZones:
		return fmt.Sprintf("to lose one of %s zones and still carry %s takes %s", number(r.Value), r.signal(), n)
	case ReasonSpare:
		return fmt.Sprintf("with %s spare, %s needs %s", number(r.Value), r.signal(), n)
	case ReasonWindow:
		return fmt.Sprintf("%s asks for %s", named("the window", r.Name), n)
	case ReasonEvent:
		return fmt.Sprintf("%s asks for %s until %s", named("the event", r.Name), n, stamp(r.Time))
	case ReasonRamp:
		return fmt.Sprintf("%s replicas are needed by %s; at the target's scale-up rate, that takes %d now", number(r.Value), stamp(r.Time), r.Replicas)
	case ReasonKept:
		return fmt.Sprintf("with no forecast to go by, the floor of %d is kept", r.Replicas)
	case ReasonPin:
		return fmt.Sprintf("a minimum of %d is pinned %s", r.Replicas, r.byline())
	}
	return ""
}

func (r Reason) forecastWords() string {
	switch r.Kind {
	case ReasonNoForecast:
		return fmt.Sprintf("there is no forecast of %s: %s", r.signal(), r.Detail)
	case ReasonStale:
		if r.Time.IsZero() {
			return fmt.Sprintf("there is no data on %s%s", r.signal(), aside(r.Detail))
		}
		return fmt.Sprintf("there is no data on %s since %s%s; the floor follows its usual pattern until %s at the latest",
			r.signal(), stamp(r.Time), aside(r.Detail), stamp(r.Time.Add(StaleLimit)))
	case ReasonExpired:
		return fmt.Sprintf("there is no data on %s since %s%s, over 7 days ago, so it no longer holds the floor up; check the source and the query",
			r.signal(), stamp(r.Time), aside(r.Detail))
	case ReasonCollapse:
		return fmt.Sprintf("%s has collapsed to %s, as in an outage; the usual %s is planned for until %s at the latest, ready for the recovery",
			r.signal(), number(r.Value), number(r.Expected), stamp(r.Time))
	case ReasonRecovery:
		return fmt.Sprintf("%s is back from a drop to %s, so the usual %s is still planned for", r.signal(), number(r.Value), number(r.Expected))
	case ReasonGlitch:
		return fmt.Sprintf("%s read %s at %s, against a usual %s; that is taken for a glitch unless it lasts over %s, and left to the autoscaler",
			r.signal(), number(r.Value), stamp(r.Time), number(r.Expected), prose.Duration(GlitchLimit))
	case ReasonSpikeOver:
		return fmt.Sprintf("%s read %s until %s, against a usual %s; that is no longer measured, so the floor drops back at once",
			r.signal(), number(r.Value), stamp(r.Time), number(r.Expected))
	case ReasonAbsurd:
		return fmt.Sprintf("%s read %.3g at %s, which cannot be load and counts as a gap; look for a counter that wraps", r.signal(), r.Value, stamp(r.Time))
	case ReasonShift:
		way := "rose"
		if r.Value < 1 {
			way = "fell"
		}
		return fmt.Sprintf("%s suddenly %s by a factor of %s at %s, and stayed there; the floor follows it, so check that its unit, and the series that it counts, have not changed",
			r.signal(), way, number(math.Round(10*max(r.Value, 1/r.Value))/10), stamp(r.Time))
	case ReasonClipped:
		return fmt.Sprintf("%s is clipped: it sits at %s for %s of the time, as at a rate limit or at saturation, so the real demand is higher than the floor allows for; raise the limit, or measure the load in front of it",
			r.signal(), number(r.Expected), prose.Percent(r.Value))
	case ReasonOutside, ReasonOwnModel:
		return fmt.Sprintf("for %s, %s", r.signal(), r.Detail)
	case ReasonFlat:
		return fmt.Sprintf("the forecast of %s has lately been no better than a flat line (%s of its error), so a steady level stands in", r.signal(), prose.Percent(r.Value))
	case ReasonCoarse:
		return fmt.Sprintf("samples of %s come only every %s, which is more than its step; set `step: %[2]s`", r.signal(), prose.Duration(time.Duration(r.Value)*time.Second))
	case ReasonPerReplica:
		return fmt.Sprintf("%d replicas run, yet %s stays near what one takes, as an average per replica would; if it is one, sum over the replicas instead", r.Replicas, r.signal())
	case ReasonLike:
		return fmt.Sprintf("for %s, %s is taken as it was from %s, times %s for the growth since, or as the live forecast if that is higher",
			named("the event", r.Detail), r.signal(), prose.Moment(r.Time), number(r.Value))
	case ReasonNoLike:
		return fmt.Sprintf("%s is like %s, but most of %s at that time is not stored; load it with `floorcast import`, or give the event a multiplier",
			named("the event", r.Detail), prose.Moment(r.Time), r.signal())
	case ReasonMultiplied:
		return fmt.Sprintf("for %s, %s is taken as %s times the ordinary forecast, or the live one if that is higher", named("the event", r.Detail), r.signal(), number(r.Value))
	}
	return ""
}

func (r Reason) limitWords() string {
	switch r.Kind {
	case ReasonMax:
		return fmt.Sprintf("the contract's max caps the floor at %d; raise it, or lift it for a while with a cap override", r.Replicas)
	case ReasonCapOverride:
		return fmt.Sprintf("the floor is capped at %d %s", r.Replicas, r.byline())
	case ReasonCeiling:
		return fmt.Sprintf("%s caps the floor at %d: a limit of %s, at %s a replica", named("the ceiling", r.Name), r.Replicas, number(r.Value), number(r.Capacity))
	case ReasonShare:
		return fmt.Sprintf("%s caps the floor at %d: its limit is %s, at %s a replica here, and %s",
			named("the shared ceiling", r.Name), r.Replicas, number(r.Value), number(r.Capacity), r.Detail)
	case ReasonTargetMax:
		return fmt.Sprintf("the target's own maximum caps the floor at %d; floorcast never changes that, so raise it on the target", r.Replicas)
	case ReasonHold, ReasonInterval, ReasonStep:
		return "less is needed" + r.delayWords()
	case ReasonGuard:
		return named("the guard", r.Name) + " is true, so the floor may not fall"
	case ReasonGuardUnread:
		return fmt.Sprintf("%s cannot be read, so the floor may not fall before %s; check its query", named("the guard", r.Name), stamp(r.Time))
	case ReasonGuardLapsed:
		return named("the guard", r.Name) + " cannot be read, and is ignored; check its query"
	case ReasonGuardStuck:
		return fmt.Sprintf("less has been needed since %s, but %s is true; check its query", stamp(r.Time), named("the guard", r.Name))
	case ReasonRiseGuard:
		return named("the guard", r.Name) + " is true, so the floor may not rise"
	case ReasonRate:
		return fmt.Sprintf("more is needed, but the target's scale-up rate allows only %d for now", r.Replicas)
	case ReasonRollout:
		if r.Time.IsZero() {
			return "the target is rolling out, so the floor may not fall"
		}
		return "the target is rolling out, so the floor may not fall until that ends, or until " + stamp(r.Time)
	case ReasonFreeze:
		return "falls are frozen " + r.byline()
	case ReasonPause:
		return "writes are paused " + r.byline()
	}
	return ""
}

// delayWords continues a sentence with how the reason slows a fall. It is empty for any other reason.
func (r Reason) delayWords() string {
	switch r.Kind {
	case ReasonHold:
		return ", but it must stay so until " + stamp(r.Time) + " before the floor falls"
	case ReasonInterval:
		return ", and the next step down is due at " + stamp(r.Time)
	case ReasonStep:
		if r.Value == 0 {
			return fmt.Sprintf(", but the drop after a spike stops at twice the need, which leaves %d", r.Replicas)
		}
		return fmt.Sprintf(", but one step down is at most %s or one replica, which leaves %d", prose.Percent(r.Value), r.Replicas)
	}
	return ""
}

func (r Reason) targetWords() string {
	switch r.Kind {
	case ReasonReturning:
		return "the workload is no longer enforced, so its target goes back to the baseline"
	case ReasonReleased:
		return "the target is released, so it gets only its baseline until `floorcast resume`"
	case ReasonOtherInstance:
		return fmt.Sprintf("the floorcast instance %q holds the target, so this one writes nothing; take the workload out of one of the two configs", r.Name)
	case ReasonOtherWriter:
		return fmt.Sprintf("%s keeps resetting the minimum to %d, so floorcast writes no floor until %s. %s", cmp.Or(r.Name, someWriter), r.Replicas, stamp(r.Time), fightRemedy)
	case ReasonRival:
		return fmt.Sprintf("another floorcast with the same instance name wrote the target at %s, so this one lowers nothing until %s. "+
			"Stop one of them, or give each its own `instance`, and then run `floorcast resume`", stamp(r.Time), stamp(r.Time.Add(rivalMemory)))
	case ReasonStrayMarks:
		return fmt.Sprintf("the target is at %d, with this instance's marks and a baseline of %s, but this copy neither enforces nor remembers it, and writes nothing. "+
			"If no other copy looks after it, run `floorcast release`", r.Replicas, number(r.Value))
	case ReasonUnseen:
		return "the target cannot be read, so nothing is written: " + r.Detail
	case ReasonRefused:
		return "the target's minimum must not be raised: " + r.Detail
	case ReasonInert:
		return "the floor is not in effect: " + r.Detail
	case ReasonNotReady:
		return fmt.Sprintf("the floor is not in effect: %s of %s ready, and short since %s, which is past the warm-up; %s",
			number(r.Value), count(r.Replicas), stamp(r.Time), cmp.Or(r.Detail, "look for replicas that cannot start"))
	}
	return ""
}

func (r Reason) signal() string {
	if r.Name == "" || r.Name == "load" {
		return "the load"
	}
	return named("the signal", r.Name)
}

// byline says who gave an override, why, and until when.
func (r Reason) byline() string {
	by := ""
	if r.Name != "" {
		by = "by " + r.Name + " "
	}
	return by + "until " + stamp(r.Time) + aside(r.Detail)
}

func named(what, name string) string {
	if name == "" {
		return what
	}
	return fmt.Sprintf("%s %q", what, name)
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func count(replicas int) string { return prose.Count(replicas, "replica") }

// number has a digit more than a report, so that a reader can follow the arithmetic.
func number(v float64) string { return prose.Digits(v, 4) }

// share gives a number of replicas rounded up to hundredths, so that 3.001 does not read as
// 3.00 beside an answer of 4.
func share(v float64) string {
	return strconv.FormatFloat(max(0, math.Ceil((v-roundoff)*100)/100), 'f', -1, 64)
}

func stamp(t time.Time) string { return t.UTC().Format("Mon 2 Jan 15:04 UTC") }
