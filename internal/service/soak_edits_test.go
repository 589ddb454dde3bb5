//go:build e2e

package service_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// stepsDown is how long the default steps take from any floor of the soak to its baseline.
const stepsDown = time.Hour

var receiver = strings.NewReplacer("- name: shop", "- name: hook", "max: 40", "max: 40\n    baseline: 3").Replace(hooked)

func (s *soak) wait(d time.Duration) {
	for end := s.truth.Add(d); s.truth.Before(end); {
		s.step()
	}
}

// edit puts a config in force, by a reload or a restart.
func (s *soak) edit(text string) { edits[[]string{"reload", "restart"}[s.random.IntN(2)]](s.rig, text) }

// unwanted gives the target so long to reach its baseline, and waits a while longer.
func (s *soak) unwanted(name string, within time.Duration) {
	s.due[name] = s.truth.Add(within)
	s.wait(within + 10*time.Minute)
}

// holds requires for half an hour that the target stays within the bounds.
func (s *soak) holds(name string, least, most int) {
	for range 30 {
		s.step()
		minimum := s.targets.hpa(name).get().min
		require.True(s.t, minimum >= least && minimum <= most, "%s is at %d on %s", name, minimum, s.truth)
	}
}

func (s *soak) order(workload string, kind schedule.OverrideKind, replicas int) {
	s.sudden = s.sudden || kind == schedule.Cap
	_, err := s.AddOverride(s.t.Context(), schedule.Override{Workload: workload, Kind: kind, Replicas: replicas, Reason: "soak", Expires: s.Now().Add(2 * time.Hour)})
	require.NoError(s.t, err)
	s.checkHealth()
}

// mishaps each start in the day's peak, and may leave the config and the targets' faults as they like.
func (s *soak) mishaps() map[string]func() {
	shadow, hpa := strings.Replace(shop, "enforce", "shadow", 1), s.targets.hpa("shop")
	forgotten := func(text string) func() {
		return func() {
			s.text = text
			s.restartEmpty()
			s.holds("shop", dayFloor-2, 40)
			s.release(service.Request{})
			s.unwanted("shop", stepsDown)
		}
	}
	return map[string]func(){
		"removed":                   func() { s.edit(receiver); s.unwanted("shop", stepsDown) },
		"a webhook is removed":      func() { s.edit(shop); s.unwanted("receiver", stepsDown) },
		"shadowed":                  func() { s.edit(shadow + receiver); s.unwanted("shop", stepsDown) },
		"removed, with the folder":  forgotten(receiver),
		"shadowed, with the folder": forgotten(shadow + receiver),
		"removed in a paused rollout": func() {
			hpa.edit(func(h *hpaState) { h.rollout = true })
			s.edit(receiver)
			s.unwanted("shop", schedule.RolloutPatience+stepsDown)
		},
		"removed beside an empty fleet": func() {
			s.source.set("all", fleetOf(nil))
			s.edit(appFleet + receiver)
			s.unwanted("shop", service.ClaimPatience+stepsDown)
		},
		"released on a full disk": func() {
			free := fillDisk(s.t)
			s.release(service.Request{})
			s.due["receiver"] = s.truth.Add(stepsDown)
			s.unwanted("shop", stepsDown)
			free()
			s.step()
		},
		"released in a pause": func() {
			s.order("", schedule.Pause, 0)
			s.release(service.Request{})
			s.unwanted("shop", stepsDown)
		},
		"renamed under a cap": func() {
			s.order("shop", schedule.Cap, 10)
			s.edit(renamed(shop) + receiver)
			s.holds("shop", 10, 10)
		},
		"a webhook moves": func() {
			s.edit(shop + strings.NewReplacer("127.0.0.1", "localhost", "name: hook", "name: other").Replace(receiver))
			s.holds("receiver", dayFloor-2, 40)
		},
		"paused while writes fail": func() {
			for _, name := range s.names {
				s.targets.hpa(name).edit(func(h *hpaState) { h.applyErr = errors.New("throttled") })
			}
			s.order("", schedule.Pin, 26)
			s.order("", schedule.Pause, 0)
			s.wait(10 * time.Minute)
			s.edit(s.text)
			s.holds("receiver", dayFloor-2, 25)
		},
		"capped in a pause": func() {
			s.order("", schedule.Pause, 0)
			s.order("", schedule.Cap, 5)
			s.holds("shop", dayFloor-2, 40)
		},
		"a cap for all": func() {
			s.sudden = true
			s.edit(strings.Replace(shop, "max: 40", "max: 5", 1) + receiver)
			s.order("", schedule.Cap, 20)
			s.holds("shop", 5, 5)
		},
		"deployed again and again": func() {
			for range 3 {
				hpa.edit(func(h *hpaState) { h.min = baseline })
				s.step()
			}
			s.holds("shop", dayFloor-2, 40)
		},
		"restarted with the source down": func() {
			s.source.set("shop", failing(ingest.ErrUnreachable))
			s.restart()
			s.checkHealth()
			s.holds("shop", dayFloor-2, 40)
		},
		"a second copy": func() {
			twin := newRig(s.t, s.truth)
			twin.targets = s.targets
			twin.start(strings.Replace(shop, "max: 40", "max: 5", 1))
			defer twin.stop()
			for range 10 {
				twin.cycleAt(s.truth.Add(30 * time.Second))
				s.step()
			}
			require.Contains(s.t, twin.problems("shop"), "same instance name")
			require.GreaterOrEqual(s.t, hpa.get().min, dayFloor-2)
		},
		"election is turned on, and fails": func() {
			s.order("shop", schedule.Cap, 10)
			s.shared = newFaultyControl(s.t)
			require.NoError(s.t, s.store.Control().Share(s.t.Context(), s.shared))
			s.restart()
			resign := s.lead()
			s.holds("shop", 10, 10)
			resign()
			s.leaderless.Store(true)
			s.wait(12 * time.Hour)
			require.Equal(s.t, service.Failing, s.status("hook").Health())
			require.NoError(s.t, s.store.Control().Copy(s.t.Context(), s.shared))
			s.shared = nil
			s.restart()
		},
	}
}

// One mishap a day, each twice, under the checks of [soak.step].
func TestE2ESoakOfEditsAndOverrides(t *testing.T) {
	s := &soak{
		rig: newRig(t, clock(9, 0)), random: rand.New(rand.NewPCG(13, 1)), truth: clock(9, 0),
		names: []string{"shop", "receiver"}, falls: map[string]fall{}, due: map[string]time.Time{},
	}
	s.healthySource()
	s.start(shop + receiver)
	mishaps := s.mishaps()
	names := slices.Repeat(slices.Sorted(maps.Keys(mishaps)), 2)
	s.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for day, name := range names {
		t.Log(name)
		s.wait(clock(24*day+10, 0).Sub(s.truth))
		for _, st := range s.Statuses() {
			require.Equal(t, service.Healthy, st.Health(), st.Problems)
			require.GreaterOrEqual(t, st.Floor, dayFloor-2, st.Name)
		}
		mishaps[name]()

		clear(s.due)
		clear(s.falls)
		s.healthySource()
		for _, name := range s.names {
			s.targets.hpa(name).edit(func(h *hpaState) { h.applyErr, h.rollout = nil, false })
		}
		s.edit(shop + receiver)
		s.resume()
		s.wait(3 * time.Hour)
		s.sudden = false
	}
}
