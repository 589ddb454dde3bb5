//go:build e2e

package web_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/internal/web"
)

// illegible lists what cannot be read on the open page: text that is small or faint against what lies
// behind it (by the contrast of WCAG's level AA), labels of an axis that touch, and a page that is too wide.
const illegible = `(() => {
	const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true}), faults = [];
	const luminance = (colours) => {
		for (pen.fillStyle of ["#fff", ...colours]) pen.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v <= 10 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	for (const e of document.body.querySelectorAll("*")) {
		if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
		const style = getComputedStyle(e), behind = [], box = e.getBoundingClientRect();
		for (let p = e; p; p = p.parentElement) behind.unshift(getComputedStyle(p).backgroundColor);
		const contrast = luminance([...behind, style.color]) / luminance(behind);
		if (Math.max(contrast, 1 / contrast) < 4.5) faults.push("faint: " + e.textContent);
		if (parseFloat(style.fontSize) * (e.getScreenCTM?.().a ?? 1) < (matchMedia("print").matches ? 8 : 10)) faults.push("small: " + e.textContent);
		for (const other of e.matches(".x span, .y span") ? e.parentElement.children : []) {
			const o = other.getBoundingClientRect();
			if (other !== e && o.left < box.right && box.left < o.right && o.top + 3 < box.bottom && box.top + 3 < o.bottom) faults.push("overlaps: " + e.textContent);
		}
	}
	const root = document.documentElement;
	if (root.scrollWidth > root.clientWidth) faults.push("wider than the screen");
	if (document.querySelector(".chart:not(:has(canvas))")) faults.push("a chart is not drawn");
	const dark = luminance([getComputedStyle(document.body).backgroundColor]) < 0.5;
	if (dark !== matchMedia("screen and (prefers-color-scheme: dark)").matches) faults.push("the wrong background");
	return faults;
})()`

func TestE2EEveryPageIsLegibleOnAPhoneInTheDarkAndOnPaper(t *testing.T) {
	r := newRig(t, sample+"  - {name: zoned, signals: [{query: daily, capacity: 100}], step: 10m, history: 14d, timezone: Asia/Tokyo, objective: 99.5%}").run(2 * time.Hour)
	r.ask(writer, "/overrides", pin("workload", "", "all", "true", "kind", "pause", "reason", hostile))
	r.settled("/plan?owner=Editors")
	b := newBrowser(t, r.url, writer)
	for _, path := range []string{
		"/", "/audit", "/sign-in", "/report", "/plan?owner=Editors", "/workloads/capped", "/workloads/down",
		"/workloads/zoned/advice", "/workloads/zoned/backtest", "/workloads/zoned", web.WorkloadPath(hostile),
	} {
		b.do(chromedp.EmulateViewport(340, 700))
		b.prefer("screen", "light")
		b.open(path)
		value[bool](b, `document.querySelectorAll("details").forEach((d) => (d.open = true)), true`)
		assert.Empty(t, value[[]string](b, illegible), "%s on a phone", path)
		b.prefer("screen", "dark")
		assert.Empty(t, value[[]string](b, illegible), "%s in the dark", path)
		b.do(chromedp.EmulateViewport(700, 1000))
		b.prefer("print", "dark")
		assert.Empty(t, value[[]string](b, illegible), "%s on paper", path)
	}
}

func TestE2ENamesStayText(t *testing.T) {
	r := newRig(t, sample).run(0)
	r.ask(writer, "/overrides", pin("workload", "", "all", "true", "reason", hostile))
	b := newBrowser(t, r.url, writer)
	for _, path := range []string{"/", "/audit", web.BacktestPath(hostile), web.WorkloadPath(hostile)} {
		b.open(path)
		assert.Zero(t, b.count("body img:not(.brand *), body script"), path)
		assert.Contains(t, b.text("body"), hostile, path)
	}

	// The policy is in force, and a breach of it would have been seen.
	assert.False(t, value[bool](b, `document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})), "ran" in window`))
	b.awaitFault("Content Security Policy")
}
