package reporting_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/reporting"
	"github.com/floorcast/floorcast/internal/store"
)

// BenchmarkReport reports on 30 days of 20 enforced workloads, from a store.
func BenchmarkReport(b *testing.B) {
	const n = 20
	to := time.Date(2026, time.March, 30, 0, 0, 0, 0, time.UTC)
	span := series.Range{From: to.Add(-reporting.DefaultSpan), To: to}
	c, err := config.Parse("bench.yaml", strings.NewReader(`
sources: {main: {prometheus: {url: "http://prometheus.invalid"}}}
workloads: [{name: shop, max: 99, signals: [{query: q, capacity: 80}]}]`))
	require.NoError(b, err)
	st, err := store.OpenScratch(b.TempDir())
	require.NoError(b, err)
	defer st.Close()

	load := demo.Shop().Series(span.From, span.To, record.Step)
	var workloads []history.Workload
	for i := range n {
		name := fmt.Sprint("shop-", i)
		var commit store.Commit
		for feed, value := range map[string]func(float64) float64{
			"load": func(v float64) float64 { return v }, record.Enforced: func(float64) float64 { return 1 },
			record.Floor: func(v float64) float64 { return math.Ceil(v / 75) }, record.Replicas: func(v float64) float64 { return math.Ceil(v / 70) },
		} {
			s := series.Missing(span.From, span.To, record.Step)
			for k, v := range load.Values {
				s.Values[k] = value(v)
			}
			commit.Samples = append(commit.Samples, store.Samples{Feed: feed, Step: record.Step, Range: span, Members: map[string]series.Series{name: s}})
		}
		require.NoError(b, st.Commit(commit))
		workloads = append(workloads, history.Workload{Name: name, Config: c.Workloads[0], Signals: []history.Signal{{Load: func(context.Context) (series.Series, error) {
			return st.Read(store.Key{Feed: "load", Member: name}, span.From, span.To)
		}}}})
	}
	for b.Loop() {
		report, err := reporting.Report(b.Context(), workloads, reporting.Options{Range: span, Stored: st})
		require.NoError(b, err)
		require.Len(b, report.Workloads, n)
	}
}
