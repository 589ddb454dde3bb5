package series_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
)

func TestRankAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		values, levels := make([]float64, 1+random.IntN(40)), 1+random.IntN(50)
		for i := range values {
			values[i] = float64(random.IntN(levels))
		}
		for k, want := range slices.Sorted(slices.Values(values)) {
			require.InDelta(t, want, series.Rank(slices.Clone(values), k), 0, values)
		}
	}
}
