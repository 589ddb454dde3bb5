package forecast

import (
	"math"
	"sync"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"
)

// past is the history that a fit trains on. Its slices start at the table's first step.
type past struct {
	memory      *scratch
	table       table
	z           []float32 // all samples
	usual       []float32 // without events, up to the last such sample
	firstDayEnd int       // before this step the profiles have seen the samples that they forecast
	serves      int       // the steps after the past for which the weights are meant
}

// A draw is a moment of the past that was picked.
type draw struct {
	n      int     // its place in the past
	chance float32 // with which it was picked
	rank   float32 // from 0 to 1: those below any rank are a fair sample
	weight float32
	hour   hour
}

// An origin is a moment in the past from which forecasts are tried.
type origin struct {
	draw
	features features
	moving   [maxKnots][2]float32 // by knot: the moving profiles at its target, as known then
}

const (
	maxOrigins  = 2000 // a multiple of 16, so that every column starts on a cache line
	vectorBlock = 32   // a column of whole blocks is the quickest to sum
	maxKnots    = 12
)

// A workspace holds the buffers of one fit, which are large enough to be worth reusing.
// Each column has an entry for each origin.
type workspace struct {
	level  [firstBare][maxOrigins]float32
	column [terms][maxOrigins]float32 // a candidate's error, or minus a correction
	risk   [risks][maxOrigins]float32 // negated

	weights, errors, spare   [maxOrigins]float32
	evenWeights, fairWeights [maxOrigins]float32
	target                   [maxOrigins]int32 // its place in the past
	solver                   solver
	draws                    [maxOrigins]draw
	pool                     [maxOrigins]origin
	ffts                     [2]fourier.FFT // one for each cycle
	columns                  [terms][]float32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// horizons returns the knots' horizons in steps. They rise evenly from one step to the middle of
// the day ahead, which is there twice: the second is for the ordinary forecast.
func horizons(g grid) []int {
	far := max(2, g.steps(day)*2/3)
	hs := []int{1}
	if far > 2 {
		hs = append(hs, 2)
	}
	n := min(maxKnots-3, math.Round(math.Log(float64(far)/2)/math.Log(knotRatio)))
	for k := 1.0; k < n; k++ {
		hs = append(hs, int(math.Round(2*math.Pow(float64(far)/2, k/n))))
	}
	return append(hs, far, far)
}

// around returns the horizon that origin o tries for the knot at h: from half to one and a half
// times that. A knot also serves its neighbours, and at a day exactly the last sample would look
// as good as yesterday's whole profile.
func around(h, o int) int { return h + int(float32(h)*(quasiRandom(o*7)-0.5)) }

// drawOrigins draws origins from the past, the recent ones more densely. Those at the time of day
// that the fit will serve weigh more. They come in three tiers, each in the order of time:
// the first is a fair sample for the ordinary forecast, and the first two for far horizons.
func (t *trainer) drawOrigins() {
	perDay := t.f.grid.steps(day)
	first, last := min(perDay, len(t.usual)/8), len(t.usual)-2 // the levels settle first
	fade := math.Exp2(-1 / float64(t.f.grid.steps(originHalfLife)))
	var total float64
	for n, w := last, 1.0; n >= first; n, w = n-1, w*fade {
		if measured(t.usual[n]) {
			total += w
		}
	}
	density, count := nearOrigins/total, 0
	for n, w := last, 1.0; n >= first && count < maxOrigins; n, w = n-1, w*fade {
		chance := float32(min(1, w*density))
		if key := quasiRandom(len(t.usual) - n); key < chance && measured(t.usual[n]) {
			t.draws[count] = draw{n: n, rank: key / chance, chance: chance, weight: float32(w) / chance, hour: t.f.grid.hourOf(t.table.from + n)}
			count++
		}
	}
	if served := t.f.grid.hourOf(int(t.f.At) + t.serves/2); !t.allHours() {
		for n := range count {
			t.draws[n].weight *= 1 + timeOfDayWeight*t.draws[n].hour.likeness(served)
		}
	}
	t.origins = t.pool[:0]
	var below float32
	for tier, wanted := range [...]int{ordinaryOrigins, farOrigins, maxOrigins + 1} {
		limit := float32(wanted) / float32(count)
		for _, d := range t.draws[:count] {
			if d.rank >= below && d.rank < limit {
				t.origins = t.origins[:len(t.origins)+1]
				t.origins[len(t.origins)-1].draw = d
			}
		}
		if t.tiers[tier], below = len(t.origins), limit; len(t.origins) > 16*vectorBlock {
			t.tiers[tier] -= len(t.origins) % vectorBlock
		}
	}
}

// allHours reports whether the weights will serve every time of day.
func (t *trainer) allHours() bool { return t.serves >= t.f.grid.steps(day) }

// replay runs the fit's state over the past, and notes it at each origin.
func (t *trainer) replay(horizons []int) {
	f := t.f
	originAt := t.memory.cells.take(len(t.z))
	clear(originAt)
	for o := range t.origins {
		originAt[t.origins[o].n] = int32(o + 1)
	}
	f.State.Last = int64(t.table.from - 1)
	for n, z := range t.z {
		if !measured(z) {
			continue
		}
		i := t.table.from + n
		f.learn(i, z, &t.table.rows[n], n >= len(t.usual) || !measured(t.usual[n]))
		if o := int(originAt[n]) - 1; o >= 0 {
			t.note(o, horizons)
		}
	}
}

// note records the fit's state as that of origin o, and fills the columns that no horizon changes.
func (t *trainer) note(o int, horizons []int) {
	f, at := t.f, &t.origins[o]
	f.featuresOf(&at.features, &f.State)
	for k, h := range horizons {
		if n := at.n + around(h, o); n < len(t.usual) && o < t.originsFor(h, k == len(horizons)-1) {
			at.moving[k] = f.moving(&f.State, t.table.from+n, &t.table.rows[n])
		}
	}
	if !f.mixes {
		return
	}
	for n, d := range &at.features.drift {
		t.column[candidates+2*n][o], t.column[candidates+2*n+1][o] = -d, d
	}
	for c, j := range candidateLevels {
		for n, level := range &f.State.Level[j] {
			t.level[c*profiles+n][o] = level
		}
	}
}

func (t *trainer) near(h int) bool { return time.Duration(h-1)*t.f.grid.step < nearHorizon }

// originsFor returns how many of the origins try a forecast h steps ahead.
func (t *trainer) originsFor(h int, ordinary bool) int {
	switch {
	case ordinary:
		return t.tiers[0]
	case !t.near(h):
		return t.tiers[1]
	}
	return t.tiers[2]
}
