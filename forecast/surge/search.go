package surge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
)

const (
	// MaxRules bounds the rules of one signal. The tallest are found first.
	MaxRules = 48
	// failedSeeds is how many surges of each look-back may lead to no rule before the rest are left.
	// It bounds the search on load that is all spikes.
	failedSeeds = 8

	// Surges from peerShare of the seed's height up can be runs of its rule.
	peerShare = 1.0 / 3
	// A run that is tallRatio times its neighbours may be a second job at the same time.
	tallRatio = 1.3
)

// lookBacks make sure that a small, frequent job gets its turn among many taller one-offs.
var lookBacks = []time.Duration{Span, 35 * day, 8 * day, 2 * day}

// tolerances are how far from the seed's time of day the other runs may start.
var tolerances = []time.Duration{3 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour}

// A search explains the surges of one history.
type search struct {
	load      series.Series
	calendar  *calendar.Calendar
	sightings []sighting
	low       []bool // see lowDays
	measured  time.Duration
	clocks    []clock
	days      dayTable

	// These keep their memory from one window to the next.
	earlier, later side
	walked         []run
}

// findRules returns the rules of the surges in load that are still expected, the tallest first.
//
// It takes the tallest surge that nothing explains as a seed, scores each calendar rule that passes
// through it, and lets the best one claim its surges if chance is an unlikely cause. Rules that have
// since been retired claim theirs too, or a daily job that ended last week would pass for seven
// weekly ones that have each missed one run.
func findRules(load series.Series, c *calendar.Calendar) []Rule {
	if len(load.Values) == 0 {
		return nil
	}
	hourly := hourlyMeans(load)
	s := &search{load: load, calendar: c, sightings: sightings(load, hourly)}
	if len(s.sightings) < leastRuns {
		return nil
	}
	s.low, s.measured, s.days = lowDays(hourly), time.Duration(load.Measured())*load.Step, newDayTable(load, c)
	s.clocks = []clock{s.newClock(false)}
	if c.Location().String() != time.UTC.String() {
		s.clocks = append(s.clocks, s.newClock(true))
	}

	var rules []Rule
	for _, readings := range s.explain() {
		if r, ok := s.learn(readings); ok && len(rules) < MaxRules {
			rules = append(rules, r)
		}
	}
	return rules
}

// explain returns the readings of each rule, retired or not.
func (s *search) explain() (found [][]*match) {
	for _, lookBack := range lookBacks {
		for failed := 0; failed < failedSeeds && len(found) < 2*MaxRules; {
			seed := s.nextSeed(s.load.End().Add(-lookBack))
			if seed < 0 {
				break
			}
			readings := s.readingsThrough(seed)
			if len(readings) == 0 {
				s.sightings[seed].tried = true
				failed++
				continue
			}
			readings = s.improve(readings, seed)
			found = append(found, readings)
			s.claim(readings[0])
		}
	}
	return found
}

// improve returns a better rule through one of the surges next to the seed, if there is one. A rare,
// tall job could otherwise borrow runs of a frequent one: Monday 09:00 and Wednesday 03:00 are "every 42 hours".
func (s *search) improve(readings []*match, seed int) []*match {
	hits := readings[0].hits()
	at := slices.IndexFunc(hits, func(r run) bool { return r.sighting == seed })
	for _, hit := range hits[max(0, at-1):min(len(hits), at+2)] {
		if hit.sighting == seed {
			continue
		}
		if other := s.readingsThrough(hit.sighting); len(other) > 0 && other[0].score > readings[0].score {
			readings = other
		}
	}
	return readings
}

func (s *search) nextSeed(since time.Time) int {
	seed := -1
	for i := len(s.sightings) - 1; i >= 0 && s.sightings[i].start.After(since); i-- {
		if at := &s.sightings[i]; at.open && !at.tried && (seed < 0 || at.height > s.sightings[seed].height) {
			seed = i
		}
	}
	return seed
}

// claim gives m its surges. Other surges near its runs get a new try, since they no longer hide among these.
func (s *search) claim(m *match) {
	hits := m.hits()
	heights := make([]float64, len(hits))
	for n, r := range hits {
		heights[n] = s.sightings[r.sighting].height
	}
	tall := 0
	for n, r := range hits {
		at := &s.sightings[r.sighting]
		at.open = at.owner == nil && at.height > tallRatio*median(heights[max(0, n-3):min(len(hits), n+4)])
		if at.owner, at.tried = m, false; at.open {
			tall++
		}
	}
	m.tallShare = float64(tall) / float64(len(hits))
	for i := range s.sightings {
		if apart(m.clock.readings[i]-m.When.At, cmp.Or(m.When.Every, day)).Abs() <= time.Hour {
			s.sightings[i].tried = false
		}
	}
}

// readingsThrough returns the best rule through the seed, and then those that fit as well but
// part from it later. It returns nothing if the best may be chance.
func (s *search) readingsThrough(seed int) []*match {
	var matches []*match
	for i := range s.clocks {
		t := s.newTrial(seed, &s.clocks[i])
		if len(t.peers) < leastRuns {
			return nil
		}
		for _, every := range t.periods() {
			matches = t.appendMatches(matches, every)
		}
	}
	if len(matches) == 0 {
		return nil
	}
	slices.SortStableFunc(matches, func(a, b *match) int { return cmp.Compare(b.score, a.score) })
	// A job that is always punctual is not merged with others that start within the hour on other days.
	if i := slices.IndexFunc(matches, (*match).punctual); i >= 0 && matches[0].spread > 2*rampTime {
		matches = matches[i:]
	}
	readings := matches[:1:1]
	for _, m := range matches[1:] {
		if len(readings) < maxReadings && m.rivals(matches[0]) && s.addsRuns(m, readings) {
			readings = append(readings, m)
		}
	}
	return readings
}

// addsRuns reports whether m has a run in the coming year that none of the others has.
func (s *search) addsRuns(m *match, others []*match) bool {
	const near = 15 * time.Minute
	for at := range m.When.Between(s.calendar, s.load.End(), s.load.End().Add(366*day)) {
		if !slices.ContainsFunc(others, func(o *match) bool { return runsNear(o.When, s.calendar, at, near) }) {
			return true
		}
	}
	return false
}

func runsNear(r recur.Rule, c *calendar.Calendar, at time.Time, within time.Duration) bool {
	for range r.Between(c, at.Add(-within), at.Add(within+1)) {
		return true
	}
	return false
}

// excused reports whether a run that was not seen in [from, to] says nothing against its rule.
func (s *search) excused(from, to time.Time) bool {
	from, to = from.Add(-rampTime-s.load.Step), to.Add(max(rampTime, s.load.Step))
	if from.Before(s.load.Start) || to.After(s.load.End()) || s.low[s.load.End().Sub(to)/day] || s.days.Holiday(s.calendar.Day(to)) {
		return true
	}
	around := s.load.Slice(from, to)
	return 4*around.Measured() < 3*len(around.Values)
}

// A clock is the local one or UTC, with its reading at the start of each sighting.
type clock struct {
	utc         bool
	location    *time.Location
	readings    []time.Duration
	first, last time.Duration // at the ends of history
}

func (s *search) newClock(utc bool) clock {
	loc := recur.Rule{UTC: utc}.Location(s.calendar)
	c := clock{utc: utc, location: loc, first: recur.Reading(s.load.Start, loc), last: recur.Reading(s.load.End(), loc)}
	latest := time.Duration(math.MinInt64) // readings stay in order through an hour that the clock repeats
	for _, at := range s.sightings {
		latest = max(latest, recur.Reading(at.start, loc))
		c.readings = append(c.readings, latest)
	}
	return c
}

// apart returns d less the nearest multiple of period.
func apart(d, period time.Duration) time.Duration { return d - d.Round(period) }
