package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/history"
)

func TestARawCounterIsRefusedAndADailyRampIsNot(t *testing.T) {
	for period, want := range map[int]error{12: nil, 1000: errCounter} {
		s := series.Series{Start: time.Unix(0, 0), Step: 2 * time.Hour}
		for i := range 200 {
			s.Values = append(s.Values, float64(i%period))
		}
		load := func(context.Context) (series.Series, error) { return s, nil }
		workloads := []history.Workload{{Signals: []history.Signal{{Load: load}}}}
		refuseCounters(workloads)
		_, err := workloads[0].Signals[0].Load(t.Context())
		require.ErrorIs(t, err, want)
	}
}
