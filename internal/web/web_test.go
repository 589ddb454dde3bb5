package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/web"
	"github.com/floorcast/floorcast/schedule"
)

func TestTheFleetListsWhatNeedsAttentionFirst(t *testing.T) {
	r := newRig(t, sample).run(2 * time.Hour)
	p := r.get("/")
	assert.Equal(t, []string{"down", "capped", "blog", hostile, "shop"}, p.rows())
	assert.Contains(t, p.text(), "2 of 5 need attention")
	assert.Contains(t, p.text(), "ok enforce 1,000 15 15")
	assert.Contains(t, p.text(), "should peak at 1,000")
	assert.Contains(t, p.text(), "connection refused", "the cause stands beside its effect")

	for query, want := range map[string][]string{
		"q=SHOP": {"shop"}, "q=failing": {"down"}, "q=refused+SERVER": {"down"}, "owner=Editors": {"blog"}, "q=editors": {"blog"}, "q=enforce+web/": {"capped", "shop"}, "q=source_failing": {"down"},
		"health=warning": {"capped"}, "health=ok&q=enforce": {"shop"}, "q=nothing": nil,
	} {
		assert.Equal(t, want, r.get("/?"+query).rows(), query)
	}
}

func TestPagingReachesEveryWorkloadOnce(t *testing.T) {
	r := newRig(t, fleetOf(120)).run(0)
	var seen, want []string
	for next := []string{"/?q=app"}; len(next) > 0; {
		p := r.get(next[0])
		seen, next = append(seen, p.rows()...), p.all(`rel="next" href="([^"]*)"`)
	}
	for n := range 120 {
		want = append(want, fmt.Sprintf("app-%05d", n))
	}
	assert.Equal(t, want, seen)
	assert.Equal(t, want[100:], r.get("/?page=99999999999999999999").rows())
	assert.Equal(t, want[:50], r.get("/?page=-1").rows())
}

func TestTheAuditTrailIsPagedWithinOneCycleToo(t *testing.T) {
	r := newRig(t, fleetOf(130)).run(time.Hour)
	entries, err := r.Audit("", store.AuditQuery{Limit: 1000})
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(entries), 260, "two cycles that each fill more than a page")
	var seen, want []string
	for _, e := range entries {
		want = append(want, e.Workload)
	}
	for next := []string{"/audit"}; len(next) > 0; {
		p := r.get(next[0])
		names := p.all(`href="/workloads/([^"]*)"`)
		assert.LessOrEqual(t, len(names), 100)
		seen, next = append(seen, names...), p.all(`rel="next" href="([^"]*)"`)
	}
	assert.Equal(t, want, seen)
}

func TestAWorkloadExplainsItselfAndKeepsScore(t *testing.T) {
	r := newRig(t, sample).run(2 * time.Hour)
	blog := r.get("/workloads/blog")
	assert.Contains(t, blog.text(), "Why the floor is 15")
	assert.Contains(t, blog.text(), "1,000 ÷ (100 a replica × 70%) = 14.29")
	assert.Contains(t, blog.text(), "Short of replicas 10 min")
	assert.Contains(t, blog.text(), "Floors would have covered 10 min")
	assert.Contains(t, blog.text(), "Forecasts scored 11")
	assert.Equal(t, []string{"Load", "Forecast", "Bad case (p98)", "Floor", "Planned floor", "Ready", "Maximum", "Happened", "Forecast", "Bad case (p98)"},
		blog.all(`label&#34;:&#34;([^&]*)`))

	assert.Contains(t, r.get("/workloads/shop").text(), "Shortages Short of replicas never")
	assert.Contains(t, r.get("/workloads/capped").text(), "kubectl patch hpa capped")
	assert.Contains(t, r.get(web.WorkloadPath(hostile)).text(), "no target gives a count of ready replicas")
	assert.Contains(t, r.get("/workloads/down").text(), "connection refused <i>by the server</i>")
	assert.Contains(t, r.get("/workloads/shop?past=7d").text(), "The last 7 days and the next 24 h")
}

func TestPagesBeforeTheFirstCycle(t *testing.T) {
	r := newRig(t, sample)
	assert.Contains(t, r.get("/").text(), "Starting: 5 of 5 still loading")
	assert.Contains(t, r.get("/workloads/shop").text(), "there is no floor yet")
	assert.Contains(t, r.get("/audit").text(), "No entries")
	assert.Contains(t, newRig(t, fleetOf(1)).get("/").text(), "Loading the workloads")
}

func TestAStalledCycleIsNotShownAsHealthy(t *testing.T) {
	r := newRig(t, fleetOf(2)).run(0)
	r.now.Store(new(r.Now().Add(15 * time.Minute)))
	assert.Contains(t, r.get("/").text(), "Nothing needs attention")
	r.now.Store(new(r.Now().Add(time.Minute)))
	assert.Contains(t, r.get("/").text(), "Something needs attention")
	assert.Contains(t, r.get("/workloads/app-00001").text(), "The last decision was 16 min ago")
}

func TestAnyNameHasAPageAndAReportAndStaysText(t *testing.T) {
	names, workloads := []string{hostile, "ns/backtest", "..", "/", "a//b/", "-", "größe 100%"}, ""
	for _, name := range names {
		workloads += fmt.Sprintf("\n  - {name: %q, signals: [{query: daily, capacity: 100}], step: 10m, history: 3d}", name)
	}
	r := newRig(t, workloads).run(0)
	for _, name := range names {
		p := r.get(web.WorkloadPath(name))
		assert.Equal(t, []string{name + " · floorcast"}, p.all(`<title>([^<]*)`))
		assert.NotContains(t, p.html, "<script>alert")
		assert.NotContains(t, p.header.Get("Content-Security-Policy"), "unsafe")
		assert.Contains(t, r.get(p.all(`href="([^"]*past=6h)"`)[0]).text(), name+" ok shadow")
	}
	for _, name := range names[:3] {
		p := r.get(web.BacktestPath(name))
		assert.Equal(t, []string{"floorcast backtest: " + name}, p.all(`<title>([^<]*)`))
		assert.NotContains(t, p.header.Get("Content-Security-Policy"), "script")
	}
	r.get("/workloads/a/b%20%3Cscript%3Ealert(1)%3C/script%3E%20%22%3E%3Cimg%20src=x%20onerror=alert(1)%3E%20%3F%23%25") // as a proxy may decode it
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	r := newRig(t, sample).run(0)
	for path, status := range map[string]int{
		"/workloads/nobody": http.StatusNotFound, "/workloads/nobody/backtest": http.StatusNotFound, "/elsewhere": http.StatusNotFound,
		"/workloads/shop?past=90d": http.StatusBadRequest, "/?owner=nobody": http.StatusNotFound, "/plan?owner=nobody": http.StatusNotFound,
		"/audit?before=noon": http.StatusBadRequest, "/workloads/down/backtest": http.StatusConflict,
	} {
		p := r.ask(reader, path, nil)
		assert.Equal(t, status, p.status, "%s: %s", path, p.text())
		assert.Contains(t, p.text(), "Go to the fleet", path)
	}
}

func pin(changes ...string) url.Values {
	form := url.Values{"workload": {"shop"}, "kind": {"pin"}, "replicas": {"25"}, "for": {"1h"}, "next": {"/workloads/shop"}, "reason": {"a <b>sale</b>"}}
	for i := 0; i < len(changes); i += 2 {
		form.Set(changes[i], changes[i+1])
	}
	return form
}

func TestOverridesAreSetAndUndone(t *testing.T) {
	r := newRig(t, sample).run(0)
	p := r.ask(writer, "/overrides", pin())
	assert.Contains(t, p.text(), "Pinned at 25 or more for shop until Mon 2 Mar 08:00 UTC, 1 h left, by oncall: a <b>sale</b>")
	assert.Contains(t, p.text(), "Why the floor is 25")

	r.ask(writer, "/overrides/undo", url.Values{"id": p.all(`name="id" value="([^"]*)"`), "workload": {"shop"}})
	assert.Empty(t, r.Overrides(""))
	assert.Contains(t, r.get("/audit?workload=shop").text(), "undone: pin at 25")

	p = r.ask(writer, "/overrides", pin("kind", "freeze", "workload", "", "all", "true"))
	assert.Contains(t, p.text(), "Falls frozen for all workloads")
	require.Len(t, r.Overrides("blog"), 1)
	assert.Equal(t, schedule.Freeze, r.Overrides("blog")[0].Kind)
}

func TestOneFormSetsOneOverrideHoweverOftenItIsSent(t *testing.T) {
	r := newRig(t, sample).run(0)
	key := r.get("/workloads/shop").all(`name="key" value="([^"]*)"`)[0]
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() { assert.Equal(t, http.StatusOK, r.ask(writer, "/overrides", pin("key", key)).status) })
	}
	clicks.Wait()
	require.Len(t, r.Overrides(""), 1)
	assert.Equal(t, 1, strings.Count(r.get("/audit?workload=shop").text(), "set: pin at 25"))

	r.ask(writer, "/overrides", pin("key", key, "replicas", "30"))
	require.Len(t, r.Overrides(""), 2, "a form that was changed is another")
	undo := url.Values{"id": {r.Overrides("")[0].ID}}
	for range 2 {
		assert.Equal(t, http.StatusOK, r.ask(writer, "/overrides/undo", undo).status)
	}
	assert.Len(t, r.Overrides(""), 1)
}

func TestARefusedOverrideChangesNothingAndKeepsTheForm(t *testing.T) {
	r := newRig(t, sample).run(0)
	for message, form := range map[string]url.Values{
		"whole number": pin("replicas", "2.5"), "needs 1 to": pin("replicas", "0"), "say why": pin("reason", " "), "one line": pin("reason", "a\nb"),
		"clear the other": pin("until", "2026-03-02T09:00"), "not a time": pin("for", "", "until", "noon"),
		"is empty; give names": pin("workload", ""), "needs a value": pin("workload", "", "labels", "web"), "not a pattern": pin("workload", "", "names", "["),
		"how long": pin("for", "2"), "at most 90 days": pin("for", "9999h"), "not in the future": pin("for", "-1h"), "use pin, cap": pin("kind", "x"),
	} {
		p := r.ask(writer, "/overrides", form)
		assert.Equal(t, http.StatusBadRequest, p.status, message)
		assert.Contains(t, p.text(), message)
		assert.Equal(t, form["reason"], p.all(`name="reason"[^>]* value="([^"]*)"`), message)
	}
	assert.Equal(t, http.StatusNotFound, r.ask(writer, "/overrides", pin("workload", "", "names", "nobody")).status)
	assert.Equal(t, http.StatusForbidden, r.ask(reader, "/overrides", pin()).status)
	assert.Empty(t, r.Overrides(""))
}

func TestAReaderGetsNoForms(t *testing.T) {
	r := newRig(t, sample).run(0)
	r.ask(writer, "/overrides", pin())
	for _, path := range []string{"/", "/workloads/shop"} {
		p := r.ask(reader, path, nil)
		assert.Contains(t, p.text(), "Pinned at 25")
		assert.Empty(t, p.all(`action="(/overrides)`))
		assert.Equal(t, http.StatusUnauthorized, r.ask("", path, nil).status)
	}
}
