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

	mu     sync.Mutex
	faults []string // console messages, which include breaches of the CSP, and requests to other sites
}

func newBrowser(t *testing.T, site, token string) *browser {
	t.Helper()
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.WindowSize(1280, 900), chromedp.StartTimeout(testbed.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.DisableGPU,
	)...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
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
			if err == nil && !strings.HasPrefix(sent.Request.URL, site+"/") {
				b.note("a request to " + sent.Request.URL)
			}
		}
	}()
	_, err := chromedp.Call(ctx, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: network.Headers{"Authorization": "Bearer " + token}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.Empty(t, b.takeFaults()) })
	return b
}

func (b *browser) note(fault string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, fault)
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

func (b *browser) prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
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
