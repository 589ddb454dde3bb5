package demand

import (
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/schedule"
)

// These rules keep what is over, such as a spike or a drop, from holding a floor up. Each reports
// whether it applied.

const (
	// Load of spikeRatio times the usual bad case that lasted too long for a glitch is believed only
	// while it is measured. For spikeAfter from its end, the floor may drop back at once.
	spikeRatio = 50
	spikeAfter = time.Hour
	// After a gap of longGap, the model still remembers the load before it.
	longGap = 30 * time.Minute
	// A drop to dropShare of the load within collapseWithin, and below a quiet spell, raises nothing.
	dropShare = 0.75
)

// endSpike names an implausible spike that was followed and is over. If it ended in a gap, the usual
// load is planned for.
func (p *plan) endSpike(skill forecast.Skill) bool {
	usual := peakOf(&p.ordinary, p.leadSteps)
	bar := spikeRatio * max(usual.High, skill.SteadyHigh/10)
	last := newest(p.recent.Values)
	end := last
	for end >= 0 && !(p.recent.Values[end] > bar) {
		end--
	}
	if end < 0 || bar == 0 || end == last && !p.stale || p.recent.Values[end] < 2*skill.SteadyHigh {
		return false
	}
	if p.stale {
		p.replace(func(_, usual schedule.Peak) schedule.Peak { return usual })
	}
	if over := p.recent.Time(end + 1); p.now.Sub(over) <= spikeAfter {
		p.note(schedule.Reason{Kind: schedule.ReasonSpikeOver, Value: p.recent.Values[end], Time: over, Expected: usual.Expected})
	}
	return true
}

// capRebound keeps a sudden drop from raising the forecast. The model has learned that a low sample
// is often followed by a high one, which holds for noise and not for an outage.
func (p *plan) capRebound() bool {
	if p.ordinary.Values[2][0] < collapseShare*p.ordinary.Values[0][0] {
		return false // bursty load does rebound
	}
	through := p.forecaster.Through()
	final := p.recent.Slice(through.Add(-max(collapseWithin, p.recent.Step)-p.recent.Step), through).Values
	last := newest(final)
	if last < 0 || final[last] >= p.ordinary.Values[2][0] || !slices.ContainsFunc(final, func(v float64) bool { return measured(v) && final[last] < dropShare*v }) {
		return false
	}
	var since schedule.Peak
	if _, v, ok := p.recent.Slice(through, p.now).Last(); ok && measured(v) {
		since = schedule.Peak{Expected: v, High: v}
	}
	p.replace(func(live, usual schedule.Peak) schedule.Peak { return live.AtMost(usual.AtLeast(since)) })
	return true
}

// capAfterGap bounds the forecast, after a long gap, by the usual load at twice the level seen since.
func (p *plan) capAfterGap() bool {
	usual, live := peakOf(&p.ordinary, p.leadSteps), peakOf(&p.live, p.leadSteps)
	if live.High <= 2*usual.High || p.ordinary.Values[0][0] == 0 || len(p.recent.Values) == 0 {
		return false
	}
	var since float64
	missing := 0
	for i, oldest := len(p.recent.Values)-1, p.recent.Index(p.now.Add(-RecentSpan)); i > oldest; i-- {
		if i >= 0 && measured(p.recent.Values[i]) {
			since, missing = max(since, p.recent.Values[i]), 0
		} else if missing++; time.Duration(missing)*p.recent.Step >= longGap && missing > 1 {
			factor := 2 * max(1, since/p.ordinary.Values[0][0])
			p.replace(func(live, usual schedule.Peak) schedule.Peak {
				return live.AtMost(schedule.Peak{Expected: factor * usual.Expected, High: factor * usual.High})
			})
			return true
		}
	}
	return false
}
