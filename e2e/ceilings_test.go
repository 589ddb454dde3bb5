//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2ETwoHPAsShareACeiling(t *testing.T) {
	k := testbed.StartKube(t)
	k.Autoscaled("shop", "web", 3, 40)
	k.Autoscaled("shop", "api", 3, 40)
	top, web, _ := strings.Cut(webConfig(steady(t), 10), "workloads:")
	web = strings.Replace(web, "target: "+webTarget, "target: "+webTarget+"\n    ceilings: [{name: db, per_replica: 20}]", 1)
	api := strings.NewReplacer("name: web", "name: api", "per_replica: 20", "per_replica: 20, priority: 1").Replace(web)
	s := newSite(t, k.Admin, top+"ceilings: [{name: db, limit: 300}]\nworkloads:"+web+api)
	server := s.serve()
	eventually(t, "both floors", func() bool { return minimum(t, k, "shop", "api") == 10 && minimum(t, k, "shop", "web") == 5 })
	server.awaitCycles(3)
	assert.Equal(t, 5, minimum(t, k, "shop", "web"))

	assert.Contains(t, s.run("explain", "web"), "the rest goes to api (200 for 10 replicas, at priority 1)")
	assert.Contains(t, strings.Join(strings.Fields(s.run("status")), " "), "peaks at 400, against a limit of 300")

	check := exec.Command(binary(t), "check", "--config", s.config)
	check.Env = append(os.Environ(), s.env...)
	output, err := check.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "the autoscalers take 1,600 of a limit of 300")
}
