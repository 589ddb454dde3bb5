package surge

import (
	"slices"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
)

// Dropped names the rules that an owner does not want provided for.
type Dropped struct {
	All   bool
	Rules []recur.Rule
}

// has reports whether r is dropped. It goes by the coming runs and not by the name, which may shift
// by minutes from one search to the next, or change to another reading.
func (d Dropped) has(r *Rule, c *calendar.Calendar) bool {
	return d.All || slices.ContainsFunc(d.Rules, func(named recur.Rule) bool {
		return slices.ContainsFunc(r.Readings, func(reading Reading) bool { return reading.agrees(named, c) })
	})
}

// agrees reports whether named has the same coming runs as r, for long enough to tell Monday to
// Friday from every day.
func (r *Reading) agrees(named recur.Rule, c *calendar.Calendar) bool {
	const runs, days = 2, 8
	within := r.Spread + r.Slack + grace
	own, other := r.Next, named.Next(c, r.Next.Add(-within))
	for n := 0; n < runs || own.Sub(r.Next) < days*day; n++ {
		if own.IsZero() || own.Sub(other).Abs() > within {
			return false
		}
		own, other = r.When.Next(c, own.Add(1)), named.Next(c, other.Add(1))
	}
	return true
}
