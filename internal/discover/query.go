package discover

import (
	"fmt"
	"regexp"
	"time"

	"github.com/prometheus/common/model"

	"github.com/floorcast/floorcast/schedule/target/kube"
)

const (
	cpuMetric = "container_cpu_usage_seconds_total"
	// rateWindow holds two samples at the longest usual scrape interval, a minute, with cAdvisor's jitter.
	rateWindow = 3 * time.Minute
	// settling is how long a pod may go on burning CPU once it serves, as a JIT compiler does.
	settling = 5 * time.Minute
	// usualWarmup errs on the long side: to count a pod late does less harm than to count it early.
	usualWarmup = 3 * time.Minute
)

// podPattern returns a regular expression for the names of a workload's pods, and of no other's.
func podPattern(ref kube.ScaleTarget) (string, error) {
	name := regexp.QuoteMeta(ref.Name)
	if ref.Is(kube.StatefulSets) {
		return name + "-[0-9]+", nil
	}
	// A pod is named NAME-HASH- cut to 58 characters, and 5 random ones. The hash is a 32-bit number
	// in decimal, with each digit replaced by one of ten characters.
	const longestPrefix, longestHash, hash, random = 58, 10, "-[4-9bcdf]", "[a-z0-9]{5}"
	switch room := longestPrefix - len(ref.Name) - len("-"); {
	case room > longestHash:
		return name + hash + "{5,10}-" + random, nil
	case room > 0:
		return name + hash + "{1,10}-?" + random, nil
	}
	return "", fmt.Errorf("the name of %s is too long to tell its pods from another's by their names; write its query yourself", ref)
}

// cpuSeries returns the cAdvisor series of the pods' containers, or of one. The series with no
// container is the pod's total, and POD is its pause container.
func (d *deriver) cpuSeries(p podSet, container string) string {
	containers := matchers{{"container", "!=", ""}, {"container", "!=", "POD"}}
	if container != "" {
		containers = matchers{{"container", "=", container}}
	}
	return d.series(cpuMetric, append(matchers{{"namespace", "=", p.namespace}, {"pod", "=~", p.pattern}}, containers...)...)
}

// servingAge is the age from which a pod has taken its share of the load for a whole rate window.
// It moves in coarse steps, because a changed query starts a new history.
func servingAge(warmup time.Duration) time.Duration {
	bound := time.Minute
	for bound < warmup {
		bound = 2*bound + time.Minute
	}
	return bound + rateWindow
}

// loadQuery returns the cores that the workload's traffic takes: the mean use of the pods that have
// settled, times the number of pods that serve. While no pod is young, that is the plain sum.
//
// A plain sum would also count the CPU that pods burn to start. Each floor would then cause a burst
// of load, and floorcast would learn to meet that burst with an earlier floor, day after day.
// `max by` counts a container once where two jobs scrape the kubelet.
func loadQuery(series string, warmup time.Duration) string {
	serving := servingAge(warmup)
	return fmt.Sprintf(`avg(sum by (pod) (max by (pod, container) (
  rate(%[1]s[%[2]s])
  and %[1]s offset %[4]s)))
* count(count by (pod) (
  rate(%[1]s[%[2]s])
  and on (pod) %[1]s offset %[3]s))`,
		series, model.Duration(rateWindow), model.Duration(serving), model.Duration(serving+settling))
}

// replicasQuery returns the number of pods that run.
func replicasQuery(series string) string {
	return fmt.Sprintf("count(count by (pod) (last_over_time(%s[90s])))", series)
}
