//go:build e2e

package web_test

import (
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

func TestE2ESearchAndReadTheCharts(t *testing.T) {
	r := newRig(t, sample).run(2 * time.Hour)
	b := newBrowser(t, r.url, reader)
	b.open("/")
	// As from a real keyboard, the character comes with the key, and the page can hold it back.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"})
	require.NoError(t, err)
	b.press("edit")
	b.await(".pager", "1–1 of 1")
	b.tabTo("[scope=row] a")
	b.press(kb.Enter)
	b.await("h1", "^blog")

	// A third of the way across is 09:00 on the day before.
	x, y := b.across(".u-over", 1.0/3)
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	b.await(".u-legend", `Sun 1 Mar 0[89]:\d\d UTC\s*Load\s*1,000`)

	b.open("/workloads/blog")
	b.tabTo(".chart")
	b.press(kb.Home + kb.ArrowRight)
	b.await(".u-legend", `Sat 28 Feb 09:05 UTC\s*Load\s*1,000`)
	b.press(kb.End)
	b.await(".u-legend", `Tue 3 Mar 08:55 UTC\s*Load\s*–\s*Forecast\s*1,000`)
	b.await("figure + figure .u-legend", `Planned floor\s*15\D.*Maximum\s*40`)
}

func TestE2EOverrideAndFreezeByKeyboard(t *testing.T) {
	r := newRig(t, sample).run(0)
	b := newBrowser(t, r.url, writer)
	b.open("/workloads/shop")
	b.tabTo("[href='#override']")
	b.press(kb.Enter)
	b.press("\t" + kb.ArrowDown + "\t25")
	b.tabTo("[name=reason]")
	b.press("a sale" + kb.Enter)
	b.await("#service", `Pinned at 25 or more.*by oncall: a sale`)
	b.await(".big", `25`)
	b.tabTo(".order button")
	b.press(kb.Enter)
	b.await("#trail", "undone: pin at 25")

	b.open("/")
	b.tabTo("#override summary")
	b.press(kb.Enter)
	b.tabTo("[name=reason]")
	b.press("an incident" + kb.Enter)
	b.await("#service", "Falls frozen for all workloads")
	overrides := r.Overrides("")
	require.Len(t, overrides, 1)
	assert.Equal(t, schedule.Freeze, overrides[0].Kind)
	assert.Equal(t, r.Now().Add(time.Hour), overrides[0].Expires)
}

func TestE2EAPageFollowsTheService(t *testing.T) {
	r := newRig(t, sample).run(0)
	b := newBrowser(t, r.url, writer)
	b.open("/workloads/shop")
	b.tabTo("[name=reason]")
	b.press("half a thought")
	top := value[float64](b, "scrollY")
	r.run(time.Hour)
	b.renew()
	b.await(".big", "15")
	assert.InDelta(t, top, value[float64](b, "scrollY"), 1)
	assert.Equal(t, "half a thought", value[string](b, "document.activeElement.value"))
	assert.Equal(t, 3, value[int](b, "document.querySelectorAll('canvas').length"))
}
