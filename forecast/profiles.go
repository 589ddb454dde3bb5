package forecast

import (
	"sync"
	"time"

	"github.com/viterin/vek/vek32"
)

// A profile is a guess at z for each step, made only from earlier days. A day's kind is
// working day or day off.
const (
	pOwn          = iota // flat in the auto model; in the others, the model's own curve
	pYesterday           // the newest earlier value at that time
	pLastAlike           // the same, from a day of the same kind
	pLastWeek            // the same, from the same weekday
	pAlike               // trimmed mean of days of the same kind
	pOther               // trimmed mean of days of the other kind, for a day that is not what the calendar says
	pAlikeSmooth         // pAlike, smoothed
	pAlikeSharp          // pAlikeSmooth, with the fine detail that days of all kinds share
	pRecentSmooth        // the mean of the last few days, smoothed
	pWeeksSmooth         // trimmed mean of earlier weeks, smoothed
	pWeeksSharp          // pWeeksSmooth, with the same fine detail
	pWeeks               // the mean of earlier weeks as it is, plus how the last days have differed from their own weeks
	tabled               // the profiles above are in the table; the next move with each sample

	pCycle    = tabled     // a smooth profile with a short cycle on top; or the Holt-Winters forecast
	pOddCycle = tabled + 1 // a profile with a cycle that is out of step with the day
	profiles  = tabled + 2
)

// A row is all that earlier days say about one step.
type row struct {
	Profile [tabled]float32
	Slope   float32 // the usual change in a quarter of an hour
	Scatter float32 // mean distance of earlier days from their centre
	High    float32 // what the higher of the earlier days reached around this time
	Naive   float32 // seasonal naive, for comparison
	Burst   float32 // the height of the bursts of like days, if Bursty
	Lift    float32 // by which a holiday's profiles were moved
	Phase   int32   // in the week
	Off     bool
	Holiday bool
	Bursty  bool
}

// A table holds the rows of consecutive steps.
type table struct {
	from int
	rows []row
}

func (t table) end() int { return t.from + len(t.rows) }

func (t table) at(i int) *row { return &t.rows[i-t.from] }

// sources are the earlier days that a day is forecast from, newest first.
type sources struct {
	all, alike, other, weeks [][]float32
}

// find sets s to the sources of day d. A holiday has those of an ordinary day, and is no source.
func (s *sources) find(a *seasonalTable, d int) {
	s.all, s.alike, s.other, s.weeks = s.all[:0], s.alike[:0], s.other[:0], s.weeks[:0]
	off := a.off(d)
	for e := d - 1; e >= 0; e-- {
		if a.holiday[e] {
			continue
		}
		values := a.day(e)
		if s.all = append(s.all, values); a.off(e) == off {
			s.alike = append(s.alike, values)
		} else {
			s.other = append(s.other, values)
		}
		if (d-e)%7 == 0 {
			s.weeks = append(s.weeks, values)
		}
	}
}

// gather fills buf with the newest measured values of a slot, as far as they go.
func gather(buf []float32, days [][]float32, slot int) []float32 {
	n := 0
	for _, values := range days {
		if v := values[slot]; measured(v) {
			buf[n] = v
			if n++; n == len(buf) {
				break
			}
		}
	}
	return buf[:n]
}

// columns are the parts of rows, by cell, before they are smoothed.
type columns struct {
	profile                         [tabled][]float32
	days, adjustment, scatter, high []float32 // days is the trimmed mean of days of all kinds
}

// tabulate returns the rows of steps [from, to), but for pOwn and Naive.
func (a *seasonalTable) tabulate(from, to int) table {
	pad := a.slotsIn(2*profileRadius+time.Hour) + 2 // for smoothing, and for the clocks going back
	first := max(0, a.cellOf(from)-pad)
	c := a.summarize(first, min(len(a.z), a.cellOf(to-1)+pad))

	m, p, radius := a.memory, &c.profile, max(1, a.slotsIn(profileRadius))
	p[pAlikeSmooth], p[pWeeksSmooth] = m.smooth(p[pAlike], radius), m.smooth(p[pWeeks], radius)
	p[pRecentSmooth] = m.smooth(p[pRecentSmooth], a.slotsIn(recentRadius))
	detail := c.days
	vek32.Sub_Inplace(detail, m.smooth(c.days, radius))
	p[pAlikeSharp] = vek32.Add_Into(m.floats.take(len(detail)), p[pAlikeSmooth], detail)
	p[pWeeksSharp] = vek32.Add_Into(m.floats.take(len(detail)), p[pWeeksSmooth], detail)
	vek32.Add_Inplace(p[pWeeks], m.smooth(c.adjustment, a.slotsIn(profileRadius)))
	scatter := m.smooth(c.scatter, a.slotsIn(scatterRadius))
	high := m.highestAround(c.high, min(a.slotsIn(2*highRadius), max(1, a.slotsIn(highRadius)), maxHighSlots))

	t := table{from: from, rows: m.rows.take(to - from)}
	quarter, last := max(1, a.slotsIn(slopeRadius)), len(high)-1
	var today row
	midnight := -a.slots
	for i := range t.rows {
		cell := a.cellOf(from + i)
		if cell < midnight || cell >= midnight+a.slots {
			d := cell / a.slots
			midnight = d * a.slots
			today.Phase, today.Off, today.Holiday = a.phase(midnight), a.off(d), a.holiday[d]
		}
		r, n := &t.rows[i], cell-first
		*r = today
		for k := pOwn + 1; k < tabled; k++ {
			r.Profile[k] = p[k][n]
		}
		r.Slope = (p[pAlikeSharp][min(n+quarter, last)] - p[pAlikeSharp][max(0, n-quarter)]) / 2
		r.Scatter, r.High = scatter[n], high[n]
		r.Phase += int32(cell - midnight)
	}
	return t
}

// summarize returns the unsmoothed profiles of cells [first, last).
func (a *seasonalTable) summarize(first, last int) *columns {
	c := new(columns)
	p := &c.profile
	for _, column := range []*[]float32{
		&p[pRecentSmooth], &p[pYesterday], &p[pLastAlike], &p[pLastWeek], &p[pAlike], &p[pOther], &p[pWeeks],
		&c.days, &c.adjustment, &c.scatter, &c.high,
	} {
		*column = a.memory.floats.take(last - first)
	}
	clear(c.adjustment)
	// Where no earlier day has a value, as on the first, a blur of all days stands in.
	fallback := sync.OnceValue(func() []float32 { return a.memory.smooth(a.meanDay(), max(1, a.slotsIn(fallbackRadius))) })
	adjustment := make([]float32, a.slots)
	var buf [profileWeeks]float32
	var from sources
	for d := max(0, first/a.slots-adjustmentDays); d*a.slots < last; d++ {
		from.find(a, d)
		for slot, z := range a.day(d)[:min(a.slots, last-d*a.slots)] {
			var lastWeek, weeks float32
			same := gather(buf[:], from.weeks, slot)
			if len(same) > 0 {
				lastWeek = same[0]
				weeks, _ = trimmedMean(same)
			}
			if n := d*a.slots + slot - first; n >= 0 {
				c.summarizeDays(n, &from, slot, fallback)
				if len(same) > 0 {
					p[pLastWeek][n], p[pWeeks][n] = lastWeek, weeks
					c.adjustment[n] = adjustment[slot]
				}
			}
			if len(same) > 0 && measured(z) && !a.holiday[d] {
				adjustment[slot] += (z - weeks - adjustment[slot]) * adjustmentRate
			}
		}
	}
	return c
}

// summarizeDays sets entry n of the columns from the days before it, as if there were no weeks.
func (c *columns) summarizeDays(n int, from *sources, slot int, fallback func() []float32) {
	var buf [3][profileDays]float32
	p := &c.profile
	days := gather(buf[0][:], from.all, slot)
	if len(days) == 0 {
		days = append(days, fallback()[slot])
	}
	p[pYesterday][n] = days[0]
	p[pRecentSmooth][n] = mean(days[:min(profileRecent, len(days))])
	c.days[n], c.high[n] = trimmedMean(days)

	p[pLastAlike][n], p[pAlike][n], p[pOther][n] = p[pYesterday][n], c.days[n], c.days[n]
	if alike := gather(buf[1][:profileLikeDays], from.alike, slot); len(alike) > 0 {
		p[pLastAlike][n] = alike[0]
		p[pAlike][n], _ = trimmedMean(alike)
		days = alike
	}
	if other := gather(buf[2][:profileOtherDays], from.other, slot); len(other) > 0 {
		p[pOther][n], _ = trimmedMean(other)
	}
	var scatter float32
	for _, v := range days {
		scatter += abs(v - p[pAlike][n])
	}
	c.scatter[n] = scatter / float32(len(days))
	p[pLastWeek][n], p[pWeeks][n] = p[pLastAlike][n], p[pAlike][n]
}
