package report

import (
	"bytes"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/floorcast/floorcast/forecast/series"
)

// The colours stay apart under the common kinds of colour blindness.
var (
	ink    = color.NRGBA{0x1f, 0x29, 0x37, 0xff}
	muted  = color.NRGBA{0x6b, 0x72, 0x80, 0xff}
	faint  = color.NRGBA{0xe5, 0xe7, 0xeb, 0xff}
	silver = color.NRGBA{0xd3, 0xd8, 0xdf, 0xff}
	blue   = color.NRGBA{0x1d, 0x63, 0xd8, 0xff}
	sky    = color.NRGBA{0xbf, 0xd7, 0xfb, 0xff}
	orange = color.NRGBA{0xe0, 0x7b, 0x00, 0xff}
	red    = color.NRGBA{0xd1, 0x2b, 0x2b, 0xff}
	green  = color.NRGBA{0x0f, 0x8f, 0x6b, 0xff}
	purple = color.NRGBA{0x9b, 0x59, 0xb6, 0xff}
)

// Widths of charts. The page stretches them to fit, so these set only the proportions.
const (
	fullWidth = 720
	halfWidth = 350
)

// A drawing is a chart with its axes and its legend. All their text is HTML, so it keeps its size
// on a phone, and no text of a user's enters the SVG.
type drawing struct {
	SVG           template.HTML
	Width, Height vg.Length
	X, Y          axis
	Legend        []key
}

type axis struct {
	Label string
	Ticks []tick
}

type tick struct {
	Label   string
	Percent float64 // of the way along the axis
}

type key struct {
	Label, Colour string
	Shape         string // line, dashed, area, dot, ring or frame
}

// A canvas is a chart being put together.
type canvas struct {
	*plot.Plot
	layers []plot.Plotter
	legend []key
}

func newCanvas(xLabel, yLabel string) *canvas {
	c := &canvas{Plot: plot.New()}
	c.X.Label.Text, c.Y.Label.Text = xLabel, yLabel
	c.X.Tick.Marker, c.Y.Tick.Marker = ticks(plain), ticks(plain)
	return c
}

// Add widens the axes to take in a layer, which is drawn over the earlier ones.
func (c *canvas) Add(layer plot.Plotter) {
	c.Plot.Add(layer)
	c.layers = append(c.layers, layer)
}

// ruled adds grid lines, and starts the vertical axis at 0.
func (c *canvas) ruled() *canvas {
	grid := plotter.NewGrid()
	grid.Vertical, grid.Horizontal = stroke(faint, 0.6), stroke(faint, 0.6)
	c.Add(grid)
	c.Y.Min = 0
	return c
}

// newTimeCanvas returns a canvas whose horizontal axis covers s, by the local clock.
func newTimeCanvas(s series.Series, loc *time.Location, yLabel string) *canvas {
	c := newCanvas("", yLabel).ruled()
	c.X.Min, c.X.Max, c.X.Tick.Marker = unix(s.Start), unix(s.End()), timeTicks(s.Start.In(loc), s.End())
	return c
}

func unix(t time.Time) float64 { return float64(t.Unix()) }

// ticks returns the library's major ticks, in the given format.
func ticks(format func(float64) string) plot.Ticker {
	return plot.TickerFunc(func(from, to float64) (major []plot.Tick) {
		for _, t := range (plot.DefaultTicks{}).Ticks(from, to) {
			if !t.IsMinor() {
				major = append(major, plot.Tick{Value: t.Value, Label: format(t.Value)})
			}
		}
		return major
	})
}

// timeTicks falls on local midnights or round clock times, which the library's ticks do not.
func timeTicks(from, to time.Time) (ticks plot.ConstantTicks) {
	const day = 24 * 60
	minutes, layout := int(to.Sub(from).Minutes()), "15:04"
	every := day * (1 + minutes/(15*day))
	switch {
	case minutes <= 4*60:
		every = 30
	case minutes <= 2*day:
		every = 60 * (1 + minutes/(8*60))
	case every > day:
		layout = "2 Jan"
	default:
		layout = "Mon 2"
	}
	for at, n := from, 0; at.Before(to); n++ {
		if at = time.Date(from.Year(), from.Month(), from.Day(), 0, n*every, 0, 0, from.Location()); !at.Before(from) && at.Before(to) {
			ticks = append(ticks, plot.Tick{Value: unix(at), Label: at.Format(layout)})
		}
	}
	return ticks
}

// dayTicks names up to six days, each at its middle.
func dayTicks(first, last time.Time) (ticks plot.ConstantTicks) {
	every := 1 + int(last.Sub(first).Hours())/24/6
	for at := first; !at.After(last); at = at.AddDate(0, 0, every) {
		ticks = append(ticks, plot.Tick{Value: unix(at.Add(12 * time.Hour)), Label: at.Format("2 Jan")})
	}
	return ticks
}

func (c *canvas) name(label, shape string, colour color.NRGBA) {
	c.legend = append(c.legend, key{label, fmt.Sprintf("#%02x%02x%02x", colour.R, colour.G, colour.B), shape})
}

// runs splits s at its gaps. Each run ends with a second point for the end of its last step.
func runs(s series.Series) (all []plotter.XYs) {
	var run plotter.XYs
	for i, v := range s.Values {
		if math.IsNaN(v) {
			continue
		}
		run = append(run, plotter.XY{X: unix(s.Time(i)), Y: v})
		if i+1 == len(s.Values) || math.IsNaN(s.Values[i+1]) {
			all, run = append(all, append(run, plotter.XY{X: unix(s.Time(i + 1)), Y: v})), nil
		}
	}
	return all
}

// trace draws s in the style of line, and names it if it has any sample.
func (c *canvas) trace(label string, s series.Series, line plotter.Line) {
	all := runs(s)
	for _, line.XYs = range all {
		c.Add(new(line))
	}
	switch {
	case len(all) == 0:
	case line.FillColor != nil:
		c.name(label, "area", line.FillColor.(color.NRGBA))
	case line.Dashes != nil:
		c.name(label, "dashed", line.Color.(color.NRGBA))
	default:
		c.name(label, "line", line.Color.(color.NRGBA))
	}
}

// between fills the space between two series that have the same gaps.
func (c *canvas) between(low, high series.Series, colour color.NRGBA) {
	lows := runs(low)
	for i, outline := range runs(high) {
		for k := range lows[i] {
			outline = append(outline, lows[i][len(lows[i])-1-k])
		}
		c.Add(&plotter.Polygon{XYs: []plotter.XYs{outline}, Color: colour})
	}
}

func stroke(colour color.NRGBA, width vg.Length, dashes ...vg.Length) draw.LineStyle {
	const pixels = 1.4 // a line is not stretched with its chart
	style := draw.LineStyle{Color: colour, Width: pixels * width}
	for _, dash := range dashes {
		style.Dashes = append(style.Dashes, pixels*dash)
	}
	return style
}

func (c *canvas) dots(points plotter.XYs, colour color.NRGBA, radius vg.Length, shape draw.GlyphDrawer) {
	if len(points) > 0 {
		c.Add(&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: colour, Radius: radius, Shape: shape}})
	}
}

// headroom leaves a little space above the highest value, and gives an all-zero chart a height.
func (c *canvas) headroom() *canvas {
	if c.Y.Max *= 1.06; !(c.Y.Max > 0) {
		c.Y.Max = 1
	}
	return c
}

// settle gives a range to an axis that has none, and returns its text.
func settle(a *plot.Axis) axis {
	if !(a.Max > a.Min) {
		a.Max = a.Min + 1
	}
	text := axis{Label: a.Label.Text}
	for _, t := range a.Tick.Marker.Ticks(a.Min, a.Max) {
		text.Ticks = append(text.Ticks, tick{t.Label, math.Round(1e4*a.Norm(t.Value)) / 100})
	}
	return text
}

func (c *canvas) render(width, height vg.Length) (*drawing, error) {
	d := &drawing{Width: width, Height: height, X: settle(&c.X), Y: settle(&c.Y), Legend: c.legend}
	svg := vgsvg.New(width, height)
	for _, layer := range c.layers {
		layer.Plot(draw.New(svg), c.Plot)
	}
	var b bytes.Buffer
	if _, err := svg.WriteTo(&b); err != nil {
		return nil, err
	}
	_, element, _ := bytes.Cut(b.Bytes(), []byte("<svg"))
	d.SVG = template.HTML(`<svg role="img" aria-label="chart" preserveAspectRatio="none"` + string(element))
	return d, nil
}
