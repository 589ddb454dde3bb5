package backtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/schedule"
)

// configured returns three days of a shop under a config, which says that 500 replicas really ran.
func configured(t *testing.T) history.Workload {
	t.Helper()
	c, err := config.Parse("floorcast.yaml", strings.NewReader(`
sources:
  main: {prometheus: {url: "http://prometheus.invalid"}}
workloads:
  - name: shop
    signals: [{query: cores, capacity: 80}]
    step: 5m
    warmup: 4m
    max: 50
    price: 2
    cpu_request: 80
    timezone: Asia/Tokyo
    windows: [{from: "12:00", to: "13:00", min: 33}]
    autoscaler: {kind: target-tracking, target: 0.6, min: 3}
`))
	require.NoError(t, err)
	w := fleet(1, 3, 5*time.Minute, func() {})[0]
	w.Config, w.Signals[0].Options = c.Workloads[0], c.Workloads[0].TrackerOptions(0)
	w.Replicas = func(context.Context) (series.Series, error) {
		return series.Series{Start: end.AddDate(0, 0, -3), Step: time.Hour, Values: slices.Repeat([]float64{500}, 72)}, nil
	}
	return w
}

func TestAConfiguredWorkloadIsReplayedUnderItsContract(t *testing.T) {
	r, err := Run(t.Context(), configured(t), Options{})
	require.NoError(t, err)
	today := r.Scaling.Trial(evaluate.Reactive)
	assert.Equal(t, schedule.TargetTracking, r.Scaling.Kind)
	assert.Equal(t, evaluate.Settings{Target: 0.6, Min: 3}, today.Settings)
	assert.Equal(t, 2*today.Later.ReplicaHours, today.Later.Cost)
	assert.Equal(t, 33.0, r.Floors.At(end.Add(-21*time.Hour)), "noon in Tokyo")
	assert.Equal(t, 500.0, r.Scaling.Reality.Real)
	assert.Contains(t, r.Advice, "Each pod requests")
}

func TestSettingsOverrideTheConfigAndLeaveItAlone(t *testing.T) {
	w := configured(t)
	before := w.Config.Contract()
	r, err := Run(t.Context(), w, Options{Settings: Settings{Capacity: 20, Max: 40, Min: new(5), Warmup: new(30 * time.Minute)}})
	require.NoError(t, err)
	assert.Equal(t, 40.0, slices.Max(r.Floors.Values))
	assert.Equal(t, evaluate.Settings{Target: 0.6, Min: 5}, r.Scaling.Trial(evaluate.Reactive).Settings)
	assert.Equal(t, 1800.0, r.Scaling.WarmupSeconds)
	assert.Equal(t, 80.0, before.Signals[0].Capacity)
	assert.Equal(t, 3, *w.Config.Autoscaler.Min)
}

func TestAFailingReplicaQueryIsOnlyNoted(t *testing.T) {
	w := configured(t)
	w.Replicas = func(context.Context) (series.Series, error) { return series.Series{}, errors.New("it timed out") }
	r, err := Run(t.Context(), w, Options{})
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(r.Notes), "could not be read: it timed out")
}
