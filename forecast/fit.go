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

	core
	knots       []knot // by rising horizon; the last is the ordinary forecast
	table       table  // up to the next boundary, and Reach beyond
	cycles      [2]cycle
	holtWinters *holtWinters // nil in the other models
}

// core is the part of a fit that has a fixed size.
type core struct {
	At        int64   // the step that it was made at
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

// newFit fits values, which start at step from, and tabulates the profiles up to step until.
func newFit(o *Options, g grid, from int, values []float64, until int, years []lastYear) *fit {
	f := &fit{opts: o, grid: g, rates: ratesFor(g.step)}
	at := from + len(values)
	usual := o.withoutEvents(g, from, values)
	first := slices.IndexFunc(usual, func(v float64) bool { return !math.IsNaN(v) })
	from, values, usual = from+first, values[first:], usual[first:]
	if o.Model == Auto {
		f.Shift = findShift(g, o.Calendar, from, usual)
		values, usual = f.Shift.apply(from, values), f.Shift.apply(from, usual)
	}
	f.At, f.Unit = int64(at), unitOf(usual)

	z := f.Unit.all(values)
	usualZ := z
	if len(o.Events)+len(o.Repeating) > 0 {
		usualZ = f.Unit.all(usual)
	}
	var sum, count float64
	end := 0
	for n, v := range usualZ {
		if measured(v) {
			sum, count, end = sum+float64(v), count+1, n+1
		}
	}
	f.Days, f.Flat = count*float64(g.step)/float64(day), float32(sum/count)
	skip := max(0, end-g.steps(trainingSpan))
	skip += slices.IndexFunc(usualZ[skip:], measured)

	a := newSeasonalTable(g, o.Calendar, from, until, usualZ)
	f.DaysOff, f.Noise = a.findDaysOff(), a.noise()
	t := f.tabulate(a, from+skip, until)
	copy(f.Precedents[:], f.liftHolidays(t, a, years))
	for _, v := range a.z {
		if v > f.Ceiling {
			f.Ceiling = v
		}
	}
	if o.Model == HoltWinters {
		f.holtWinters, f.State.Trend = fitHoltWinters(a, usualZ[:end], skip)
	}
	f.train(&past{table: t, z: z[skip:], usual: usualZ[skip:end], firstDayEnd: from + g.steps(day)})
	f.table = table{from: at, rows: slices.Clone(t.rows[at-t.from:])}
	f.markBursts(a, f.table)
	return f
}

// tabulate returns the rows of steps [from, to), and leaves a without its one-offs.
func (f *fit) tabulate(a *seasonalTable, from, to int) table {
	a.daysOff = f.DaysOff
	raw := *a
	raw.z = slices.Clone(a.z)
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
