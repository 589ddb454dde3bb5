//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2EFailoverAtAPeak(t *testing.T) {
	k, prometheus := testbed.StartKube(t), steady(t)
	k.Autoscaled("shop", "web", 3, 40)
	s := shop{newSite(t, k.Admin, webConfig(prometheus, 10)+"leader_election: {namespace: shop}"), k, prometheus}
	leader := s.serve()
	s.awaitMinimum(10)
	standby := s.elsewhere()
	follower := standby.serve()
	standby.run("override", "pin", "web", "15", "--for", "1h", "--reason", "launch")
	s.awaitMinimum(15)
	eventually(t, "the follower to serve the leader's floor", func() bool { return follower.floor("web") == 15 })
	require.Zero(t, follower.metric("floorcast_leader"))

	leader.Stop(syscall.SIGKILL)
	killed := time.Now()
	eventually(t, "a new leader", func() bool {
		require.Equal(t, 15, follower.floor("web"))
		require.Equal(t, 15, s.minimum())
		return follower.metric("floorcast_leader") == 1
	})
	assert.Less(t, time.Since(killed), 30*time.Second, "this is the Lease's duration, not a matter of speed")
	follower.awaitCycles(3)
	assert.Equal(t, 15, s.minimum(), "the override survives")

	standby.run("override", "pin", "web", "18", "--for", "1h", "--reason", "more")
	s.awaitMinimum(18)
	standby.run("release", "--config", s.config, "--now")
	s.awaitMinimum(3)
}

func TestE2ETwoInstallationsShareACluster(t *testing.T) {
	k := testbed.StartKube(t)
	teams := map[string]float64{"red": 3.8, "blue": 7.8} // cores, of which a replica takes 0.4
	var metrics []testbed.Metric
	for team, cores := range teams {
		k.Autoscaled(team, "web", 3, 40)
		k.Kubectl("annotate", "-n", team, "hpa/web", "floorcast.io/mode=enforce")
		metrics = append(metrics, testbed.Metric{
			Name: fmt.Sprintf(`container_cpu_usage_seconds_total{namespace=%q,pod="web-5d8f7c9b6d-x2x4q",container="app",image="none"}`, team),
			Load: history(func(time.Duration) float64 { return cores }), Counter: true, Scrape: 30 * time.Second,
		})
	}
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: metrics})
	for team, cores := range teams {
		s := newSite(t, k.Admin, fmt.Sprintf(`instance: %s
cycle: "@every 1s"
leader_election: {namespace: default}
sources: {main: {prometheus: {url: %q}}}
discovery: {namespaces: [%[1]s]}
overlays: [{utilization: 0.8}]
`, team, prometheus.URL)).serve()
		eventually(t, "the floor of "+team, func() bool { return minimum(t, k, team, "web") == int(cores/0.4)+1 })
		require.Len(t, s.workloads(), 1)
		assert.Contains(t, k.Field(team, "hpa/web", ".metadata.annotations"), "instance="+team)
	}
	assert.Subset(t, strings.Fields(k.Kubectl("get", "-n", "default", "leases", "-o=jsonpath={.items[*].metadata.name}")), []string{"red", "blue"})

	k.Kubectl("annotate", "-n", "red", "hpa/web", "floorcast.io/mode-")
	eventually(t, "the first step down", func() bool { return minimum(t, k, "red", "web") < 10 })
	assert.Equal(t, 20, minimum(t, k, "blue", "web"))
}
