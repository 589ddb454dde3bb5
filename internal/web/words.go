package web

import (
	"fmt"
	"html/template"
	"math"
	"path"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/redact"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// words are the functions of the templates. Times are in UTC, as they are in a decision's reasons.
var words = template.FuncMap{
	"workloadPath": WorkloadPath,
	"backtestPath": BacktestPath,
	"advicePath":   func(name string) string { return pathBelow(name, "/advice") },
	"order":        order,
	"scope":        scope,
	"agree":        agree,
	"counted":      prose.Count,
	"abs":          math.Abs,
	"query":        redact.Query,
	"quoted":       shellescape.Quote,
	"viewPath":     viewPath,
	"raiseCommand": api.RaiseCommand,
	"why":          why,
	"mode":         mode,
	"sentence":     prose.Sentence,
	"figure":       figure,
	"count":        count,
	"percent":      func(n evaluate.Number) string { return prose.Percent(float64(n)) },
	"share":        prose.Percent,
	"money":        prose.Money,
	"span":         prose.Span,
	"stamp":        stamp,
	"localTime":    localTime,
	"clock":        func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"ago":          ago,
	"left":         func(now, t time.Time) string { return roughly(t.Sub(now)) + " left" },
	"label":        strings.NewReplacer("_", " ").Replace,
}

func count(n int) string { return prose.Figure(float64(n)) }

func agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

func stamp(t time.Time) string { return t.UTC().Format("Mon 2 Jan 15:04") }

// localTime writes a time by another clock, with the weekday if that differs from UTC's.
func localTime(t time.Time, zone *time.Location) string {
	local, layout := t.In(zone), "15:04 "
	if local.Weekday() != t.UTC().Weekday() {
		layout = "Mon 15:04 "
	}
	return local.Format(layout) + zoneName(local)
}

// zoneName is such as CET, or the city where a zone's short name is only an offset.
func zoneName(local time.Time) string {
	if name, _ := local.Zone(); !strings.ContainsAny(name, "+-") {
		return name
	}
	return strings.ReplaceAll(path.Base(local.Location().String()), "_", " ")
}

// ago writes an age that static/page.js keeps counting.
func ago(now, t time.Time) template.HTML {
	return template.HTML(fmt.Sprintf(`<time data-since="%d">%s</time> ago`, t.Unix(), roughly(now.Sub(t))))
}

func order(o schedule.Override) string {
	switch o.Kind {
	case schedule.Pin:
		return "Pinned at " + count(o.Replicas) + " or more"
	case schedule.Cap:
		return "Capped at " + count(o.Replicas)
	case schedule.Freeze:
		return "Falls frozen"
	}
	return "Writes paused"
}

// scope names the workloads of an override that is for many.
func scope(o schedule.Override) string {
	if o.Match == nil {
		return "all workloads"
	}
	return o.Match.String()
}

func viewPath(workload, view string) string {
	page, query, _ := strings.Cut(WorkloadPath(workload), "?")
	return page + "?" + strings.TrimPrefix(query+"&past="+view, "&")
}

func figure(v float64) string {
	if math.IsNaN(v) {
		return "–"
	}
	return prose.Figure(v)
}

func roughly(d time.Duration) string {
	unit := time.Hour
	switch {
	case d < time.Minute:
		unit = time.Second
	case d < time.Hour:
		unit = time.Minute
	case d < 10*time.Hour:
		unit = time.Hour / 10
	}
	return prose.Span(max(0, d.Round(unit)))
}

// why says in one sentence what settled a workload's floor.
func why(st *service.Status) string {
	switch {
	case !st.Decided:
		return "Its history is loading, and there is no floor yet."
	case len(st.Decision.Reasons) == 0:
		return "This is the floor that was last stored; the next cycle decides anew."
	}
	return prose.Sentence(st.Decision.Cause().String())
}

// mode is the configured mode, unless the target is being given back.
func mode(st *service.Status) string {
	if standing := st.TargetStatus.Standing.String(); standing == "released" || standing == "returning" {
		return standing
	}
	return string(st.Mode)
}
