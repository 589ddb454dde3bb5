package surge

import (
	"iter"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// glitchRatio bounds the live base by a usual peak, or a glitch just before a run would be provided for.
const glitchRatio = 3

// A Run is one coming or present run of a rule.
type Run struct {
	Rule  *Rule
	Start time.Time    // the usual earliest start
	Onset series.Range // in which a floor provides for it
	// Usual is the time in which a median should show the run. It is empty for one that is not likely.
	Usual series.Range

	Mean, Expected, High float64 // load: over Usual, at a usual peak, and at a bad one

	base float64
}

// Shows reports whether a load is high enough to be that of the run.
func (r Run) Shows(load float64) bool { return load >= r.base+runShare*r.Rule.Height }

// Runs yields the runs that may be under way in [now, until), apart from those of dropped rules.
// recent holds the newest samples. They set the base of a run that is near, and end a run that has
// not come, or has come and gone.
func (m Memory) Runs(recent series.Series, now, until time.Time) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for i := range m.Rules {
			r := &m.Rules[i]
			for n := range r.Readings {
				reading := &r.Readings[n]
				end := until.Add(reading.Slack)
				if reading.Missed >= retireAfter || reading.Next.IsZero() || !reading.Next.Before(end) || r.Dropped {
					continue
				}
				for at := range reading.When.Between(m.opts.Calendar, now.Add(-r.watched(reading)), end) {
					if run, ok := r.run(n, at, recent, now); ok && !yield(run) {
						return
					}
				}
			}
		}
	}
}

func (r *Rule) run(n int, at time.Time, recent series.Series, now time.Time) (Run, bool) {
	reading := &r.Readings[n]
	latest, length := at.Add(reading.Spread+reading.Slack), min(r.Longest, onset)
	run := Run{Rule: r, Start: at, Onset: series.Range{From: at.Add(-reading.Slack), To: latest.Add(length)}}
	// Seasons have the shape of a surge in more detail, and one that often misses is no median.
	if n == 0 && !r.seasonal() && 5*r.Seen >= 4*r.Due {
		run.Usual.From = at.Add(reading.Spread / 2)
		run.Usual.To = run.Usual.From.Add(r.Length)
	}
	base := r.Base
	if run.Onset.From.Sub(now) < time.Hour {
		before := run.Onset.From
		if now.Before(before) {
			before = now
		}
		if live := baseBefore(recent, before); live >= 0 {
			base = min(live, glitchRatio*(r.Base+r.Height))
		}
	}
	run.base = base
	// Load that meets a ceiling rises less from a higher base.
	run.High = min(base+r.Tallest, r.Peak+max(0, base-r.Highest))
	run.Mean, run.Expected = min(base+r.Mean, run.High), min(base+r.Height, run.High)

	since := recent.Slice(run.Onset.From.Add(1-recent.Step), now).Trim()
	if i := slices.IndexFunc(since.Values, func(v float64) bool { return v >= base+startShare*r.Height }); i >= 0 && !since.Time(i).After(latest) {
		run.Onset.To = since.Time(i).Add(length)
	}
	if len(since.Values) > 0 && since.End().Sub(latest) >= grace {
		lately := since.Slice(since.End().Add(-max(grace, since.Step)), since.End())
		if !slices.ContainsFunc(lately.Values, run.Shows) {
			return Run{}, false
		}
	}
	return run, true
}
