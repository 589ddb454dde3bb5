//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ownersChart is an application's chart that names its HPA's minimum, as most do.
const ownersChart = `apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "none:{{ .Values.tag }}"}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {namespace: shop, name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 3
  maxReplicas: 40
`

func TestE2ETheOwnersHelmUpgradesKeepWorking(t *testing.T) {
	k, prometheus := restricted(t), steady(t)
	k.Namespace("shop")
	k.Grant("shop", "floorcast-hpa")
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	for name, text := range map[string]string{"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "templates/web.yaml": ownersChart} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	deploy := func(tag int) { helm(t, k, "upgrade", "--install", "web", dir, "--set", fmt.Sprint("tag=", tag)) }
	deploy(0)
	require.Equal(t, "Apply", k.Kubectl("get", "-n", "shop", "hpa/web", "--show-managed-fields", "-o", "jsonpath={.metadata.managedFields[0].operation}"))

	// With an hour between cycles, only the watch can bring the floor back.
	s := shop{newSite(t, k.User, strings.Replace(webConfig(prometheus, 10), "@every 1s", "@every 1h", 1)), k, prometheus}
	running := s.serve()
	s.awaitMinimum(10)
	for tag := 1; tag <= 3; tag++ {
		deploy(tag)
		s.awaitMinimum(10)
		assert.Contains(t, s.marks(), fmt.Sprintf("baseline=3 previous=3 floor=10 resets=%d", tag))
	}
	eventually(t, "an entry for each write", func() bool { return strings.Count(s.run("audit", "web"), "rises from 3 to 10") == 4 })
	assert.Empty(t, running.workloads()[0].GetProblems())

	s.run("release", "--config", s.config, "--now")
	deploy(4)
	assert.Equal(t, 3, s.minimum())
}
