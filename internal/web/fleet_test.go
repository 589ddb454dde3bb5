package web_test

import (
	"html"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/web"
)

// part returns the text of the section with the given ID.
func (p page) part(id string) string {
	_, rest, _ := strings.Cut(p.html, `<section id="`+id+`"`)
	section, _, _ := strings.Cut(rest, "</section>")
	return page{html: "<section" + section}.text()
}

// settled waits out a plan that is still being made.
func (r *rig) settled(path string) page {
	r.t.Helper()
	for {
		if p := r.ask(writer, path, nil); p.status != http.StatusAccepted {
			require.Equal(r.t, http.StatusOK, p.status, p.text())
			return p
		}
	}
}

func TestThePagesLeadWithTheAnswers(t *testing.T) {
	r := newRig(t, company).run(2 * time.Hour)

	t.Run("the fleet", func(t *testing.T) {
		report := r.get("/report").text()
		p := r.get("/")
		assert.Regexp(t, `Enforced on 1 workload Shortage prevented \d+ min none was left Replica-hours \w+ [\d.]+ costing \d+\.\d\d`, p.part("gains"))
		prevented := p.all(`<dd>(\d+) <small>min`)[0]
		assert.NotEqual(t, "0", prevented)
		assert.Contains(t, report, "and prevented "+prevented+" of")

		assert.Contains(t, p.part("risks"), "1 of 2 tight 99.5%, in shadow mode, cannot be kept")
		assert.Equal(t, []string{"tight"}, r.get("/?q=objective+at+risk").rows())

		assert.Contains(t, p.part("ahead"), "event cart and 1 more in 2.6 days, Thu 5 Mar 00:00 UTC The event \"sale\" lasts 24 h")
		assert.Regexp(t, `surge billing in 2.5 days, Wed 4 Mar 22:00 UTC \(23:00 CET\) .*\+2,900 for 30 min`, p.part("ahead"))
		assert.Regexp(t, `Every Wednesday.* more .*Every day`, p.part("ahead"), "a routine surge is folded away")
		assert.Regexp(t, `ceiling cart .* The event "sale" meets a cap`, p.part("ahead"))

		assert.Equal(t, []string{"payments", "shop", "No owner"}, p.all(`scope="rowgroup"[^>]*><a [^>]*>([^<]*)`))
		p = r.get("/?owner=payments")
		assert.Equal(t, []string{"tight", "billing"}, p.rows())
		assert.NotContains(t, p.part("ahead")+p.part("gains"), "cart")
		assert.NotContains(t, p.part("gains"), "Enforced")
	})

	t.Run("the plan", func(t *testing.T) {
		p := r.settled(r.get("/?owner=shop").all(`href="(/plan\?[^"]*)"`)[0])
		assert.Equal(t, []string{"floorcast plan"}, p.all(`<title>([^<]*)`))
		assert.Contains(t, p.text(), "cart")
		assert.NotContains(t, p.text(), "billing")
		assert.Contains(t, r.settled("/plan").text(), "billing")
	})

	t.Run("a workload", func(t *testing.T) {
		p := r.get("/workloads/billing")
		assert.Contains(t, p.part("signals"), "from the source “main” surging One replica is full at 100")
		assert.Contains(t, p.part("ahead"), "surge in 2.5 days, Wed 4 Mar 22:00 UTC (23:00 CET)")
		assert.Contains(t, p.part("trail"), "Mon 2 Mar 07:00 08:00 CET")
		assert.Regexp(t, `Objective 99.9% [\d.]+ of [\d.]+ min of budget spent`, r.get("/workloads/search").text())
		assert.Empty(t, r.get("/workloads/cart").all(`id="(advice)"`), "it is enforced already")
	})

	t.Run("whether to enforce", func(t *testing.T) {
		for name, answer := range map[string]string{"search": "Yes.", "calm": "No, keep it in shadow mode."} {
			advice := r.get(r.get(web.WorkloadPath(name)).all(`data-from="([^"]*)"`)[0]).part("advice")
			verdict := html.UnescapeString(r.get(web.BacktestPath(name)).all(`<h1>([^<]*)`)[0])
			assert.Contains(t, advice, "Enforce it? "+answer+" "+verdict)
			assert.Equal(t, answer == "Yes.", strings.Contains(advice, "mode: enforce"), advice)
		}
	})
}

func TestAnOutageIsOneBanner(t *testing.T) {
	r := newRig(t, fleetOf(60)+sample).run(0)
	r.outage.Store(true)
	p := r.run(30 * time.Minute).get("/")
	assert.Contains(t, p.text(), `The source “main” is failing, and 1 other workload needs attention`)
	assert.Equal(t, 1, strings.Count(p.text(), "the key has expired"))
	assert.Contains(t, p.text(), "is failing for 64 workloads")
	assert.Equal(t, "down", p.rows()[0], "its query has a fault of its own")
	assert.Len(t, p.all(`<tr class="(waiting)"`), 49)
	assert.Contains(t, r.get(p.all(`href="([^"]*)">List them`)[0]).text(), "of 65")

	assert.Contains(t, r.get("/?owner=Editors").text(), "is failing for 64 workloads")

	r.outage.Store(false)
	assert.Empty(t, r.run(5*time.Minute).get("/").all(`(outage|waiting)"`))
}

func BenchmarkPages(b *testing.B) {
	workloads := strings.Replace(fleetOf(10_000), "}\n", ", owner: web, events: [{name: newsletter, days: fri, from: '10:00', to: '11:00', multiplier: 2}]}\n", 1)
	r := newRig(b, workloads).run(time.Hour)
	require.Len(b, r.Statuses(), 10_000)
	for _, page := range [][2]string{
		{"report", "/report"}, {"fleet", "/"}, {"search", "/?q=app+77"}, {"search-miss", "/?q=nowhere"}, {"audit", "/audit"},
		{"workload", "/workloads/app-07777"}, {"week", "/workloads/app-07777?past=7d"}, {"month", "/workloads/app-07777?past=30d"},
	} {
		r.get(page[1])
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				r.get(page[1])
			}
		})
	}
}
