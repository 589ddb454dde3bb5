package service_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/schedule"
)

func (h *hpa) Obstacle(context.Context) (string, error) {
	return "pod shop-1 is not scheduled:\n0/3 nodes are available.", nil
}

// scaleUpSlowly has the autoscaler ask for replicas that take 19 minutes and a half.
func scaleUpSlowly(r *rig) {
	r.targets.hpa("shop").edit(func(s *hpaState) { s.replicas, s.unready = 8, 5 })
	for range 19 {
		r.cycleAt(r.now.Load().Add(time.Minute))
	}
	r.targets.hpa("shop").edit(func(s *hpaState) { s.unready = 0 })
	r.cycleAt(r.now.Load().Add(time.Minute))
}

func TestAMeasuredWarmupRaisesTheFloorEarlier(t *testing.T) {
	for settings, lead := range map[string]time.Duration{
		"":                                      20*time.Minute + 30*time.Second,
		"warmup: 20s":                           schedule.DefaultLead,
		"warmup: 20s\n    measure_warmup: true": 20*time.Minute + 30*time.Second,
		"lead: 12m":                             12 * time.Minute,
	} {
		r := started(t, clock(7, 0), shop+"    "+settings)
		scaleUpSlowly(r)
		assert.Equal(t, lead, r.status("shop").Decision.Lead, settings)
		assert.Equal(t, settings != "warmup: 20s", strings.Contains(fmt.Sprint(r.status("shop").Notes), "its scale-ups show a warm-up"), settings)

		r.restart()
		r.cycleAt(clock(7, 42))
		assert.Equal(t, lead > 18*time.Minute, r.status("shop").Floor >= dayFloor, "%q after a restart", settings)
	}
}

func TestABacktestTakesTheMeasuredWarmupUnlessOneIsWritten(t *testing.T) {
	for settings, want := range map[string]time.Duration{"": 19*time.Minute + 30*time.Second, "warmup: 20s": 20 * time.Second} {
		r := started(t, clock(7, 0), shop+"    "+settings)
		scaleUpSlowly(r)
		r.cycleAt(clock(8, 0))
		running, err := r.History("shop")
		require.NoError(t, err)
		entries := fleet.List(r.Config(), fleet.Discovery{}, nil)
		r.stop()
		stored, err := history.FromConfig(t.Context(), entries, history.Options{DataDir: r.dir, Now: clock(8, 1)})
		require.NoError(t, err)
		assert.Equal(t, running.Warmup, stored.Workloads[0].Warmup)
		w, err := backtest.Load(t.Context(), stored.Workloads[0], backtest.Options{})
		require.NoError(t, errors.Join(err, stored.Close()))
		assert.Equal(t, want, w.Contract.Warmup)
		assert.Equal(t, max(schedule.DefaultLead, want+time.Minute), w.Contract.Lead)
		assert.Empty(t, w.Assumed)
	}
}

func TestAGroupsOwnWarmupCountsBeforeAnyIsMeasured(t *testing.T) {
	r := started(t, clock(3, 0), shop)
	r.targets.hpa("shop").edit(func(s *hpaState) { s.reaction.Warmup = 15 * time.Minute })
	r.cycleAt(clock(3, 1))
	assert.Equal(t, 16*time.Minute, r.status("shop").Decision.Lead)
}

func TestReplicasThatDoNotArriveHaveTheSchedulersReason(t *testing.T) {
	const reason = "; pod shop-1 is not scheduled: 0/3 nodes are available"
	r := started(t, clock(12, 0), shop)
	r.targets.hpa("shop").edit(func(s *hpaState) { s.unready = 5 })
	for minute := 1; minute <= 8; minute++ {
		r.cycleAt(clock(12, minute))
	}
	assert.Contains(t, r.problems("shop"), "past the warm-up"+reason)

	r = started(t, clock(3, 0), strings.Replace(shop, "enforce", "shadow", 1))
	r.targets.hpa("shop").edit(func(s *hpaState) { s.replicas, s.unready = 8, 5 })
	for minute := 1; minute <= 4; minute++ {
		assert.Empty(t, r.status("shop").Notes)
		r.cycleAt(clock(3, minute))
	}
	assert.Equal(t, []string{"3 of 8 replicas are ready" + reason}, r.status("shop").Notes)
}
