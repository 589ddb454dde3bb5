//go:build e2e

package feed

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/testbed"
)

// remoteWrite sends one sample of requests_total, as an agent does.
func remoteWrite(t *testing.T, url, app, zone string, at time.Time, value float64) {
	field := func(b []byte, n protowire.Number, v []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(b, n, protowire.BytesType), v)
	}
	var ts []byte
	for _, label := range [][2]string{{"__name__", "requests_total"}, {"app", app}, {"zone", zone}} {
		ts = field(ts, 1, field(field(nil, 1, []byte(label[0])), 2, []byte(label[1])))
	}
	sample := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(value))
	ts = field(ts, 2, protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(at.UnixMilli())))
	resp, err := http.Post(url+"/api/v1/write", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, field(nil, 1, ts))))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, http.StatusNoContent, resp.StatusCode)
}

func TestE2ELateSamplesInPrometheus(t *testing.T) {
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Flags: []string{"--web.enable-remote-write-receiver"}})
	send := func(app, zone string, n int) {
		for _, at := range []time.Time{minute(n).Add(-30 * time.Second), minute(n)} {
			remoteWrite(t, prometheus.URL, app, zone, at, 1e9+700*at.Sub(noon).Seconds())
		}
	}
	// From noon on, zone b of shop and both zones of cart are delivered 5 minutes late.
	deliver := func(n int) {
		send("shop", "a", n)
		if n > 0 {
			if n -= 5; n <= 0 {
				return
			}
		}
		send("shop", "b", n)
		send("cart", "a", n)
		send("cart", "b", n)
	}
	for n := -20; n <= 0; n++ {
		deliver(n)
	}
	r := newRig(t, nil)
	r.url = prometheus.URL
	r.start(edited(fleet, "query: 'sum by (app) (rate(requests_total[2m]))'"))
	for n := 1; n <= 30; n++ {
		deliver(n)
		r.until(minute(n))
	}
	for _, app := range []string{"shop", "cart"} {
		assert.InEpsilonSlice(t, whole(34), r.stored(app, minute(-10), minute(24)), 0.011, app)
		m := r.snapshot().Member(app)
		assert.InDelta(t, 5, m.Settle.Minutes(), 1, app)
		assert.InEpsilonSlice(t, whole(10), m.Recent.Slice(m.Final.Add(-10*time.Minute), m.Final).Values, 0.011, app)
	}
}

func TestE2EAnEditedQueryInPrometheus(t *testing.T) {
	holding := func(from time.Time) string {
		load := series.Missing(from, noon, time.Minute)
		for i := range load.Values {
			load.Values[i] = 1000 + 800*math.Sin(2*math.Pi*float64(load.Time(i).Unix())/day.Seconds())
		}
		metric := testbed.Metric{Name: `requests_total{app="shop"}`, Load: load, Counter: true, Scrape: 30 * time.Second}
		return testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{metric}}).URL
	}
	r := newRig(t, nil)
	r.url = holding(noon.Add(-3 * day))
	old := r.start(edited(single, "query: 'sum(rate(requests_total[2m]))'")).stored("", minute(-2880), minute(-360))
	require.Len(t, old, 2520)

	r.url = holding(minute(-360))
	for query, kept := range map[string]bool{
		`query: 'sum(rate(requests_total[2m]))', empty_is_zero: true`: true,
		`query: 'sum(rate(requests_total{app="shop"}[5m]))'`:          true,
		`query: 'sum(increase(requests_total[2m]))'`:                  false,
	} {
		assert.Equal(t, kept, slices.Equal(old[:2500], r.start(edited(single, query)).stored("", minute(-2880), minute(-380))), query)
	}
}

func TestE2ECohortsGiveWhatTheWholeFleetDoes(t *testing.T) {
	var metrics []testbed.Metric
	var names []string
	for n := range largeFleet {
		load := series.Missing(noon.Add(-day), noon, 15*time.Minute)
		for i := range load.Values {
			load.Values[i] = float64(1 + n + i)
		}
		names = append(names, fmt.Sprint([]string{"a.b/c-", "Zoë (", "a.b/c-1"}[n%3], n, "x"[:n%3/2]))
		metrics = append(metrics, testbed.Metric{Name: fmt.Sprintf("requests_total{app=%q}", names[n]), Load: load, Counter: true})
	}
	for server, url := range map[string]string{
		"Prometheus":      testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: metrics}).URL,
		"VictoriaMetrics": testbed.StartVictoriaMetrics(t, metrics...).URL,
	} {
		r := newRig(t, nil)
		r.url = url
		r.start(edited(quarters, "query: '2 * sum by (app) (rate(requests_total[30m]))'"))
		require.True(t, r.snapshot().Loaded(), "%s: %v", server, r.snapshot().Err)
		record, err := r.store.Feed(backfillFeed(r.spec().ID))
		require.NoError(t, err)
		assert.Len(t, record.Members, 4, "%s: three cohorts, and the end", server)

		whole := r.read(Options{Span: 2 * day})
		for _, name := range names {
			want, err := whole.Load(name)
			require.NoError(t, err)
			require.Greater(t, len(want.Values), 90)
			require.Equal(t, want.Values, r.stored(name, noon.Add(-2*day), noon), "%s: %s", server, name)
		}
	}
}
