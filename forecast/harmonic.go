package forecast

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// The harmonic model is a ridge regression of z on terms like those of Prophet:
//
//	a line that may bend every few days + Fourier terms of the day + Fourier terms of the week
//	+ a level and a daily curve for days off
//
// Holidays are left out.

// A regression holds the normal equations of the harmonic model for the days added so far.
type regression struct {
	*seasonalTable
	bins, bendEvery int
	penalty         []float64 // by term, in days of data
	gram            *mat.SymDense
	moments         *mat.VecDense
	daysSeen        float64
}

// harmonic returns the harmonic model's curve for each cell from first on. Like any profile, a
// day's curve is fitted only to the days before it, and is NaN where those are too few.
func (a *seasonalTable) harmonic(first int) []float32 {
	r := &regression{seasonalTable: a, bins: min(a.slots, harmonicBins), bendEvery: max(3, a.days()/maxChangepoints+1)}
	r.terms(0, 0, func(_, penalty float64) { r.penalty = append(r.penalty, penalty) })
	r.gram, r.moments = mat.NewSymDense(len(r.penalty), nil), mat.NewVecDense(len(r.penalty), nil)
	curve := make([]float32, len(a.z))
	for d := range a.days() {
		x := r.design(d)
		if d >= first/a.slots {
			r.predict(x, curve[d*a.slots:][:a.slots])
		}
		if !a.holiday[d] {
			r.add(x, a.day(d))
		}
	}
	return curve
}

// terms yields each term and its penalty at a share of day d. The weekly terms come last.
func (r *regression) terms(d int, share float64, yield func(value, penalty float64)) {
	t, off := float64(d)+share, 0.0
	if r.off(d) {
		off = 1
	}
	fourier := func(turns float64, order int, size, penalty float64) {
		for k := 1; k <= order; k++ {
			sin, cos := math.Sincos(2 * math.Pi * turns * float64(k))
			yield(size*sin, penalty)
			yield(size*cos, penalty)
		}
	}
	yield(1, 1e-9)
	yield(t, trendPenalty)
	// Bends fall on fixed dates, so that they stay put as the window slides.
	for bend := mod(-int(r.firstDay), r.bendEvery); bend < r.days(); bend += r.bendEvery {
		yield(max(0, t-float64(bend)), changepointPenalty)
	}
	yield(off, dayOffPenalty)
	fourier(share, min(dailyOrder, r.bins/2), 1, dailyPenalty)
	fourier(share, min(dayOffOrder, r.bins/2), off, dayOffPenalty)
	fourier((float64(r.weekday(d))+share)/7, weeklyOrder, 1, weeklyPenalty)
}

// design returns the terms of day d, a row for each bin.
func (r *regression) design(d int) *mat.Dense {
	values := make([]float64, 0, r.bins*len(r.penalty))
	for bin := range r.bins {
		r.terms(d, (float64(bin)+0.5)/float64(r.bins), func(value, _ float64) { values = append(values, value) })
	}
	return mat.NewDense(r.bins, len(r.penalty), values)
}

// add learns the day with design x, which it overwrites.
func (r *regression) add(x *mat.Dense, z []float32) {
	for bin := range r.bins {
		sum, n := sumOf(z[bin*r.slots/r.bins : (bin+1)*r.slots/r.bins])
		if n == 0 {
			clear(x.RawRowView(bin))
			continue
		}
		r.moments.AddScaledVec(r.moments, sum/n, x.RowView(bin))
		r.daysSeen += 1 / float64(r.bins)
	}
	r.gram.SymRankK(r.gram, 1, x.T())
}

// predict fills curve for the day with design x.
func (r *regression) predict(x *mat.Dense, curve []float32) {
	n := len(r.penalty)
	if r.daysSeen < weeklyTermDays {
		n -= 2 * weeklyOrder
	}
	gram := mat.NewSymDense(n, nil)
	gram.CopySym(r.gram)
	for i := range n {
		gram.SetSym(i, i, gram.At(i, i)+r.penalty[i]*float64(r.bins))
	}
	var factor mat.Cholesky
	var weights, fitted mat.VecDense
	if r.daysSeen < 0.9 || !factor.Factorize(gram) || factor.SolveVecTo(&weights, r.moments.SliceVec(0, n)) != nil {
		for slot := range curve {
			curve[slot] = nan
		}
		return
	}
	fitted.MulVec(x.Slice(0, r.bins, 0, n), &weights)
	for slot := range curve {
		at := (float32(slot)+0.5)*float32(r.bins)/float32(r.slots) - 0.5
		bin := min(max(0, int(at)), r.bins-2)
		curve[slot] = lerp(float32(fitted.AtVec(bin)), float32(fitted.AtVec(bin+1)), at-float32(bin))
	}
}
