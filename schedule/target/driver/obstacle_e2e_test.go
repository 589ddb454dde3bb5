//go:build e2e

package driver_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

func TestE2EWhyPodsDoNotArrive(t *testing.T) {
	k := testbed.StartKube(t)
	k.StartControllers()
	testbed.Start(t, nil, "kube-scheduler", "--kubeconfig="+k.Admin, "--leader-elect=false", "--secure-port=0")
	k.Autoscaled("shop", "web", 1, 9)
	k.Grant("shop", "floorcast-hpa")
	drivers := driver.New(driver.Options{Kubernetes: func() (*rest.Config, error) { return k.Config(k.User), nil }})
	defer drivers.Close()
	web := must(drivers.Open(target.Ref{HPA: &target.Object{Namespace: "shop", Name: "web"}}, "web"))(t).(schedule.Diagnoser)
	await := func(want string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			got, err := web.Obstacle(t.Context())
			require.NoError(c, err)
			assert.Regexp(c, want, got)
		}, testbed.Patience, 250*time.Millisecond)
	}
	await(`^pod web-\S+ is not scheduled: no nodes available`)

	k.Kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/enforce=restricted")
	k.Kubectl("scale", "-n", "shop", "deployment/web", "--replicas=2")
	await("is forbidden: violates PodSecurity")
}
