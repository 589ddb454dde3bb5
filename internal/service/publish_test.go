package service_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

func TestAStoredFloorIsServedButIsNotHealthy(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	r.restart()
	assert.GreaterOrEqual(t, r.status("shop").Floor, dayFloor)
	assert.Equal(t, service.Starting, r.status("shop").Health())
	r.cycle()
	assert.Equal(t, service.Healthy, r.status("shop").Health())
}

func TestACeilingWarningOutlivesARestartButNotItsLimit(t *testing.T) {
	r := started(t, clock(2, 0), strings.Replace(shop, "max: 40", "max: 8", 1))
	require.True(t, r.status("shop").Has(service.ProblemCeiling))
	r.restart()
	assert.True(t, r.status("shop").Has(service.ProblemCeiling))
	r.cycle()
	_, err := r.AddOverride(t.Context(), schedule.Override{Workload: "shop", Kind: schedule.Cap, Replicas: 30, Reason: "test", Expires: clock(48, 0)})
	require.NoError(t, err)
	assert.False(t, r.status("shop").Has(service.ProblemCeiling))
}

// hookedTargets calls a function before each write.
type hookedTargets struct {
	*targets
	beforeWrite func()
}

type hookedTarget struct {
	schedule.Target
	beforeWrite func()
}

func (ts hookedTargets) Open(ref target.Ref, workload string) (schedule.Target, error) {
	t, err := ts.targets.Open(ref, workload)
	return hookedTarget{t, ts.beforeWrite}, err
}

func (t hookedTarget) Apply(ctx context.Context, w schedule.Write) error {
	t.beforeWrite()
	return t.Target.Apply(ctx, w)
}

func TestAReloadDuringAStepIsNotLost(t *testing.T) {
	r := newRig(t, clock(12, 0))
	r.start(shop)
	reload := func() { assert.NoError(t, r.reload(strings.Replace(shop, "enforce", "shadow", 1))) }
	var err error
	r.Service, err = service.New(t.Context(), service.Options{
		Config: r.Config(), Store: r.store, Targets: hookedTargets{r.targets, reload}, Now: func() time.Time { return clock(12, 0) },
	})
	require.NoError(t, err)
	r.cycle()
	assert.Equal(t, config.Shadow, r.status("shop").Mode)
	assert.GreaterOrEqual(t, r.status("shop").Floor, dayFloor)
}
