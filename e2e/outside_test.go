//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

func TestE2EForecastsFromAQuery(t *testing.T) {
	const ahead = 30 * time.Minute
	// The load has always been 700. Each gauge has foretold that, until it changed some time ago.
	gauge := func(name string, since time.Duration, value float64) testbed.Metric {
		return testbed.Metric{Name: name, Load: history(func(sinceNow time.Duration) float64 {
			if sinceNow < -since {
				return 700
			}
			return value
		})}
	}
	var metrics []testbed.Metric
	for _, app := range []string{"soon", "later", "stopped"} {
		metrics = append(metrics, gauge(fmt.Sprintf("load{app=%q}", app), 0, 700))
	}
	metrics = append(metrics,
		gauge(`expected{app="soon"}`, ahead-3*time.Minute, 2100),
		gauge(`expected{app="later"}`, 5*time.Minute, 2100),
		gauge(`expected{app="stopped"}`, 2*time.Hour, math.NaN()),
	)
	s := newSite(t, "", fmt.Sprintf(`sources: {main: {prometheus: {url: %q}}}
workloads:
  - name: $app
    for_each: app
    signals: [{query: load, capacity: 100, forecast: {query: expected, ahead: %v}}]
    utilization: 0.75
    max: 40
`, testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: metrics}).URL, ahead)).serve()
	eventually(t, "floors", func() bool { return min(s.floor("soon"), s.floor("later"), s.floor("stopped")) > 0 })

	assert.Equal(t, 28, s.floor("soon"), "the rise lies within the lead")
	assert.Equal(t, 10, s.floor("later"), "the rise is 25 minutes away")
	assert.Equal(t, 10, s.floor("stopped"))
	problems := map[string][]*v1.Problem{}
	for _, w := range s.workloads() {
		problems[w.GetName()] = w.GetProblems()
	}
	assert.Empty(t, problems["soon"])
	assert.Empty(t, problems["later"])
	require.Len(t, problems["stopped"], 1)
	assert.Contains(t, problems["stopped"][0].GetText(), "own model has taken over from the forecast's query")
}
