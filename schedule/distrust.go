package schedule

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

const (
	// A glitch is glitchRatio times both the usual bad case and the recent median, and twice
	// the last days' high. That spares a real 15-fold surge, and a 100-fold job that runs nightly.
	glitchRatio = 20
	// glitchLimit is how long such load is disbelieved. Meanwhile the autoscaler still reacts to it.
	glitchLimit = 30 * time.Minute

	// A collapse is a drop to collapseShare of both recent load and a usual quiet spell, the
	// lowQuantile of the ordinary forecast. Bursty load has quiet spells near 0, so it has none.
	collapseShare = 0.25
	lowQuantile   = 0.1
	// CollapseHold is how long after a collapse the usual load is still planned for.
	CollapseHold = 2 * time.Hour
)

// distrust corrects the live forecast where the samples behind it, or the model, are in doubt.
func (in *SignalInput) distrust(c *Contract, t *forecast.Tracker, recent series.Series, now time.Time, stale bool) {
	w, skill := in.work, t.Skill()
	if stale && newest(recent.Values) < 0 {
		w.replace(func(_, usual Peak) Peak { return usual })
		return
	}
	inEvent := slices.ContainsFunc(c.Events, func(e Event) bool {
		return e.From.Before(now.Add(c.Lead)) && e.To.After(now.Add(-RecentSpan))
	})
	glitch := !inEvent && in.ignoreGlitch(recent, skill)
	if stale {
		// The last samples before a failure often sag, so they may only raise the forecast.
		w.replace(Peak.atLeast)
		return
	}
	final := recent.Slice(t.Through().Add(-CollapseHold-recent.Step), t.Through())
	if !in.holdCollapse(final) && !glitch && !inEvent {
		in.fallBackToFlat(recent, skill)
	}
}

// replace sets each step of the live forecast from it and the ordinary one.
func (w *workspace) replace(f func(live, usual Peak) Peak) {
	for n := range w.live.Values[0] {
		set(&w.live, n, f(at(&w.live, n), at(&w.ordinary, n)))
	}
}

// ignoreGlitch bounds the forecast by the load apart from a brief, implausible spike. It goes on
// doing so while the spike is in recent, because the tracker's levels and errors remember it.
func (in *SignalInput) ignoreGlitch(recent series.Series, skill forecast.Skill) bool {
	w := in.work
	usual := peakOf(&w.ordinary, w.leadSteps)
	bar := max(glitchRatio*usual.High, 2*skill.SteadyHigh)
	top := -1
	for i, v := range recent.Values {
		if v > bar && measured(v) && (top < 0 || v >= recent.Values[top]) {
			top = i
		}
	}
	if top < 0 {
		return false
	}
	sorted := slices.DeleteFunc(slices.Clone(recent.Values), func(v float64) bool { return !measured(v) })
	slices.Sort(sorted)
	level := sorted[(len(sorted)-1)/2]
	bar = max(bar, glitchRatio*level)

	spike := func(i int) bool {
		return i >= 0 && i < len(recent.Values) && recent.Values[i] > bar && measured(recent.Values[i])
	}
	spikes := 0
	for i, v := range recent.Values {
		if spike(i) {
			spikes++
		} else if measured(v) && !spike(i-1) && !spike(i+1) { // a neighbour may hold part of the spike
			level = v
		}
	}
	if bar == 0 || spikes == 0 || spikes > 1 && time.Duration(spikes)*recent.Step > glitchLimit {
		return false
	}

	before := peakOf(&w.live, w.leadSteps)
	bound := Peak{level, level}
	if usual.Expected > 0 {
		bound.High *= min(2, usual.High/usual.Expected)
	}
	w.replace(func(live, usual Peak) Peak { return live.atMost(usual.atLeast(bound)) })
	if after := peakOf(&w.live, w.leadSteps); before.High > 1.5*after.High || before.Expected > 1.5*after.Expected {
		in.note(Reason{Kind: ReasonGlitch, Value: recent.Values[top], Time: recent.Time(top), Expected: usual.Expected})
	}
	return true
}

// holdCollapse plans for the usual load while the final samples show a drop far below it, and
// through the recovery, which the live forecast would trail. The hold ends when the last sample
// from before the drop leaves them.
func (in *SignalInput) holdCollapse(final series.Series) bool {
	w := in.work
	usual, bar := peakOf(&w.ordinary, w.leadSteps), collapseShare*w.ordinary.Values[2][0]
	// Just before a job that the model expects, load is far below the coming step's, and that is no outage.
	if peakOf(&w.live, w.leadSteps).Expected >= 0.9*usual.Expected {
		return false
	}
	low := len(final.Values) - 1
	for low >= 0 && !(measured(final.Values[low]) && final.Values[low] < bar) {
		low--
	}
	for i := low - 1; i >= 0; i-- {
		if v := final.Values[i]; measured(v) && v >= bar && final.Values[low] < collapseShare*v {
			r := Reason{Kind: ReasonCollapse, Value: final.Values[low], Expected: usual.Expected, Time: final.Time(i + 1).Add(CollapseHold)}
			if low != newest(final.Values) {
				r.Kind = ReasonRecovery
			}
			in.note(r)
			w.replace(Peak.atLeast)
			return true
		}
	}
	return false
}

const (
	// flatShare of a flat line's error, or more, is no better than one.
	flatShare = 0.98
	// An error under exactShare of the load is a good forecast of flat load, not a poor one.
	exactShare = 0.01
)

// fallBackToFlat plans for a steady level in place of a model that has lately done no better.
// Load above that level is a surge, which the live forecast follows and a flat line cannot.
func (in *SignalInput) fallBackToFlat(recent series.Series, skill forecast.Skill) {
	if !skill.Known || skill.FlatError <= 0 || skill.Error < flatShare*skill.FlatError || skill.Error <= exactShare*skill.Steady {
		return
	}
	steady := Peak{skill.Steady, max(skill.Steady, skill.SteadyHigh)}
	if last := newest(recent.Values); last >= 0 && recent.Values[last] > steady.High {
		in.work.replace(func(live, _ Peak) Peak { return live.atLeast(steady) })
	} else {
		in.work.replace(func(_, _ Peak) Peak { return steady })
	}
	in.note(Reason{Kind: ReasonFlat, Value: skill.Error / skill.FlatError})
}
