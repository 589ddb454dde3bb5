//go:build e2e

package web_test

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
)

// A browser is a tab of real Chromium on one site, which notes what should never happen there.
type browser struct {
	t    *testing.T
	ctx  context.Context
	site string

	mu       sync.Mutex
	expected string   // in a fault that the test causes
	faults   []string // console messages, which include breaches of the CSP, and requests to other sites
}

// chromium starts the one browser of all the tests.
var chromium = sync.OnceValues(func() (context.Context, error) {
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.WindowSize(1280, 900), chromedp.StartTimeout(testbed.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.DisableGPU,
	)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	stopChromium = func() { closeTab(); stop() }
	return ctx, chromedp.Do(ctx)
})

var stopChromium = func() {}

func TestMain(m *testing.M) {
	m.Run()
	stopChromium()
}

// newBrowser opens a tab with cookies of its own. It sends the token, if there is one, as a proxy would.
func newBrowser(t *testing.T, site, token string) *browser {
	t.Helper()
	ctx, err := chromium()
	require.NoError(t, err)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	b := &browser{t: t, ctx: ctx, site: site}

	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	go func() {
		for message, err := range console {
			if err == nil {
				b.note(message.String())
			}
		}
	}()
	go func() {
		for sent, err := range requests {
			// The browser draws the icons of its own controls from data.
			if err == nil && !strings.HasPrefix(sent.Request.URL, site+"/") && !strings.HasPrefix(sent.Request.URL, "data:") {
				b.note("a request to " + sent.Request.URL)
			}
		}
	}()
	if token != "" {
		_, err = chromedp.Call(ctx, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: network.Headers{"Authorization": "Bearer " + token}})
		require.NoError(t, err)
	}
	t.Cleanup(func() { assert.Empty(t, b.takeFaults()) })
	return b
}

func (b *browser) note(fault string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.expected == "" || !strings.Contains(fault, b.expected) {
		b.faults = append(b.faults, fault)
	}
}

// expect forgives the faults that hold a text.
func (b *browser) expect(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = text
}

func (b *browser) takeFaults() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults := b.faults
	b.faults = nil
	return faults
}

// awaitFault waits for a fault that the test has caused, and forgives those up to it.
func (b *browser) awaitFault(text string) {
	b.t.Helper()
	require.Eventually(b.t, func() bool { return strings.Contains(strings.Join(b.takeFaults(), "\n"), text) }, testbed.Patience, 50*time.Millisecond, text)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) open(path string) { b.t.Helper(); b.do(chromedp.Navigate(b.site + path)) }

func (b *browser) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

// prefer emulates a medium, such as screen or print, and a colour scheme.
func (b *browser) prefer(medium, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: medium, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

func value[T any](b *browser, expression string) T {
	b.t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return v
}

// await waits, also across a navigation, until the text of the first element that the selector finds matches a pattern.
func (b *browser) await(selector, pattern string) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.readyState === 'complete' ? document.querySelector(`"+selector+"`).innerText : null"))
		require.NoError(t, err)
		assert.Regexp(t, pattern, text)
	}, time.Minute, 50*time.Millisecond)
}

// tabTo presses Tab until the focus is on an element that the selector finds.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	for range 60 {
		b.press("\t")
		if value[bool](b, "document.activeElement.matches(`"+selector+"`)") {
			return
		}
	}
	require.Fail(b.t, "the keyboard does not reach "+selector)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return value[string](b, "document.querySelector(`"+selector+"`).innerText")
}

func (b *browser) count(selector string) int {
	b.t.Helper()
	return value[int](b, "document.querySelectorAll(`"+selector+"`).length")
}

// across returns a point that is a share of the way across an element, which it scrolls to.
func (b *browser) across(selector string, share float64) (x, y float64) {
	b.t.Helper()
	box := value[[]float64](b, "((e) => { e.scrollIntoView({block: 'nearest'}); const r = e.getBoundingClientRect(); return [r.x, r.width, r.y + r.height / 2] })(document.querySelector(`"+selector+"`))")
	return box[0] + share*box[1], box[2]
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.across(selector, 0.5)))
}

func (b *browser) fill(field, text string) {
	b.t.Helper()
	value[string](b, "document.querySelector(`[name="+field+"]`).value = `"+text+"`")
}

// swipe puts a finger on an element, rests it there, and moves it from one share of the way across to another.
func (b *browser) swipe(selector string, rest time.Duration, from, to float64) {
	b.t.Helper()
	start, y := b.across(selector, from)
	end, _ := b.across(selector, to)
	now := time.Now()
	touch := func(kind input.DispatchTouchEventType, after time.Duration, points ...*input.TouchPoint) {
		at := input.TimeSinceEpoch(float64(now.Add(after).UnixMilli()) / 1000) // so that a busy machine makes no drag a hold
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, Timestamp: at, TouchPoints: append([]*input.TouchPoint{}, points...)})
		require.NoError(b.t, err)
	}
	touch(input.DispatchTouchEventTypeTouchStart, 0, &input.TouchPoint{X: start, Y: y})
	time.Sleep(rest)
	touch(input.DispatchTouchEventTypeTouchMove, rest+time.Millisecond, &input.TouchPoint{X: (start + end) / 2, Y: y})
	touch(input.DispatchTouchEventTypeTouchMove, rest+2*time.Millisecond, &input.TouchPoint{X: end, Y: y})
	touch(input.DispatchTouchEventTypeTouchEnd, rest+3*time.Millisecond)
}

// renew has the page renew itself now, as it does every 15 seconds.
func (b *browser) renew() {
	b.t.Helper()
	value[bool](b, `document.dispatchEvent(new Event("visibilitychange"))`)
}
