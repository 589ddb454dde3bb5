package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// adapterLife is how often prometheus-adapter itself lists series anew, by default.
const adapterLife = 10 * time.Minute

// usualAdapters are where the adapter's chart, kube-prometheus and the adapter's own manifests put
// its rules. Rules are queries, so they are never looked for in a namespace that may be a team's.
var usualAdapters = []target.Object{
	{Namespace: "monitoring", Name: "prometheus-adapter"}, {Namespace: "monitoring", Name: "adapter-config"},
	{Namespace: "kube-system", Name: "prometheus-adapter"}, {Namespace: "custom-metrics", Name: "adapter-config"},
}

type adapterConfigMap struct {
	Data struct {
		Config string `json:"config.yaml"`
	} `json:"data"`
}

type adapterConfig struct {
	Rules         []adapterRule `json:"rules"`
	ExternalRules []adapterRule `json:"externalRules"`
}

type adapterRule struct {
	SeriesQuery   string `json:"seriesQuery"`
	SeriesFilters []struct {
		Is    *regexp.Regexp `json:"is"`
		IsNot *regexp.Regexp `json:"isNot"`
	} `json:"seriesFilters"`
	Resources struct {
		Template   goTemplate                      `json:"template"`
		Overrides  map[string]schema.GroupResource `json:"overrides"` // by label
		Namespaced *bool                           `json:"namespaced"`
	} `json:"resources"`
	Name struct {
		Matches *regexp.Regexp `json:"matches"`
		As      string         `json:"as"`
	} `json:"name"`
	MetricsQuery goTemplate `json:"metricsQuery"`
}

type goTemplate struct{ parsed *template.Template }

func (t *goTemplate) UnmarshalText(text []byte) (err error) {
	t.parsed, err = template.New("rule").Delims("<<", ">>").Parse(string(text))
	return err
}

func (t goTemplate) fill(fields any) (string, error) {
	if t.parsed == nil {
		return "", errors.New("prometheus-adapter's rule for it is not complete")
	}
	var out strings.Builder
	err := t.parsed.Execute(&out, fields)
	return strings.TrimSpace(out.String()), err
}

// An adapterRequest is what an HPA asks of the adapter.
type adapterRequest struct {
	metric, namespace string
	matchers          matchers
	kind              schema.GroupVersionKind // of what the metric describes; empty for an external one
	object            matcher                 // picks those objects, once it has its label
}

// adapterQuery returns the query that the adapter would run for a request.
func (d *deriver) adapterQuery(ctx context.Context, r adapterRequest) (string, error) {
	found, err := cached(ctx, d.cache, cacheKey{"adapter's metric", r.metric + " " + r.kind.String()}, adapterLife,
		func(ctx context.Context) (adapterMetric, error) { return d.findMetric(ctx, r) })
	if err != nil {
		return "", err
	}
	all, groupBy := append(equal(d.settings().Labels), r.matchers...), []string(nil)
	if namespaced := found.rule.Resources.Namespaced; !r.kind.Empty() || namespaced == nil || *namespaced {
		label, err := found.rule.label(schema.FromAPIVersionAndKind("v1", "Namespace"))
		if err != nil {
			return "", err
		}
		all = append(all, matcher{label, "=", r.namespace})
	}
	if !r.kind.Empty() {
		r.object.label = found.label
		all, groupBy = append(all, r.object), []string{found.label}
	}
	values := map[string]string{}
	for _, m := range all {
		values[m.label] = escaped(m.value)
	}
	return found.rule.MetricsQuery.fill(struct {
		Series, LabelMatchers, GroupBy string
		LabelValuesByName              map[string]string
		GroupBySlice                   []string
	}{found.series, all.String(), strings.Join(groupBy, ","), values, groupBy})
}

// An adapterMetric is the rule and the series behind a metric's name.
type adapterMetric struct {
	rule   adapterRule
	series string
	label  string // names the objects that it describes
}

// findMetric applies the rules to the series that there are, since a rule's renaming cannot be
// undone. As in the adapter, a later rule replaces an earlier one.
func (d *deriver) findMetric(ctx context.Context, r adapterRequest) (adapterMetric, error) {
	config, err := cached(ctx, d.cache, cacheKey{topic: "adapter's rules"}, adapterLife, d.readAdapter)
	if err != nil {
		return adapterMetric{}, err
	}
	rules := config.Rules
	if r.kind.Empty() {
		rules = config.ExternalRules
	}
	for _, rule := range slices.Backward(rules) {
		label, err := rule.label(r.kind)
		if err != nil && !r.kind.Empty() {
			continue
		}
		names, err := d.seriesNames(ctx, rule.SeriesQuery)
		if err != nil {
			return adapterMetric{}, err
		}
		if i := slices.IndexFunc(names, func(series string) bool { return rule.rename(series) == r.metric }); i >= 0 {
			return adapterMetric{rule, names[i], label}, nil
		}
	}
	return adapterMetric{}, errors.New("no rule of prometheus-adapter makes it of a series that Prometheus has now")
}

func (d *deriver) readAdapter(ctx context.Context) (config adapterConfig, err error) {
	places, why := usualAdapters, errors.New("prometheus-adapter's ConfigMap was not found, and discovery.adapter (--adapter) can name it")
	if named := d.settings().Adapter; named != nil {
		places, why = []target.Object{*named}, fmt.Errorf("there is no ConfigMap %s", named)
	}
	for i, place := range places {
		found, _, err := kube.List[adapterConfigMap](ctx, d.client, kube.Scope{Resource: kube.ConfigMaps, Namespace: place.Namespace, Name: place.Name})
		switch {
		case errors.Is(err, kube.ErrDenied) && i == 0:
			why = err
		case errors.Is(err, kube.ErrDenied):
		case err != nil:
			return config, outage{err}
		case len(found) > 0:
			if err := cmp.Or(found[0].Err, yaml.Unmarshal([]byte(found[0].Body.Data.Config), &config)); err != nil {
				return config, fmt.Errorf("the rules in the ConfigMap %s cannot be read (%w)", place, err)
			}
			return config, nil
		}
	}
	return config, why
}

func (d *deriver) seriesNames(ctx context.Context, selector string) ([]string, error) {
	return cached(ctx, d.cache, cacheKey{"series", selector}, adapterLife, func(ctx context.Context) ([]string, error) {
		query := ingest.Query{Text: "count by (__name__) (" + selector + ")", Step: time.Minute, By: "__name__"}
		counts, err := d.readers[d.settings().Source].Latest(ctx, query, time.Now())
		return slices.Sorted(maps.Keys(counts)), readFailure(err)
	})
}

// rename returns the metric that the rule makes of a series, or "" for none.
func (r adapterRule) rename(series string) string {
	for _, f := range r.SeriesFilters {
		if f.Is != nil && !f.Is.MatchString(series) || f.IsNot != nil && f.IsNot.MatchString(series) {
			return ""
		}
	}
	pattern := r.Name.Matches
	if pattern == nil || pattern.String() == "" {
		pattern = anyName
	}
	match := pattern.FindStringSubmatchIndex(series)
	if match == nil {
		return ""
	}
	return string(pattern.ExpandString(nil, cmp.Or(r.Name.As, fmt.Sprint("$", pattern.NumSubexp())), series, match))
}

var (
	anyName      = regexp.MustCompile(".*")
	groupAsLabel = strings.NewReplacer(".", "_", "-", "_")
)

// label returns the label that names the objects of a kind.
func (r adapterRule) label(kind schema.GroupVersionKind) (string, error) {
	plural, singular := meta.UnsafeGuessKindToResource(kind)
	for _, label := range slices.Sorted(maps.Keys(r.Resources.Overrides)) {
		if resource := strings.ToLower(r.Resources.Overrides[label].Resource); resource == plural.Resource || resource == singular.Resource {
			return label, nil
		}
	}
	return r.Resources.Template.fill(schema.GroupResource{Group: groupAsLabel.Replace(kind.Group), Resource: singular.Resource})
}
