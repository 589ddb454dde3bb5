package influx

import (
	"regexp"
	"time"

	"github.com/floorcast/floorcast/ingest"
)

var (
	averages   = regexp.MustCompile(`(?i)\b(mean|median)\b`)
	sums       = regexp.MustCompile(`(?i)\bsum\b`)
	fillsZeros = regexp.MustCompile(`(?i)\bfill\s*\(\s*(value\s*:\s*)?0`)
)

// Lint implements [ingest.Linter].
func (*Source) Lint(query string, step time.Duration) ([]ingest.Advice, error) {
	if _, err := render(query, time.Unix(0, 0), time.Unix(0, 0).Add(step), step); err != nil {
		return nil, err
	}
	var advice []ingest.Advice
	if averages.MatchString(query) && !sums.MatchString(query) {
		// With one writer, such as a load balancer, the mean over time is the total.
		advice = append(advice, ingest.Advice{
			Cause: "the query takes a mean and no sum, which is an average per replica if several hosts write this field",
			Fix:   "average each host over the step, then sum the hosts, as in docs/sources.md",
		})
	}
	if fillsZeros.MatchString(query) {
		advice = append(advice, ingest.Advice{Cause: "filling with 0 makes an outage of the metrics look like no load", Fix: "remove the fill"})
	}
	return advice, nil
}
