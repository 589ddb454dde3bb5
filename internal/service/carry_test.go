package service_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

var hooked = shopOn("webhook: {url: 'http://127.0.0.1/receiver', secret: open-sesame}")

func renamed(workload string) string {
	return strings.Replace(workload, "- name: shop", "- name: store", 1)
}

// edits are the two ways in which a new config comes into force.
var edits = map[string]func(r *rig, text string){
	"reload": func(r *rig, text string) { require.NoError(r.t, r.reload(text)) },
	"restart": func(r *rig, text string) {
		r.text = text
		r.restart()
	},
}

func (r *rig) release(request service.Request) service.Report {
	r.t.Helper()
	report, err := r.Release(r.t.Context(), request)
	require.NoError(r.t, err)
	return report
}

func (r *rig) resume() {
	r.t.Helper()
	_, err := r.Resume(r.t.Context(), service.Request{})
	require.NoError(r.t, err)
}

func TestARenameKeepsCapsAndReleases(t *testing.T) {
	for how, edit := range edits {
		for name, text := range map[string]string{"shop": shop, "receiver": hooked} {
			t.Run(how+" "+name, func(t *testing.T) {
				r := started(t, clock(12, 0), text)
				r.override(schedule.Cap, 10)
				edit(r, renamed(text))
				r.pass(10 * time.Minute)
				assert.Equal(t, 10, r.targets.hpa(name).get().min)
				assert.Equal(t, []string{"store"}, r.names())
				assert.Len(t, r.Overrides("store"), 1)

				r.release(service.Request{Workload: "store", Now: true})
				edit(r, text)
				r.pass(10 * time.Minute)
				assert.Equal(t, r.status("shop").Baseline, r.targets.hpa(name).get().min)
				r.resume()
				r.cycle()
				assert.Equal(t, 10, r.targets.hpa(name).get().min)
			})
		}
	}
}

func TestNoEditLowersAReceiver(t *testing.T) {
	moved := strings.Replace(hooked, "127.0.0.1", "localhost", 1)
	for how, edit := range edits {
		for _, text := range []string{moved, renamed(hooked), renamed(moved)} {
			r := started(t, clock(12, 0), hooked)
			edit(r, text)
			for range 12 {
				r.pass(5 * time.Minute)
				require.GreaterOrEqual(t, r.targets.hpa("receiver").get().min, dayFloor, "%s %s", how, text)
			}
			assert.Len(t, r.names(), 1)
			assert.Equal(t, 2, r.targets.hpa("receiver").get().writes, "the new address is told the floor, once")
		}
	}
}

func TestAWebhooksSecretGoesWithItsFloor(t *testing.T) {
	for name, giveBack := range map[string]func(*rig){
		"released": func(r *rig) { r.release(service.Request{}) },
		"removed":  func(r *rig) { require.NoError(t, r.reload(shop)) },
		"shadowed": func(r *rig) { require.NoError(t, r.reload(strings.Replace(hooked, "enforce", "shadow", 1))) },
	} {
		r := started(t, clock(12, 0), hooked)
		stored := func() string {
			data, err := os.ReadFile(filepath.Join(r.dir, "control.db"))
			require.NoError(t, err)
			return string(data)
		}
		require.True(t, strings.Contains(stored(), "open-sesame"))
		giveBack(r)
		r.pass(time.Hour)
		assert.False(t, strings.Contains(stored(), "open-sesame"), name)
	}
}

func TestAReleaseFindsATargetThatNobodyRemembers(t *testing.T) {
	r := started(t, clock(12, 0), shop)
	r.text = strings.ReplaceAll(shop, "shop", "cart")
	r.restartEmpty()
	r.pass(time.Hour)
	require.GreaterOrEqual(t, r.targets.hpa("shop").get().min, dayFloor)

	assert.Len(t, r.release(service.Request{}).Statuses, 2)
	r.pass(time.Hour)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
	r.resume()
	r.pass(10 * time.Minute)
	assert.Nil(t, r.targets.hpa("shop").get().marks)
	assert.Equal(t, []string{"cart"}, r.names())
}

func TestAReleaseThatCannotBeStoredGoesOn(t *testing.T) {
	shared := newFaultyControl(t)
	r := newRig(t, clock(12, 0))
	r.shared = shared
	r.start(shop + renamed(hooked))
	r.lead()
	r.cycle()
	shared.fails.Store(true)
	report := r.release(service.Request{Now: true})
	assert.Regexp(t, "^store: its target carries no marks", strings.Join(report.Failures, ";"))
	r.pass(10 * time.Minute)
	assert.Equal(t, baseline, r.targets.hpa("shop").get().min)
	assert.Equal(t, r.status("store").Baseline, r.targets.hpa("receiver").get().min)

	shared.fails.Store(false)
	r.cycle()
	state, err := shared.Load(t.Context())
	require.NoError(t, err)
	assert.Contains(t, state.Released, "", "it is stored once that works")
}

func TestACommandOnAnotherFolderDoesNotClaimToHaveReleasedAWebhook(t *testing.T) {
	release := func(r *rig) []string {
		r.stop()
		r.command = true
		r.start(hooked)
		return r.release(service.Request{Now: true}).Failures
	}
	assert.Empty(t, release(started(t, clock(12, 0), hooked)))
	elsewhere := newRig(t, clock(12, 0))
	for range 2 {
		assert.Regexp(t, "no service has run it from this data folder", release(elsewhere))
	}
}
