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
	Zones []zone `json:"zones,omitempty"` // none for a workload that keeps UTC

	span series.Range
}

// A zone is how a workload's clock stands to UTC from some time on.
type zone struct {
	From   int64  `json:"from"`
	Offset int    `json:"offset"`
	Name   string `json:"name"`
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

func (f frame) newChart(title string, span series.Range, step time.Duration) *chart {
	span.From = series.Align(span.From, step)
	c := &chart{Title: title, Start: span.From.Unix(), Step: int64(step.Seconds()), Now: f.Now.Unix(), span: span}
	for at := span.From; f.Zone != nil && !at.IsZero() && at.Before(span.To); _, at = at.In(f.Zone).ZoneBounds() {
		name, offset := at.In(f.Zone).Zone()
		c.Zones = append(c.Zones, zone{at.Unix(), offset, name})
	}
	return c
}

// add draws the peak in each of the chart's steps, so that no spike is averaged away. Of several
// parts, the first that has a value counts. A line with nothing to show is left out.
func (c *chart) add(l look, label string, parts ...series.Series) {
	var values []evaluate.Number
	step := time.Duration(c.Step) * time.Second
	for at := c.span.From; at.Before(c.span.To); at = at.Add(step) {
		peak := math.NaN()
		for _, s := range parts {
			if math.IsNaN(peak) && len(s.Values) > 0 {
				peak = highest(s, at, at.Add(step))
			}
		}
		values = append(values, evaluate.Number(peak))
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
