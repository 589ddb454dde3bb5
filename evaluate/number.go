package evaluate

import (
	"encoding/json"
	"math"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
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

var english = message.NewPrinter(language.English)

// Figure writes a quantity for people, to three digits or to the unit: 0.0123, 45.6, 7,890.
func Figure(v float64) string {
	switch size := math.Abs(v); {
	case !Number(v).Known():
		return "n/a"
	case size >= 1e12 || size < 1e-4 && v != 0:
		return english.Sprintf("%.3g", v)
	case size >= 100:
		return english.Sprint(number.Decimal(v, number.MaxFractionDigits(0)))
	}
	return english.Sprint(number.Decimal(v, number.Precision(3), number.MaxFractionDigits(8)))
}

// Percent writes a share for people: 0.012%, 4.5%, 67%, 99.2%.
func Percent(share float64) string {
	switch size := math.Abs(share); {
	case !Number(share).Known():
		return "n/a"
	case share > 0 && share < 1e-5:
		return "<0.001%"
	case size >= 0.095:
		return english.Sprint(number.Percent(share, number.MaxFractionDigits(1)))
	}
	return english.Sprint(number.Decimal(100*share, number.Precision(2), number.MaxFractionDigits(8))) + "%"
}

// Span writes a duration for people: 45 s, 10 min, 6 h, 3.5 days.
func Span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return Figure(d.Seconds()) + " s"
	case d < time.Hour:
		return Figure(d.Minutes()) + " min"
	case d < 2*day:
		return Figure(d.Hours()) + " h"
	}
	return Figure(math.Round(d.Hours()/2.4)/10) + " days"
}
