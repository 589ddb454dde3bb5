package demand

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// A glitch is glitchRatio times both the usual bad case and the recent median, and twice
	// the last days' high. That spares a real 15-fold surge, and a 100-fold job that runs nightly.
	glitchRatio = 20

	// A collapse is a drop, within collapseWithin, to collapseShare of both the load before it and
	// the usual load, and to half of a quiet spell: the lowQuantile of the ordinary forecast. Load
	// whose quiet spells are themselves that low is bursty, and has no collapses.
	collapseShare  = 0.25
	collapseWithin = 15 * time.Minute
	lowQuantile    = 0.02
	// CollapseHold is how long after a collapse the usual load is still planned for.
	CollapseHold = 2 * time.Hour
)

// fallBack corrects the live forecast where the samples behind it, or the model, are in doubt.
// It reports whether the samples are trusted.
func (p *plan) fallBack() (trusted bool) {
	if p.blind() {
		p.replace(func(_, usual schedule.Peak) schedule.Peak { return usual })
		return false
	}
	inEvent := p.inEvent(p.now.Add(-RecentSpan))
	skill := p.forecaster.Skill()
	glitch := !inEvent && p.ignoreGlitch(p.recent, skill)
	spike := !glitch && !inEvent && p.shift.factor == 0 && p.endSpike(skill)
	if p.stale {
		// The last samples before a failure often sag, so they may only raise the forecast.
		p.replace(schedule.Peak.AtLeast)
		return false
	}
	through := p.forecaster.Through()
	final := p.recent.Slice(through.Add(-CollapseHold-p.recent.Step), through)
	trusted = !p.holdCollapse(final) && !glitch
	rebound, remembered := p.capRebound(), p.capAfterGap()
	if trusted && !inEvent && !p.outside {
		p.fallBackToFlat(p.recent, skill)
	}
	return trusted && !spike && !rebound && !remembered
}

// blind reports whether samples stopped so long ago that only the usual load is planned for.
func (p *plan) blind() bool { return p.stale && newest(p.recent.Values) < 0 }

// inEvent reports whether a declared event lies between since and the end of the lead.
func (p *plan) inEvent(since time.Time) bool {
	return schedule.During(p.contract.Events, since, p.now.Add(p.contract.Lead))
}

// replace sets each step of the live forecast from it and the ordinary one.
func (w *workspace) replace(f func(live, usual schedule.Peak) schedule.Peak) {
	for n := range w.live.Values[0] {
		peak := f(at(&w.live, n), at(&w.ordinary, n))
		w.live.Values[0][n], w.live.Values[1][n] = peak.Expected, peak.High
	}
}

// ignoreGlitch bounds the forecast by the load apart from a brief, implausible spike. It goes on
// doing so while the spike is in recent, because the tracker's levels and errors remember it.
func (p *plan) ignoreGlitch(recent series.Series, skill forecast.Skill) bool {
	usual := peakOf(&p.ordinary, p.leadSteps)
	bar := max(glitchRatio*usual.High, 2*skill.SteadyHigh, 2*p.surging())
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
	spikes, first := 0, len(recent.Values)
	for i, v := range recent.Values {
		if spike(i) {
			spikes, first = spikes+1, min(first, i)
		} else if measured(v) && !spike(i-1) && !spike(i+1) { // a neighbour may hold part of the spike
			level = v
		}
	}
	if bar == 0 || spikes == 0 {
		return false
	}
	if spikes > 1 && time.Duration(spikes)*recent.Step > schedule.GlitchLimit {
		// It is followed from now on, which must be said sooner than a shift is found.
		if last := newest(recent.Values); p.shift.factor == 0 && !p.stale && spike(last) && last-first < spikes && p.ordinary.Values[0][0] > 0 {
			p.note(schedule.Reason{Kind: schedule.ReasonShift, Value: recent.Values[last] / p.ordinary.Values[0][0], Time: recent.Time(first)})
		}
		return false
	}

	before := peakOf(&p.live, p.leadSteps)
	bound := schedule.Peak{Expected: level, High: level}
	if usual.Expected > 0 {
		bound.High *= min(2, usual.High/usual.Expected)
	}
	p.replace(func(live, usual schedule.Peak) schedule.Peak { return live.AtMost(usual.AtLeast(bound)) })
	if after := peakOf(&p.live, p.leadSteps); before.High > 1.5*after.High || before.Expected > 1.5*after.Expected {
		p.note(schedule.Reason{Kind: schedule.ReasonGlitch, Value: recent.Values[top], Time: recent.Time(top), Expected: usual.Expected})
	}
	return true
}

// holdCollapse plans for the usual load while the final samples show a sudden drop far below
// it, and through the recovery, which the live forecast would trail. The hold ends when the last
// sample from before the drop leaves them.
func (p *plan) holdCollapse(final series.Series) bool {
	median, quiet := p.ordinary.Values[0][0], p.ordinary.Values[2][0]
	usual, live := peakOf(&p.ordinary, p.leadSteps), peakOf(&p.live, p.leadSteps)
	// Just before a job that the model expects, load is far below the coming step's. That is no
	// outage, and shows in a live forecast that is as usual.
	unsurprised := live.Expected >= 0.9*usual.Expected && live.High <= 1.1*usual.High
	if unsurprised || quiet < collapseShare*median {
		return false
	}
	start, end, ok := findDrop(final, min(collapseShare*median, quiet/2))
	recovered := end != newest(final.Values)
	if !ok || recovered && start == end { // one low sample leaves nothing to recover from
		return false
	}
	r := schedule.Reason{Kind: schedule.ReasonCollapse, Value: final.Values[end], Expected: usual.Expected, Time: final.Time(start).Add(CollapseHold)}
	if recovered {
		r.Kind = schedule.ReasonRecovery
	}
	p.note(r)
	// The drop itself widens the live band, at times far past anything that the recovery will need.
	p.replace(func(live, usual schedule.Peak) schedule.Peak {
		return schedule.Peak{Expected: max(live.Expected, usual.Expected), High: max(min(live.High, usual.High), live.Expected, usual.Expected)}
	})
	return true
}

// findDrop returns the first and last index of the latest run of samples below bar, if load
// fell into that run suddenly.
func findDrop(s series.Series, bar float64) (start, end int, ok bool) {
	start, end = -1, -1
	for i, v := range slices.Backward(s.Values) {
		switch {
		case !measured(v):
		case v < bar:
			start, end = i, max(end, i)
		case end >= 0:
			reach := max(1, int(collapseWithin/s.Step))
			before := s.Values[max(0, i+1-reach) : i+1]
			return start, end, slices.ContainsFunc(before, func(v float64) bool { return measured(v) && v >= 2*bar && s.Values[end] < collapseShare*v })
		}
	}
	return start, end, false
}

const (
	// flatShare of a flat line's error, or more, is no better than one.
	flatShare = 0.98
	// An error under exactShare of the load is a good forecast of flat load, not a poor one.
	exactShare = 0.01
	// Bursts in office hours have no better median than a flat 0, yet the seasons know when none come.
	// That shows in a seasonal high that is on average under seasonalShare of the flat one.
	seasonalShare = 0.5
)

// fallBackToFlat plans for a steady level in place of a model that has lately done no better.
// Load above that level is a surge, which the live forecast follows and a flat line cannot.
func (p *plan) fallBackToFlat(recent series.Series, skill forecast.Skill) {
	if !skill.Known || skill.FlatError <= 0 || skill.Error < flatShare*skill.FlatError || skill.Error <= exactShare*skill.Steady {
		return
	}
	if skill.SeasonalHigh < seasonalShare*skill.SteadyHigh {
		return
	}
	steady := schedule.Peak{Expected: skill.Steady, High: max(skill.Steady, skill.SteadyHigh)}
	if last := newest(recent.Values); last >= 0 && recent.Values[last] > steady.High {
		p.replace(func(live, _ schedule.Peak) schedule.Peak { return live.AtLeast(steady) })
	} else {
		p.replace(func(_, _ schedule.Peak) schedule.Peak { return steady })
	}
	p.note(schedule.Reason{Kind: schedule.ReasonFlat, Value: skill.Error / skill.FlatError})
}
