//go:build e2e

package web_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

// override fills in the form of the open page, from pairs of a field and its text.
func (b *browser) override(kind schedule.OverrideKind, fields ...string) {
	b.t.Helper()
	b.click("[name=kind][value=" + string(kind) + "]")
	b.fill("reason", "a test")
	for i := 0; i < len(fields); i += 2 {
		b.fill(fields[i], fields[i+1])
	}
}

const setOverride = ".override button"

func TestE2EAnOverrideLastsAnyTimeOrUntilOne(t *testing.T) {
	r := newRig(t, company).run(0)
	b := newBrowser(t, r.url, writer)
	for end, fields := range map[string][]string{
		`09:00 UTC \(10:00 CET\)`: {"for", "2h"},
		`17:45 UTC \(18:45 CET\)`: {"until", "2026-03-02T17:45"},
		`16:45 UTC \(17:45 CET\)`: {"until", "2026-03-02T17:45", "clock", "local"},
	} {
		b.open("/workloads/billing")
		b.override(schedule.Pin, append(fields, "replicas", "9")...)
		b.click(setOverride)
		b.await("#service", "Pinned at 9 or more for billing until Mon 2 Mar "+end)
	}
}

func TestE2EADoubleClickSetsOneOverride(t *testing.T) {
	r := newRig(t, sample).run(0)
	b := newBrowser(t, r.url, writer)
	b.open("/workloads/shop")
	b.override(schedule.Pin, "replicas", "25")
	// Whether two real clicks both get through is a race. Here the first always has, and its page has not come.
	value[bool](b, `((f) => (fetch(f.action, {method: "POST", body: new URLSearchParams(new FormData(f))}).then(() => document.title = "sent"), true))(document.querySelector(".override"))`)
	b.await("title", "sent")
	b.click(setOverride)
	b.await("#service", "Pinned at 25")
	require.Len(t, r.Overrides(""), 1)

	b.click(".order button")
	b.await("#trail", "undone: pin at 25")
	assert.Empty(t, r.Overrides(""))
}

func TestE2EAPauseOfAllShowsOnEveryPage(t *testing.T) {
	r := newRig(t, fleetOf(2)).run(time.Hour)
	b := newBrowser(t, r.url, writer)
	b.open("/")
	b.click("#override summary")
	b.override(schedule.Pause)
	b.click(setOverride)
	b.await("h1", "Writes paused for all workloads")
	for _, path := range []string{"/", "/workloads/app-00001", "/workloads/app-00001/backtest", "/report", "/plan", "/audit"} {
		b.open(path)
		b.await("body", "Writes paused for all workloads until Mon 2 Mar 09:00 UTC")
	}
	b.click(".order button")
	b.await("main", "^Audit trail")
	assert.Empty(t, r.Overrides(""))
}

func TestE2EAnOverrideCoversTheWorkloadsThatASelectorPicks(t *testing.T) {
	r := newRig(t, company).run(0)
	b := newBrowser(t, r.url, writer)
	b.open("/")
	b.click("#override summary")
	b.click("[name=all][value=false]")
	b.override(schedule.Pin, "replicas", "9", "names", "c*, search", "namespaces", "shop", "labels", "tier = web")
	b.click(setOverride)
	b.await("#service", `Pinned at 9 or more for workloads named c\* or search in shop with tier=web`)
	covered := r.Covered(r.Overrides("")[0])
	require.Len(t, covered, 1)
	assert.Equal(t, "cart", covered[0].Name)
}
