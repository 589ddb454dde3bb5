//go:build e2e

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	grouptypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	metrictypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/testbed"
)

// mixedFloors are the replicas that each steady load needs at 70% of capacity.
var mixedFloors = map[string]int{
	"shop/cpu":           10, // 3.3 cores, at a request of 0.5
	"shop/pods":          5,  // 450 a second, at a threshold of 100
	"shop/object":        7,  // 130, at 20
	"shop/external":      4,  // 35, at 10
	"shop/mapped":        8,  // 75, at 10
	"shop/several":       12, // CPU needs 3, and 575 a second at 50 need 12
	"shop/keda-query":    6,  // 220, at 40
	"shop/keda-cpu":      7,  // 2.3 cores, at a request of 0.5
	"shop/kafka":         9,  // 30 messages a second of 200ms
	"shop/kafka-narrow":  2,  // the same, on two partitions
	"shop/sqs":           5,  // 6 messages a second of 500ms
	"shop/knative":       6,  // 38 requests at once, at a target of 10
	"shop/knative-rps":   4,  // 500 a second, at the cluster's default of 200
	"us-east-1/web":      8,  // 530% of CPU
	"us-east-1/prod/api": 3,  // 2,500 requests a minute, at 1,000
}

func TestE2EAMixedPlatformIsDerivedWithTheRightReplicas(t *testing.T) {
	kedaServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an address from the cluster was called") }))
	defer kedaServer.Close()
	kube := mixedCluster(t, kedaServer.URL)
	mixedAccount(t)
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: mixedMetrics()})
	t.Setenv("KUBECONFIG", kube.User)
	const mapped = `sum(rate(jobs_total{namespace="$namespace",$selector}[2m]))`

	floorsOf := func(config string) (map[string]int, string) {
		path := filepath.Join(t.TempDir(), "floorcast.yaml")
		require.NoError(t, os.WriteFile(path, []byte(config+"\noverlays: [{utilization: 0.7, history: 2d}]\n"), 0o600))
		var stdout, stderr bytes.Buffer
		run(t.Context(), []string{"serve", "--once", "--config", path, "--data-dir", t.TempDir()}, nil, &stdout, &stderr)
		t.Log(stdout.String(), stderr.String())
		floors := map[string]int{}
		for _, line := range regexp.MustCompile(`(?m)^(\S+) \(shadow\): the floor rises from \d+ to (\d+)`).FindAllStringSubmatch(stdout.String(), -1) {
			floors[line[1]], _ = strconv.Atoi(line[2])
		}
		return floors, stderr.String()
	}

	var printed, stderr bytes.Buffer
	require.Equal(t, 0, run(t.Context(), []string{"discover", "--prometheus", prometheus.URL, "--alias", kedaServer.URL,
		"--metric", "jobs=" + mapped, "--aws-region", "us-east-1", "--aws-tag", "team=shop"}, nil, &printed, &stderr), stderr.String())
	t.Log(printed.String())
	assert.Regexp(t, "^Skipped shop/cache: it scales on memory.*\nDerived 15 of 16 autoscalers.\n$", stderr.String())
	assert.Contains(t, printed.String(), "# Helm manages this autoscaler")
	assert.Contains(t, printed.String(), `# It assumes that the threshold of 40 on signal "prometheus" is 70%`)
	floors, _ := floorsOf(printed.String())
	assert.Equal(t, mixedFloors, floors, "from the printed config")

	kube.Kubectl("annotate", "-n", "shop", "hpa,scaledobjects,services.serving.knative.dev", "--all", "floorcast.io/mode=shadow")
	service := fmt.Sprintf(`
sources: {main: {prometheus: {url: %q}}, aws: {cloudwatch: {region: us-east-1}}}
discovery: {aliases: [%q], metrics: {jobs: %q}, aws: {tags: {team: shop}}`, prometheus.URL, kedaServer.URL, mapped)
	floors, _ = floorsOf(service + ", queries_from: [shop]}")
	assert.Equal(t, mixedFloors, floors, "from the service's watch")

	floors, refusals := floorsOf(service + ", selector: app.kubernetes.io/managed-by=Helm}")
	assert.NotContains(t, floors, "shop/keda-query")
	assert.Contains(t, refusals, "keda shop/keda-query: floorcast does not run the query")
}

func mixedCluster(t *testing.T, kedaServer string) *testbed.Kube {
	k := testbed.StartKube(t)
	k.Kubectl("apply", "--validate=false", "-f", "../../schedule/target/driver/testdata/crds.yaml")
	k.Kubectl("wait", "--for=condition=Established", "crd", "--all")
	k.Grant("", "floorcast-discovery", "floorcast-hpa", "floorcast-keda", "floorcast-knative", "floorcast-knative-settings")
	const (
		cpu      = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}"
		requests = "{type: Pods, pods: {metric: {name: http_requests_per_second}, target: {type: AverageValue, averageValue: %d}}}"
		external = "{type: External, external: {metric: {name: %s, selector: {matchLabels: {queue: mail}}}, target: {type: AverageValue, averageValue: 10}}}"
	)
	for name, metrics := range map[string]string{
		"cpu": cpu, "pods": fmt.Sprintf(requests, 100), "several": fmt.Sprintf(requests, 50) + ", " + cpu,
		"external": fmt.Sprintf(external, "sessions"), "mapped": fmt.Sprintf(external, "jobs"),
		"cache": strings.Replace(cpu, "cpu", "memory", 1),
		"object": `{type: Object, object: {describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: front},
    metric: {name: ingress_requests_per_second}, target: {type: AverageValue, averageValue: 20}}}`,
	} {
		k.Autoscaled("shop", name, 1, 50, "metrics: ["+metrics+"]")
	}

	const kafka = "{type: kafka, metadata: {bootstrapServers: 'kafka.test:9092', consumerGroup: %s, topic: %q}}"
	for name, trigger := range map[string]string{
		"keda-query": fmt.Sprintf(`{type: prometheus, metadata: {serverAddress: %q, query: "sum(rate(orders_total[2m]))", threshold: "40"}}`, kedaServer),
		"keda-cpu":   `{type: cpu, metricType: Utilization, metadata: {value: "60"}}`,
		"kafka":      fmt.Sprintf(kafka, "kafka", ""), "kafka-narrow": fmt.Sprintf(kafka, "kafka-narrow", "kafka-narrow"),
		"sqs": `{type: aws-sqs-queue, metadata: {queueURL: "https://sqs.test/123456789012/mail", awsRegion: us-east-1}}`,
	} {
		k.Autoscaled("shop", name, 1, 50)
		k.Apply(fmt.Sprintf(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {namespace: shop, name: %[1]s},
  spec: {scaleTargetRef: {name: %[1]s}, minReplicaCount: 1, triggers: [%[2]s]}}`, name, trigger))
		k.Kubectl("patch", "-n", "shop", "hpa/"+name, "--type=merge", "-p", fmt.Sprintf(
			`{"metadata": {"ownerReferences": [{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": %q, "uid": "1", "controller": true}]}}`, name))
	}
	k.Kubectl("label", "-n", "shop", "scaledobject/keda-query", "app.kubernetes.io/managed-by=Helm")

	for name, annotation := range map[string]string{"knative": `target: "10"`, "knative-rps": "metric: rps"} {
		k.Apply(fmt.Sprintf(`{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {namespace: shop, name: %[1]s},
  spec: {template: {metadata: {annotations: {autoscaling.knative.dev/%[2]s}}}}, status: {traffic: [{revisionName: %[1]s-00001, percent: 100}]}}
---
{apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {namespace: shop, name: %[1]s-00001,
  ownerReferences: [{apiVersion: serving.knative.dev/v1, kind: Configuration, name: %[1]s, uid: "1", controller: true}]}}`, name, annotation))
	}
	k.Namespace("knative-serving")
	k.Namespace("monitoring")
	k.Apply(`apiVersion: v1
kind: ConfigMap
metadata: {namespace: knative-serving, name: config-autoscaler, labels: {app.kubernetes.io/version: 1.21.0}}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: monitoring, name: adapter-config}
data:
  config.yaml: |
    rules:
      - seriesQuery: '{__name__=~"http_.*",namespace!="",pod!=""}'
        seriesFilters: [{isNot: _seconds_total$}]
        resources: {overrides: {namespace: {resource: namespace}, pod: {resource: pods}}}
        name: {matches: "^(.*)_total$", as: "${1}_per_second"}
        metricsQuery: sum(rate(<<.Series>>{<<.LabelMatchers>>}[2m])) by (<<.GroupBy>>)
      - seriesQuery: ingress_requests_total
        resources: {template: <<.Resource>>}
        name: {as: ingress_requests_per_second}
        metricsQuery: sum(rate(<<.Series>>{<<.LabelMatchers>>}[2m])) by (<<.GroupBy>>)
    externalRules:
      - seriesQuery: '{__name__="broker_sessions"}'
        resources: {namespaced: false}
        name: {matches: "^broker_(.*)"}
        metricsQuery: <<.Series>>{<<.LabelMatchers>>}
`)
	return k
}

// steadyFor is a little more than the day that a forecast needs.
const steadyFor = 25 * time.Hour

func mixedMetrics() (metrics []testbed.Metric) {
	// The samples run on into the future, so that they stay fresh while the test runs.
	start := series.Align(time.Now().Add(-steadyFor), time.Minute)
	add := func(counter bool, value float64, format string, args ...any) {
		load := series.Series{Start: start, Step: time.Minute, Values: slices.Repeat([]float64{value}, int(steadyFor/time.Minute)+20)}
		metrics = append(metrics, testbed.Metric{Name: fmt.Sprintf(format, args...), Load: load, Counter: counter})
	}
	pods := func(metric, name string, total float64) {
		for _, random := range []string{"x2x4k", "b7q9z"} {
			add(true, total/2, `%s{namespace="shop",pod="%s-7d9f8c6b54-%s",container="app"}`, metric, name, random)
		}
	}
	for name, cores := range map[string]float64{"cpu": 3.3, "several": 0.9, "keda-cpu": 2.3, "kafka": 1, "kafka-narrow": 1, "sqs": 1} {
		pods("container_cpu_usage_seconds_total", name, cores)
	}
	pods("http_requests_total", "pods", 450)
	pods("http_requests_total", "several", 575)
	for label, share := range map[string]float64{"front": 1, "back": 9} {
		add(true, 130*share, `ingress_requests_total{namespace="shop",ingress=%q}`, label)
	}
	for label, share := range map[string]float64{"mail": 1, "other": 9} {
		add(false, 35*share, `broker_sessions{namespace="broker",queue=%q}`, label)
		add(true, 75*share, `jobs_total{namespace="shop",queue=%q}`, label)
	}
	add(true, 220, "orders_total")
	for topic, partitions := range map[string]int{"kafka": 12, "kafka-narrow": 2} {
		for i := range partitions { // two pods take 10 of the 30 messages a second
			add(true, 30/float64(partitions), `kafka_topic_partition_current_offset{topic=%q,partition="%d"}`, topic, i)
			add(true, 10/float64(partitions), `kafka_consumergroup_current_offset{consumergroup=%[1]q,topic=%[1]q,partition="%d"}`, topic, i)
			add(false, 24/float64(partitions), `kafka_consumergroup_lag{consumergroup=%[1]q,topic=%[1]q,partition="%d"}`, topic, i)
		}
	}
	add(true, 38, `kn_serving_invocation_duration_seconds_sum{k8s_namespace_name="shop",kn_service_name="knative"}`)
	add(true, 500, `revision_request_count{namespace_name="shop",service_name="knative-rps"}`)
	return metrics
}

func mixedAccount(t *testing.T) {
	testbed.StartMoto(t)
	ctx := t.Context()
	ok := func(_ any, err error) {
		t.Helper()
		require.NoError(t, err)
	}
	cfg, err := awsconfig.LoadDefaultConfig(ctx)
	require.NoError(t, err)

	groups := autoscaling.NewFromConfig(cfg)
	ok(groups.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{LaunchConfigurationName: new("any"), ImageId: new("ami-12c6146b"), InstanceType: new("t3.micro")}))
	for name, team := range map[string]string{"web": "shop", "other": "search"} {
		ok(groups.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
			AutoScalingGroupName: &name, LaunchConfigurationName: new("any"), AvailabilityZones: []string{"us-east-1a"},
			MinSize: new(int32(1)), MaxSize: new(int32(20)), Tags: []grouptypes.Tag{{Key: new("team"), Value: &team, PropagateAtLaunch: new(false)}},
		}))
		ok(groups.PutScalingPolicy(ctx, &autoscaling.PutScalingPolicyInput{
			AutoScalingGroupName: &name, PolicyName: &name, PolicyType: new("TargetTrackingScaling"), EstimatedInstanceWarmup: new(int32(240)),
			TargetTrackingConfiguration: &grouptypes.TargetTrackingConfiguration{
				TargetValue: new(50.0), PredefinedMetricSpecification: &grouptypes.PredefinedMetricSpecification{PredefinedMetricType: "ASGAverageCPUUtilization"},
			},
		}))
	}

	services, scalables := ecs.NewFromConfig(cfg), scaling.NewFromConfig(cfg)
	ok(services.CreateCluster(ctx, &ecs.CreateClusterInput{ClusterName: new("prod")}))
	ok(services.RegisterTaskDefinition(ctx, &ecs.RegisterTaskDefinitionInput{
		Family: new("any"), ContainerDefinitions: []ecstypes.ContainerDefinition{{Name: new("app"), Image: new("none"), Memory: new(int32(128))}},
	}))
	for name, team := range map[string]string{"api": "shop", "other": "search"} {
		const dimension = "ecs:service:DesiredCount"
		id := "service/prod/" + name
		ok(services.CreateService(ctx, &ecs.CreateServiceInput{
			Cluster: new("prod"), ServiceName: &name, TaskDefinition: new("any"), DesiredCount: new(int32(0)), Tags: []ecstypes.Tag{{Key: new("team"), Value: &team}},
		}))
		ok(scalables.RegisterScalableTarget(ctx, &scaling.RegisterScalableTargetInput{
			ServiceNamespace: "ecs", ScalableDimension: dimension, ResourceId: &id, MinCapacity: new(int32(1)), MaxCapacity: new(int32(20)),
		}))
		ok(scalables.PutScalingPolicy(ctx, &scaling.PutScalingPolicyInput{
			ServiceNamespace: "ecs", ScalableDimension: dimension, ResourceId: &id, PolicyName: &name, PolicyType: "TargetTrackingScaling",
			TargetTrackingScalingPolicyConfiguration: &scalingtypes.TargetTrackingScalingPolicyConfiguration{
				TargetValue: new(1000.0), PredefinedMetricSpecification: &scalingtypes.PredefinedMetricSpecification{
					PredefinedMetricType: "ALBRequestCountPerTarget", ResourceLabel: new("app/front/50dc/targetgroup/api/73e2"),
				},
			},
		}))
	}

	put := func(span time.Duration, aMinute float64, namespace, metric string, dimensions ...string) {
		datum := metrictypes.MetricDatum{MetricName: &metric, Value: &aMinute}
		for pair := range slices.Chunk(dimensions, 2) {
			datum.Dimensions = append(datum.Dimensions, metrictypes.Dimension{Name: &pair[0], Value: &pair[1]})
		}
		var data []metrictypes.MetricDatum
		for at := time.Now().Add(-span); at.Before(time.Now().Add(15 * time.Minute)); at = at.Add(time.Minute) {
			datum.Timestamp = new(at)
			data = append(data, datum)
		}
		for part := range slices.Chunk(data, 250) {
			ok(cloudwatch.NewFromConfig(cfg).PutMetricData(ctx, &cloudwatch.PutMetricDataInput{Namespace: &namespace, MetricData: part}))
		}
	}
	put(steadyFor, 530, "AWS/EC2", "CPUUtilization", "AutoScalingGroupName", "web")
	put(steadyFor, 2500, "AWS/ApplicationELB", "RequestCount", "LoadBalancer", "app/front/50dc", "TargetGroup", "targetgroup/api/73e2")
	put(steadyFor, 6*60, "AWS/SQS", "NumberOfMessagesSent", "QueueName", "mail")
	put(30*time.Minute, 4*60, "AWS/SQS", "NumberOfMessagesDeleted", "QueueName", "mail") // by two pods
	put(30*time.Minute, 12, "AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "mail")
}
