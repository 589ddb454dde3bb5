//go:build e2e

package driver_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	grouptypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

// must turns a call's results into its value, or a failed test.
func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return v
	}
}

// proxy serves backend through the transport. If that fails, it gives an error that nobody retries.
func proxy(t *testing.T, backend string, transport http.RoundTripper) string {
	p := httputil.NewSingleHostReverseProxy(must(url.Parse(backend))(t))
	p.Transport = transport
	p.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadRequest) }
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	return server.URL
}

// call returns text that names the request's action, in either of the two protocols.
func call(r *http.Request) string {
	body, _ := io.ReadAll(r.Body) // a short body fails at moto
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r.Header.Get("X-Amz-Target") + string(body)
}

type account struct {
	groups  *autoscaling.Client
	scaling *scaling.Client
	ecs     *ecs.Client
}

func (a account) group(t *testing.T, name string, minimum int) fixture {
	ctx := t.Context()
	must(a.groups.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, LaunchConfigurationName: new("any"), AvailabilityZones: []string{"us-east-1a"},
		MinSize: new(int32(minimum)), MaxSize: new(int32(maximum)), Tags: []grouptypes.Tag{{Key: new("team"), Value: new("shop"), PropagateAtLaunch: new(true)}},
	}))(t)
	must(a.groups.PutScalingPolicy(ctx, &autoscaling.PutScalingPolicyInput{
		AutoScalingGroupName: &name, PolicyName: new(name + "-in"), AdjustmentType: new("ChangeInCapacity"), ScalingAdjustment: new(int32(-1)),
	}))(t)
	describe := func() (grouptypes.AutoScalingGroup, []string) {
		g := must(a.groups.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}}))(t).AutoScalingGroups[0]
		var keys []string
		for _, tag := range g.Tags {
			keys = append(keys, *tag.Key)
		}
		return g, keys
	}
	return fixture{
		ref: target.Ref{ASG: &target.Group{Name: name}},
		state: func() (int, bool) {
			g, keys := describe()
			return int(*g.MinSize), slices.Contains(keys, target.MarksKey)
		},
		rest: func() string {
			g, keys := describe()
			return fmt.Sprint(*g.MaxSize, keys)
		},
		edit: func(minimum int) {
			must(a.groups.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &name, MinSize: new(int32(minimum))}))(t)
		},
	}
}

func (a account) service(t *testing.T, name string, minimum int) fixture {
	const namespace, dimension = scalingtypes.ServiceNamespaceEcs, scalingtypes.ScalableDimensionECSServiceDesiredCount
	ctx, id := t.Context(), "service/prod/"+name
	register := func(minimum int) {
		must(a.scaling.RegisterScalableTarget(ctx, &scaling.RegisterScalableTargetInput{
			ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: &id, MinCapacity: new(int32(minimum)), MaxCapacity: new(int32(maximum)),
		}))(t)
	}
	must(a.ecs.CreateService(ctx, &ecs.CreateServiceInput{
		Cluster: new("prod"), ServiceName: &name, TaskDefinition: new("any"), DesiredCount: new(int32(0)), Tags: []ecstypes.Tag{{Key: new("team"), Value: new("shop")}},
	}))(t)
	register(minimum)
	must(a.scaling.PutScalingPolicy(ctx, &scaling.PutScalingPolicyInput{
		ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: &id, PolicyName: new("cpu"), PolicyType: scalingtypes.PolicyTypeTargetTrackingScaling,
		TargetTrackingScalingPolicyConfiguration: &scalingtypes.TargetTrackingScalingPolicyConfiguration{TargetValue: new(70.0)},
	}))(t)
	describe := func() (scalingtypes.ScalableTarget, []string) {
		var keys []string
		input := &ecs.DescribeServicesInput{Cluster: new("prod"), Services: []string{name}, Include: []ecstypes.ServiceField{ecstypes.ServiceFieldTags}}
		for _, tag := range must(a.ecs.DescribeServices(ctx, input))(t).Services[0].Tags {
			keys = append(keys, *tag.Key)
		}
		return must(a.scaling.DescribeScalableTargets(ctx, &scaling.DescribeScalableTargetsInput{ServiceNamespace: namespace, ResourceIds: []string{id}}))(t).ScalableTargets[0], keys
	}
	return fixture{
		ref: target.Ref{ECS: &target.Service{Cluster: "prod", Service: name}},
		state: func() (int, bool) {
			s, keys := describe()
			return int(aws.ToInt32(s.MinCapacity)), slices.Contains(keys, target.MarksKey)
		},
		rest: func() string {
			s, keys := describe()
			return fmt.Sprint(*s.MaxCapacity, keys)
		},
		edit: register,
	}
}

func TestE2EAWS(t *testing.T) {
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	moto, ctx := testbed.StartMoto(t), t.Context()
	cfg := must(config.LoadDefaultConfig(ctx))(t)
	a := account{autoscaling.NewFromConfig(cfg), scaling.NewFromConfig(cfg), ecs.NewFromConfig(cfg)}
	must(a.groups.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: new("any"), ImageId: new("ami-12c6146b"), InstanceType: new("t3.micro"),
	}))(t)
	must(a.ecs.CreateCluster(ctx, &ecs.CreateClusterInput{ClusterName: new("prod")}))(t)
	must(a.ecs.RegisterTaskDefinition(ctx, &ecs.RegisterTaskDefinitionInput{
		Family: new("any"), ContainerDefinitions: []ecstypes.ContainerDefinition{{Name: new("app"), Image: new("none"), Memory: new(int32(128))}},
	}))(t)

	w := &wire{isWrite: func(r *http.Request) bool { return !strings.Contains(call(r), "Describe") }}
	var refreshes atomic.Value // moto has no instance refreshes, so the test answers for it
	refreshes.Store("")
	testbed.UseAWS(t, proxy(t, moto, w.wrap(roundTrip(func(r *http.Request) (*http.Response, error) {
		if !strings.Contains(call(r), "DescribeInstanceRefreshes") {
			return http.DefaultTransport.RoundTrip(r)
		}
		reply := httptest.NewRecorder()
		fmt.Fprintf(reply, "<R><DescribeInstanceRefreshesResult><InstanceRefreshes>%s</InstanceRefreshes></DescribeInstanceRefreshesResult></R>", refreshes.Load())
		return reply.Result(), nil
	}))))
	options := driver.Options{AWSMaxAge: time.Nanosecond} // the tests' clock outruns the real one
	t.Run("asg", func(t *testing.T) { testContract(t, system{wire: w, options: options, create: a.group}) })
	t.Run("ecs", func(t *testing.T) { testContract(t, system{wire: w, options: options, create: a.service}) })

	t.Run("no fall during an instance refresh", func(t *testing.T) {
		f, p := system{options: options, create: a.group}.fresh(t, 2)
		p.cycle(schedule.Enforce, 8)
		for _, phase := range []struct {
			status  string
			minimum int
		}{{"InProgress", 8}, {"Successful", 7}} {
			refreshes.Store("<member><Status>" + phase.status + "</Status></member>")
			for range 3 {
				p.cycle(schedule.Enforce, 7)
			}
			f.require(t, phase.minimum, true)
		}
	})
	t.Run("a group that nothing scales in is refused", func(t *testing.T) {
		f := a.group(t, "grows", 2)
		must(a.groups.DeletePolicy(ctx, &autoscaling.DeletePolicyInput{AutoScalingGroupName: new("grows"), PolicyName: new("grows-in")}))(t)
		p := system{options: options}.start(t, f.ref)
		assert.Contains(t, p.cycle(schedule.Enforce, 9).Status.Refusal, "no policy scales it in")
		f.require(t, 2, false)
	})
}
