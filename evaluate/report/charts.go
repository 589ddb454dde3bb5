package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

func forecastChart(r *evaluate.Result, signal int) (*drawing, error) {
	band := r.Charts.Forecasts[signal]
	c := newTimeCanvas(band.Load, r.From.Location(), "load")
	c.between(band.Low, band.High, sky)
	c.name("p10 to p99", "area", sky)
	c.trace("median forecast", band.Median, plotter.Line{LineStyle: stroke(blue, 0.8)})
	c.trace("load", band.Load, plotter.Line{LineStyle: stroke(ink, 0.6)})
	return c.headroom().render(fullWidth, 190)
}

// replicasCanvas draws demand and replicas, with a row of marks above for each strategy's shortages.
func replicasCanvas(t evaluate.Timeline, loc *time.Location, bold bool) *canvas {
	c := newTimeCanvas(t.Demand, loc, "replicas")
	line := func(colour color.NRGBA) plotter.Line {
		if bold {
			return plotter.Line{LineStyle: stroke(colour, 1.5), StepStyle: plotter.PostStep}
		}
		return plotter.Line{LineStyle: stroke(colour, 0.8)}
	}
	demand, floor := line(ink), line(ink)
	demand.LineStyle, demand.FillColor, floor.LineStyle = draw.LineStyle{}, silver, stroke(ink, 0.6, 2, 1.5)
	c.trace("demand", t.Demand, demand)
	c.trace("real replicas", t.Real, line(green))
	c.trace("ready, as today", t.Reactive.Ready, line(orange))
	c.trace("ready, floorcast added", t.Floors.Ready, line(blue))
	c.trace("floor", t.Floor, floor)
	top := max(c.Y.Max, 1)
	for _, row := range []struct {
		label  string
		short  series.Series
		colour color.NRGBA
		height float64
	}{{"short, as today", t.Reactive.Short, red, 1.14}, {"short, floorcast added", t.Floors.Short, purple, 1.07}} {
		var marks plotter.XYs
		for i, short := range row.short.Values {
			if short == 1 {
				marks = append(marks, plotter.XY{X: unix(row.short.Time(i).Add(row.short.Step / 2)), Y: top * row.height})
			}
		}
		c.dots(marks, row.colour, 2, draw.BoxGlyph{})
		c.name(row.label, "dot", row.colour)
	}
	return c.headroom()
}

func periodChart(r *evaluate.Result) (*drawing, error) {
	c := replicasCanvas(r.Charts.Period, r.From.Location(), false)
	split := unix(r.Scaling.Split)
	c.Add(&plotter.Line{XYs: plotter.XYs{{X: split}, {X: split, Y: c.Y.Max}}, LineStyle: stroke(muted, 0.8)})
	return c.render(fullWidth, 210)
}

// closeUpChart returns nil if today's autoscaler was never short.
func closeUpChart(r *evaluate.Result) (*drawing, error) {
	if len(r.Charts.CloseUp.Demand.Values) == 0 {
		return nil, nil
	}
	return replicasCanvas(r.Charts.CloseUp, r.From.Location(), true).render(halfWidth, 215)
}

// A rootScale spreads out the low values, which is where strategies are told apart, and still has a 0.
type rootScale struct{}

func (rootScale) Normalize(_, top, v float64) float64 { return math.Sqrt(max(0, v) / top) }

func costRiskChart(r *evaluate.Result) (*drawing, error) {
	s := r.Scaling
	today := s.Trial(evaluate.Reactive).Later
	at := func(hours, minutes float64) plotter.XY {
		return plotter.XY{X: hours / max(today.ReplicaHours, 1e-9), Y: minutes}
	}
	c := newCanvas("replica-hours, against today's", "minutes short").ruled()
	colours := map[evaluate.Strategy]color.NRGBA{
		evaluate.FixedFleet: muted, evaluate.Retuned: orange, evaluate.FixedMinimum: red,
		evaluate.Cron: purple, evaluate.Tuned: blue, evaluate.Foresight: green,
	}
	for _, curve := range s.Curves {
		var points plotter.XYs
		for _, p := range curve.Points {
			points = append(points, at(p.ReplicaHours, p.MinutesShort))
		}
		if curve.Strategy == evaluate.Floors {
			c.Add(&plotter.Line{XYs: points, LineStyle: stroke(blue, 0.8, 2, 1.5)})
			continue
		}
		c.Add(&plotter.Line{XYs: points, LineStyle: stroke(colours[curve.Strategy], 1.3)})
		c.name(strategyNames[curve.Strategy], "line", colours[curve.Strategy])
	}
	for _, t := range s.Trials {
		if colour, ok := colours[t.Strategy]; ok {
			p := at(t.Later.ReplicaHours, t.Later.MinutesShort)
			c.dots(plotter.XYs{p}, colour, 2.8, draw.CircleGlyph{})
		}
	}
	c.dots(plotter.XYs{at(today.ReplicaHours, today.MinutesShort)}, ink, 4.5, draw.RingGlyph{})
	c.name(strategyNames[evaluate.Reactive], "ring", ink)
	added := s.Trial(evaluate.Floors).Later
	c.dots(plotter.XYs{at(added.ReplicaHours, added.MinutesShort)}, blue, 4.5, draw.RingGlyph{})
	c.name(strategyNames[evaluate.Floors], "ring", blue)
	advised := today
	if r.Verdict.Changes() {
		advised = s.Trial(r.Verdict.Advised).Later
		c.dots(plotter.XYs{at(advised.ReplicaHours, advised.MinutesShort)}, ink, 7, draw.SquareGlyph{})
		c.name("advised", "frame", ink)
	}

	// The far ends of the curves would squeeze what matters into a corner.
	c.X.Min = 0.95 * min(1, at(min(s.Trial(evaluate.Foresight).Later.ReplicaHours, advised.ReplicaHours), 0).X)
	c.X.Max = 1.1 * max(1.3, at(max(added.ReplicaHours, advised.ReplicaHours), 0).X, min(2.5, at(s.Trial(evaluate.FixedFleet).Later.ReplicaHours, 0).X))
	c.Y.Max = max(30, 4*today.MinutesShort, 1.2*s.Trial(evaluate.Tuned).Later.MinutesShort, 1.2*advised.MinutesShort)
	var shares plot.ConstantTicks // at quarters or halves, so that today's 100% has one
	for every, v := math.Exp2(math.Ceil(math.Log2(c.X.Max/10))), 0.0; v < c.X.Max; v += every {
		if v >= c.X.Min {
			shares = append(shares, plot.Tick{Value: v, Label: percent(v)})
		}
	}
	c.X.Tick.Marker, c.Y.Scale = shares, rootScale{}
	marks := plot.ConstantTicks{{Label: "0"}}
	for decade := 1.0; decade < c.Y.Max; decade *= 10 {
		for _, v := range []float64{decade, 3 * decade} {
			if v > c.Y.Max/80 && v <= c.Y.Max {
				marks = append(marks, plot.Tick{Value: v, Label: plain(v)})
			}
		}
	}
	c.Y.Tick.Marker = marks
	return c.render(halfWidth, 215)
}

func horizonChart(signal evaluate.SignalResult) (*drawing, error) {
	c := newCanvas("how far ahead", "error (WAPE)").ruled()
	var horizons []string
	lines := map[forecast.Model]plotter.XYs{}
	for _, s := range signal.Scores {
		if !slices.Contains(horizons, horizon(s)) {
			horizons = append(horizons, horizon(s))
		}
		if s.WAPE.Known() {
			lines[s.Model] = append(lines[s.Model], plotter.XY{X: float64(slices.Index(horizons, horizon(s))), Y: float64(s.WAPE)})
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	for i, model := range append(forecast.Models(), evaluate.OutsideModel, evaluate.FileModel) {
		if points := lines[model]; points != nil {
			colours := []color.NRGBA{blue, green, purple, orange, red, muted, ink}
			colour := colours[i%len(colours)]
			c.Add(&plotter.Line{XYs: points, LineStyle: stroke(colour, 1.3)})
			c.dots(points, colour, 2.5, draw.CircleGlyph{})
			c.name(string(model), "line", colour)
		}
	}
	var marks plot.ConstantTicks
	for i, label := range horizons {
		marks = append(marks, plot.Tick{Value: float64(i), Label: label})
	}
	c.X.Min, c.X.Max, c.X.Tick.Marker, c.Y.Tick.Marker = -0.3, float64(len(horizons))-0.7, marks, ticks(percent)
	return c.headroom().render(halfWidth, 150)
}

// tomorrowChart returns nil if there is no outlook. The maximum is drawn if it is in sight.
func tomorrowChart(r *evaluate.Result) (*drawing, error) {
	floors := r.Charts.Tomorrow
	if len(floors.Values) == 0 {
		return nil, nil
	}
	c := newTimeCanvas(floors, r.From.Location(), "replicas")
	c.trace("floor", floors, plotter.Line{LineStyle: stroke(blue, 1), FillColor: sky, StepStyle: plotter.PostStep})
	if limit := float64(r.Scaling.Max); limit > 0 && limit <= 3*c.Y.Max {
		c.trace("maximum", series.Series{Start: floors.Start, Step: floors.End().Sub(floors.Start), Values: []float64{limit}},
			plotter.Line{LineStyle: stroke(red, 1, 4, 2)})
	}
	return c.headroom().render(fullWidth, 130)
}

// weekCells lays a week out for a heat map, with Monday at the top.
type weekCells evaluate.WeekGrid

func weekday(row int) time.Weekday { return time.Weekday((7 - row) % 7) }

func (*weekCells) Dims() (columns, rows int) { return 24, 7 }
func (*weekCells) X(hour int) float64        { return float64(hour) + 0.5 }
func (*weekCells) Y(row int) float64         { return float64(row) }
func (w *weekCells) Z(hour, row int) float64 { return float64(w[weekday(row)][hour]) }

// A tint is a palette from nearly white to one colour.
type tint color.NRGBA

func (t tint) Colors() []color.Color {
	colours := make([]color.Color, 32)
	for i := range colours {
		mix := func(c uint8) uint8 { return uint8(246 + (int(c)-246)*i/(len(colours)-1)) }
		colours[i] = color.NRGBA{mix(t.R), mix(t.G), mix(t.B), 0xff}
	}
	return colours
}

func weekChart(grid evaluate.WeekGrid, colour color.NRGBA) (*drawing, error) {
	c := newCanvas("", "")
	heat := plotter.NewHeatMap(new(weekCells(grid)), tint(colour))
	c.name("0", "area", tint(colour).Colors()[0].(color.NRGBA))
	if heat.Min = 0; heat.Max > 0 {
		c.name(plain(heat.Max), "area", colour)
	} else {
		heat.Max = 1
	}
	c.Add(heat)
	var hours, days plot.ConstantTicks
	for hour := 0; hour < 24; hour += 3 {
		hours = append(hours, plot.Tick{Value: float64(hour), Label: fmt.Sprintf("%02d:00", hour)})
	}
	for row := range 7 {
		days = append(days, plot.Tick{Value: float64(row), Label: weekday(row).String()[:3]})
	}
	c.X.Tick.Marker, c.Y.Tick.Marker = hours, days
	return c.render(halfWidth, 125)
}
