package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/prometheus"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

var now = time.Date(2026, 3, 4, 6, 0, 0, 0, time.UTC)

// wave is 100 at midnight, 300 now and 500 at noon.
func wave(t time.Time) float64 { return 300 - 200*math.Cos(2*math.Pi*float64(t.Unix()%86400)/86400) }

func when(ok bool, t time.Time) float64 {
	if !ok {
		return math.NaN()
	}
	return wave(t)
}

type apps map[string]func(time.Time) float64

// loads holds what each query returns, by the value of the label "app".
var loads = map[string]apps{
	"load":                {"": wave},
	"avg(load)":           {"": func(time.Time) float64 { return 60 }},
	"recorded_average":    {"": func(time.Time) float64 { return 60 }},
	"sum(requests_total)": {"": func(t time.Time) float64 { return float64(t.Unix()) }},
	"requests":            {"": func(t time.Time) float64 { return float64(t.Unix()) }},
	"sum(sessions_total)": {"": wave},
	"per_minute":          {"": func(t time.Time) float64 { return 60 * wave(t) }},
	"young":               {"": func(t time.Time) float64 { return when(now.Sub(t) < 9*time.Hour, t) }},
	"stopped":             {"": func(t time.Time) float64 { return when(now.Sub(t) > 3*time.Hour, t) }},
	"sparse":              {"": func(t time.Time) float64 { return when(t.Minute()%15 == 0, t) }},
	"holes":               {"": func(t time.Time) float64 { return when(t.Day() != 1 || t.Hour()%12 != 0, t) }},
	"nan":                 {"": func(time.Time) float64 { return ingest.NotFinite }},
	"fleet": {
		"cart": wave, "shop": wave,
		"new":     func(t time.Time) float64 { return when(now.Sub(t) < time.Hour, t) },
		"pod-1":   func(t time.Time) float64 { return when(t.Day() == 3 && t.Hour() < 6, t) },
		"retired": func(t time.Time) float64 { return when(now.Sub(t) > 8*day, t) },
	},
}

// A world is a source and the targets.
type world struct {
	loads   map[string]apps
	seen    schedule.Observation
	missing error
	denied  error

	mu      sync.Mutex
	reads   map[string]int
	samples int
}

func newWorld() *world {
	return &world{loads: loads, reads: map[string]int{}, seen: schedule.Observation{Min: 2, Max: 50, Least: 1, Replicas: 6, Ready: 6}}
}

func (w *world) Read(_ context.Context, query string, from, to time.Time, step time.Duration) (result ingest.Result, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reads[query]++
	if query == "down" {
		return result, ingest.Errorf(ingest.ErrUnreachable, "connection refused")
	}
	for app, load := range w.loads[query] {
		s := series.Missing(from, to, step)
		for i := range s.Values {
			s.Values[i] = load(s.Time(i))
		}
		w.samples += len(s.Values)
		result.Series = append(result.Series, ingest.Labelled{Labels: map[string]string{"app": app}, Series: s})
	}
	return result, nil
}

func (*world) Settle(string, time.Duration) time.Duration { return 0 }
func (*world) Lint(query string, step time.Duration) ([]ingest.Advice, error) {
	return new(prometheus.Source).Lint(query, step)
}
func (w *world) Open(target.Ref, string) (schedule.Target, error)      { return w, nil }
func (w *world) Check(context.Context, target.Ref) error               { return w.denied }
func (w *world) Observe(context.Context) (schedule.Observation, error) { return w.seen, w.missing }
func (*world) Apply(context.Context, schedule.Write) error             { panic("a check must not write") }

func (w *world) check(t *testing.T, offline bool, workloads ...string) (*Report, string) {
	t.Helper()
	c, err := config.Parse("test.yaml", strings.NewReader(
		"sources: {main: {prometheus: {url: 'http://unused.invalid'}}}\nworkloads:\n- "+strings.Join(workloads, "\n- ")))
	require.NoError(t, err)
	c.Sources["main"] = config.Source{Custom: w}
	report, err := Run(t.Context(), c, Options{Now: now, Offline: offline, Targets: w})
	require.NoError(t, err)
	_, err = json.Marshal(report)
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	return report, text.String()
}

func web(signal, more string) string {
	return fmt.Sprintf("{name: web, step: 5m, history: 10d, max: 40, target: {hpa: {namespace: shop, name: web}}, signals: [{%s}] %s}", signal, more)
}

func query(text string) string { return web("capacity: 80, query: '"+text+"'", "") }

func TestASoundWorkload(t *testing.T) {
	report, text := newWorld().check(t, false, web("capacity: 80, query: holes", ", owner: shop team, guards: [{name: deploy, query: nothing}]"))
	assert.Zero(t, report.Problems+report.Warnings, text)
	for _, want := range []string{
		"owner    shop team",
		"baseline 2, min 2, max 50",
		"history  load: 9.9 days since 2026-02-22 06:00 UTC, 2 gaps of up to 1 h",
		"now      load: 296 at 05:55 UTC implies 6 replicas, against 6 running",
		"guard deploy is false",
	} {
		assert.Contains(t, text, want)
	}
}

func TestEachMistakeHasOneFindingWithItsFix(t *testing.T) {
	for name, c := range map[string]struct {
		workload string
		change   func(*world)
		severity Severity // empty for no finding
		text     string
	}{
		"a raw counter":           {query("sum(requests_total)"), nil, Problem, "use sum(rate(requests_total[5m]))"},
		"an unnamed counter":      {query("requests"), nil, Problem, "the values only rise"},
		"a gauge named _total":    {query("sum(sessions_total)"), nil, "", ""},
		"several series":          {query("fleet"), nil, Problem, `differ in "app"; sum them into one total, or set for_each`},
		"an average":              {query("avg(load)"), nil, Problem, "use sum(load)"},
		"a hidden average":        {query("recorded_average"), nil, Warning, "as an average per replica would"},
		"a count a minute":        {query("per_minute"), nil, Problem, "set `per: 1m` and `capacity_per: 1s`"},
		"that count, converted":   {web("query: per_minute, capacity: 80, per: 1m, capacity_per: 1s", ""), nil, "", ""},
		"a capacity a minute":     {web("query: load, capacity: 4800", ""), nil, Warning, "set `per: 1s` and `capacity_per: 1m`"},
		"a capacity in millis":    {web("query: load, capacity: 80000", ""), nil, Warning, "set `capacity: 80`"},
		"no match":                {query("nothing"), nil, Problem, "the query matches nothing; check the query's names"},
		"only NaN":                {query("nan"), nil, Problem, "division by zero"},
		"a source that is down":   {query("down"), nil, Problem, `source "main": unreachable`},
		"too little history":      {query("young"), nil, Problem, "too little history: 8h55m"},
		"a metric that stopped":   {query("stopped"), nil, Problem, "there is no data on the load since Wed 4 Mar 03:00 UTC"},
		"a step that is too fine": {query("sparse"), nil, Warning, "set `step: 15m`"},
		"a Grafana variable":      {query("rate(x[$__interval])"), nil, Problem, "Grafana variable"},
		"a broken guard":          {web("query: load, capacity: 80", ", guards: [{name: g, query: down}]"), nil, Problem, "guard g"},
		"a broken backlog":        {web("query: load, queue: {per_message: 12ms, max_wait: 1m, backlog: nothing}", ""), nil, Problem, "backlog of load"},
		"an overdue review":       {web("query: load, capacity: 80", ", review: 2026-01-31"), nil, Warning, "was due on 2026-01-31"},
		"a ceiling at noon":       {web("query: load, capacity: 80", ", utilization: 0.7, ceilings: [{name: db, per_replica: 20, limit: 160}]"), nil, Warning, "meets a cap at Wed 4 Mar 0"},
		"a baseline of one":       {query("load"), func(w *world) { w.seen.Min = 1 }, Warning, "1 around the clock"},
		"a missing target":        {query("load"), func(w *world) { w.missing = schedule.ErrTargetMissing }, Problem, "does not exist"},
		"no patch in shadow":      {query("load"), func(w *world) { w.denied = errors.New("needs patch") }, Warning, "needs patch"},
		"no patch to enforce":     {web("query: load, capacity: 80", ", mode: enforce"), func(w *world) { w.denied = errors.New("needs patch") }, Problem, "needs patch"},
		"another instance": {
			web("query: load, capacity: 80", ", mode: enforce"),
			func(w *world) { w.seen.Marks = &schedule.Marks{Instance: "blue", Baseline: 2, Floor: 2} }, Problem, `"blue" holds it`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			if c.change != nil {
				c.change(w)
			}
			report, text := w.check(t, false, c.workload)
			findings := report.Workloads[0].Findings
			if c.severity == "" {
				assert.Empty(t, findings)
				return
			}
			require.Len(t, findings, 1)
			assert.Equal(t, c.severity, findings[0].Severity)
			assert.Equal(t, c.severity == Problem, report.Problems == 1)
			assert.Contains(t, text, c.text)
		})
	}
}

func TestOfflineContactsNothing(t *testing.T) {
	w := newWorld()
	w.missing = schedule.ErrTargetMissing
	report, text := w.check(t, true, web("capacity: 80, query: avg(load)", ", guards: [{name: g, query: down}]"))
	assert.Empty(t, w.reads)
	assert.Equal(t, 1, report.Problems, text)
	assert.Contains(t, text, "average per replica")
}

func TestAFleetIsReadOnce(t *testing.T) {
	const fleet = "{name: '%s-$app', for_each: app, step: 5m, history: 10d, max: 40, target: {hpa: {namespace: %[1]s, name: $app}}, signals: [{query: fleet, capacity: 80}]}"
	once, twice := newWorld(), newWorld()
	report, text := once.check(t, false, fmt.Sprintf(fleet, "a"))
	require.Len(t, report.Workloads[0].Members, 3, "without the one that has been silent for a week, and the short-lived one")
	assert.Zero(t, report.Problems, text)
	assert.Contains(t, text, "a-new: signal load: there is no forecast of the load: too little history")

	twice.denied = errors.New("needs patch")
	report, text = twice.check(t, false, fmt.Sprintf(fleet, "a"), fmt.Sprintf(fleet, "shop"), strings.Replace(query("load"), "name: web}", "name: cart}", 1))
	assert.Equal(t, once.reads["fleet"], twice.reads["fleet"])
	assert.Contains(t, text, "a-cart, a-new, a-shop: target: needs patch")
	assert.Equal(t, 1, report.Problems)
	assert.Contains(t, text, `shop/cart is already the target of "web"`)
}

func TestWhatCannotBeReadOfATargetIsSaidOnce(t *testing.T) {
	for _, denied := range []error{nil, errors.New("grant list on deployments")} {
		w := newWorld()
		w.seen.Unread, w.denied = errors.New("grant list on deployments"), denied
		_, text := w.check(t, false, query("load"))
		assert.Equal(t, 1, strings.Count(text, "grant list on deployments"), text)
	}
}
