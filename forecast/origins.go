package forecast

import (
	"math"
	"slices"
	"sync"
)

// past is the history that a fit trains on. Its slices start at the table's first step.
type past struct {
	table       table
	z           []float32 // all samples
	usual       []float32 // without events, up to the last such sample
	firstDayEnd int       // before this step the profiles have seen the samples that they forecast
}

// An origin is a moment in the past from which forecasts are tried.
type origin struct {
	state    state
	features features
	n        int     // its place in the past
	chance   float32 // with which it was drawn
	weight   float32
	moving   [maxKnots][2]float32 // by knot: the moving profiles at its target, as known then
}

const (
	maxOrigins = 2000 // a multiple of 4, as BLAS sums in an order that depends on alignment
	maxKnots   = 12
)

// A workspace holds the buffers of one fit, which are large enough to be worth reusing.
// Each column has an entry for each origin.
type workspace struct {
	level  [firstBare][maxOrigins]float32
	column [terms][maxOrigins]float32 // a candidate's error, or minus a correction
	risk   [risks][maxOrigins]float32 // negated

	weights, errors, spare [maxOrigins]float32
	target                 [maxOrigins]int32 // its place in the past
	keys                   [maxOrigins]int64
	pool                   [maxOrigins]origin
	solver                 solver
	columns                [terms][]float32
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

// drawOrigins draws origins from the past, the recent ones more densely, in an order in which
// any prefix is a fair sample. Those at the time of day that the fit will serve weigh more.
func (t *trainer) drawOrigins() {
	perDay := t.f.grid.steps(day)
	first := min(perDay, len(t.usual)/8) // the levels settle first
	fade := math.Exp2(-1 / float64(t.f.grid.steps(originHalfLife)))
	var total float64
	for n, w := len(t.usual)-2, 1.0; n >= first; n, w = n-1, w*fade {
		if measured(t.usual[n]) {
			total += w
		}
	}
	density := nearOrigins / total
	keys := t.keys[:0]
	for n, w := len(t.usual)-2, 1.0; n >= first && len(keys) < maxOrigins; n, w = n-1, w*fade {
		if key := float64(quasiRandom(len(t.usual)-n)) / min(1, w*density); key < 1 && measured(t.usual[n]) {
			keys = append(keys, int64(key*(1<<30))<<32|int64(n))
		}
	}
	slices.Sort(keys)
	t.origins = t.pool[:len(keys)]
	served := int(t.f.At) + t.f.grid.steps(RefitPeriod/2)
	for i, key := range keys {
		o := &t.origins[i]
		o.n = int(int32(key))
		w := math.Exp(math.Log(fade) * float64(len(t.usual)-2-o.n))
		o.chance = float32(min(1, w*density))
		o.weight = float32(w*(1+timeOfDayWeight*math.Cos(2*math.Pi*float64(t.table.from+o.n-served)/float64(perDay)))) / o.chance
	}
}

// replay runs the fit's state over the past, and notes it at each origin.
func (t *trainer) replay(horizons []int) {
	f := t.f
	originAt := make([]int16, len(t.z))
	for o := range t.origins {
		originAt[t.origins[o].n] = int16(o + 1)
	}
	f.State.Last = int64(t.table.from - 1)
	for n, z := range t.z {
		if !measured(z) {
			continue
		}
		i := t.table.from + n
		f.learn(i, z, &t.table.rows[n], n >= len(t.usual) || !measured(t.usual[n]))
		if o := int(originAt[n]) - 1; o >= 0 {
			at := &t.origins[o]
			at.state = f.State
			for k, h := range horizons {
				if h = around(h, o); n+h < len(t.usual) {
					at.moving[k] = f.moving(&f.State, i+h, &t.table.rows[n+h])
				}
			}
		}
	}
	for o := range t.origins {
		at := &t.origins[o]
		f.featuresOf(&at.features, &at.state)
		for n, d := range at.features.drift {
			t.column[candidates+2*n][o], t.column[candidates+2*n+1][o] = -d, d
		}
	}
	for j := range levels {
		for o := range t.origins {
			for n, level := range &t.origins[o].state.Level[j] {
				t.level[j*profiles+n][o] = level
			}
		}
	}
}
