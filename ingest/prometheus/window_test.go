package prometheus

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
)

func TestSettleFollowsTheWindow(t *testing.T) {
	for query, want := range map[string]time.Duration{
		`sum(queue_depth)`:                             30 * time.Second,
		`sum(rate(x[2m]))`:                             150 * time.Second,
		`sum(rate(x{path=~"[a-z]{2}[9h]"} [5m]))`:      450 * time.Second,
		`job:requests:rate5m`:                          450 * time.Second,
		`rate(x[1m]) + increase(y[2m:10s]) / 120`:      150 * time.Second,
		`rate(x[1m]) and max_over_time(up[1d])`:        90 * time.Second,
		`up{note="rate(x[1h])"} # rate(y[1h]) is next`: 30 * time.Second,
		`rate(x[1d])`:                                  1350 * time.Second,
	} {
		assert.Equal(t, want, new(Source).Settle(query, time.Minute), query)
	}
}

func TestOnlyASagBesideAGapIsWithheld(t *testing.T) {
	gap, held := math.NaN(), ingest.Withheld
	for name, c := range map[string]struct{ in, want []float64 }{
		"scrapes stop":        {[]float64{70, 64, 45, 20, gap}, []float64{70, 64, held, held, gap}},
		"scrapes resume":      {[]float64{gap, 20, 45, 64, 70}, []float64{gap, held, held, 64, 70}},
		"a real fall":         {[]float64{70, 64, 45, 20, 0}, []float64{70, 64, 45, 20, 0}},
		"a rise before a gap": {[]float64{60, 64, 80, 64, gap}, []float64{60, 64, 80, 64, gap}},
		"a short burst":       {[]float64{gap, 5, 1, gap}, []float64{gap, 5, 1, gap}},
	} {
		withholdEdges(c.in, 2)
		assert.InDeltaSlice(t, c.want, c.in, 0, name)
	}
}

func TestLint(t *testing.T) {
	for query, fix := range map[string]string{
		`sum(rate(requests_total{note="avg $x"}[2m]))`:            "",
		`avg(rate(requests_total[2m])) * count(up)`:               "",
		`sum(increase(requests_total[2m])) / 120`:                 "",
		`sum(rate(latency_sum[2m])) / scalar(latency_count)`:      "",
		`sum(avg_over_time(in_flight[2m]))`:                       "",
		`avg by (app) (rate(requests_total[2m]))`:                 "use sum by (app) (rate(requests_total[2m]))",
		`sum(rate(x[2m])) / sum(kube_deployment_status_replicas)`: "remove the division, and give one replica's share as capacity",
		`sum(requests_total{path="/{id}"})`:                       `use sum(rate(requests_total{path="/{id}"}[2m]))`,
		`sum(container_memory_working_set_bytes)`:                 "use requests, messages or CPU",
		`sum(rate(x[2m])) or on() vector(0)`:                      "remove it",
		`sum(rate(x[1h]))`:                                        "use a window of 2m",
	} {
		advice, err := new(Source).Lint(query, time.Minute)
		require.NoError(t, err)
		if fix == "" {
			assert.Empty(t, advice, query)
		} else if assert.Len(t, advice, 1, query) {
			assert.Equal(t, fix, advice[0].Fix)
		}
	}
	_, err := new(Source).Lint(`sum(rate(x[$__rate_interval]))`, time.Minute)
	assert.ErrorContains(t, err, "$__rate_interval is a Grafana variable")
}
