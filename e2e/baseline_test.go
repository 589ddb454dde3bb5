//go:build e2e

package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
)

// A shop is the HPA shop/web with a baseline of 3, and a site that holds it at 10.
type shop struct {
	*site
	k          *testbed.Kube
	prometheus testbed.Server
}

func (s shop) awaitMinimum(n int) {
	s.t.Helper()
	s.k.Await("shop", "hpa/web", ".spec.minReplicas", strconv.Itoa(n))
}

func (s shop) minimum() int { return minimum(s.t, s.k, "shop", "web") }

func (s shop) marks() string {
	return s.k.Field("shop", "hpa/web", `.metadata.annotations.floorcast\.io/marks`)
}

func (s shop) setMinimum(n int) {
	s.k.Kubectl("patch", "-n", "shop", "hpa/web", "--type=merge", "-p", `{"spec":{"minReplicas":`+strconv.Itoa(n)+`}}`)
}

func TestE2EBaseline(t *testing.T) {
	cluster, prometheus := testbed.StartKube(t), steady(t)
	cluster.Namespace("shop")
	cluster.Grant("shop", "floorcast-hpa")
	for name, test := range map[string]func(*testing.T, shop){
		"survives a kill and an empty data folder":   baselineSurvivesAKill,
		"is given back in steps by a running server": releaseThroughTheService,
		"follows the owner":                          ownerChangesTheMinimum,
		"survives the loss of the marks":             marksAreRestored,
		"is left alone by other copies":              otherCopiesKeepOff,
		"is not fought over":                         gitOpsIsNotFought,
		"returns when the config lets go":            reloadGivesItBack,
		"is kept by single cycles":                   singleCyclesFollowTheRules,
	} {
		t.Run(name, func(t *testing.T) {
			k := cluster.For(t)
			k.Kubectl("delete", "-n", "shop", "hpa/web", "--ignore-not-found")
			k.Autoscaled("shop", "web", 3, 40)
			test(t, shop{newSite(t, k.User, webConfig(prometheus, 10)), k, prometheus})
		})
	}
}

func baselineSurvivesAKill(t *testing.T, s shop) {
	first := s.serve()
	s.awaitMinimum(10)
	first.Stop(syscall.SIGKILL)
	assert.Equal(t, 10, s.minimum())

	s.write(webConfig(s.prometheus, 12))
	second := s.elsewhere().serve()
	s.awaitMinimum(12)
	s.run("release", "--config", s.config, "--now") // from a folder that the running service does not use
	assert.Equal(t, 3, s.minimum())
	second.awaitCycles(2)
	assert.Equal(t, 3, s.minimum(), "every writer obeys a release")

	s.run("resume", "--config", s.config)
	s.awaitMinimum(12)
	second.Stop(syscall.SIGKILL)
	s.elsewhere().run("release", "--config", s.config)
	assert.Equal(t, 3, s.minimum())
}

func releaseThroughTheService(t *testing.T, s shop) {
	s.serve()
	s.awaitMinimum(10)
	s.run("release", "--config", s.config)
	assert.Equal(t, 3, s.minimum())
	assert.Contains(t, s.k.Kubectl("describe", "-n", "shop", "hpa/web"), "Minimum 10 -> 8")
	s.run("resume", "--config", s.config)
	s.awaitMinimum(10)
}

func ownerChangesTheMinimum(t *testing.T, s shop) {
	s.serve()
	s.awaitMinimum(10)
	s.setMinimum(5)
	s.awaitMinimum(10)
	s.run("release", "--config", s.config, "--now")
	assert.Equal(t, 5, s.minimum())
	assert.Contains(t, s.run("audit", "web"), "baseline")
}

func marksAreRestored(t *testing.T, s shop) {
	running := s.serve()
	s.awaitMinimum(10)
	running.awaitCycles(1)
	s.k.Kubectl("annotate", "-n", "shop", "hpa/web", "floorcast.io/marks-")
	eventually(t, "the marks", func() bool { return s.marks() != "" })
	running.Stop(syscall.SIGKILL)
	s.elsewhere().run("release", "--config", s.config, "--now")
	assert.Equal(t, 3, s.minimum())
}

func otherCopiesKeepOff(t *testing.T, s shop) {
	s.serve()
	s.awaitMinimum(10)
	marks, wantsMore := s.marks(), webConfig(s.prometheus, 20)
	newSite(t, s.k.User, strings.Replace(wantsMore, "enforce", "shadow", 1)).serve().awaitCycles(2)
	other := newSite(t, s.k.User, wantsMore+"instance: other")
	other.serve().awaitCycles(2)
	assert.Contains(t, other.run("status"), "failing")
	_, err := other.try("release", "--config", other.config, "--now")
	require.Error(t, err)
	assert.Equal(t, 10, s.minimum())
	assert.Equal(t, marks, s.marks())
}

func gitOpsIsNotFought(t *testing.T, s shop) {
	running := s.serve()
	for range 10 {
		s.awaitMinimum(10)
		s.setMinimum(3)
	}
	running.awaitCycles(3)
	assert.Equal(t, 3, s.minimum())
	assert.Equal(t, "other_writer", running.workloads()[0].GetProblems()[0].GetKind())
}

func reloadGivesItBack(t *testing.T, s shop) {
	running := s.serve()
	s.awaitMinimum(10)
	s.write("workloads: [{title: web}]")
	running.Signal(syscall.SIGHUP)
	eventually(t, "the refusal", func() bool { return running.metric("floorcast_config_last_reload_successful") == 0 })
	running.awaitCycles(1)
	assert.Equal(t, 10, s.minimum())

	s.write(strings.Replace(webConfig(s.prometheus, 10), "enforce", "shadow", 1))
	eventually(t, "the marks to go", func() bool { return s.marks() == "" })
	assert.Equal(t, 3, s.minimum())
}

func singleCyclesFollowTheRules(t *testing.T, s shop) {
	s.elsewhere().run("serve", "--once", "--config", s.config)
	require.Equal(t, 10, s.minimum())
	s.write(webConfig(s.prometheus, 2))
	eventually(t, "the baseline", func() bool {
		before := s.minimum()
		s.elsewhere().run("serve", "--once", "--config", s.config)
		assert.GreaterOrEqual(t, s.minimum(), before-(before+3)/4)
		return s.minimum() == 3
	})
}
