package store

import "math"

// A code is a stored sample: the sign, the exponent and the first 11 fraction bits of a float64,
// plus one. Codes of positive values rise with the value, by about 0.03% each.
type code uint32

const (
	droppedBits = 41

	gap      code = 0
	zero     code = 1
	one      code = 0x3ff<<11 + 1
	infinite code = 0x7ff<<11 + 1
	maxCode  code = 1 << 23

	// maxWhole is the count up to which every whole number has a code of its own.
	maxWhole = 4096
)

// Round returns v as the store keeps it: with 12 significant bits, which is within 0.025% of v and
// exact for whole numbers up to 4,096. Infinities become NaN. Load that is learned without passing
// through the store must be rounded too, so that a restart makes the same forecast.
func Round(v float64) float64 { return codeOf(v).value() }

func codeOf(v float64) code {
	switch {
	case v == 0:
		return zero
	case !(math.Abs(v) <= math.MaxFloat64):
		return gap
	}
	const sign = 1 << 22
	c := code((math.Float64bits(v) + 1<<(droppedBits-1)) >> droppedBits)
	switch c &^ sign {
	case 0:
		return zero
	case infinite - 1:
		return c // the largest finite value, where rounding up would overflow
	}
	return c + 1
}

// encodeValues fills codes from values, and reports whether any is not a gap.
func encodeValues(codes []code, values []float64) (measured bool) {
	all := gap
	for i, v := range values[:len(codes)] {
		c := code((math.Float64bits(v)+1<<(droppedBits-1))>>droppedBits) + 1
		if c <= zero || c >= infinite { // it is not an ordinary positive number
			c = codeOf(v)
		}
		codes[i], all = c, all|c
	}
	return all != gap
}

func (c code) value() float64 {
	if c == gap {
		return math.NaN()
	}
	return math.Float64frombits(uint64(c-1) << droppedBits)
}
