//go:build e2e

package web_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/web"
)

// On this machine, every look at the clock takes a hundredth of a second, so the start takes minutes.
func TestE2ETheDemoOnABusyMachineShowsAWholeDay(t *testing.T) {
	st, err := store.OpenScratch(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	var looks atomic.Int64
	began := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	svc, err := demo.Start(t.Context(), st, nil, func() time.Time { return began.Add(time.Duration(looks.Add(1)) * 10 * time.Millisecond) })
	require.NoError(t, err)
	server := api.New(svc, api.Options{Pages: web.New})
	require.NoError(t, server.Listen("127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, server.Serve(ctx)) })
	t.Cleanup(func() { stop(); serving.Wait() })

	b := newBrowser(t, server.URL(), "")
	b.open("/workloads/shop?past=1d")
	for _, look := range []string{"load", "floor", "ready"} {
		// The first and the last step lie only partly in the day.
		past := value[[]*float64](b, `[...document.querySelectorAll("#timeline .chart")].map((e) => JSON.parse(e.dataset.chart))
			.flatMap((c) => c.lines.filter((l) => l.look === "`+look+`").map((l) => l.values.slice(1, (c.now - c.start) / c.step - 1)))[0]`)
		require.GreaterOrEqual(t, len(past), 24*12-2, look)
		assert.False(t, slices.Contains(past, nil), "the %s has a hole", look)
	}
	assert.Regexp(t, `^Mon 2 Mar 0[89]:`, b.text(".trail time"), "the floor rose for this morning")

	b.open("/")
	b.await("main", `(?s)saved`)
	for _, shown := range []string{"storefront", "99.5%", "Thursday", "sale", "postgres", "shadow"} {
		assert.Contains(t, value[string](b, "document.querySelector('main').textContent"), shown)
	}
}
