package evaluate

import (
	"math"

	"github.com/floorcast/floorcast/evaluate/simulate"
)

// Errors adds up the errors of a median forecast. Whatever shows a WAPE or a bias takes it from here.
type Errors struct {
	Points                 int
	load, signed, absolute float64
}

// Add counts one sample, and what was forecast of it.
func (e *Errors) Add(load, forecast float64) {
	e.Points++
	e.load += load
	e.signed += forecast - load
	e.absolute += math.Abs(forecast - load)
}

// WAPE returns Σ|forecast − load| / Σ load.
func (e Errors) WAPE() Number { return ratio(e.absolute, e.load) }

// Bias returns Σ(forecast − load) / Σ load.
func (e Errors) Bias() Number { return ratio(e.signed, e.load) }

// Within reports whether load is at or below a bound, but for rounding.
func Within(load, bound float64) bool { return load <= bound*(1+simulate.Slack) }
