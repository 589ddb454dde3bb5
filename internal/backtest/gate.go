package backtest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/prose"
)

// A Gate is a condition on which a backtest fails: a finding such as no-use, or a measure
// against a limit, such as wape>15%.
type Gate struct {
	text    string
	finding evaluate.Finding
	measure string
	above   bool
	limit   float64
}

// measures give the values that a gate checks. They give none where the backtest has none.
var measures = map[string]func(*evaluate.Result) []evaluate.Number{
	"wape":     ofScores(func(s evaluate.Score) evaluate.Number { return s.WAPE }),
	"mase":     ofScores(func(s evaluate.Score) evaluate.Number { return s.MASE }),
	"coverage": ofScores(func(s evaluate.Score) evaluate.Number { return s.Cover99 }),
	"short":    ofFloors(func(floors, _ evaluate.Outcome) float64 { return floors.Short }),
	"unserved": ofFloors(func(floors, _ evaluate.Outcome) float64 { return floors.Unserved }),
	"extra-cost": ofFloors(func(floors, alone evaluate.Outcome) float64 {
		return floors.ReplicaHours/alone.ReplicaHours - 1
	}),
	"saving": func(r *evaluate.Result) []evaluate.Number {
		switch r.Verdict.Finding {
		case evaluate.Cheaper:
			return []evaluate.Number{evaluate.Number(r.Verdict.Saving)}
		case evaluate.Safer, evaluate.NoUse:
			return []evaluate.Number{0}
		}
		return nil
	},
}

// ofScores takes each signal's own model at the shortest horizon, which is the first score.
func ofScores(value func(evaluate.Score) evaluate.Number) func(*evaluate.Result) []evaluate.Number {
	return func(r *evaluate.Result) (values []evaluate.Number) {
		for _, s := range r.Signals {
			if len(s.Scores) == 0 {
				return nil
			}
			values = append(values, value(s.Scores[0]))
		}
		return values
	}
}

func ofFloors(value func(floors, alone evaluate.Outcome) float64) func(*evaluate.Result) []evaluate.Number {
	return func(r *evaluate.Result) []evaluate.Number {
		if r.Scaling == nil {
			return nil
		}
		return []evaluate.Number{evaluate.Number(value(r.Scaling.Trial(evaluate.Floors).Later, r.Scaling.Trial(evaluate.Reactive).Later))}
	}
}

// ParseGate reads a condition.
func ParseGate(text string) (Gate, error) {
	g := Gate{text: strings.ReplaceAll(text, " ", "")}
	if f := evaluate.Finding(g.text); f == evaluate.NoUse || f == evaluate.TooShort {
		g.finding = f
		return g, nil
	}
	i := strings.IndexAny(g.text, "<>")
	if i < 0 || measures[g.text[:i]] == nil {
		return g, fmt.Errorf("%q is not no-use, too-short, or one of %v with < or > and a limit, such as 'wape>15%%'", text, slices.Sorted(maps.Keys(measures)))
	}
	number, percent := strings.CutSuffix(g.text[i+1:], "%")
	limit, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(limit) || math.IsInf(limit, 0) {
		return g, fmt.Errorf("the limit in %q is not a number, such as 0.15 or 15%%", text)
	}
	if percent {
		limit /= 100
	}
	g.measure, g.above, g.limit = g.text[:i], g.text[i] == '>', limit
	return g, nil
}

// Check returns an error if r meets the condition, or lacks what the condition is about:
// a gate never passes for want of a figure.
func (g Gate) Check(r *evaluate.Result) error {
	lacking := fmt.Errorf("%s cannot be checked: %s", g.text, r.Verdict.Headline)
	switch {
	case g.finding == r.Verdict.Finding:
		return fmt.Errorf("%s: %s", g.text, r.Verdict.Headline)
	case g.finding != "" && !r.Verdict.Finding.Helps() && r.Verdict.Finding != evaluate.NoUse:
		return lacking
	case g.finding != "":
		return nil
	}
	values := measures[g.measure](r)
	if len(values) == 0 {
		return lacking
	}
	for _, v := range values {
		if !v.Known() || g.above && float64(v) > g.limit || !g.above && float64(v) < g.limit {
			return fmt.Errorf("%s: it is %s", g.text, prose.Figure(float64(v)))
		}
	}
	return nil
}
