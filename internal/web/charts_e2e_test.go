//go:build e2e

package web_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

// reading is the time that the first chart's legend shows.
const reading = ".u-legend .u-value"

func TestE2EAPastTimeShowsTheForecastThatWasRecorded(t *testing.T) {
	r := newRig(t, sample).run(2 * time.Hour)
	b := newBrowser(t, r.url, reader)
	b.open("/workloads/blog?past=6h")
	x, y := b.across(".u-over", 5.5/8)
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	b.await(".u-legend", `08:[23]\d UTC\s*Load\s*1,000\s*Forecast\s*1,000\s*Bad case \(p98\)\s*1,\d\d\d`)
}

func TestE2EAFingerZoomsAndReadsAndARenewalKeepsBoth(t *testing.T) {
	r := newRig(t, sample).run(0)
	b := newBrowser(t, r.url, reader)
	b.do(chromedp.EmulateViewport(390, 800, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.open("/workloads/shop?past=7d")

	b.swipe(".u-over", 0, 1.0/8, 2.0/8) // Tuesday 07:00 to Wednesday 07:00
	b.await("#timeline", "Zoom out")
	assert.Equal(t, 2, b.count(".zoomed"))
	b.swipe(".u-over", 400*time.Millisecond, 0.9, 0.25)
	b.await(".u-legend", `Tue 24 Feb 1[23]:\d0 UTC\s*Load\s*1,000`)
	held := b.text(reading)

	r.run(time.Hour)
	value[bool](b, `document.querySelector(".chart").old = true`)
	b.renew()
	b.await("#as-of", "^08:00:00")
	assert.False(t, value[bool](b, `"old" in document.querySelector(".chart")`), "the chart is not left behind")
	assert.Equal(t, 2, b.count(".zoomed"))
	b.await(reading, held)

	b.click(".zoom-out")
	assert.Zero(t, b.count(".zoomed"))
}

func TestE2EThePastIsShownAsAskedOrRefused(t *testing.T) {
	r := newRig(t, company).run(0)
	b := newBrowser(t, r.url, reader)
	b.open("/workloads/billing?past=30d")
	b.tabTo(".chart")
	b.press(kb.Home)
	b.await(".u-legend", `Sat 31 Jan 07:00 UTC \(08:00 CET\)\s*Load\s*100`)

	b.expect("status of 400")
	b.open("/workloads/billing?past=31d")
	b.await("main", "give one of 6h, 1d, 2d, 7d, 30d")
}

func TestE2EOneScoredForecastHasATimeAxis(t *testing.T) {
	r := newRig(t, sample).run(15 * time.Minute)
	b := newBrowser(t, r.url, reader)
	b.open("/workloads/shop")
	b.await("#scoreboard", `Forecasts scored\s*1\s`)
	b.tabTo("#scoreboard .chart")
	b.press(kb.Home)
	b.await("#scoreboard "+reading, "Mon 2 Mar 05:20")
}
