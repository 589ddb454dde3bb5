package forecast

import (
	"fmt"
	"math"

	"github.com/floorcast/floorcast/forecast/series"
)

// rowAt returns the row of step i: the fit's own or, past those, one of far.
func (f *fit) rowAt(i int, far table) *row {
	if i < f.table.end() {
		return f.table.at(i)
	}
	return far.at(i)
}

// A span is the horizons from one knot to the next, for one state.
type span struct {
	from, to   *knot
	near, next mix
	logFrom    float64 // of the horizon of from
	perLog     float64 // the share of the way to the next knot, for each unit of the log of the horizon
}

// enter moves p to the horizons from knot k on.
func (p *span) enter(f *fit, k int, s *state, d *features) {
	if p.to == &f.knots[k] {
		p.near = p.next
	} else {
		p.near.set(&f.knots[k], s, d)
	}
	p.from, p.to, p.perLog = &f.knots[k], &f.knots[min(k+1, len(f.knots)-1)], 0
	if p.to != p.from {
		p.next.set(p.to, s, d)
		p.logFrom = quickLog(float64(p.from.Horizon))
		p.perLog = 1 / (quickLog(float64(p.to.Horizon)) - p.logFrom)
	}
}

// share returns how far horizon h is on the way to the next knot.
func (p *span) share(h int) float32 {
	if p.to == p.from || h <= int(p.from.Horizon) {
		return 0
	}
	return float32((quickLog(float64(h)) - p.logFrom) * p.perLog)
}

// raise lifts each value of dst to the forecast from state s, from step first on.
func (f *fit) raise(dst *Forecast, first int, s *state, far table, r *Request) {
	var d features
	f.featuresOf(&d, s)
	var known [8]rung
	rungs := known[:0]
	for _, q := range r.Quantiles {
		rungs = append(rungs, rungOf(q))
	}
	var between span
	var p [profiles]float32
	var x [risks]float32
	from, last, part := f.grid.index(r.From), len(f.knots)-1, f.grid.partOf(int(s.Last))
	for k, i := 0, max(from, first); i < from+r.Steps; i++ {
		h, row := i-int(s.Last), f.rowAt(i, far)
		if f.idle(s, row, h, r.Ordinary) {
			continue
		}
		for k < last && (r.Ordinary || h >= int(f.knots[k+1].Horizon)) {
			k++
		}
		if between.from != &f.knots[k] {
			between.enter(f, k, s, &d)
		}
		a, b, share := between.from, between.to, between.share(h)
		f.profilesAt(&p, s, i, row)
		z := between.near.at(&d, &p, row)
		if share > 0 {
			z = lerp(z, between.next.at(&d, &p, row), share)
		}
		ceiling := f.Ceiling + positive(row.Lift)
		highest := higher(ceiling+positive(s.Recent), s.Z) + headroom
		z = clamp(z+lerp(a.Trust, b.Trust, share)*f.anomalyCorrection(&s.condition, row, z, h), 0, highest)
		f.risksOf(&x, &d, row, z, h)
		sizeA, sizeB := a.Spread[part].size(&x), float32(0)
		if share > 0 {
			sizeB = b.Spread[part].size(&x)
		}
		top := quantileLimit(s, row, higher(ceiling, z), r.Ordinary)
		// Load that has fallen away may come back, but is no likelier than ever to rise further.
		usual, ordinary := positive(row.Profile[f.Reference]+d.settled), &f.knots[last].Spread[part]
		fallen := s.Anomaly > fallenAnomaly && z < usual-f.Threshold && !r.Ordinary
		if fallen {
			f.risksOf(&x, &d, row, usual, h)
		}
		for q, at := range rungs {
			v := z + lerp(sizeA*a.Spread[part].ratio(at), sizeB*b.Spread[part].ratio(at), share)
			if fallen {
				v = min(v, usual+ordinary.size(&x)*positive(ordinary.ratio(at)))
			}
			if row.Bursty && r.Quantiles[q] >= burstQuantile {
				v = max(v, row.Burst)
			}
			if y := roundLoad(f.Unit.load(lower(v, top))); y > dst.Values[q][i-from] {
				dst.Values[q][i-from] = y
			}
		}
	}
}

// quantileLimit returns the z that no quantile of row r passes, given the highest that is usual or expected.
func quantileLimit(s *state, r *row, highest float32, ordinary bool) float32 {
	if !ordinary {
		highest = higher(highest, s.Z)
	}
	if r.Bursty {
		return min(highest+headroom, burstLimit(s, r, ordinary)+positive(r.Lift))
	}
	return highest + headroom
}

// idle reports whether there will be no load at all in row r, h steps after state s: there was
// none on like days around that time, and there is none now or now is long before. The least
// trace of load in a quantile would keep a replica awake all night.
func (f *fit) idle(s *state, r *row, h int, ordinary bool) bool {
	p := &r.Profile
	never := p[pAlike] == 0 && p[pLastWeek] == 0 && p[pLastAlike] == 0 && r.Scatter < 1e-6 && f.Days >= idleDays
	if !never || !f.mixes {
		return false
	}
	for n := range f.cycles {
		// A cycle that has brought no load for two turns is not running at this time of day.
		if c := &f.cycles[n]; c.at(int(s.Last)+h) > idleCycle*f.Ceiling && int(s.Last-s.LastLoad) < 2*len(c.Shape) {
			return false
		}
	}
	return ordinary || s.Anomaly == 0 && (s.Z == 0 || h >= f.rates.soon)
}

// expect returns the median at step i, within the fit's table, by the weights of k.
func (f *fit) expect(k *knot, s *state, i int) float32 {
	var d features
	var p [profiles]float32
	r := f.table.at(i)
	f.featuresOf(&d, s)
	f.profilesAt(&p, s, i, r)
	var m mix
	m.set(k, s, &d)
	z := m.at(&d, &p, r)
	return z + k.Trust*f.anomalyCorrection(&s.condition, r, z, i-int(s.Last))
}

// forecast fills dst, which is zero, from the final samples. Then it raises dst to what they
// would give together with those provisional samples that are higher than expected.
func (t *Tracker) forecast(dst *Forecast, far table, r *Request) {
	f := t.fit
	f.raise(dst, t.through, &f.State, far, r)
	if r.Ordinary || len(r.Provisional.Values) == 0 {
		return
	}
	s, live := f.State, *f
	fresh := r.Provisional.Slice(t.Through(), t.grid.time(f.table.end()))
	first, from := t.grid.index(fresh.Start), t.grid.index(r.From)
	raised := first - 1
	for n, y := range fresh.Values {
		i := first + n
		if y = t.usable(i, y); math.IsNaN(y) {
			continue
		}
		live.ensureUnit(y)
		row, z := f.table.at(i), live.Unit.z(y)
		if z <= f.expect(&f.knots[0], &s, i) {
			continue // it may be only partly counted, and would then pass for volatility
		}
		live.update(&s, i, z, row, !row.Holiday && !t.opts.inEvent(t.grid, i))
		if f.holtWinters != nil {
			f.holtWinters.update(&s.Trend, z-row.Lift, row.Phase, false)
		}
		raised = i
		if i >= from && i < from+r.Steps {
			for _, values := range dst.Values {
				values[i-from] = max(values[i-from], y)
			}
		}
	}
	if raised >= first {
		live.raise(dst, raised+1, &s, far, r)
	}
}

// farRows returns the rows of steps [from, to), which lie past the fit's own table.
func (t *Tracker) farRows(m *scratch, from, to int) (table, error) {
	f := t.fit
	start, values, err := t.window(m, series.Series{}, t.through, t.through)
	if err != nil {
		return table{}, err
	}
	past := t.opts.sampledFrom(t.grid, start, values)
	if len(past.usual) == 0 {
		return table{}, fmt.Errorf("%w: the history that the fit was made from is gone", ErrShortHistory)
	}
	a := newSeasonalTable(m, t.grid, t.opts.Calendar, past.from, to, f.Unit.all(m, f.Shift.apply(past.from, past.usual)))
	years, err := t.readLastYear(m, series.Series{}, from, to)
	if err != nil {
		return table{}, err
	}
	far := f.tabulate(a, from, to)
	f.liftHolidays(far, a, years)
	f.markBursts(a, far)
	return far, nil
}
