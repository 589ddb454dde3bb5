package surge

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
)

const (
	// leastRuns is how often a surge must have come before it has a rule.
	leastRuns = 3
	// leastShare is how many of its runs a rule must have had, apart from its longest pause.
	leastShare = 0.7
	// retireAfter is the number of missed runs in a row that ends a rule.
	retireAfter = 6
	// maxReadings bounds the rules that are kept for one set of surges.
	maxReadings = 4

	// A real job is taken to miss about one run in seven, and then the next with an even chance.
	// The costs are the logs of those.
	firstMissCost = 1.9
	laterMissCost = 0.7
	// leastEvidence is the log of the odds against chance that a rule needs, for each surge of its size.
	leastEvidence = 7
	// hitWorth caps what one surge adds when rules are compared, so that the one that explains more wins.
	hitWorth = 3
	// rivalMargin is how far below the best a rule with the same hits and misses is still covered.
	rivalMargin = 3
)

// A trial scores rules through one seed, by one clock.
type trial struct {
	*search
	clock  *clock
	seed   int
	at     time.Duration             // the seed's reading
	peers  []int                     // the open sightings that are tall enough, in order
	starts []time.Duration           // their readings
	own    int                       // the place of the seed among them
	hourly map[time.Duration]*window // by tolerance, once they are needed
}

func (s *search) newTrial(seed int, c *clock) *trial {
	t := &trial{search: s, clock: c, seed: seed, at: c.readings[seed], hourly: map[time.Duration]*window{}}
	t.peers, t.starts = make([]int, 0, len(s.sightings)), make([]time.Duration, 0, len(s.sightings))
	own := &s.sightings[seed]
	for i := range s.sightings {
		if at := &s.sightings[i]; at.open && at.height >= peerShare*own.height {
			t.peers, t.starts = append(t.peers, i), append(t.starts, c.readings[i])
		}
	}
	t.own = t.firstPeerFrom(t.at)
	return t
}

// A run is a moment at which a rule was due.
type run struct {
	at       time.Duration // the clock's reading
	sighting int           // negative if it was missed
}

// A match is a rule with its record, from its first surge up to the present or to its retirement.
type match struct {
	When  recur.Rule // through the seed
	clock *clock
	runs  []run

	seen, missed int
	spread       time.Duration // from the earliest start to the latest
	score        float64
	tallShare    float64 // of its surges that stay open
}

func (m *match) hits() []run {
	return slices.DeleteFunc(slices.Clone(m.runs), func(r run) bool { return r.sighting < 0 })
}

// trailingMisses counts the missed runs since the last surge.
func trailingMisses(runs []run) int {
	n := 0
	for n < len(runs) && runs[len(runs)-1-n].sighting < 0 {
		n++
	}
	return n
}

func (m *match) punctual() bool {
	return m.missed == 0 && m.seen > leastRuns && m.spread <= tolerances[0]
}

// rivals reports whether history cannot tell m from best. A simpler rule may have missed more runs:
// a weekly job that skipped two third Tuesdays is still likely to run on the next one.
func (m *match) rivals(best *match) bool {
	return m.seen >= best.seen && m.spread <= best.spread+15*time.Minute && m.score > best.score-rivalMargin &&
		(m.missed <= best.missed || complexity(m.When) < complexity(best.When)-firstMissCost)
}

// appendMatches adds the rules with that period that are unlikely to be chance.
func (t *trial) appendMatches(matches []*match, every time.Duration) []*match {
	before := 0
	for _, tolerance := range tolerances {
		if 4*tolerance > every {
			break
		}
		// Chance alone would fill most windows this wide.
		chance := float64(len(t.peers)) / float64(t.measured) * float64(2*tolerance)
		if chance > 1 {
			break
		}
		if every != day && !t.repeats(every, tolerance) {
			continue
		}
		w := t.windowOf(every, tolerance)
		if w.restless > 0.5 {
			break
		}
		chance = max(w.restless, float64(len(t.peers)-w.inside)/float64(t.measured)*w.width(t.load.Step))
		if w.inside == before || w.inside < leastRuns {
			continue
		}
		before = w.inside
		t.earlier, t.later = side{t.earlier.periods[:0], t.own}, side{t.later.periods[:0], t.own}
		for _, days := range t.candidates(every, w.seen) {
			m := match{When: recur.Rule{Days: days, At: t.at, Every: every, UTC: t.clock.utc}, clock: t.clock}
			if every == day {
				m.When.Every = 0
			}
			most := w.inside
			if every == day {
				most = count(w.seen, t.days.of(days))
			}
			if !t.convinces(m.When, most, chance, 0) {
				continue // not even if it had all of these and no miss
			}
			if m.runs = t.record(w, days); t.weigh(&m, w) {
				m.runs = slices.Clone(m.runs)
				matches = append(matches, new(m))
			}
		}
	}
	return matches
}

// repeats reports whether there are peers at most of the next periods on one side of the seed. It
// is a quick test that spares the scoring of most periods.
func (t *trial) repeats(every, tolerance time.Duration) bool {
	const periods = 5
	for _, step := range []time.Duration{-every, every} {
		seen, missed, peer := 0, 0, t.own
		for at := t.at + step; seen+missed < periods && missed < 2 && at >= t.clock.first && at <= t.clock.last; at += step {
			if peer = t.seekPeer(peer, at-tolerance); t.peerNear(peer, at, tolerance) >= 0 {
				seen++
			} else {
				missed++
			}
		}
		if seen > missed && missed < 2 {
			return true
		}
	}
	return false
}

// A window is the readings within a tolerance of the seed's, in each period.
type window struct {
	every, tolerance time.Duration
	seen             []calendar.Day // the days with a peer in it
	periods          float64        // how many of them were looked at
	inside           int            // the peers in it
	restless         float64        // the peers in as long a time, in the hours around it
}

// A side is what the periods of a window before the seed, or after it, hold: the nearest first, as far as a walk
// has come. Each set of days walks over the same ones.
type side struct {
	periods []period
	peer    int // the first that is not before the last of those
}

// A period is one turn of a window.
type period struct {
	peer    int // negative if there is none
	excused answer
}

const (
	// besideSpan is how far from a window other surges show that its time of day is a restless one.
	besideSpan = 2 * time.Hour
	// windowReach is how many periods on each side of the seed are looked at. It is all history for a day.
	windowReach = Span / day
)

func (t *trial) windowOf(every, tolerance time.Duration) *window {
	w := &window{every: every, tolerance: tolerance}
	from, to := max(t.clock.first, t.at-windowReach*every), min(t.clock.last, t.at+windowReach*every)
	around := min(besideSpan, every/2-tolerance)
	beside := 0
	due := t.at + (from - t.at).Round(every) // the nearest turn of the window
	for _, start := range t.starts[t.firstPeerFrom(from):t.firstPeerFrom(to+1)] {
		for start-due > every/2 {
			due += every
		}
		switch off := (start - due).Abs(); {
		case off <= tolerance:
			w.inside++
			if d := recur.DayOf(due); len(w.seen) == 0 || w.seen[len(w.seen)-1] != d {
				w.seen = append(w.seen, d)
			}
		case off <= tolerance+around:
			beside++
		}
	}
	w.periods = min(float64(to-from), float64(t.measured)) / float64(every)
	w.restless = float64(beside) / w.periods * w.width(t.load.Step) / float64(2*around)
	return w
}

func (w *window) width(step time.Duration) float64 { return float64(2*w.tolerance + step) }

// record walks both ways from the seed, until history ends or the rule would be retired. It starts
// where the hits outweigh the misses most, since a job may have begun at any time. The next call
// reuses the memory.
func (t *trial) record(w *window, days recur.Days) []run {
	runs := t.walk(append(t.walked[:0], run{t.at, t.seed}), w, &t.earlier, days, -w.every)
	keep, balance, best := 1, 0, 0
	for n, r := range runs {
		if balance--; r.sighting >= 0 {
			balance += 4
		}
		if balance >= best && r.sighting >= 0 {
			keep, best = n+1, balance
		}
	}
	runs = runs[:keep]
	slices.Reverse(runs)
	t.walked = t.walk(runs, w, &t.later, days, w.every)
	return t.walked
}

func (t *trial) walk(runs []run, w *window, way *side, days recur.Days, step time.Duration) []run {
	has, missed := t.days.of(days), 0
	for n, at := 0, t.at+step; missed < retireAfter && at >= t.clock.first-w.tolerance && at <= t.clock.last+w.tolerance; n, at = n+1, at+step {
		if n == len(way.periods) {
			way.peer = t.seekPeer(way.peer, at-w.tolerance)
			way.periods = append(way.periods, period{peer: t.peerNear(way.peer, at, w.tolerance)})
		}
		switch p := &way.periods[n]; {
		case !has(recur.DayOf(at)):
		case p.peer >= 0:
			runs, missed = append(runs, run{at, p.peer}), 0
		case days.First|days.Last != 0 && t.hidden(at):
		default:
			if !p.excused.known {
				due := recur.Instant(at, t.clock.location)
				p.excused = answer{true, t.excused(due.Add(-w.tolerance), due.Add(w.tolerance))}
			}
			if !p.excused.yes {
				runs, missed = append(runs, run{at, -1}), missed+1
			}
		}
	}
	return runs
}

// hidden reports whether another rule has a surge as tall as the seed at a reading, as when the end
// of a month falls on the day of a weekly job.
func (t *trial) hidden(at time.Duration) bool {
	own := &t.sightings[t.seed]
	i, _ := slices.BinarySearch(t.clock.readings, at-rampTime)
	return own.owner == nil && i < len(t.sightings) && t.clock.readings[i] <= at+rampTime && tallRatio*t.sightings[i].height >= own.height
}

func (t *trial) firstPeerFrom(at time.Duration) int {
	n, _ := slices.BinarySearch(t.starts, at)
	return n
}

// seekPeer is firstPeerFrom for a reading near peer n.
func (t *trial) seekPeer(n int, at time.Duration) int {
	for n > 0 && t.starts[n-1] >= at {
		n--
	}
	for n < len(t.starts) && t.starts[n] < at {
		n++
	}
	return n
}

// peerNear returns the sighting that is nearest to a reading, or -1 if none is within the
// tolerance. The peers before the first are too early.
func (t *trial) peerNear(first int, at, tolerance time.Duration) int {
	nearest := -1
	for n := first; n < len(t.starts); n++ {
		off := (t.starts[n] - at).Abs()
		if off > tolerance {
			break
		}
		nearest, tolerance = t.peers[n], off
	}
	return nearest
}

// weigh scores m, and reports whether it is too regular to be chance.
func (t *trial) weigh(m *match, w *window) bool {
	lived := len(m.runs) - trailingMisses(m.runs)
	var missCost, livedCost float64
	var earliest, latest time.Duration
	streak, longestStreak := 0, 0
	for _, r := range m.runs {
		if r.sighting >= 0 {
			off := t.clock.readings[r.sighting] - r.at
			m.seen, earliest, latest = m.seen+1, min(earliest, off), max(latest, off)
			livedCost, longestStreak, streak = missCost, max(longestStreak, streak), 0
		} else if streak++; streak == 1 {
			missCost += firstMissCost
		} else {
			missCost += laterMissCost
		}
	}
	m.missed, m.spread = len(m.runs)-m.seen, latest-earliest
	from, to := m.runs[0].at, m.runs[lived-1].at
	if m.seen < leastRuns || float64(m.seen) < leastShare*float64(lived-longestStreak) || to-from < day {
		return false
	}
	// Jobs at 00:00, 06:00 and 12:00 are three daily rules, and not one that misses every 18:00.
	if w.every < day && day%w.every == 0 && (100*m.seen < 85*lived || to-from < 2*day) {
		return false
	}
	chance := t.chance(m, w, from, to)
	m.score = min(-math.Log(chance), hitWorth)*float64(m.seen) - missCost - complexity(m.When) - math.Log(float64(m.spread+5*time.Minute))
	return t.convinces(m.When, m.seen, chance, livedCost)
}

// convinces reports whether a rule that was seen so often is far likelier than chance. The first
// surge is no evidence, since the rule was drawn through it.
func (t *trial) convinces(r recur.Rule, seen int, chance, missCost float64) bool {
	evidence := -math.Log(chance)*float64(seen-1) - missCost - complexity(r) - freedom(r)
	return evidence > leastEvidence+math.Log(float64(len(t.peers)))
}

// chance estimates how often a window would hold a peer if m were no rule. It takes the highest rate
// of the other peers: over all history, while m lived, in the hours around the window, and in the
// window on other days.
func (t *trial) chance(m *match, w *window, from, to time.Duration) float64 {
	during := t.firstPeerFrom(to+w.tolerance+1) - t.firstPeerFrom(from-w.tolerance)
	rate := max(float64(len(t.peers)-m.seen+1)/float64(t.measured), float64(during-m.seen)/float64(to-from))
	p := max(rate*w.width(t.load.Step), w.restless)
	if m.When.Days != (recur.Days{}) {
		p = max(p, t.otherDays(m, w, from, to), t.otherDays(m, w, t.clock.first, t.clock.last))
	}
	if day%w.every != 0 {
		// Much load rises on the hour, so that any number of hours fits some of it.
		tolerance := min(w.tolerance, rampTime)
		if t.hourly[tolerance] == nil {
			t.hourly[tolerance] = t.windowOf(time.Hour, tolerance)
		}
		hourly := t.hourly[tolerance]
		p = max(p, float64(hourly.inside)/hourly.periods-float64(time.Hour)/float64(w.every))
	}
	if owner := t.sightings[t.seed].owner; owner != nil {
		p = max(p, owner.tallShare)
	}
	return p
}

// otherDays returns the share of the days that are not m's, between two readings, with a peer in the window.
func (t *trial) otherDays(m *match, w *window, from, to time.Duration) float64 {
	has, first, last := t.days.of(m.When.Days), recur.DayOf(from), recur.DayOf(to)
	days := 0
	for d := first; d <= last; d++ {
		if !has(d) {
			days++
		}
	}
	seen := count(w.seen, func(d calendar.Day) bool { return d >= first && d <= last && !has(d) })
	return float64(seen) / float64(days+1)
}
