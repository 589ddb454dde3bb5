package report

import (
	"html/template"
	"io"

	"gonum.org/v1/plot/plotter"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
)

// HTML writes p as one page with its style and chart inline.
func (p Plan) HTML(w io.Writer) error {
	chart, err := p.chart()
	if err != nil {
		return err
	}
	return writePage(w, "plan.html", template.FuncMap{}, struct {
		Headline string
		Tiles    []tile
		Chart    *drawing
		Sections []planSection
		Notes    []string
	}{p.Headline(), p.tiles(), chart, p.sections(), p.notes()})
}

func (p Plan) tiles() []tile {
	t := p.Total
	first := tile{"Replica-hours", plain(t.ReplicaHours), plain(t.Bad.ReplicaHours) + " in a bad case"}
	if t.Priced > 0 {
		first = tile{"Cost", prose.Money(t.Cost), prose.Money(t.Bad.Cost) + " in a bad case"}
	}
	limit := tile{"First limit reached", "None", "even in a bad case"}
	if reached, _ := p.reached(); len(reached) > 0 {
		limit.Value, limit.Detail = date(reached[0].first()), "by "+reached[0].workload+", in a bad case"
	}
	return []tile{
		first,
		{"Peak replicas", whole(t.Peak.Replicas), whole(t.Bad.Peak.Replicas) + " in a bad case"},
		{"Replicas to commit", whole(p.Commitment.Replicas), "saves " + p.amount(p.Commitment.Saving)},
		limit,
	}
}

func (p Plan) chart() (*drawing, error) {
	expected := p.Days[plan.Expected]
	c := newTimeCanvas(expected, p.From.Location(), "replicas")
	c.between(p.Days[plan.Low], p.Days[plan.Bad], sky)
	c.trace("expected peak", expected, plotter.Line{LineStyle: stroke(blue, 1.4)})
	c.name("from the low to the bad case", "area", sky)
	committed := series.Series{Start: expected.Start, Step: expected.End().Sub(expected.Start), Values: []float64{float64(p.Commitment.Replicas)}}
	c.trace("commitment", committed, plotter.Line{LineStyle: stroke(green, 1.2, 4, 3)})
	return c.headroom().render(fullWidth, 170)
}
