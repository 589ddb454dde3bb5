package web

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
)

// A chart is lines on one grid, which static/charts.js draws. Times are in Unix seconds.
type chart struct {
	Title string `json:"title"`
	Start int64  `json:"start"`
	Step  int64  `json:"step"`
	Now   int64  `json:"now"`
	Lines []line `json:"lines"`

	span series.Range
}

type line struct {
	Look   look              `json:"look"`
	Label  string            `json:"label"`
	Values []evaluate.Number `json:"values"`
}

// A look names a style of line in static/charts.js.
type look string

const (
	lookLoad     look = "load"
	lookExpected look = "expected"
	lookHigh     look = "high" // the band is shaded from here down to lookExpected
	lookFloor    look = "floor"
	lookPlanned  look = "planned"
	lookReady    look = "ready"
	lookMaximum  look = "maximum"
)

func newChart(title string, span series.Range, step time.Duration, now time.Time) *chart {
	span.From = series.Align(span.From, step)
	return &chart{Title: title, Start: span.From.Unix(), Step: int64(step.Seconds()), Now: now.Unix(), span: span}
}

// add draws the peak of s in each of the chart's steps, so that no spike is averaged away. A
// series with nothing to show is left out.
func (c *chart) add(l look, label string, s series.Series) {
	var values []evaluate.Number
	step := time.Duration(c.Step) * time.Second
	for at := c.span.From; at.Before(c.span.To); at = at.Add(step) {
		values = append(values, evaluate.Number(highest(s, at, at.Add(step))))
	}
	if slices.ContainsFunc(values, evaluate.Number.Known) {
		c.Lines = append(c.Lines, line{l, label, values})
	}
}

// addLimit draws a level line, unless there is nothing to hold against it.
func (c *chart) addLimit(label string, replicas int) {
	if len(c.Lines) == 0 {
		return
	}
	c.add(lookMaximum, label, series.Series{Start: c.span.From, Step: c.span.To.Sub(c.span.From), Values: []float64{float64(replicas)}})
}

// JSON is what the page hands to the script.
func (c *chart) JSON() (string, error) {
	text, err := json.Marshal(c)
	return string(text), err
}

// highest returns the highest measured sample that overlaps [from, to), or NaN if there is none.
func highest(s series.Series, from, to time.Time) float64 {
	peak := s.At(from)
	for _, v := range s.Slice(from, to).Values {
		if v > peak || math.IsNaN(peak) {
			peak = v
		}
	}
	return peak
}
