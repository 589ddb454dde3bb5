package web

import (
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// words are the functions of the templates. Times are in UTC, as they are in a decision's reasons.
var words = template.FuncMap{
	"workloadPath": WorkloadPath,
	"backtestPath": BacktestPath,
	"viewPath":     viewPath,
	"raiseCommand": api.RaiseCommand,
	"why":          why,
	"budget":       budget,
	"mode":         mode,
	"sentence":     prose.Sentence,
	"figure":       figure,
	"count":        func(n int) string { return prose.Figure(float64(n)) },
	"percent":      func(n evaluate.Number) string { return prose.Percent(float64(n)) },
	"share":        prose.Percent,
	"span":         prose.Span,
	"stamp":        func(t time.Time) string { return t.UTC().Format("Mon 2 Jan 15:04") },
	"clock":        func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"ago":          func(now, t time.Time) string { return roughly(now.Sub(t)) + " ago" },
	"left":         func(now, t time.Time) string { return roughly(t.Sub(now)) + " left" },
	"label":        strings.NewReplacer("_", " ").Replace,
}

func budget(t schedule.Tuning) string {
	switch left := t.Budget.Left(); {
	case !t.Tuned():
		return "not tuned yet"
	case left < 0:
		return "budget overspent"
	default:
		return fmt.Sprintf("%.0f%% of budget left", 100*left)
	}
}

func viewPath(workload, view string) string {
	path, query, _ := strings.Cut(WorkloadPath(workload), "?")
	return path + "?" + strings.TrimPrefix(query+"&past="+view, "&")
}

func figure(v float64) string {
	if math.IsNaN(v) {
		return "–"
	}
	return prose.Figure(v)
}

func roughly(d time.Duration) string {
	if d < time.Minute {
		return prose.Span(max(0, d.Round(time.Second)))
	}
	return prose.Span(d.Round(time.Minute))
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
