package service_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

func TestEverythingAtOnceKeepsFloorsAndBaselines(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("all", fleetOf(members{"a": daily, "b": daily}))
	found, err := r.parse(shopNamed("found"))
	require.NoError(t, err)
	const discovery = "discovery: {}"
	r.start(shop + appFleet + discovery)
	r.cycle()
	r.run()

	ctx := t.Context()
	var users sync.WaitGroup
	repeat := func(act func(i int)) {
		users.Go(func() {
			for i := range 20 {
				act(i)
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	repeat(func(i int) {
		r.now.Store(new(r.Now().Add(time.Minute)))
		assert.NoError(t, r.reload(shop+[]string{appFleet + shopNamed("cart"), ""}[i%2]+discovery))
	})
	repeat(func(i int) { r.Discovered(fleet.Discovery{Specs: found.Specs[:1-i%2], Complete: true}) })
	repeat(func(int) {
		o, err := r.AddOverride(ctx, schedule.Override{Kind: schedule.Freeze, Reason: "test", Expires: clock(23, 0)})
		assert.NoError(t, err)
		_, err = r.RemoveOverride(ctx, o.ID, "test")
		assert.NoError(t, err)
	})
	repeat(func(int) { // cart comes and goes
		_, _ = r.Release(ctx, service.Request{Workload: "cart", Now: true, By: "test"})
		_, err := r.Resume(ctx, service.Request{By: "test"})
		assert.NoError(t, err)
	})
	repeat(func(int) {
		_, forecastErr := r.Forecast("shop", time.Hour, []float64{0.5})
		_, timelineErr := r.Timeline("shop", clock(10, 0), r.Now())
		_, prospectErr := r.Prospect("shop")
		_, metricsErr := r.Metrics().Gather()
		assert.Equal(t, make([]error, 4), []error{forecastErr, timelineErr, prospectErr, metricsErr})
		assert.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)
	})
	users.Wait()

	require.Eventually(t, func() bool {
		r.now.Store(new(r.Now().Add(time.Minute)))
		return r.reload(shop+discovery) == nil && len(r.names()) == 1
	}, time.Minute, 5*time.Millisecond)
	for _, name := range []string{"a", "b", "cart", "found"} {
		assert.Equal(t, baseline, r.targets.hpa(name).get().min, name)
	}
	assert.Equal(t, baseline, r.targets.hpa("shop").get().marks.Baseline)
}

func TestGuardStillHoldsRightAfterAReload(t *testing.T) {
	guarded := shop + "    guards: [{name: db, query: distress, blocks: rises}]\n"
	r := started(t, clock(12, 0), guarded)
	require.Equal(t, baseline, r.targets.hpa("shop").get().min)
	require.NoError(t, r.reload(guarded))
	r.override(schedule.Freeze, 0)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
}

func TestSamplesOfASlowCatchUpAreLearned(t *testing.T) {
	text := shop + "cycle: '@every 1s'"
	tripled := loadOf(func(t time.Time) float64 { return 3 * daily(t) })
	quick, slow := started(t, clock(12, 0), text), started(t, clock(12, 0), text)
	quick.source.set("shop", tripled)
	quick.cycleAt(clock(14, 0))

	var answered atomic.Bool
	slow.source.set("shop", func(ctx context.Context, span series.Series) ([]ingest.Labelled, error) {
		for !answered.Load() && slow.status("shop").Decision.At.Before(clock(14, 0)) {
			time.Sleep(time.Millisecond)
		}
		answered.Store(true)
		return tripled(ctx, span)
	})
	slow.now.Store(new(clock(14, 0)))
	slow.run()
	want, err := quick.Forecast("shop", time.Hour, []float64{0.5})
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		got, err := slow.Forecast("shop", time.Hour, []float64{0.5})
		return err == nil && assert.ObjectsAreEqual(want[0].Values, got[0].Values)
	}, time.Minute, 20*time.Millisecond)
}

func TestOverlongLabelDoesNotStopTheStore(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.source.set("all", fleetOf(members{"cart": daily, strings.Repeat("x", 5000): daily}))
	r.start(appFleet)
	r.cycle()
	assert.Equal(t, []string{"cart"}, r.names())
}
