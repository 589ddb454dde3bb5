package web

import (
	"encoding/json"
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
		_, offset := at.In(f.Zone).Zone()
		c.Zones = append(c.Zones, zone{at.Unix(), offset, zoneName(at.In(f.Zone))})
	}
	return c
}

// add draws the peak in each of the chart's steps, so that no spike is averaged away. Of several
// parts, the last that has a value counts. A line with nothing to show is left out.
func (c *chart) add(l look, label string, parts ...series.Series) {
	step := time.Duration(c.Step) * time.Second
	peaks := series.Missing(c.span.From, c.span.To, step)
	for _, s := range parts {
		peaks.Fill(s.Peaks(c.span, step))
	}
	values := make([]evaluate.Number, len(peaks.Values))
	for i, v := range peaks.Values {
		values[i] = evaluate.Number(v)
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
