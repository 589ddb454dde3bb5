package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/fleet"
)

func TestAChangeInTheClusterStepsOnlyItsOwnWorkload(t *testing.T) {
	r := newRig(t, clock(12, 0))
	bank := strings.ReplaceAll(shop, "shop", "bank")
	discover := func(workloads string) {
		found, err := r.parse(workloads)
		require.NoError(t, err)
		r.Discovered(fleet.Discovery{Specs: found.Specs, Complete: true})
	}
	await := func(name string, minimum int) {
		require.Eventually(t, func() bool { return r.targets.hpa(name).get().min >= minimum }, time.Minute, time.Millisecond, name)
	}
	r.start(" []\ndiscovery: {}\ncycle: '@every 12h'")
	r.run()
	require.Eventually(t, r.Ready, time.Minute, time.Millisecond)
	discover(bank + shop)
	await("bank", dayFloor)
	await("shop", dayFloor)
	require.Eventually(t, func() bool { return r.status("bank").Decided }, time.Minute, time.Millisecond)

	r.now.Store(new(clock(12, 10)))
	discover(bank + shop + "    min: 30\n")
	await("shop", 30)
	assert.Equal(t, clock(12, 0), r.status("bank").Decision.At)
	assert.False(t, r.status("bank").Signals[0].Measured.After(clock(12, 0)))
}
