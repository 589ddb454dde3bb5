package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

func (r *rig) forecast() [][]float64 {
	r.t.Helper()
	f, err := r.Forecast("shop", 24*time.Hour, []float64{0.5, 0.98})
	require.NoError(r.t, err)
	return f[0].Values
}

func TestRestartReadsOnlyWhatIsNewAndForecastsAlike(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	r.pass(time.Hour)
	want, floor := r.forecast(), r.status("shop").Floor

	r.source.samples.Store(0)
	r.restart()
	assert.True(t, r.Ready())
	assert.Equal(t, floor, r.status("shop").Floor, "the stored floor is served before the first cycle")
	r.cycle()
	assert.Equal(t, want, r.forecast())
	assert.Less(t, r.source.samples.Load(), int64(15), "the last hour is read again")
}

func TestSamplesThatArriveLateAreLearned(t *testing.T) {
	for name, outage := range map[string]struct {
		answer answer
		lasts  time.Duration
	}{
		"after a failure":     {failing(ingest.ErrUnreachable), 2 * time.Hour},
		"after empty replies": {fleetOf(nil), 15 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			r, steady := started(t, clock(12, 0), shop), started(t, clock(12, 0), shop)
			r.source.set("shop", outage.answer)
			r.pass(outage.lasts)
			r.source.set("shop", loadOf(daily))
			r.pass(5 * time.Minute)
			steady.cycleAt(r.Now())
			assert.Equal(t, steady.forecast(), r.forecast())
		})
	}
}

func TestLongerHistoryIsBackfilled(t *testing.T) {
	longer := strings.Replace(shop, "7d", "21d", 1)
	r := started(t, clock(12, 0), shop)
	require.NoError(t, r.reload(longer))
	r.cycle()
	assert.Equal(t, started(t, clock(12, 0), longer).forecast(), r.forecast())
}

func TestClockThatJumpsAheadAndBackLosesNothing(t *testing.T) {
	r := newRig(t, clock(12, 0))
	truth := clock(12, 0)
	r.source.set("shop", loadOf(func(t time.Time) float64 { return during(time.Time{}, truth)(t) }))
	r.start(shop)
	r.cycle()
	r.cycleAt(truth.AddDate(3, 0, 0))
	truth = clock(13, 0)
	r.cycleAt(truth)

	steady := started(t, clock(12, 0), shop)
	steady.cycleAt(truth)
	assert.Equal(t, steady.forecast(), r.forecast())
	assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
}

func TestImportWhileRunningIsTakenUp(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("shop", loadOf(during(clock(9, 0), clock(99, 0))))
	r.start(shop)
	r.run()
	require.Eventually(t, func() bool { return r.status("shop").Decided }, time.Minute, time.Millisecond)
	_, err := r.Forecast("shop", time.Hour, []float64{0.5})
	require.ErrorIs(t, err, service.ErrNotReady)

	older, err := loadOf(daily)(t.Context(), series.Missing(clock(-72, 0), clock(9, 0), 5*time.Minute))
	require.NoError(t, err)
	require.NoError(t, r.Stored().Import(store.Key{Feed: r.Config().Workloads[0].Feed(0).ID}, older[0].Series))
	require.Eventually(t, func() bool { return r.status("shop").Floor >= dayFloor }, 2*time.Minute, time.Millisecond)
}
