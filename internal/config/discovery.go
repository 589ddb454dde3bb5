package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/floorcast/floorcast/ingest/endpoint"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Discovery derives workloads from the autoscalers that opt in.
type Discovery struct {
	// Source is the Prometheus that holds the cluster's metrics. It is empty where only AWS is searched.
	Source string `json:"source,omitempty"`
	// Aliases are other addresses of that Prometheus, as KEDA's triggers give them. None is ever called.
	Aliases    []string `json:"aliases,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Selector is a Kubernetes label selector on autoscalers.
	Selector string `json:"selector,omitempty"`
	// Labels pick this cluster's series, where the Prometheus holds several clusters.
	Labels map[string]string `json:"labels,omitempty"`
	// QueriesFrom are patterns of the namespaces whose own queries are run.
	QueriesFrom []string `json:"queries_from,omitempty"`
	// EnforceIn are patterns of the namespaces whose teams may choose to enforce. Left out, all may.
	EnforceIn []string `json:"enforce_in,omitempty"`
	// HighestMax caps the max of every workload that is discovered, or has a ScalingContract.
	HighestMax int `json:"highest_max,omitempty"`
	// Adapter is the ConfigMap with prometheus-adapter's rules, if it is not in a usual place.
	Adapter *target.Object `json:"adapter,omitempty"`
	// Metrics gives the query for the total of an HPA's metric, by the metric's name.
	Metrics map[string]string `json:"metrics,omitempty"`
	AWS     *AWSDiscovery     `json:"aws,omitempty"`

	Timezone string `json:"timezone,omitempty"`
	Holidays string `json:"holidays,omitempty"`
}

// AWSDiscovery chooses Auto Scaling groups and ECS services, in each of [Config.Regions].
type AWSDiscovery struct {
	// Tags must all be on a group or a service.
	Tags map[string]string `json:"tags"`
}

// Watched returns each of Namespaces once, or else "", which stands for all.
func (d *Discovery) Watched() []string {
	if len(d.Namespaces) == 0 {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(d.Namespaces)))
}

// RunsQueriesOf reports whether a query that was written in the namespace may be run.
func (d *Discovery) RunsQueriesOf(namespace string) bool {
	return among(namespace, d.QueriesFrom)
}

func among(namespace string, patterns []string) bool {
	return len(patterns) > 0 && schedule.Selector{Namespaces: patterns}.Selects(schedule.Identity{Namespace: namespace})
}

func checkNamespaces(at field, patterns []string) {
	for _, pattern := range patterns {
		at.require(schedule.Selector{Namespaces: []string{pattern}}.Validate() == nil,
			"%q is not a pattern; write a namespace, in which * may stand for any text", pattern)
	}
}

// Regions returns the name of a CloudWatch source for each Region that has one. A source with a
// profile is left out, since it may read another account than the one in which targets are held.
func (c *Config) Regions() map[string]string {
	sources := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		if s := c.Sources[name].CloudWatch; s != nil && s.Region != "" && s.Profile == "" && sources[s.Region] == "" {
			sources[s.Region] = name
		}
	}
	return sources
}

func (d *Discovery) prepare(at field, c *Config) {
	servers := slices.DeleteFunc(slices.Collect(maps.Keys(c.Sources)), func(name string) bool { return c.Sources[name].Prometheus == nil })
	if d.Source == "" && len(servers) == 1 {
		d.Source = servers[0]
	}
	if onlyAWS := d.AWS != nil && d.Source == "" && len(servers) == 0; !onlyAWS && c.chooseSource(at, &d.Source) {
		at.key("source").require(c.Sources[d.Source].Prometheus != nil, "%q is not a Prometheus", d.Source)
	}
	for _, alias := range d.Aliases {
		at.key("aliases").check(endpoint.Config{URL: alias}.Validate())
	}
	for _, namespace := range d.Namespaces {
		at.key("namespaces").check(target.Object{Namespace: namespace, Name: "any"}.Validate())
	}
	_, err := labels.Parse(d.Selector)
	at.key("selector").require(err == nil, "%q is not a label selector, such as team=shop: %v", d.Selector, err)
	for _, name := range slices.Sorted(maps.Keys(d.Labels)) {
		at.key("labels").require(model.LegacyValidation.IsValidLabelName(name), "%q is not the name of a Prometheus label", name)
	}
	checkNamespaces(at.key("queries_from"), d.QueriesFrom)
	checkNamespaces(at.key("enforce_in"), d.EnforceIn)
	at.key("highest_max").require(d.HighestMax >= 0, "cannot be negative")
	if d.Adapter != nil {
		at.key("adapter").check(d.Adapter.Validate())
	}
	for _, name := range slices.Sorted(maps.Keys(d.Metrics)) {
		at.key("metrics").require(strings.TrimSpace(d.Metrics[name]) != "", "%q has no query", name)
	}
	if d.AWS != nil {
		at.key("aws.tags").require(len(d.AWS.Tags) > 0, "is missing; give the tags that choose the groups and services")
		at.key("aws").require(len(c.Regions()) > 0, "needs a Region to look in, which is that of a cloudwatch source with a region and no profile")
	}
	c.calendarOf(at, d.Timezone, d.Holidays, nil)
}
