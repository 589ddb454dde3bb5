package backtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/history"
)

var end = time.Date(2026, time.March, 30, 0, 0, 0, 0, time.UTC)

// fleet returns n shops, whose history is generated when it is loaded.
func fleet(n, days int, step time.Duration, loading func()) (workloads []history.Workload) {
	for i := range n {
		workloads = append(workloads, history.Workload{Name: fmt.Sprint("shop-", i), Signals: []history.Signal{{
			Name: "load", Load: func(context.Context) (series.Series, error) {
				loading()
				return demo.Shop().Variant(i).Series(end.AddDate(0, 0, -days), end, step), nil
			},
		}}})
	}
	return workloads
}

func TestAFleetComesInOrderAndKeepsOnlyItsResults(t *testing.T) {
	var loaded atomic.Int64
	workloads := fleet(Charted+5, 2, time.Hour, func() { loaded.Add(1) })
	workloads[3].Signals[0].Load = func(context.Context) (series.Series, error) { return series.Series{}, errors.New("the source is down") }
	var mu sync.Mutex
	var progress float64
	o := Options{Settings: Settings{Capacity: 80}}
	o.Progress = func(done float64) {
		mu.Lock()
		defer mu.Unlock()
		progress = max(progress, done)
	}
	var names []string
	all, err := Fleet(t.Context(), workloads, o, func(r *evaluate.Result) error {
		names = append(names, r.Name)
		assert.Len(t, r.Floors.Values, 24)
		assert.LessOrEqual(t, int(loaded.Load())-len(names), 2*runtime.GOMAXPROCS(0), "loaded ahead")
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"shop-0", "shop-1", "shop-2", "shop-4"}, names[:4])
	assert.Equal(t, []report.Failure{{Name: "shop-3", Error: "the source is down"}}, all.Failures)
	assert.Equal(t, 1.0, progress)
	require.Len(t, all.Results, Charted+4)
	assert.True(t, slices.IsSortedFunc(all.Results, evaluate.ByGain))
	for i, r := range all.Results {
		assert.Equal(t, i < Charted, r.Charts != nil)
		assert.Empty(t, r.Floors.Values)
	}
}

func TestAFleetStopsWhenItsOutputFails(t *testing.T) {
	var loaded atomic.Int64
	workloads := fleet(50*runtime.GOMAXPROCS(0), 2, time.Hour, func() { loaded.Add(1) })
	_, err := Fleet(t.Context(), workloads, Options{}, func(*evaluate.Result) error { return io.ErrShortWrite })
	require.ErrorIs(t, err, io.ErrShortWrite)
	assert.Less(t, int(loaded.Load()), len(workloads)/2)
}

// asTheCommand are the options of `backtest --capacity 80`.
func asTheCommand() Options {
	return Options{Settings: Settings{Capacity: 80}, Options: evaluate.Options{Compare: []forecast.Model{forecast.SeasonalNaive}}}
}

// BenchmarkOneWithItsPage replays the last week, and the default two, of 28 days of minutes.
func BenchmarkOneWithItsPage(b *testing.B) {
	for _, days := range []int{7, 14} {
		b.Run(fmt.Sprint(days, "d"), func(b *testing.B) {
			o, w := asTheCommand(), fleet(1, 28, time.Minute, func() {})[0]
			o.From = end.AddDate(0, 0, -days)
			for b.Loop() {
				r, err := Run(b.Context(), w, o)
				require.NoError(b, err)
				require.NoError(b, report.HTML(io.Discard, report.Report{Results: []*evaluate.Result{r}}))
			}
			reportMemory(b)
		})
	}
}

// BenchmarkFleet replays series of 28 days at 5 minutes, and renders their page.
func BenchmarkFleet(b *testing.B) {
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				all, err := Fleet(b.Context(), fleet(n, 28, 5*time.Minute, func() {}), asTheCommand(), func(*evaluate.Result) error { return nil })
				require.NoError(b, err)
				require.Len(b, all.Results, n)
				require.NoError(b, report.HTML(io.Discard, all))
			}
			reportMemory(b)
		})
	}
}

// reportMemory adds all that the process has ever taken from the system, which bounds its peak.
func reportMemory(b *testing.B) {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	b.ReportMetric(float64(m.Sys)/1e6, "peak-MB")
}
