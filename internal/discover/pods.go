package discover

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// milli returns the CPU request in millicores. Kubernetes takes a lone limit for the request too.
func (r resources) milli() int64 {
	return cmp.Or(r.Requests.CPU.MilliValue(), r.Limits.CPU.MilliValue())
}

// running returns the containers that run for the pod's whole life.
func (s podSpec) running() []container {
	sidecars := slices.DeleteFunc(slices.Clone(s.InitContainers), func(c container) bool { return c.RestartPolicy != "Always" })
	return append(sidecars, s.Containers...)
}

// request returns the cores that a pod requests, or one of its containers if only is set. The
// template is the truth about what comes next. The newest pod adds what admission puts in: injected
// sidecars, and a LimitRange's defaults.
func request(template podSpec, pods []pod, only string) (float64, error) {
	if whole := template.Resources.Requests.CPU.MilliValue(); whole > 0 && only == "" {
		return float64(whole) / 1000, nil
	}
	containers := template.running()
	if len(pods) > 0 {
		newest := slices.MaxFunc(pods, func(a, b pod) int { return a.Metadata.Created.Compare(b.Metadata.Created.Time) })
		containers = append(containers, newest.Spec.running()...)
	}
	byName := map[string]int64{}
	for _, c := range containers {
		if only == "" || c.Name == only {
			byName[c.Name] = cmp.Or(byName[c.Name], c.Resources.milli())
		}
	}
	if len(byName) == 0 {
		return 0, fmt.Errorf("its pods have no container %q", only)
	}
	var total int64
	var lacking []string
	for name, milli := range byName {
		if total += milli; milli == 0 {
			lacking = append(lacking, name)
		}
	}
	if lacking != nil {
		return float64(total) / 1000, fmt.Errorf("container %q has no CPU request, so the HPA has no utilization to go by; set one", slices.Min(lacking))
	}
	return float64(total) / 1000, nil
}

// A pod that became ready later than this most likely failed its probe for a while, long after its start.
const longestWarmup = 15 * time.Minute

// warmup returns the median time that the pods took from their creation to being ready, or 0.
func warmup(pods []pod) time.Duration {
	var times []time.Duration
	for _, p := range pods {
		restarts := 0
		for _, c := range p.Status.ContainerStatuses {
			restarts += c.RestartCount
		}
		for _, c := range p.Status.Conditions {
			took := c.Since.Sub(p.Metadata.Created.Time)
			if c.Type == "Ready" && c.Status == "True" && restarts == 0 && took >= 0 && took <= longestWarmup {
				times = append(times, took)
			}
		}
	}
	if times == nil {
		return 0
	}
	slices.Sort(times)
	const grain = 10 * time.Second
	return max(grain, (times[len(times)/2] + grain - 1).Truncate(grain))
}
