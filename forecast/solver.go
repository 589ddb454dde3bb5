package forecast

import (
	"cmp"
	"math"
	"slices"

	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/blas/gonum"
)

var blas gonum.Implementation

func dot(x, y []float32) float32 {
	if len(x) == 0 {
		return 0
	}
	return vek32.Dot(x, y)
}

// axpy adds a×x to y.
func axpy(a float32, x, y []float32) { blas.Saxpy(len(x), a, x, 1, y, 1) }

// A problem asks for the weights w ≥ 0 that minimize the pinball loss of the residual
// Σ w[k]×columns[k], where the weights of the first `shared` columns sum to 1. With the errors of
// rival forecasts in those columns, and quantile 0.5, that is their mix of least absolute error.
type problem struct {
	columns  [][]float32 // a nil column gets no weight
	shared   int
	weight   []float32 // of each sample
	quantile float32
	soft     float32 // errors below this share of the mean count by their square

	// ridge pulls toward many small weights, as a share of each column's own square. Without any,
	// the solver stops at columns that depend on each other.
	ridge float64
}

// A solver takes rounds of reweighted least squares. Each round is solved only over the columns
// in use and the few that promise most, so the cost hardly grows with the number of columns.
type solver struct {
	buffers          [3][maxOrigins]float32
	gram, factor     [maxInUse][maxInUse]float64
	inverse, forward [maxInUse]float64 // of the factor's diagonal; the factor's inverse times a
	squares          [terms]float32    // of the columns, once they are needed
	problem
	residual, reweighted, scaled []float32
}

const maxInUse = 32 // columns

// solve improves w in place.
func (s *solver) solve(w []float32, rounds int) {
	n := len(s.weight)
	s.residual, s.reweighted, s.scaled = s.buffers[0][:n], s.buffers[1][:n], s.buffers[2][:n]
	clear(s.squares[:])
	for range rounds {
		s.combine(s.residual, w)
		if !s.reweight() {
			return
		}
		s.leastSquares(w, s.choose(w))
	}
}

// combine sets residual to the sum of the columns under the weights w.
func (s *solver) combine(residual, w []float32) {
	clear(residual)
	for k, column := range s.columns {
		if w[k] != 0 {
			axpy(w[k], column, residual)
		}
	}
}

// reweight sets the sample weights under which squared error stands in for the pinball loss.
// It reports false if the residual is too small to improve on.
func (s *solver) reweight() bool {
	size := vek32.Abs_Into(s.scaled, s.residual)
	loss, total := dot(s.weight, size), vek32.Sum(s.weight)
	if loss <= 1e-6*total {
		return false
	}
	vek32.AddNumber_Inplace(size, s.soft*loss/total)
	vek32.Div_Into(s.reweighted, s.weight, size)
	if s.quantile != 0.5 {
		side := [2]float32{s.quantile, 1 - s.quantile}
		for i, r := range s.residual {
			s.reweighted[i] *= side[math.Float32bits(r)>>31]
		}
	}
	return true
}

func (s *solver) scale(column []float32) { vek32.Mul_Into(s.scaled, column, s.reweighted) }

// choose returns the columns in use, and those toward which a step would lower the loss most.
func (s *solver) choose(w []float32) []int {
	s.scale(s.residual)
	loss, own := dot(s.scaled, s.residual), dot(s.residual, s.residual)
	var gain [terms]float32
	chosen, others := make([]int, 0, maxInUse), make([]int, 0, terms)
	for k, column := range s.columns {
		if column == nil {
			continue
		}
		if w[k] > 0 {
			chosen = append(chosen, k)
			continue
		}
		slope := -dot(s.scaled, column)
		if k < s.shared {
			slope += nearTie * loss
		}
		if slope <= 0 {
			continue
		}
		if s.squares[k] == 0 {
			s.squares[k] = dot(column, column)
		}
		distance := s.squares[k] + own/newcomerDamping
		if k < s.shared {
			distance += own - 2*dot(column, s.residual)
		}
		gain[k], others = slope*slope/distance, append(others, k)
	}
	slices.SortFunc(others, func(a, b int) int { return cmp.Compare(gain[b], gain[a]) })
	return append(chosen, others[:min(len(others), newcomers, maxInUse-len(chosen))]...)
}

// leastSquares minimizes wᵀGw over the chosen columns, where G is their weighted Gram matrix.
// With a[k] = 1 for shared columns and 0 for others, the minimum under aᵀw = 1 is a multiple of
// the minimum of wᵀGw/2 − aᵀw, which has only the bounds w ≥ 0. An active-set method finds that.
func (s *solver) leastSquares(w []float32, chosen []int) {
	// The smallest weights are the likeliest to be dropped, which costs least at the end.
	slices.SortStableFunc(chosen, func(k, l int) int { return cmp.Compare(w[l], w[k]) })
	for i, k := range chosen {
		s.scale(s.columns[k])
		for j, l := range chosen[:i+1] {
			s.gram[i][j] = float64(dot(s.scaled, s.columns[l]))
			s.gram[j][i] = s.gram[i][j]
		}
		s.gram[i][i] = s.gram[i][i]*(1+s.ridge) + 1e-12
	}
	var x [maxInUse]float64
	free := make([]int, len(chosen))
	for i, k := range chosen {
		free[i], x[i] = i, float64(w[k])
	}
	for drop := 0; len(free) > 0; {
		target, ok := s.unbounded(free, chosen, drop)
		if !ok {
			return
		}
		// Walk toward the target until a weight reaches zero, and drop that column.
		step := 1.0
		drop = -1
		for n, i := range free {
			if target[n] < 0 && x[i]/(x[i]-target[n]) < step {
				step, drop = x[i]/(x[i]-target[n]), n
			}
		}
		for n, i := range free {
			x[i] = max(0, x[i]+step*(target[n]-x[i]))
		}
		if drop < 0 {
			break
		}
		x[free[drop]] = 0
		free = slices.Delete(free, drop, drop+1)
	}
	for i, k := range chosen {
		w[k] = float32(x[i])
	}
}

// unbounded solves Gx = a over the free columns by Cholesky's method, and scales x to aᵀx = 1.
// The factor's rows before `from` are still those of the last call.
func (s *solver) unbounded(free, chosen []int, from int) (x [maxInUse]float64, ok bool) {
	for i := from; i < len(free); i++ {
		row, gram := s.factor[i][:i], &s.gram[free[i]]
		diagonal, forward := gram[free[i]], 0.0
		if chosen[free[i]] < s.shared {
			forward = 1
		}
		for j := range row {
			sum, other := gram[free[j]], s.factor[j][:j]
			for k, v := range row[:j] {
				sum -= v * other[k]
			}
			row[j] = sum * s.inverse[j]
			diagonal, forward = diagonal-row[j]*row[j], forward-row[j]*s.forward[j]
		}
		if !(diagonal > 0) {
			return x, false
		}
		s.inverse[i] = 1 / math.Sqrt(diagonal)
		s.forward[i] = forward * s.inverse[i]
	}
	var total float64 // aᵀx, which is the square of the forward solution
	for _, v := range s.forward[:len(free)] {
		total += v * v
	}
	if total == 0 {
		return x, false
	}
	for i := range free {
		x[i] = s.forward[i] / total
	}
	for i := range slices.Backward(free) {
		v := x[i] * s.inverse[i]
		x[i] = v
		for k, l := range s.factor[i][:i] {
			x[k] -= l * v
		}
	}
	return x, true
}
