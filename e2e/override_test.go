//go:build e2e

package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

const webTarget = "{hpa: {namespace: shop, name: web}}"

func TestE2EPinAndPauseOnKubernetes(t *testing.T) {
	k := testbed.StartKube(t)
	k.Autoscaled("shop", "web", 3, 40)
	k.Grant("shop", "floorcast-hpa")
	const readOnly = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: floorcast-hpa},
  rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]}`
	pinAndPause(t, newSite(t, k.User, webConfig(steady(t), 10)), func() int { return minimum(t, k, "shop", "web") }, func(fail bool) {
		if fail {
			k.Apply(readOnly)
		} else {
			k.Grant("shop", "floorcast-hpa")
		}
		eventually(t, "the role to change", func() bool {
			_, err := k.Try("", "auth", "can-i", "patch", "hpa", "-n", "shop", "--as", "floorcast")
			return (err != nil) == fail
		})
	})
}

func TestE2EPinAndPauseOnAWS(t *testing.T) {
	moto, err := url.Parse(testbed.StartMoto(t))
	require.NoError(t, err)
	settings, err := config.LoadDefaultConfig(t.Context())
	require.NoError(t, err)
	groups := autoscaling.NewFromConfig(settings)
	_, err = groups.CreateLaunchConfiguration(t.Context(), &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: new("any"), ImageId: new("ami-12c6146b"), InstanceType: new("t3.micro"),
	})
	require.NoError(t, err)
	_, err = groups.CreateAutoScalingGroup(t.Context(), &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: new("web"), LaunchConfigurationName: new("any"), AvailabilityZones: []string{"us-east-1a"}, MinSize: new(int32(3)), MaxSize: new(int32(40)),
	})
	require.NoError(t, err)
	_, err = groups.PutScalingPolicy(t.Context(), &autoscaling.PutScalingPolicyInput{
		AutoScalingGroupName: new("web"), PolicyName: new("in"), AdjustmentType: new("ChangeInCapacity"), ScalingAdjustment: new(int32(-1)),
	})
	require.NoError(t, err)

	var failing atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails at moto
		switch r.Body = io.NopCloser(bytes.NewReader(body)); {
		case failing.Load() && bytes.Contains(body, []byte("Action=UpdateAutoScalingGroup")):
			http.Error(w, "as the test asked", http.StatusBadRequest)
		case bytes.Contains(body, []byte("Action=DescribeInstanceRefreshes")): // which moto lacks
			_, _ = io.WriteString(w, "<DescribeInstanceRefreshesResponse><DescribeInstanceRefreshesResult/></DescribeInstanceRefreshesResponse>")
		default:
			httputil.NewSingleHostReverseProxy(moto).ServeHTTP(w, r)
		}
	}))
	defer front.Close()
	s := newSite(t, "", strings.Replace(webConfig(steady(t), 10), webTarget, "{asg: {name: web}}", 1))
	s.env = append(s.env, "AWS_ENDPOINT_URL="+front.URL, "AWS_REGION=us-east-1")
	pinAndPause(t, s, func() int {
		found, err := groups.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{})
		require.NoError(t, err)
		return int(*found.AutoScalingGroups[0].MinSize)
	}, failing.Store)
}

// override sets an override for an hour, and returns what undoes it.
func (s *site) override(words ...string) (undo func()) {
	s.t.Helper()
	id := regexp.MustCompile(`override undo (\w+)`).FindStringSubmatch(s.run(append(words, "--reason", "test")...))[1]
	return func() { s.run("override", "undo", id) }
}

// pinAndPause takes a target with a baseline of 3 and a need of 10 through overrides, with and without failing writes.
func pinAndPause(t *testing.T, s *site, minimum func() int, failWrites func(bool)) {
	running := s.serve()
	expect := func(floor, has int, failing bool) {
		t.Helper()
		eventually(t, "the status", func() bool {
			w := running.workloads()[0]
			return int(w.GetFloor()) == floor && int(w.Target.GetMinimum()) == has && (w.Health == v1.Health_HEALTH_FAILING) == failing
		})
		running.awaitCycles(2)
		w := running.workloads()[0]
		require.Equal(t, []int{floor, has, has}, []int{int(w.GetFloor()), int(w.Target.GetMinimum()), minimum()}, "shown floor, shown minimum, true minimum")
		require.Equal(t, failing, w.Health == v1.Health_HEALTH_FAILING, w.Problems)
	}
	expect(10, 10, false)
	s.override("override", "pin", "web", "15")
	expect(15, 15, false)

	unpause := s.override("pause", "web")
	s.override("override", "pin", "web", "20")
	uncap := s.override("override", "cap", "web", "5")
	expect(15, 15, false)
	uncap()
	unpause()
	expect(20, 20, false)

	failWrites(true)
	s.override("override", "pin", "web", "26")
	expect(26, 20, true)
	unpause = s.override("pause", "--all")
	failWrites(false)
	expect(20, 20, true)
	assert.NotContains(t, s.run("audit", "web"), "push_recovered")
	unpause()
	expect(26, 26, false)
	assert.Contains(t, s.run("audit", "web"), "push_recovered")

	s.override("pause", "web")
	s.run("release")
	assert.Equal(t, 3, minimum(), "a release goes on during a pause")
}
