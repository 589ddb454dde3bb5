package forecast

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuickLogAndExpAgreeWithTheLibrary(t *testing.T) {
	assert.Zero(t, quickLog(1))
	for x := 1e-9; x <= 700; x *= 1.003 {
		require.InEpsilon(t, math.Exp(x), quickExp(x), 1e-11, x)
		require.InDelta(t, x, quickLog(math.Exp(x)), 1e-10, x)
	}
}

func TestLoadIsRoundedToSixDigits(t *testing.T) {
	for power := -90; power <= 90; power++ {
		for y, want := range map[float64]float64{1.0000004: 1, 1.2345678: 1.23457, 9.8765432: 9.87654} {
			require.InEpsilon(t, want*math.Pow10(power), roundLoad(y*math.Pow10(power)), 1e-12)
		}
	}
	assert.Equal(t, 400.0, roundLoad(400.00003))
}
