package schedule

// DefaultTolerance is the share of its target within which an HPA ignores a metric.
const DefaultTolerance = 0.1

// PullValue returns the metric to serve, against a target of 1 for each replica, so that an
// autoscaler with the given tolerance runs at least floor replicas.
//
// With n running, an HPA does nothing unless the metric exceeds n × (1 + tolerance). The worst
// case is one replica short, so a floor of 24 is served as 26: the least whole number above
// 23 × 1.1. Up to that many then run.
func PullValue(floor int, tolerance float64) int {
	if floor <= 0 {
		return 0
	}
	return int(float64(floor-1)*(1+max(0, tolerance))+roundoff) + 1
}
