package report

import (
	"bufio"
	"embed"
	"html/template"
	"io"
	"math"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/prose"
)

var (
	//go:embed *.html
	pages embed.FS
	//go:embed report.css
	pageStyle string
)

// HTML writes r as one page with its style and charts inline. A result without charts has its verdict and tables.
func HTML(w io.Writer, r Report) error {
	return writePage(w, "report.html", template.FuncMap{
		"overview": overview, "ranking": ranking, "setting": setting, "parts": parts, "tiles": tiles,
		"objectives": objectives, "objectivesCaption": objectivesCaption, "strategies": strategies, "scores": scores, "misses": misses, "tomorrow": tomorrow, "caveats": caveats,
		"closeUpDay": func(r *evaluate.Result) string {
			return r.Charts.CloseUp.Demand.Start.Add(time.Hour).In(r.From.Location()).Format("Monday 2 January")
		},
		"closeUpChart": closeUpChart, "costRiskChart": costRiskChart, "periodChart": periodChart,
		"forecastChart": forecastChart, "horizonChart": horizonChart, "tomorrowChart": tomorrowChart,
		"loadChart":  func(r *evaluate.Result) (*drawing, error) { return weekChart(r.Charts.Load, blue) },
		"shortChart": func(r *evaluate.Result) (*drawing, error) { return weekChart(r.Charts.Short, red) },
	}, r)
}

func writePage[Content any](w io.Writer, name string, funcs template.FuncMap, content Content) error {
	funcs["style"] = func() template.CSS { return template.CSS(pageStyle) }
	page, err := template.New(name).Funcs(funcs).ParseFS(pages, name, "parts.html")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	if err := page.Execute(buffered, content); err != nil {
		return err
	}
	return buffered.Flush()
}

// A tile is one of the few figures that head a section.
type tile struct{ Title, Value, Detail string }

// tiles sums up a verdict that is in favour of floors, or sets floors against today where it is not.
func tiles(r *evaluate.Result) []tile {
	s, v := r.Scaling, r.Verdict
	if s == nil || v.Finding == evaluate.TooShort {
		return nil
	}
	today, floors := s.Trial(evaluate.Reactive).Later, s.Trial(evaluate.Floors).Later
	change := func(o evaluate.Outcome) string { return plain(today.MinutesShort) + " → " + plain(o.MinutesShort) }
	all := []tile{{"Minutes short, floors added", change(floors), "for " + against(floors, today) + " replica-hours"}}
	if s.Price > 0 {
		all[0].Detail += ", costing " + prose.Money((floors.Cost-today.Cost)*v.HoursToday/max(today.ReplicaHours, 1e-9)) + " in 30 days"
	}
	if v.Advised == evaluate.Reactive || v.Advised == evaluate.Floors {
		return append(all, tile{unserved(s) + ", floors added", percent(today.Unserved) + " → " + percent(floors.Unserved), "with the autoscaler unchanged"})
	}
	advised, title := s.Trial(v.Advised).Later, "Cost, floors and retuning"
	if !v.Finding.Helps() {
		title = "Cost, retuning alone"
	}
	verb, amount := "saves", plain(math.Abs(v.HoursSaved))+" replica-hours"
	if v.HoursSaved < 0 {
		verb = "adds"
	}
	if s.Price > 0 {
		amount = prose.Money(math.Abs(v.MoneySaved)) + " (" + amount + ")"
	}
	all = append(all,
		tile{title, signed(-v.Saving), verb + " " + amount + " in 30 days"},
		tile{"Minutes short, tuned", change(advised), "in the last " + prose.Span(r.To.Sub(s.Split))})
	if v.Finding.Helps() {
		all = append(all, tile{"Minutes short if floorcast stops", change(s.Trial(evaluate.Stopped).Later), "at the tuned settings"})
	}
	return all
}
