package report

import (
	"html/template"
	"image/color"
	"io"
	"math"
	"time"

	"gonum.org/v1/plot/plotter"

	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
)

// HTML writes s as one page with its style and charts inline.
func (s Savings) HTML(w io.Writer) error {
	type content struct {
		Period string
		Parts  []savingsPart
		Notes  []string
	}
	return writePage(w, "savings.html", template.FuncMap{
		"tiles": savingsTiles,
		"hoursChart": func(t savings.Row) (*drawing, error) {
			return dailyChart(t.Days, blue, func(d savings.Day) float64 { return d.ReplicaHoursSaved })
		},
		"minutesChart": func(t savings.Row) (*drawing, error) {
			return dailyChart(t.Days, green, func(d savings.Day) float64 { return d.MinutesPrevented })
		},
	}, content{s.period(), s.parts(), s.notes()})
}

func savingsTiles(t savings.Row) []tile {
	change := func(alone, with float64) string { return plain(alone) + " → " + plain(with) }
	tiles := []tile{{"Replica-hours", signed(t.ReplicaHours/t.ReplicaHoursAlone - 1), change(t.ReplicaHoursAlone, t.ReplicaHours)}}
	if t.Priced > 0 {
		title := "Cost saved"
		if t.CostSaved < 0 {
			title = "Cost added"
		}
		tiles = append(tiles, tile{title, prose.Money(math.Abs(t.CostSaved)), prose.Money(t.CostAlone) + " → " + prose.Money(t.Cost)})
	}
	tiles = append(tiles, tile{"Minutes short prevented", plain(t.MinutesPrevented), change(t.MinutesShortAlone, t.MinutesShort)})
	if t.Fit.RecordedHours > 0 {
		tiles = append(tiles, tile{"Simulation error", percent(t.Fit.Miss()), "against the recorded replicas"})
	}
	return tiles
}

// dailyChart draws a bar for each day, which hangs down where the value is negative.
func dailyChart(days []savings.Day, colour color.NRGBA, value func(savings.Day) float64) (*drawing, error) {
	const day, gap = 24 * time.Hour, 2 * time.Hour
	c := newTimeCanvas(series.Missing(days[0].Start, days[len(days)-1].Start.Add(day), day), time.UTC, "")
	c.X.Tick.Marker, c.Y.Max = dayTicks(days[0].Start, days[len(days)-1].Start), 0
	for _, d := range days {
		from, to, v := unix(d.Start.Add(gap)), unix(d.Start.Add(day-gap)), value(d)
		bar := &plotter.Polygon{XYs: []plotter.XYs{{{X: from}, {X: from, Y: v}, {X: to, Y: v}, {X: to}}}, Color: colour}
		if v < 0 {
			bar.Color = orange
		}
		c.Add(bar)
	}
	if c.Y.Min *= 1.06; c.Y.Min == 0 || c.Y.Max > 0 {
		c.headroom()
	}
	return c.render(halfWidth, 140)
}
