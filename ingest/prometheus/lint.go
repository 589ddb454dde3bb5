package prometheus

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/floorcast/floorcast/ingest"
)

var (
	grafanaVariable = regexp.MustCompile(`\$\{?\w+\}?`)
	counterSelector = regexp.MustCompile(`\b[a-zA-Z_]\w*_total\b(\s*\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\})?`)
	leadingAverage  = regexp.MustCompile(`^([\s(]*(?:[\d.]+\s*\*[\s(]*)?)avg\b`)
	timesReplicas   = regexp.MustCompile(`\*[^*/]*(\bcount\b|\bsum\b|replicas)`)
	overReplicas    = regexp.MustCompile(`/[^*/]*(\bcount\b|replicas|resource_(requests|limits))`)
	orZero          = regexp.MustCompile(`\bor\b[^0-9]*\bvector\s*\(\s*0\s*\)`)
	memory          = regexp.MustCompile(`_memory_\w*(bytes|rss)\b`)
)

// Lint implements [ingest.Linter].
func (*Source) Lint(query string, step time.Duration) ([]ingest.Advice, error) {
	bare := code(query)
	fitting := model.Duration(max(2*time.Minute, step))
	if variable := grafanaVariable.FindString(bare); variable != "" {
		return nil, ingest.Errorf(ingest.ErrBadQuery, "%s is a Grafana variable", variable).
			WithRemedy(fmt.Sprintf("write its value, such as %s for a window", fitting))
	}
	var advice []ingest.Advice
	switch {
	case timesReplicas.MatchString(bare):
	case leadingAverage.MatchString(bare):
		advice = append(advice, ingest.PerReplica("use "+leadingAverage.ReplaceAllString(query, "${1}sum")))
	case overReplicas.MatchString(bare):
		advice = append(advice, ingest.PerReplica("remove the division, and give one replica's share as capacity"))
	}
	if counterSelector.MatchString(bare) && !strings.Contains(bare, "[") {
		advice = append(advice, ingest.Advice{
			IfCounter: true, // some gauges are named _total too
			Cause:     "a metric that is named like a counter is read without rate()",
			Fix:       "use " + counterSelector.ReplaceAllString(query, fmt.Sprintf("rate(${0}[%s])", fitting)),
		})
	}
	if memory.MatchString(bare) {
		advice = append(advice, ingest.Advice{Cause: "total memory grows with the replicas, so a floor would feed itself", Fix: "use requests, messages or CPU"})
	}
	if orZero.MatchString(bare) {
		advice = append(advice, ingest.Advice{Cause: "`or vector(0)` makes an outage of the metrics look like no load", Fix: "remove it"})
	}
	switch w, fix := window(query), fmt.Sprintf("use a window of %s", fitting); {
	case w > max(10*time.Minute, 2*step):
		advice = append(advice, ingest.Advice{Cause: fmt.Sprintf("a window of %s flattens ramps and delays every sample", model.Duration(w)), Fix: fix})
	case w > 0 && w < step:
		advice = append(advice, ingest.Advice{Cause: fmt.Sprintf("a window of %s sees only part of each %s step", model.Duration(w), model.Duration(step)), Fix: fix})
	}
	return advice, nil
}
