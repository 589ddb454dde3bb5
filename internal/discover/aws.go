package discover

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"strings"
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/aws"
)

// awsLife is the time between two searches of a Region. AWS has no watch.
const awsLife = 5 * time.Minute

// listTagged adds the groups and services of a Region that the tags choose.
func (d *deriver) listTagged(ctx context.Context, l *listing, region, source string) {
	found, err := cached(ctx, d.cache, cacheKey{"tagged", region}, awsLife, func(ctx context.Context) ([]aws.Tagged, error) {
		return aws.FindTagged(ctx, region, d.settings().AWS.Tags)
	})
	if err != nil {
		l.faults = append(l.faults, fmt.Errorf("AWS %s: %w", region, err))
	}
	for _, t := range found {
		if unknown := unknownAnnotations(t.Tags); unknown != "" {
			l.unknown = append(l.unknown, Skipped{t.Ref, unknown})
		}
		labels := maps.Clone(t.Tags)
		delete(labels, target.MarksKey) // which changes with every floor
		_, name, _ := strings.Cut(t.Ref.String(), " ")
		l.autoscalers = append(l.autoscalers, autoscaler{ref: t.Ref, id: t.Ref.ID(""), name: name, labels: labels, annotations: t.Tags, manager: t.Manager,
			describe: func(ctx context.Context, w *draft) error { return w.describeAWS(ctx, t, source) }})
	}
}

// A trackedMetric is the part of a target tracking policy that groups and services share.
type trackedMetric struct {
	PredefinedMetricSpecification struct{ ResourceLabel string }
	CustomizedMetricSpecification *struct {
		Namespace, MetricName, Statistic string
		Dimensions                       []struct{ Name, Value string }
	}
}

func (w *draft) describeAWS(ctx context.Context, t aws.Tagged, source string) error {
	w.bound(t.Observation)
	w.Autoscaler.Kind = t.Reaction.Kind
	w.estimateWarmup(t.Reaction.Warmup)
	switch {
	case t.Ref.ASG != nil && t.Ref.ASG.Unit != "":
		w.add(config.Signal{Name: "load"}, fmt.Errorf("it counts %s, not instances; write a signal with its capacity in that unit", t.Ref.ASG.Unit))
		return nil
	case len(t.Reaction.Aims) == 0:
		w.add(config.Signal{Name: "load"}, errors.New("it has no target tracking policy; write a signal for its traffic"))
	}
	var others []schedule.Aim
	for _, aim := range t.Reaction.Aims { // CPU comes first, as it does in a cluster
		if aim.Unit == schedule.CPUPercent {
			w.add(w.trackedSignal(ctx, t, source, aim))
		} else {
			others = append(others, aim)
		}
	}
	for _, aim := range others {
		w.add(w.trackedSignal(ctx, t, source, aim))
	}
	return nil
}

// trackedSignal returns the total of a policy's metric. The policy keeps its average for each
// replica at the target, and the sum of a minute's samples is the total of the replicas.
func (d *deriver) trackedSignal(ctx context.Context, t aws.Tagged, source string, aim schedule.Aim) (config.Signal, error) {
	var policy struct{ TargetTrackingConfiguration, TargetTrackingScalingPolicyConfiguration *trackedMetric }
	s := config.Signal{Name: aim.Metric, Threshold: aim.Value}
	if err := json.Unmarshal([]byte(aim.Spec), &policy); err != nil {
		return s, err
	}
	m := cmp.Or(policy.TargetTrackingConfiguration, policy.TargetTrackingScalingPolicyConfiguration)
	var namespace, metric string
	var dimensions []string
	if g := t.Ref.ASG; g != nil {
		namespace, dimensions = "AWS/EC2", []string{"AutoScalingGroupName=" + g.Name}
	} else {
		namespace, dimensions = "AWS/ECS", []string{"ClusterName=" + t.Ref.ECS.Cluster, "ServiceName=" + t.Ref.ECS.Service}
	}
	switch custom := m.CustomizedMetricSpecification; {
	case aim.Unit == schedule.Unrelated:
		return config.Signal{Name: "memory"}, errMemory
	case custom != nil && custom.Statistic == "Average":
		namespace, metric, dimensions = custom.Namespace, custom.MetricName, nil
		for _, dimension := range custom.Dimensions {
			dimensions = append(dimensions, dimension.Name+"="+dimension.Value)
		}
		if err := d.reportedByEach(ctx, source, cloudWatchQuery(namespace, metric, "SampleCount", dimensions...), t.Ready); err != nil {
			return s, fmt.Errorf("the total of its metric %q is not known, since %w; write a query for it", metric, err)
		}
	case custom == nil && aim.Unit == schedule.CPUPercent:
		s.Name, s.Capacity, metric = "cpu", max(100, aim.Value), "CPUUtilization"
	case custom == nil && strings.HasPrefix(aim.Metric, "ASGAverageNetwork"):
		metric = strings.TrimPrefix(aim.Metric, "ASGAverage")
		s.Name = metric
	case custom == nil && aim.Metric == "ALBRequestCountPerTarget":
		balancer, group, ok := strings.Cut(m.PredefinedMetricSpecification.ResourceLabel, "/targetgroup/")
		if s.Name = "requests"; !ok {
			return s, errors.New("its policy on requests names no target group; write a query for its requests a minute")
		}
		namespace, metric, dimensions = "AWS/ApplicationELB", "RequestCount", []string{"LoadBalancer=" + balancer, "TargetGroup=" + path.Join("targetgroup", group)}
	default:
		return s, fmt.Errorf("its policy tracks %q, which is no plain average over the replicas; write a query for its total", aim.Metric)
	}
	s.Question = config.Question{Source: source, Query: cloudWatchQuery(namespace, metric, "SumPerMinute", dimensions...)}
	return s, nil
}

// reportedByEach checks that a custom metric has about one sample a minute for each replica.
func (d *deriver) reportedByEach(ctx context.Context, source, samples string, replicas int) error {
	_, err := cached(ctx, d.cache, cacheKey{"samples", source + " " + samples}, queueLife, func(ctx context.Context) (struct{}, error) {
		latest, err := d.readers[source].Latest(ctx, ingest.Query{Text: samples, Step: time.Minute}, time.Now())
		if each := 60 * latest[""] / float64(replicas); err == nil && !(math.Abs(each-1) < 0.4) {
			return struct{}{}, errors.New("it does not have one sample a minute for each replica")
		}
		return struct{}{}, readFailure(err)
	})
	return err
}

// cloudWatchQuery quotes the words of a query as the source reads them.
func cloudWatchQuery(namespace, metric, statistic string, dimensions ...string) string {
	var out strings.Builder
	words := csv.NewWriter(&out)
	words.Comma = ' '
	_ = words.WriteAll([][]string{append([]string{namespace, metric, statistic}, dimensions...)}) // a Builder never fails
	return strings.TrimSpace(out.String())
}
