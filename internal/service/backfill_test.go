package service_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/service"
)

// Narrow gives a query that only a test of cohorts answers.
func (*source) Narrow(_, _ string, names ingest.Names) (string, bool) {
	return "from " + names.From, true
}

func TestTheFirstCohortHasItsFloorsWhileTheNextIsRead(t *testing.T) {
	r := newRig(t, clock(12, 0))
	members := map[string]func(time.Time) float64{}
	for n := range 2 * ingest.CohortSize {
		members[fmt.Sprintf("app-%03d", n)] = daily
	}
	const first, last = "app-000", "app-511"
	answered := make(chan struct{})
	r.source.set("fleet", fleetOf(members))
	r.source.set("from ", fleetOf(members))
	r.source.set("from app-256", func(ctx context.Context, span series.Series) ([]ingest.Labelled, error) {
		if span.Start.Before(monday) {
			select {
			case <-answered:
			case <-ctx.Done():
			}
		}
		return fleetOf(members)(ctx, span)
	})
	r.start("\n  - {name: $app, for_each: app, signals: [{query: fleet, capacity: 100}], step: 15m, history: 2d, utilization: 0.7, max: 40}")
	r.run()
	floor := func(name string) int {
		require.Eventually(t, func() bool { st, err := r.Status(name); return err == nil && st.Decided }, time.Minute, time.Millisecond)
		return r.status(name).Floor
	}
	early := floor(first)
	assert.GreaterOrEqual(t, early, dayFloor)
	_, err := r.Status(last)
	assert.ErrorIs(t, err, service.ErrNotFound)
	assert.True(t, r.Listing())

	close(answered)
	assert.Equal(t, early, floor(last))
	assert.False(t, r.Listing())
}
