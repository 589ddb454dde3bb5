package report_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/schedule"
)

var end = time.Date(2026, time.March, 30, 0, 0, 0, 0, time.UTC)

func backtest(t *testing.T, days int, change func(*evaluate.Workload)) *evaluate.Result {
	t.Helper()
	w := evaluate.Workload{
		Name: "shop", Price: 0.25, Signals: []evaluate.Signal{{Name: "load", Load: demo.Shop().Series(end.AddDate(0, 0, -days), end, 5*time.Minute)}},
		Contract: schedule.Contract{Signals: []schedule.Signal{{Capacity: 80}}, Utilization: 0.7, Quantile: 0.98, Warmup: 5 * time.Minute, Lead: 10 * time.Minute},
	}
	change(&w)
	r, err := evaluate.Run(t.Context(), w, evaluate.Options{})
	require.NoError(t, err)
	return r
}

func render(t *testing.T, format func(io.Writer, report.Report) error, results ...*evaluate.Result) string {
	t.Helper()
	var b bytes.Buffer
	require.NoError(t, format(&b, report.Report{Results: results}))
	return b.String()
}

func TestEachFormatLeadsWithTheVerdict(t *testing.T) {
	r := backtest(t, 13, func(*evaluate.Workload) {})
	r.Advice = "request 250m of CPU"

	text := render(t, report.Text, r)
	assert.True(t, strings.HasPrefix(text, "shop: Use floors"), text)
	for _, want := range []string{"Perfect foresight", "Cost", "* advised", "WAPE", "In the next 24 hours", "Right-sizing: request 250m"} {
		assert.Contains(t, text, want)
	}

	page := render(t, report.HTML, r)
	assert.Less(t, strings.Index(page, "Use floors"), strings.Index(page, "<svg"))
	assert.Contains(t, page, "Right-sizing: request 250m")
	assert.NotRegexp(t, `<script|<link|<img|src=|url\(|@import|ZgotmplZ`, page, "the page needs no script and no other file")
	charts := regexp.MustCompile(`(?s)<svg.*?</svg>`).FindAllString(page, -1)
	assert.Len(t, charts, 8)
	for _, chart := range charts {
		assert.NoError(t, xml.Unmarshal([]byte(chart), new(struct{})))
	}

	var back struct {
		Version int
		report.Report
	}
	require.NoError(t, json.Unmarshal([]byte(render(t, report.JSON, r)), &back))
	assert.Equal(t, report.Version, back.Version)
	assert.Equal(t, r.Verdict, back.Results[0].Verdict)
	assert.Equal(t, r.Scaling.Trials, back.Results[0].Scaling.Trials)
}

func TestNamesStayText(t *testing.T) {
	const name = "<script>alert(1)</script>\x1b[2J"
	r := backtest(t, 2, func(w *evaluate.Workload) {
		w.Name, w.Signals[0].Name, w.Signals[0].Load.Values[400] = name, name, math.NaN()
		w.Contract.Guards = []schedule.Guard{{Name: name}}
	})
	var page bytes.Buffer
	require.NoError(t, report.HTML(&page, report.Report{Results: []*evaluate.Result{r, r}, Failures: []report.Failure{{Name: name, Error: name}}}))
	assert.NotContains(t, page.String(), "<script")
	assert.Contains(t, page.String(), "&lt;script&gt;")
	assert.NotContains(t, render(t, report.Text, r, r), "\x1b")
}

func TestOddResultsRender(t *testing.T) {
	for name, change := range map[string]func(*evaluate.Workload){
		"no capacity": func(w *evaluate.Workload) { w.Contract = schedule.Contract{} },
		"no load": func(w *evaluate.Workload) {
			clear(w.Signals[0].Load.Values)
			w.Autoscaler.Min = new(0)
		},
		"mostly gaps": func(w *evaluate.Workload) {
			copy(w.Signals[0].Load.Values[500:], slices.Repeat([]float64{math.NaN()}, 363))
		},
		"two samples a day": func(w *evaluate.Workload) {
			w.Signals[0].Load = demo.Shop().Series(end.AddDate(0, 0, -20), end, 12*time.Hour)
		},
		"a queue": func(w *evaluate.Workload) {
			w.Contract.Signals[0].Queue = &schedule.Queue{PerMessage: 10 * time.Millisecond, MaxWait: time.Minute}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := backtest(t, 3, change)
			bare := *r
			bare.Charts = nil
			for _, format := range []func(io.Writer, report.Report) error{report.Text, report.JSON, report.HTML} {
				assert.NotRegexp(t, `NaN|\bInf\b|%!`, render(t, format, r)+render(t, format, r, &bare))
			}
		})
	}
}
