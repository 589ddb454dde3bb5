package aws_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/aws"
)

func group() *aws.Target { return aws.New(time.Hour).Group(target.Group{Name: "web"}) }
func service() *aws.Target {
	return aws.New(time.Hour).Service(target.Service{Cluster: "prod", Service: "web"})
}

var raise = schedule.Write{Min: 7, From: 2, Marks: &schedule.Marks{Instance: "test", Baseline: 2, Previous: 2, Floor: 7}}

func TestGroupObservations(t *testing.T) {
	withGroup := func(more string) map[string]answer {
		return map[string]answer{"DescribeAutoScalingGroups": always(members("AutoScalingGroups", groupXML("web", more)))}
	}
	withPolicy := func(more string) map[string]answer {
		return map[string]answer{"DescribePolicies": always(policyXML(more))}
	}
	weighted := withGroup("<MixedInstancesPolicy><LaunchTemplate>" + members("Overrides", "<WeightedCapacity>4</WeightedCapacity>") + "</LaunchTemplate></MixedInstancesPolicy>" +
		members("Instances", "<LifecycleState>InService</LifecycleState><WeightedCapacity>4</WeightedCapacity>", "<LifecycleState>Pending</LifecycleState>"))
	clusterAutoscaler := withGroup(members("Tags", "<Key>k8s.io/cluster-autoscaler/enabled</Key><Value>true</Value>"))
	clusterAutoscaler["DescribePolicies"] = always("")
	for name, test := range map[string]struct {
		answers                    map[string]answer
		unit, refusal, inert, note string
		ready                      int
	}{
		"plain":               {},
		"weighted":            {answers: weighted, refusal: "unit: weight", ready: 4},
		"weighted, confirmed": {answers: weighted, unit: "weight", ready: 4},
		"in vCPUs":            {answers: withGroup("<DesiredCapacityType>vcpu</DesiredCapacityType>"), unit: "weight", refusal: "unit: vcpu"},
		"no longer weighted":  {unit: "weight", refusal: "remove unit"},
		"operated":            {answers: withGroup("<Operator><Principal>ecs.amazonaws.com</Principal></Operator>"), refusal: "operator, ecs.amazonaws.com"},
		"propagated tag":      {answers: withGroup(members("Tags", "<Key>floorcast.io/baseline</Key><Value>2</Value><PropagateAtLaunch>true</PropagateAtLaunch>")), note: "propagates"},
		"suspended":           {answers: withGroup(members("SuspendedProcesses", "<ProcessName>Launch</ProcessName>")), inert: "Launch"},
		"Cluster Autoscaler":  {answers: clusterAutoscaler, note: "Cluster Autoscaler"},
		"scale-in disabled":   {answers: withPolicy("<TargetTrackingConfiguration><DisableScaleIn>true</DisableScaleIn></TargetTrackingConfiguration>"), refusal: "no policy"},
		"policy disabled":     {answers: withPolicy("<Enabled>false</Enabled>" + tracking), refusal: "no policy"},
		"steps out only":      {answers: withPolicy(members("StepAdjustments", "<ScalingAdjustment>2</ScalingAdjustment>")), refusal: "no policy"},
		"steps in":            {answers: withPolicy(members("StepAdjustments", "<ScalingAdjustment>-1</ScalingAdjustment>"))},
		"scheduled": {note: "nightly", answers: map[string]answer{"DescribeScheduledActions": always(
			members("ScheduledUpdateGroupActions", "<AutoScalingGroupName>web</AutoScalingGroupName><ScheduledActionName>nightly</ScheduledActionName>"))}},
	} {
		t.Run(name, func(t *testing.T) {
			startStub(t, test.answers)
			o, err := aws.New(time.Hour).Group(target.Group{Name: "web", Unit: test.unit}).Observe(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []int{2, 10, 4, test.ready}, []int{o.Min, o.Max, o.Replicas, o.Ready})
			for _, pair := range [][2]string{{o.Refusal, test.refusal}, {o.Inert, test.inert}, {strings.Join(o.Notes, ""), test.note}} {
				assert.Contains(t, pair[0], pair[1])
				assert.Equal(t, pair[1] == "", pair[0] == "", pair[0])
			}
		})
	}
}

func TestServiceObservations(t *testing.T) {
	startStub(t, map[string]answer{"DescribeServices": always(`"services":[{"serviceName":"web","desiredCount":5,"runningCount":3,
		"deployments":[{"rolloutState":"IN_PROGRESS"}],"tags":[{"key":"ManagedBy","value":"Terraform"},{"key":"floorcast.io/baseline","value":"1"}]}]`)})
	o, err := service().Observe(t.Context())
	require.NoError(t, err)
	o.Reaction = schedule.Reaction{} // it has a test of its own
	assert.Equal(t, schedule.Observation{Min: 2, Max: 10, Replicas: 5, Ready: 3, Rollout: true, Manager: "Terraform", Declared: new(1)}, o)

	for resource, refused := range map[string]bool{"service/web": true, "service/prod/web": false} {
		startStub(t, map[string]answer{"DescribeServices": always(`"services":[{"serviceName":"web","serviceArn":"arn:aws:ecs:us-east-1:1:` + resource + `"}]`)})
		o, err := service().Observe(t.Context())
		require.NoError(t, err)
		assert.Equal(t, refused, strings.Contains(o.Refusal, "short ARN"), resource)
	}

	for _, gone := range []map[string]answer{
		{"DescribeServices": always(`"services":[{"serviceName":"web","status":"INACTIVE"}]`)},
		{"DescribeServices": failing("ClusterNotFoundException")},
		{"DescribeScalableTargets": always("")},
	} {
		s := startStub(t, gone)
		require.ErrorIs(t, service().Apply(t.Context(), raise), schedule.ErrTargetMissing)
		assert.Empty(t, s.called("RegisterScalableTarget"))
	}
}

func TestOnlyTheMinimumIsSentAndWithinBounds(t *testing.T) {
	s := startStub(t, nil)
	for _, open := range []func() *aws.Target{group, service} {
		require.ErrorContains(t, open().Apply(t.Context(), schedule.Write{Min: 11, From: 2}), "above the most")
		require.NoError(t, open().Apply(t.Context(), raise))
	}
	assert.Equal(t, []string{"Action=UpdateAutoScalingGroup&AutoScalingGroupName=web&MinSize=7&Version=2011-01-01"}, s.called("UpdateAutoScalingGroup"))
	assert.Contains(t, s.called("CreateOrUpdateTags")[0], "PropagateAtLaunch=false")
	require.Len(t, s.called("RegisterScalableTarget"), 1)
	assert.JSONEq(t, `{"MinCapacity":7,"ResourceId":"service/prod/web","ScalableDimension":"ecs:service:DesiredCount","ServiceNamespace":"ecs"}`, s.called("RegisterScalableTarget")[0])
}

func TestADeniedCallNamesItsAction(t *testing.T) {
	for prefix, actions := range map[string][]string{
		"autoscaling":             {"DescribeAutoScalingGroups", "DescribePolicies", "DescribeScheduledActions", "DescribeInstanceRefreshes", "CreateOrUpdateTags", "UpdateAutoScalingGroup"},
		"application-autoscaling": {"DescribeScalableTargets", "DescribeScalingPolicies", "DescribeScheduledActions", "RegisterScalableTarget"},
		"ecs":                     {"DescribeServices", "TagResource"},
	} {
		for _, action := range actions {
			open, code := service, "AccessDeniedException"
			if prefix == "autoscaling" {
				open, code = group, "AccessDenied"
			}
			s := startStub(t, map[string]answer{action: failing(code)})
			err := open().Check(t.Context())
			if !strings.HasPrefix(action, "Describe") {
				require.NoError(t, err)
				err = open().Apply(t.Context(), raise)
			}
			require.ErrorContains(t, err, "allow "+prefix+":"+action+" in IAM")
			if strings.Contains(action, "Tag") {
				assert.Empty(t, append(s.called("UpdateAutoScalingGroup"), s.called("RegisterScalableTarget")...), "no floor without its marks")
			}
		}
	}
}

func TestOneDeniedServiceHoldsUpNoOther(t *testing.T) {
	startStub(t, map[string]answer{"DescribeServices": func(body string, _ int) (string, string) {
		if strings.Contains(body, "private") {
			return "", "AccessDeniedException"
		}
		return `"services":[{"serviceName":"web"}]`, ""
	}})
	account := aws.New(time.Hour)
	private, web := account.Service(target.Service{Cluster: "prod", Service: "private"}), account.Service(target.Service{Cluster: "prod", Service: "web"})
	require.NoError(t, web.Check(t.Context()))
	require.ErrorIs(t, private.Check(t.Context()), aws.ErrDenied)
}

func TestARefreshIsSeenWhenTheMarksGoWithIt(t *testing.T) {
	startStub(t, map[string]answer{
		"DescribeAutoScalingGroups": func(_ string, n int) (string, string) {
			tags := members("Tags", "<Key>floorcast.io/marks</Key><Value>v=1 instance=a baseline=1 previous=1 floor=2 resets=0</Value>")
			if n > 0 {
				tags = ""
			}
			return members("AutoScalingGroups", groupXML("web", tags)), ""
		},
		"DescribeInstanceRefreshes": always(members("InstanceRefreshes", "<Status>Pending</Status>")),
	})
	web := aws.New(0).Group(target.Group{Name: "web"})
	for _, marked := range []bool{true, false} {
		o, err := web.Observe(t.Context())
		require.NoError(t, err)
		assert.Equal(t, marked, o.Marks != nil)
		assert.True(t, o.Rollout)
	}
}

func TestThrottlingIsRetried(t *testing.T) {
	s := startStub(t, map[string]answer{"UpdateAutoScalingGroup": func(_ string, n int) (string, string) {
		if n < 1 {
			return "", "Throttling"
		}
		return "", ""
	}})
	require.NoError(t, group().Apply(t.Context(), raise))
	assert.Len(t, s.called("UpdateAutoScalingGroup"), 2)

	startStub(t, map[string]answer{"DescribeAutoScalingGroups": failing("Throttling")})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := group().Observe(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.NotErrorIs(t, err, schedule.ErrTargetMissing)
}

func TestAFleetSharesItsDescribes(t *testing.T) {
	// Each call comes in two pages, of which the first is short.
	s := startStub(t, map[string]answer{"DescribeAutoScalingGroups": func(body string, _ int) (string, string) {
		form, _ := url.ParseQuery(body)
		if !form.Has("NextToken") {
			return "<NextToken>more</NextToken>", ""
		}
		var groups []string
		for key, values := range form {
			if strings.HasPrefix(key, "AutoScalingGroupNames.") {
				groups = append(groups, groupXML(values[0], ""))
			}
		}
		assert.LessOrEqual(t, len(groups), 100)
		return members("AutoScalingGroups", groups...), ""
	}})
	account := aws.New(time.Hour)
	fleet := make([]*aws.Target, 950)
	for i := range fleet {
		fleet[i] = account.Group(target.Group{Name: fmt.Sprint("web", i)})
	}
	var wg sync.WaitGroup
	for _, g := range fleet {
		wg.Go(func() {
			o, err := g.Observe(t.Context())
			assert.NoError(t, err)
			assert.Equal(t, 2, o.Min)
		})
	}
	wg.Wait()
	assert.Len(t, s.called("DescribeAutoScalingGroups"), 2*10)
	assert.Len(t, s.called("DescribePolicies"), 1)
	assert.Empty(t, s.called("DescribeInstanceRefreshes"), "at the baseline, nothing can fall")

	require.NoError(t, fleet[0].Apply(t.Context(), raise))
	_, err := fleet[0].Observe(t.Context())
	require.NoError(t, err)
	assert.Len(t, s.called("DescribeAutoScalingGroups"), 2*12, "one before the write, and one after it")
}

func TestSearch(t *testing.T) {
	const marks = "v=1 instance=prod baseline=1 previous=1 floor=2 resets=0"
	tagged := func(name, marks string) string {
		return groupXML(name, members("Tags", "<Key>floorcast.io/marks</Key><Value>"+marks+"</Value>"))
	}
	s := startStub(t, map[string]answer{
		"DescribeAutoScalingGroups": always(members("AutoScalingGroups", tagged("web", marks), tagged("newer", "v=9"))),
		"DescribeScalableTargets":   always(`"ScalableTargets":[{"ResourceId":"service/prod/web"},{"ResourceId":"service/prod/private"}]`),
		"DescribeServices": func(body string, _ int) (string, string) {
			if strings.Contains(body, "private") {
				return "", "AccessDeniedException"
			}
			return `"services":[{"serviceName":"web","tags":[{"key":"floorcast.io/marks","value":"` + marks + `"}]}]`, ""
		},
	})
	result := aws.Search(t.Context(), "prod", []target.Ref{{ASG: &target.Group{Name: "web", Region: "us-east-1"}}})
	var found []string
	for _, m := range result.Found {
		found = append(found, m.Ref.String())
	}
	assert.Equal(t, []string{"asg us-east-1/web", "ecs prod/web"}, found, "each once, and spelled as it is known")
	assert.Len(t, s.called("DescribeAutoScalingGroups"), 1, "the default Region has two spellings")
	require.Len(t, result.Gaps, 2)
	assert.ErrorContains(t, result.Gaps[0], "asg newer could not be searched: floorcast.io/marks has format 9")
	assert.ErrorContains(t, result.Gaps[1], "1 of the 2 ecs targets in us-east-1 could not be searched: permission denied")
	assert.Equal(t, []bool{false, true}, []bool{result.Gaps[0].OutOfReach, result.Gaps[1].OutOfReach})
}
