package store

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// randomValues strings together the shapes for which the codec has a case.
func randomValues(random *rand.Rand, n int) []float64 {
	whole := random.IntN(2) == 0
	values := make([]float64, 0, n)
	for len(values) < n {
		shape, level := random.IntN(6), math.Exp(3*random.NormFloat64())
		for range min(n-len(values), 1+random.IntN(1<<random.IntN(8))) {
			v := [...]float64{nan, 0, level, level * random.Float64(), level * random.NormFloat64(), random.NormFloat64() * 1e300}[shape]
			if whole {
				v = math.Floor(math.Mod(math.Abs(v), maxWhole+1))
			}
			values = append(values, v)
		}
	}
	return values
}

func TestRound(t *testing.T) {
	for n := range maxWhole + 1 {
		require.Equal(t, float64(n), Round(float64(n)))
	}
	for _, v := range []float64{nan, math.Inf(1), math.Inf(-1)} {
		assert.True(t, math.IsNaN(Round(v)), v)
	}
	assert.False(t, math.Signbit(Round(math.Copysign(0, -1))))
	assert.Zero(t, Round(-math.SmallestNonzeroFloat64))

	random := rand.New(rand.NewPCG(1, 1))
	values := []float64{math.MaxFloat64, -math.MaxFloat64, 1e-300, 4097}
	for range 100_000 {
		values = append(values, random.NormFloat64()*math.Exp(50*random.NormFloat64()))
	}
	for _, v := range values {
		r := Round(v)
		require.LessOrEqual(t, math.Abs(r/v-1), 0.00025, v)
		require.Equal(t, r, Round(r), v)
	}
}

func requireRoundTrip(t *testing.T, offset int, codes []code) {
	t.Helper()
	var want, got row
	copy(want[offset:], codes)
	chunk := new(encoder).append([]byte("kept"), offset, codes)
	require.Equal(t, "kept", string(chunk[:4]))
	require.NoError(t, decode(got[:], chunk[4:]))
	require.Equal(t, want, got)
}

func TestChunksRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 3000 {
		offset := random.IntN(windowSteps)
		requireRoundTrip(t, offset, codesOf(randomValues(random, random.IntN(windowSteps-offset+1))))
	}
}

func TestChunkSizes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for name, c := range map[string]struct {
		value func(i int) float64
		most  float64 // bytes a sample
	}{
		"constant":           {func(int) float64 { return 12 }, 0.02},
		"a floor that moves": {func(i int) float64 { return float64(10 + i/30) }, 0.12},
		"small counts":       {func(int) float64 { return float64(random.IntN(10)) }, 0.7},
		"5% noise":           {func(int) float64 { return 100 + 5*random.NormFloat64() }, 1.3},
		"100% noise":         {func(int) float64 { return random.ExpFloat64() }, 2},
		"half zeros":         {func(int) float64 { return max(0, random.NormFloat64()) }, 1.6},
	} {
		values := make([]float64, windowSteps)
		for i := range values {
			values[i] = c.value(i)
		}
		assert.LessOrEqual(t, float64(len(new(encoder).append(nil, 0, codesOf(values))))/windowSteps, c.most, name)
	}
}

func FuzzEncode(f *testing.F) {
	random := rand.New(rand.NewPCG(4, 4))
	for i := range 8 {
		raw, err := binary.Append(nil, binary.BigEndian, randomValues(random, 40))
		require.NoError(f, err)
		f.Add(uint8(i), raw)
	}
	f.Fuzz(func(t *testing.T, offset uint8, raw []byte) {
		values := make([]float64, min(len(raw)/8, windowSteps-int(offset)))
		_, err := binary.Decode(raw, binary.BigEndian, values)
		require.NoError(t, err)
		requireRoundTrip(t, int(offset), codesOf(values))
	})
}

func FuzzDecode(f *testing.F) {
	random := rand.New(rand.NewPCG(5, 5))
	for i := range 8 {
		chunk := new(encoder).append(nil, i, codesOf(randomValues(random, 60)))
		f.Add(chunk)
		f.Add(chunk[:len(chunk)/2])
	}
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, chunk []byte) {
		var r row
		if decode(r[:], chunk) != nil {
			return
		}
		for i, c := range r {
			r[i] = codeOf(c.value())
		}
		requireRoundTrip(t, 0, r[:])
	})
}
