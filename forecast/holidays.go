package forecast

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/series"
)

// A Holiday says how a holiday that is near is forecast.
type Holiday struct {
	Name string `json:"name"`
	Date string `json:"date"`

	// Like is the date of the same holiday a year before, and Growth the factor on its load.
	// Like is empty if that day is not stored: the holiday is then forecast as an ordinary day.
	Like   string  `json:"like,omitempty"`
	Growth float64 `json:"growth,omitempty"`

	// OnlyRaises is set where the days before Like are not stored, so that the growth is not known.
	OnlyRaises bool `json:"only_raises,omitempty"`
}

func (h Holiday) String() string {
	if h.Like == "" {
		return fmt.Sprintf("%s, %s, has not been seen before, so it is forecast as an ordinary day until the load differs", h.Name, h.Date)
	}
	text := fmt.Sprintf("%s, %s, is forecast from %s", h.Name, h.Date, h.Like)
	if h.OnlyRaises {
		return text + ", but no lower than an ordinary day"
	}
	return fmt.Sprintf("%s; the load is now %.2f times as high as then", text, h.Growth)
}

// A precedent is the same holiday a year before, as far as a fit keeps it.
type precedent struct {
	Day, Before int32   // dates: of the holiday, and of its precedent
	Growth      float32 // 0 if there is no precedent
	OnlyRaises  bool
}

// lastYear holds the load of a holiday's precedent, and of the days that led up to it.
type lastYear struct {
	day, before calendar.Day
	from        int // the step of values[0]
	values      []float64
}

// readLastYear reads the precedents of the holidays that steps [from, to) touch.
func (t *Tracker) readLastYear(m *scratch, s series.Series, from, to int) (all []lastYear, err error) {
	cal := t.opts.Calendar
	if t.opts.Model == SeasonalNaive {
		return nil, nil
	}
	for d, last := cal.Day(t.grid.time(from)), cal.Day(t.grid.time(to-1)); d <= last; d++ {
		before, ok := cal.YearBefore(d)
		if !ok {
			continue
		}
		first, end := t.grid.index(cal.Midnight(before-growthDays)), t.grid.index(cal.Midnight(before+1))
		past, err := t.ordinary(s, t.grid.time(first), t.grid.time(end), m.loads.take)
		if err != nil {
			return nil, err
		}
		if past.Measured() > 0 {
			all = append(all, lastYear{day: d, before: before, from: first, values: past.Values})
		}
	}
	return all, nil
}

// liftHolidays moves the profiles of each holiday in t by what its precedent showed, scaled for
// growth. Every other holiday keeps the profiles of an ordinary day.
func (f *fit) liftHolidays(t table, a *seasonalTable, years []lastYear) (found []precedent) {
	if f.Unit == 0 { // there is no load now, to scale last year's to
		return nil
	}
	for _, y := range years {
		then := newSeasonalTable(a.memory, f.grid, f.opts.Calendar, y.from, y.from+len(y.values), f.Unit.all(a.memory, y.values))
		then.daysOff = a.daysOff
		today, before := int(y.day-a.firstDay), int(y.before-then.firstDay)
		if before >= then.days() || !then.complete(before) {
			continue
		}
		growth, known := growthSince(then.weekdayMeans(before), a.weekdayMeans(min(today, a.cellOf(max(a.from, int(f.At)-1))/a.slots)))
		p := precedent{Day: int32(y.day), Before: int32(y.before), Growth: float32(growth), OnlyRaises: !known}
		p.lift(t, a, then.day(before), then.summarize(before*then.slots, (before+1)*then.slots).profile[pAlike])
		found = append(found, p)
	}
	return found
}

// lift moves the rows of p. By slot, z is last year's holiday, and usual what an ordinary day would
// have been then. They give two guesses at the holiday's effect: its distance from an ordinary day
// then, and from one now. The smaller counts, and none if they disagree, so that neither a job that
// has since moved nor a holiday that fell on a weekend passes for an effect.
func (p precedent) lift(t table, a *seasonalTable, z, usual []float32) {
	grown := func(v float32) float32 { return float32(math.Log1p(float64(p.Growth) * math.Expm1(float64(v)))) }
	var rows []*row
	var fromThen, fromNow []float32
	for n := range t.rows {
		cell, r := a.cellOf(t.from+n), &t.rows[n]
		if a.firstDay+calendar.Day(cell/a.slots) != calendar.Day(p.Day) {
			continue
		}
		var then, now float32
		if v := z[cell%a.slots]; measured(v) {
			then, now = grown(v)-grown(usual[cell%a.slots]), grown(v)-r.Profile[pAlike]
		}
		rows, fromThen, fromNow = append(rows, r), append(fromThen, then), append(fromNow, now)
	}
	radius := a.slotsIn(holidayRadius)
	fromThen, fromNow = a.memory.smooth(fromThen, radius), a.memory.smooth(fromNow, radius)
	for n, r := range rows {
		lift := clamp(fromNow[n], min(0, fromThen[n]), max(0, fromThen[n]))
		if p.OnlyRaises {
			lift = positive(fromNow[n])
		}
		// One day also differs from the rest by chance. This keeps a large effect and drops a small one.
		if chance := holidayScatters * r.Scatter; abs(lift) > chance {
			lift -= chance * chance / lift
		} else {
			lift = 0
		}
		ordinary := r.Profile[pAlike]
		for k := range r.Profile {
			r.Profile[k] = positive(r.Profile[k] + lift)
		}
		// This year may be ordinary after all: the quantiles allow for it, and the experts can turn to it.
		r.Lift, r.High, r.Profile[pOther] = lift, r.High+positive(lift), ordinary
	}
}

// complete reports whether day d has about as many samples as the fullest day.
func (a *seasonalTable) complete(d int) bool {
	counts := make([]float64, a.days())
	for cell, z := range a.z {
		if measured(z) {
			counts[cell/a.slots]++
		}
	}
	return counts[d] >= completeShare*slices.Max(counts)
}

// weekdayMeans returns, by weekday, the mean load in units on the ordinary days among the
// growthDays before day d. It is NaN for a weekday that has none.
func (a *seasonalTable) weekdayMeans(d int) (means [7]float64) {
	var counts [7]float64
	for e := max(0, d-growthDays); e < d; e++ {
		w := a.weekday(e)
		for _, z := range a.day(e) {
			if measured(z) && !a.holiday[e] {
				means[w], counts[w] = means[w]+math.Expm1(float64(z)), counts[w]+1
			}
		}
	}
	for w := range means {
		means[w] /= counts[w]
	}
	return means
}

// growthSince returns the median ratio between the weekdays' means, or 1 if too few can be compared.
func growthSince(then, now [7]float64) (growth float64, known bool) {
	var ratios []float64
	for w := range time.Weekday(7) {
		if r := now[w] / then[w]; r > 0 && finite(r) {
			ratios = append(ratios, r)
		}
	}
	if len(ratios) < minGrowthDays {
		return 1, false
	}
	growth, _ = centre(ratios)
	return growth, true
}

// holidaysNear describes the holidays of the present day and the next.
func (t *Tracker) holidaysNear() (near []Holiday) {
	cal := t.opts.Calendar
	today := cal.Day(t.Through())
	for _, d := range []calendar.Day{today, today + 1} {
		h := Holiday{Name: cal.Name(d), Date: d.String()}
		if h.Name == "" || t.opts.Model == SeasonalNaive {
			continue
		}
		for _, p := range t.fit.Precedents {
			if p.Growth > 0 && calendar.Day(p.Day) == d {
				h.Like, h.Growth, h.OnlyRaises = calendar.Day(p.Before).String(), float64(p.Growth), p.OnlyRaises
			}
		}
		near = append(near, h)
	}
	return near
}
