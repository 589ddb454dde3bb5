package demand_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/schedule"
)

func TestEachProblemOfASignalIsNamedWithItsFix(t *testing.T) {
	every15m := func(t time.Time) float64 {
		if t.Minute()%15 != 0 {
			return math.NaN()
		}
		return shop(t)
	}
	for name, tc := range map[string]struct {
		load     func(time.Time) float64
		replicas int
		kind     schedule.AlertKind // empty for none
		text     string
	}{
		"a raw counter":              {func(t time.Time) float64 { return float64(t.Unix()) }, 0, schedule.AlertNoForecast, "raw counter"},
		"a ramp that restarts often": {func(t time.Time) float64 { return float64(100 + t.Minute()) }, 0, "", ""},
		"coarser than its step":      {every15m, 0, schedule.AlertWrongQuery, "set `step: 15m`"},
		"an average per replica":     {func(time.Time) float64 { return 70 }, 12, schedule.AlertWrongQuery, "sum over the replicas"},
		"little load on few":         {func(time.Time) float64 { return 70 }, 2, "", ""},
		"total demand":               {shop, 12, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplay(t, tc.load, 0)
			r.inputs.Target.Replicas = tc.replicas
			alerts := r.run(step)[0].Alerts()
			if tc.kind == "" {
				assert.Empty(t, alerts)
			} else if assert.Len(t, alerts, 1) {
				assert.Equal(t, tc.kind, alerts[0].Kind)
				assert.Contains(t, alerts[0].String(), tc.text)
			}
		})
	}
}
