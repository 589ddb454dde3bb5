//go:build e2e

package web_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func TestE2ESearchFindsAnyWordsOfARowFromAnyTab(t *testing.T) {
	r := newRig(t, sample+"  - {name: dark, signals: [{query: down, capacity: 1}], step: 10m}\n").run(0)
	b := newBrowser(t, r.url, reader)
	for words, want := range map[string]string{"failing": `(?s)dark.*down.*1–2 of 2`, "own maximum caps": `(?s)capped.*1–1 of 1`} {
		b.open("/?health=ok")
		b.click("[name=q]")
		b.press(words)
		b.await("#rows", want)
	}
}

func TestE2ESignInAgainAndOut(t *testing.T) {
	r := newRig(t, sample).run(0)
	b := newBrowser(t, r.url, "")
	b.expect("status of 401")
	signIn := func(token string) {
		b.await("h1", "Sign in")
		b.click("[name=token]")
		b.press(token + kb.Enter)
	}
	b.open("/workloads/shop?past=7d")
	signIn("a-wrong-token")
	b.await("main", "not one of this service's tokens")
	signIn(writer)
	b.await("#who", `oncall\s*Sign out`)
	assert.Equal(t, r.url+"/workloads/shop?past=7d", value[string](b, "location.href"))
	assert.Empty(t, value[string](b, "document.cookie"))

	r.reload(sample, "another-token-0123456789")
	b.renew()
	signIn(reader)
	b.await("#who", "viewer · read-only")
	b.await("h1", "^shop")

	b.click("#who button")
	b.await("h1", "Sign in")
	b.open("/")
	b.await("h1", "Sign in")
}

func TestE2EAPageSaysHowOldItIsOnceTheServiceStops(t *testing.T) {
	r := newRig(t, sample).run(0)
	b := newBrowser(t, r.url, reader)
	b.expect("ERR_CONNECTION_REFUSED")
	b.open("/workloads/shop")
	b.await("h1", "shop ok")
	r.stop()
	value[bool](b, `((now) => (Date.now = () => now() + 600_000, true))(Date.now)`)
	b.renew()
	b.await("#offline", "out of date. It is 1[01] min old, from 07:00:00 UTC")
	b.await("#summary", `(?s)shop unknown.*Decided 1[01] min ago`)
}

func TestE2EAPageSaysThatItsWorkloadIsGoneAndSeesItReturn(t *testing.T) {
	r := newRig(t, sample).run(0)
	b := newBrowser(t, r.url, reader)
	b.expect("status of 404")
	b.open("/workloads/blog")
	b.await("#advice", `Enforce it\? \w`)
	r.reload(company, writer)
	b.renew()
	b.await("main", `^There is no workload “blog”\s*If it was here before, it has been removed`)
	r.reload(sample, writer)
	r.run(0)
	b.renew()
	b.await("h1", "blog ok")
}

func TestE2EASlowSourceIsLoadingAndAStaleLoadHasItsAge(t *testing.T) {
	r := newRig(t, strings.Replace(fleetOf(1), "'1'", "slow", 1))
	b := newBrowser(t, r.url, reader)
	var cycle sync.WaitGroup
	cycle.Go(func() { assert.NoError(t, r.Cycle(t.Context())) })
	t.Cleanup(cycle.Wait)
	b.open("/")
	b.await("h1", "Loading the workloads")
	close(r.answer)
	cycle.Wait()
	b.renew()
	b.await("h1", "Nothing needs attention")

	r.outage.Store(true)
	r.run(30 * time.Minute)
	b.renew()
	b.await("[data-label=Load]", `100\s*3[01] min ago`)
}
