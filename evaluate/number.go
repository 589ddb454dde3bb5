package evaluate

import (
	"encoding/json"
	"math"
)

// A Number is a figure that may be undefined, such as an error as a share of no load.
// It is then NaN, and null in JSON.
type Number float64

// Known reports whether n is defined.
func (n Number) Known() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON writes an undefined number as null.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Known() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// UnmarshalJSON reads null as an undefined number.
func (n *Number) UnmarshalJSON(text []byte) error {
	*n = Number(math.NaN())
	return json.Unmarshal(text, (*float64)(n))
}

// ratio returns a / b. No error of no load is 0, and some error of no load is undefined.
func ratio(a, b float64) Number {
	if a == 0 && b == 0 {
		return 0
	}
	return Number(a / b)
}

// share returns part / whole, and 0 of nothing.
func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
