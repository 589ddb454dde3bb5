package cloudwatch

import "time"

// Sums reports whether a query's statistic adds up what was reported in a period. A metric that is
// reported less often than the step then has the load of several steps in one sample.
func Sums(text string) bool {
	q, err := parse(text, time.Minute)
	return err == nil && q.per > 0
}
