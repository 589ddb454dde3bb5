package surge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/recur"
)

// A Rule is a surge that recurs. Loads are in the signal's units.
type Rule struct {
	// Readings are the calendar rules that history cannot tell apart, the simplest first. All are covered.
	Readings []Reading

	Length time.Duration // of a usual run
	Base   float64       // the load before a usual run
	Height float64       // of a usual run's peak, above Base
	Mean   float64       // of a usual run's whole length, above Base

	// The bad case of the coming run.
	Longest time.Duration
	Tallest float64 // above the load before it
	Peak    float64 // in all, as long as the load before it is no more than Highest

	Lowest, Highest float64 // of the loads before the recent runs

	Seen, Due int
	Dropped   bool // by its owner: it is listed, and not provided for
}

// A Reading is one calendar rule for a surge.
type Reading struct {
	When   recur.Rule    // the usual earliest start
	Spread time.Duration // from that to the latest
	Slack  time.Duration // how far a start may yet fall outside those

	Next    time.Time // the first run that is not over
	Counted time.Time // the last run that has been counted as seen or missed
	Missed  int       // runs in a row
}

const (
	// recentRuns is how many surges give a rule its height and length, and recentStarts its start.
	recentRuns   = 8
	recentStarts = 30
	// freakRatio bounds the bad case by the usual one, so that one freak run is not provided for ever after.
	freakRatio = 1.5
	// heightMargin, divided by the number of runs, allows for the next being the tallest yet.
	heightMargin = 0.1

	// Replicas stand idle for about usualWait around a punctual run: a lead before it, and the fall after.
	usualWait = 15 * time.Minute
	// dearest is the most idle time that a rule may cost for each replica that would have been short.
	dearest = time.Hour
	// A surge that the seasons hold costs every day, and has their bad case already. It keeps a rule
	// only if it adds seasonalJump of the load at once, and that is at least half of its tallest runs.
	seasonalJump = 0.75
)

// learn turns the readings of one set of surges into a rule, unless all are retired.
func (s *search) learn(readings []*match) (Rule, bool) {
	best := readings[0]
	r := Rule{Seen: best.seen, Due: len(best.runs)}
	for _, m := range readings {
		if missed := trailingMisses(m.runs); missed < retireAfter {
			r.Readings = append(r.Readings, s.reading(m, missed))
		}
	}
	var ordinary, low []sighting
	for _, hit := range best.hits() {
		switch at := s.sightings[hit.sighting]; {
		case at.owner != best:
		case s.low[s.load.End().Sub(at.start)/day]:
			low = append(low, at)
		default:
			ordinary = append(ordinary, at)
		}
	}
	if len(ordinary) == 0 {
		ordinary = low
	}
	if len(r.Readings) == 0 || len(ordinary) == 0 {
		return Rule{}, false
	}
	recent := ordinary[max(0, len(ordinary)-recentRuns):]
	if r.size(recent); !r.pays(recent) {
		return Rule{}, false
	}
	for n := range r.Readings {
		reading := &r.Readings[n]
		reading.Next = reading.When.Next(s.calendar, s.load.End().Add(-r.watched(reading)))
	}
	return r, true
}

// pays reports whether the replicas that wait for a run are worth the shortage that they prevent.
// They are not for load that climbs slowly enough for an autoscaler, or whose start and height wander widely.
func (r *Rule) pays(runs []sighting) bool {
	jumps := make([]float64, len(runs))
	for n, at := range runs {
		jumps[n] = at.jump
	}
	jump, first := median(jumps), &r.Readings[0]
	if r.seasonal() && (jump < seasonalJump*r.Base || jump < r.Tallest/2) {
		return false
	}
	wait := usualWait + first.Spread/2 + first.Slack
	return r.Tallest*wait.Minutes() <= jump*dearest.Minutes()
}

// Uniform reports whether the runs of r are alike and level, are over within an hour, and come at most once a day.
func (r *Rule) Uniform() bool {
	const alike = 1.15
	return r.Longest <= time.Hour && r.Mean <= r.Height && r.Tallest <= alike*r.Height && cmp.Or(r.Readings[0].When.Every, day) >= day
}

// seasonal reports whether r runs at the same times on several days of each week, so that the
// seasons of a forecast hold it too.
func (r *Rule) seasonal() bool {
	when := r.Readings[0].When
	days := when.Days
	return day%cmp.Or(when.Every, day) == 0 && days.Every == 0 && days.First|days.Last == 0 && days.Weekdays.Len() != 1
}

func (r *Rule) size(runs []sighting) {
	each := func(value func(sighting) float64) []float64 {
		values := make([]float64, len(runs))
		for n, at := range runs {
			values[n] = value(at)
		}
		return values
	}
	lengths := each(func(at sighting) float64 { return float64(at.length) })
	heights := each(func(at sighting) float64 { return at.height })
	r.Length, r.Height = time.Duration(median(lengths)), median(heights)
	bases := each(func(at sighting) float64 { return at.base })
	r.Base, r.Lowest, r.Highest = median(bases), slices.Min(bases), slices.Max(bases)
	r.Mean = median(each(func(at sighting) float64 { return at.mean }))
	margin := 1 + heightMargin/float64(len(runs))
	r.Longest, r.Tallest = time.Duration(badCase(lengths)), margin*badCase(heights)
	r.Peak = margin * badCase(each(func(at sighting) float64 { return at.base + at.height }))
}

// badCase returns the highest of values, or one more step up for values that keep growing.
func badCase(values []float64) float64 {
	last := len(values) - 1
	high := highest(values)
	if last >= 2 && slices.IsSorted(values[max(0, last-3):]) && values[last] > 0 {
		before := values[max(0, last-3):last]
		high = max(high, values[last]*math.Pow(values[last]/before[0], 1/float64(len(before))))
	}
	return min(high, freakRatio*max(median(values), median(values[max(0, last-2):])))
}

func (s *search) reading(m *match, missed int) Reading {
	hits := m.hits()
	var starts []time.Duration
	for _, hit := range hits[max(0, len(hits)-recentStarts):] {
		starts = append(starts, m.clock.readings[hit.sighting]-hit.at)
	}
	if starts = withoutStrays(starts); m.When.Every != 0 && m.When.Every < 4*time.Hour {
		// Waiting for the last straggler of each hour would hold the floor up most of the time.
		starts = starts[len(starts)/10 : len(starts)-len(starts)/10]
	}
	r := Reading{When: m.When, Spread: starts[len(starts)-1] - starts[0], Missed: missed}
	// n starts cut their range into n+1 like parts. Two more at each end catch all but 3% or less.
	r.Slack = min(2*r.Spread/time.Duration(max(1, len(starts)-1)), r.Spread/2).Truncate(s.load.Step)

	r.When.Days = stillRunning(m)
	if r.When.Days.Every != 0 {
		r.When.Days.From = recur.DayOf(hits[0].at)
	}
	switch every, start := cmp.Or(r.When.Every, day), m.When.At%day+starts[0]; {
	case day%every != 0:
		r.When.At = hits[0].at + starts[0]
	case r.When.Days == recur.Days{}:
		r.When.At = (start + day) % every
	default:
		// A start that strays across midnight stays on the day that explains it.
		within := min(max(start, 0), day-time.Minute)
		r.When.At, r.Slack = within%every, r.Slack+(within-start).Abs()
	}
	r.Counted = r.When.Next(s.calendar, recur.Instant(m.runs[len(m.runs)-1].at+starts[0], m.clock.location).Add(-r.Slack))
	return r
}

// withoutStrays sorts starts, and leaves out one at either end that lies far from all the others.
// The newest stays: the job may have moved.
func withoutStrays(starts []time.Duration) []time.Duration {
	newest := starts[len(starts)-1]
	slices.Sort(starts)
	for n := len(starts); n > 5; n = len(starts) {
		far := max(rampTime, starts[n-2]-starts[1])
		switch {
		case starts[1]-starts[0] > far && starts[0] != newest:
			starts = starts[1:]
		case starts[n-1]-starts[n-2] > far && starts[n-1] != newest:
			starts = starts[:n-1]
		default:
			return starts
		}
	}
	return starts
}

// stillRunning returns the days of m without each weekday that has been retired on its own, as when
// a daily job stops running at weekends.
func stillRunning(m *match) recur.Days {
	days := m.When.Days
	if days.Every != 0 || days.First|days.Last != 0 || m.When.Every != 0 {
		return days
	}
	var missed [7]int
	for _, r := range m.runs {
		weekday := recur.DayOf(r.at).Weekday()
		if missed[weekday]++; r.sighting >= 0 {
			missed[weekday] = 0
		}
	}
	for weekday, n := range missed {
		if n >= retireAfter {
			days.Weekdays = cmp.Or(days.Weekdays, recur.MonToFri|recur.SetOf(time.Saturday, time.Sunday)) &^ recur.SetOf(weekday)
			days.Working = false
		}
	}
	return days
}
