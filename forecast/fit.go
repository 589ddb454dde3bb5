package forecast

import (
	"math"
	"slices"
)

// A fit is what a tracker learns at a boundary, and the state that later samples move on.
type fit struct {
	opts  *Options
	grid  grid
	rates rates
	mixes bool // as [Auto] does; another model follows one profile, and needs levels only for its risks

	core
	knots       []knot // by rising horizon; the last is the ordinary forecast
	table       table  // up to the next boundary, and Reach beyond
	cycles      [2]cycle
	holtWinters *holtWinters // nil in the other models
}

// core is the part of a fit that has a fixed size.
type core struct {
	At        int64   // the step of the last refit
	Days      float64 // of measured history
	Unit      unit
	Shift     shift
	DaysOff   weekdays
	Reference int32   // the steady profile that fits best alone
	Noise     float32 // the median difference from the day before
	Flat      float32 // the mean of z
	Threshold float32 // a residual beyond this, for long, is an anomaly
	Ceiling   float32 // the highest z that is not a one-off
	State     state
	Record    record

	Precedents [4]precedent // of the holidays from the day before At to two days after
}

func emptyFit(o *Options, g grid) *fit {
	return &fit{opts: o, grid: g, rates: ratesFor(g.step), mixes: o.Model == Auto}
}

// newFit fits a history for the given number of steps after it, and tabulates the profiles up to step until.
func newFit(m *scratch, o *Options, g grid, s samples, until, serves int, years []lastYear) *fit {
	f := emptyFit(o, g)
	if f.mixes {
		f.Shift = findShift(g, o.Calendar, s.from, s.usual)
	}
	usual := f.Shift.apply(s.from, s.usual)
	f.At, f.Unit = int64(s.end()), unitOf(usual)

	usualZ := f.Unit.all(m, usual)
	z := usualZ
	if len(o.Events)+len(o.Repeating) > 0 {
		z = f.Unit.all(m, f.Shift.apply(s.from, s.all))
	}
	end := f.measure(usualZ)
	skip := max(0, end-g.steps(trainingSpan))
	skip += slices.IndexFunc(usualZ[skip:], measured)

	a := newSeasonalTable(m, g, o.Calendar, s.from, until, usualZ)
	f.DaysOff, f.Noise = a.findDaysOff(), a.noise()
	t := f.tabulate(a, s.from+skip, until)
	f.settle(t, a, years)
	if o.Model == HoltWinters {
		f.holtWinters, f.State.Trend = fitHoltWinters(a, usualZ[:end], skip)
	}
	f.train(&past{memory: m, table: t, z: z[skip:], usual: usualZ[skip:end], firstDayEnd: s.from + g.steps(day), serves: serves})
	f.keepRows(t, a)
	return f
}

// renew tabulates the profiles from the end of a history, which f has observed, up to step until.
// The weights and the state carry on.
func (f *fit) renew(m *scratch, s samples, until int, years []lastYear) {
	f.Record.scale(1 / f.skillWeight(s.end()))
	f.At = int64(s.end())
	z := f.Unit.all(m, f.Shift.apply(s.from, s.usual))
	f.measure(z)
	a := newSeasonalTable(m, f.grid, f.opts.Calendar, s.from, until, z)
	t := f.tabulate(a, s.end(), until)
	f.settle(t, a, years)
	f.keepRows(t, a)
}

// keepRows takes the rows that f will need from t.
func (f *fit) keepRows(t table, a *seasonalTable) {
	f.table = table{from: int(f.At), rows: append(f.table.rows[:0], t.rows[int(f.At)-t.from:]...)}
	f.markBursts(a, f.table)
}

// measure sets Days and Flat, and returns the end of the last measured sample in z.
func (f *fit) measure(z []float32) (end int) {
	sum, count := sumOf(z)
	for end = len(z); !measured(z[end-1]); {
		end--
	}
	f.Days, f.Flat = count*float64(f.grid.step)/float64(day), float32(sum/count)
	return end
}

// settle lifts the holidays in t, and keeps what a, which is without its one-offs, says of them and of the ceiling.
func (f *fit) settle(t table, a *seasonalTable, years []lastYear) {
	clear(f.Precedents[:])
	copy(f.Precedents[:], f.liftHolidays(t, a, years))
	f.Ceiling = highestOf(a.z)
}

// tabulate returns the rows of steps [from, to), and leaves a without its one-offs.
func (f *fit) tabulate(a *seasonalTable, from, to int) table {
	a.daysOff = f.DaysOff
	raw := *a
	raw.z = a.memory.floats.clone(a.z)
	a.dropOutliers(f.Noise)
	t := a.tabulate(from, to)

	var curve []float32 // by cell
	switch first := max(0, a.cellOf(from)-a.slots); f.opts.Model {
	case WeeklyAverage:
		curve = raw.weeklyAverage(first)
	case Harmonic:
		curve = a.harmonic(first)
	}
	for n := range t.rows {
		r, cell := &t.rows[n], a.cellOf(from+n)
		if r.Naive = raw.seasonalNaive(cell); !measured(r.Naive) {
			r.Naive = r.Profile[pAlike]
		}
		switch {
		case f.opts.Model == SeasonalNaive:
			r.Profile[pOwn] = r.Naive
		case curve == nil:
			r.Profile[pOwn] = f.Flat
		case measured(curve[cell]):
			r.Profile[pOwn] = curve[cell]
		default:
			r.Profile[pOwn] = r.Profile[pAlike]
		}
	}
	return t
}

// ensureUnit gives a fit that has seen only zeros its unit, from the first load. Zero is z = 0 in any.
func (f *fit) ensureUnit(y float64) {
	if f.Unit == 0 {
		f.Unit = unit(y)
	}
}

// observeAll learns the final samples from step i on.
func (f *fit) observeAll(i int, values []float64) {
	for n, y := range values {
		f.observe(i+n, y)
	}
}

// observe learns the final sample y of step i.
func (f *fit) observe(i int, y float64) {
	if math.IsNaN(y) {
		return
	}
	f.ensureUnit(y)
	r, event := f.table.at(i), f.opts.inEvent(f.grid, i)
	if !event {
		f.score(i, y, r)
	}
	f.learn(i, f.Unit.z(y), r, event)
	f.notePending(i)
}
