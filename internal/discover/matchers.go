package discover

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/selection"
)

// A matcher is one label matcher of PromQL.
type matcher struct{ label, operator, value string }

type matchers []matcher

func (all matchers) String() string {
	texts := make([]string, len(all))
	for i, m := range all {
		texts[i] = m.label + m.operator + strconv.Quote(m.value)
	}
	return strings.Join(texts, ",")
}

// equal returns a matcher for each label, in order of name.
func equal(labels map[string]string) (all matchers) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		all = append(all, matcher{name, "=", labels[name]})
	}
	return all
}

// series returns the selector of a metric's series in this cluster.
func (d *deriver) series(metric string, more ...matcher) string {
	return fmt.Sprintf("%s{%s}", metric, append(equal(d.settings().Labels), more...))
}

// escaped returns text as it stands between the double quotes of a PromQL string.
func escaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// selectorMatchers translates a metric's selector as prometheus-adapter does.
func selectorMatchers(s *metav1.LabelSelector) (all matchers, err error) {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return nil, err
	}
	operators := map[selection.Operator]string{
		selection.Equals: "=", selection.In: "=~", selection.NotIn: "!~", selection.Exists: "!=", selection.DoesNotExist: "=",
	}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if !model.LegacyValidation.IsValidLabelName(r.Key()) {
			return nil, fmt.Errorf("%q is not the name of a Prometheus label", r.Key())
		}
		all = append(all, matcher{r.Key(), operators[r.Operator()], strings.Join(r.Values().List(), "|")})
	}
	return all, nil
}
