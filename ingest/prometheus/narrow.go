package prometheus

import (
	"fmt"
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/floorcast/floorcast/ingest"
)

// Narrow implements [ingest.Narrower]. Prometheus evaluates each selector in full whatever is done with
// its result, so every selector must take the matchers. One that is joined by another label cannot.
func (*Source) Narrow(query, label string, names ingest.Names) (string, bool) {
	parsed, err := metricsql.Parse(query)
	if err != nil {
		return "", false
	}
	matchers := []metricsql.LabelFilter{{Label: label, IsRegexp: true, Value: notBefore(names.From)}}
	if names.To != "" {
		matchers = append(matchers, metricsql.LabelFilter{Label: label, IsRegexp: true, IsNegative: true, Value: notBefore(names.To)})
	}
	narrowed, everywhere := metricsql.PushdownBinaryOpFilters(parsed, matchers), true
	metricsql.VisitAll(narrowed, func(e metricsql.Expr) {
		if selector, ok := e.(*metricsql.MetricExpr); ok {
			for _, has := range selector.LabelFilterss {
				everywhere = everywhere && slices.Contains(has, matchers[0])
			}
		}
	})
	return string(narrowed.AppendString(nil)), everywhere
}

// notBefore returns a regular expression for the strings that do not sort before name. At each of its
// characters, such a string has a later one, or the same and goes on likewise.
func notBefore(name string) string {
	var open, closed strings.Builder
	for _, c := range name {
		fmt.Fprintf(&open, `(?:[^\x00-\x{%x}]|\x{%x}`, c, c)
		closed.WriteByte(')')
	}
	return open.String() + closed.String() + "(?s:.*)"
}
