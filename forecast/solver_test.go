package forecast

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const solverSamples = 800

func column(value func(i int) float64) []float32 {
	c := make([]float32, solverSamples)
	for i := range c {
		c[i] = float32(value(i))
	}
	return c
}

func noise(random *rand.Rand, size float64) []float32 {
	return column(func(int) float64 { return size * random.NormFloat64() })
}

// solved returns the weights for p, from a start that puts all weight on the first column.
func solved(p problem) []float32 {
	if p.weight == nil {
		p.weight = column(func(int) float64 { return 1 })
	}
	w := make([]float32, len(p.columns))
	w[0] = 1
	(&solver{problem: p}).solve(w, 60)
	return w
}

func TestSolverMixesIndependentErrorsByTheirPrecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	w := solved(problem{columns: [][]float32{noise(random, 1), noise(random, 2), noise(random, 2)}, shared: 3, quantile: 0.5, soft: 0.1})
	assert.InDeltaSlice(t, []float32{4.0 / 6, 1.0 / 6, 1.0 / 6}, w, 0.04)
}

func TestSolverReachesTheLossOfAGridSearch(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 2))
		common, columns := noise(random, 1), make([][]float32, 3)
		for k := range columns { // correlated, biased and with long tails
			share, bias := 2*random.Float64(), random.Float64()-0.5
			columns[k] = column(func(i int) float64 {
				return share*float64(common[i]) + bias + random.NormFloat64()*random.ExpFloat64()
			})
		}
		weight := column(func(int) float64 { return random.Float64() })
		loss := func(w ...float32) (sum float32) {
			for i := range weight {
				sum += weight[i] * abs(w[0]*columns[0][i]+w[1]*columns[1][i]+w[2]*columns[2][i])
			}
			return sum
		}
		least := float32(math.MaxFloat32)
		for a := range 51 {
			for b := range 51 - a {
				least = min(least, loss(float32(a)/50, float32(b)/50, float32(50-a-b)/50))
			}
		}
		w := solved(problem{columns: columns, shared: 3, weight: weight, quantile: 0.5, soft: 0.01})
		assert.GreaterOrEqual(t, slices.Min(w), float32(0))
		assert.InDelta(t, 1, w[0]+w[1]+w[2], 1e-5)
		assert.Less(t, loss(w...), 1.001*least, "seed %d", seed)
	}
}

func TestSolverFindsAQuantile(t *testing.T) {
	even := column(func(i int) float64 { return (float64(i) + 0.5) / solverSamples })
	minusOne := column(func(int) float64 { return -1 })
	for _, quantile := range []float32{0.5, 0.9, 0.96} {
		w := solved(problem{columns: [][]float32{even, minusOne}, shared: 1, quantile: quantile, soft: 0.001})
		assert.InDeltaSlice(t, []float32{1, quantile}, w, 0.005)
	}
}

func TestSolverGivesNoNegativeWeight(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	e := noise(random, 1)
	twice := column(func(i int) float64 { return 2 * float64(e[i]) }) // 2×e − twice would be exact
	assert.Equal(t, []float32{1, 0, 0}, solved(problem{columns: [][]float32{e, twice, e}, shared: 2, quantile: 0.5, soft: 0.1}))
}

func TestSolverFindsTheFewGoodColumnsAmongMany(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	common, columns := noise(random, 1), make([][]float32, candidates)
	for k := range columns {
		columns[k] = column(func(i int) float64 { return float64(common[i]) + 0.3*random.NormFloat64() })
	}
	good := noise(random, 0.1)
	columns[7], columns[20], columns[30] = nil, good, column(func(i int) float64 { return -3 * float64(good[i]) })
	w := solved(problem{columns: columns, shared: candidates, quantile: 0.5, soft: 0.1, ridge: 1e-4})
	assert.InDelta(t, 0.75, w[20], 0.01)
	assert.InDelta(t, 0.25, w[30], 0.01)
	assert.Zero(t, w[7])
}

func TestSolverIgnoresSamplesWithoutWeight(t *testing.T) {
	firstHalf := column(func(i int) float64 { return float64(1 - 2*i/solverSamples) })
	secondHalf := column(func(i int) float64 { return float64(2 * i / solverSamples) })
	w := solved(problem{columns: [][]float32{firstHalf, secondHalf}, shared: 2, weight: firstHalf, quantile: 0.5, soft: 0.1})
	assert.InDeltaSlice(t, []float32{0, 1}, w, 1e-4)
}

func TestSolverSurvivesColumnsThatSayNothing(t *testing.T) {
	e, zero := noise(rand.New(rand.NewPCG(5, 5)), 1), make([]float32, solverSamples)
	w := solved(problem{columns: [][]float32{e, e, zero}, shared: 2, quantile: 0.5, soft: 0.1, ridge: 0.01})
	assert.InDeltaSlice(t, []float32{0.5, 0.5, 0}, w, 1e-3, "the ridge shares the weight between twins")
	require.Equal(t, []float32{1, 0}, solved(problem{columns: [][]float32{zero, e}, shared: 2, quantile: 0.5, soft: 0.1}))
}
