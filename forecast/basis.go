package forecast

import (
	"fmt"
	"strings"
	"time"
)

// Skill compares recent forecasts with two simple ones. Errors are mean absolute errors about
// 10 minutes ahead, over the last day or two, in the units of the load.
type Skill struct {
	Error      float64 `json:"error"`
	NaiveError float64 `json:"naive_error"` // of seasonal naive: the load a week earlier, else a day
	FlatError  float64 `json:"flat_error"`  // of always forecasting Steady
	Steady     float64 `json:"steady"`      // the median of the last days' load
	SteadyHigh float64 `json:"steady_high"` // its 98th percentile
	Known      bool    `json:"known"`       // false until enough forecasts have been scored
}

// String compares the error with seasonal naive's.
func (s Skill) String() string {
	switch {
	case !s.Known:
		return "recent error is not known yet"
	case s.NaiveError <= 1e-4*s.SteadyHigh:
		return fmt.Sprintf("recent error is %.3g, and seasonal naive has none", s.Error)
	}
	return fmt.Sprintf("recent error is %.3g, %.0f%% of seasonal naive's %.3g", s.Error, 100*s.Error/s.NaiveError, s.NaiveError)
}

// A Basis says what forecasts rest on.
type Basis struct {
	Model    Model     `json:"model"`
	FittedAt time.Time `json:"fitted_at"`
	Days     float64   `json:"days"`    // of measured history
	Seasons  []string  `json:"seasons"` // such as "day", "week" and "15m"
	Near     []Part    `json:"near"`    // the profiles 10 minutes ahead, heaviest first
	Far      []Part    `json:"far"`     // and a day ahead
}

// A Part is a profile and its share of a forecast.
type Part struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
}

// String describes b in a sentence or three.
func (b Basis) String() string {
	if b.Model == "" {
		return "no fit yet"
	}
	text := fmt.Sprintf("%s on %.1f days of history; seasons: %s", b.Model, b.Days, strings.Join(b.Seasons, ", "))
	if len(b.Near) > 0 {
		text += fmt.Sprintf("; 10 minutes ahead: %s; a day ahead: %s", heaviest(b.Near), heaviest(b.Far))
	}
	return text
}

func heaviest(parts []Part) string {
	var names []string
	for _, p := range parts[:min(3, len(parts))] {
		names = append(names, fmt.Sprintf("%.0f%% %s", 100*p.Weight, p.Name))
	}
	return strings.Join(names, ", ")
}

// Skill returns the recent errors. It takes constant time.
func (t *Tracker) Skill() Skill {
	if t.fit == nil {
		return Skill{}
	}
	return t.fit.skill()
}

// Basis returns what forecasts rest on, or the zero Basis while there is no fit.
func (t *Tracker) Basis() Basis {
	if t.fit == nil {
		return Basis{}
	}
	return t.fit.basis()
}
