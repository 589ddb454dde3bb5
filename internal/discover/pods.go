package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// A podSet is the pods that an autoscaler scales.
type podSet struct {
	namespace string
	pattern   string // of their names
	err       error  // why there is no pattern
	template  podSpec
	podFacts
}

// podFacts are what running pods show and their template does not.
type podFacts struct {
	newest      podSpec
	usual, slow time.Duration // the median and the 90th percentile of their warm-up; 0 if none shows it
}

// podsOf describes the pods of a scale target, which is nil if it does not exist or is of an unknown kind.
func (w *draft) podsOf(ctx context.Context, namespace string, ref kube.ScaleTarget, o *kube.Object[scaled]) (podSet, error) {
	p := podSet{namespace: namespace}
	switch {
	case !slices.ContainsFunc(scaledKinds, ref.Is):
		p.err = fmt.Errorf("it scales a %q, whose pods cannot be told by their names; write its query yourself", ref.Kind)
		return p, nil
	case o == nil:
		return p, fmt.Errorf("it scales the %s %q, which does not exist", ref.Kind, ref.Name)
	case o.Err != nil:
		return p, o.Err
	}
	p.template = o.Body.Spec.Template.Spec
	if p.pattern, p.err = podPattern(ref); p.err == nil {
		w.Replicas = new(w.ask(replicasQuery(w.cpuSeries(p, ""))))
	}
	if o.Body.Spec.Selector != nil {
		selector, err := metav1.LabelSelectorAsSelector(o.Body.Spec.Selector)
		if err != nil {
			return p, err
		}
		p.podFacts = w.readPods(ctx, namespace, selector, p.template)
	}
	return p, nil
}

var errNoWarmup = errors.New("no pod shows its warm-up")

// podsKey changes with the pods' requests, and so has them listed anew.
func podsKey(namespace, selector string, template podSpec) cacheKey {
	subject := fmt.Append(nil, namespace, " ", selector, " ", template.Resources.milli())
	for _, c := range template.running() {
		subject = fmt.Append(subject, " ", c.Name, " ", c.Resources.milli())
	}
	return cacheKey{"pods", string(subject)}
}

// readPods lists the pods until one shows its warm-up. It always waits, or a capacity might lack the sidecars.
func (w *draft) readPods(ctx context.Context, namespace string, selector labels.Selector, template podSpec) podFacts {
	facts, err := cached(withWaitLimit(ctx, nil), w.cache, podsKey(namespace, selector.String(), template), forever, func(ctx context.Context) (podFacts, error) {
		pods, err := w.pods.list(ctx, w.client, namespace, selector)
		facts := factsOf(pods)
		if err == nil && facts.usual == 0 {
			err = errNoWarmup
		}
		return facts, err
	})
	if err != nil && !errors.Is(err, errNoWarmup) {
		w.notes = append(w.notes, "Its pods could not be read, so injected sidecars are not counted: "+err.Error())
	}
	if err != nil && w.annotated.warmup == 0 {
		w.notes = append(w.notes, "No pod shows how long it took to start, so warmup is left at its default until the service has measured it.")
	}
	w.estimateWarmup(facts.slow)
	return facts
}

func factsOf(pods []pod) (facts podFacts) {
	if len(pods) > 0 {
		facts.newest = slices.MaxFunc(pods, func(a, b pod) int { return a.Metadata.Created.Compare(b.Metadata.Created.Time) }).Spec
	}
	if times := warmups(pods); times != nil {
		facts.usual, facts.slow = times[len(times)/2], times[len(times)*9/10]
	}
	return facts
}

// A cpuAim is the CPU use at which an autoscaler keeps a pod, or one of its containers.
type cpuAim struct {
	container      string
	percent, cores float64 // one is set
}

// addCPU adds a signal for each aim. The first is that on the whole pod, if there is one.
func (w *draft) addCPU(p podSet, aims []cpuAim) {
	if i := slices.IndexFunc(aims, func(a cpuAim) bool { return a.container == "" }); i > 0 {
		aims[0], aims[i] = aims[i], aims[0]
	}
	for i, aim := range aims {
		s := config.Signal{Name: "cpu"}
		if i > 0 && aim.container != "" {
			s.Name += "-" + aim.container
		}
		requested, err := request(p.template, p.newest, aim.container)
		if aim.percent > 0 {
			aim.cores = requested * aim.percent / 100
		} else {
			err = nil
		}
		if err = cmp.Or(p.err, err); err != nil {
			w.add(s, err)
			continue
		}
		if i == 0 {
			w.CPURequest = requested
			w.Replicas = new(w.ask(replicasQuery(w.cpuSeries(p, aim.container))))
		}
		// The query stays the same whichever pods happen to be there, unless they start slowly: it is
		// derived anew at each start and by each command, and all must find one history.
		s.Question = w.ask(loadQuery(w.cpuSeries(p, aim.container), cmp.Or(w.annotated.warmup, max(p.usual, usualWarmup))))
		s.Capacity, s.Threshold = capacityOf(requested, aim.cores), rounded(aim.cores)
		w.add(s, nil)
	}
}

// A pod is full when it uses what it requests. An autoscaler that aims above that shows that its pods
// can use more, and its aim is then taken to be this share of their capacity.
const overRequest = 0.8

// capacityOf returns the cores at which a pod is full. It does not move with the aim, up to the
// request: or else each advice to run hotter would raise the capacity, and so bring the next.
func capacityOf(requested, aim float64) float64 {
	if rounded(aim) > requested {
		return rounded(aim / overRequest)
	}
	return requested
}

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
func request(template, newest podSpec, only string) (float64, error) {
	if whole := template.Resources.Requests.CPU.MilliValue(); whole > 0 && only == "" {
		return float64(whole) / 1000, nil
	}
	containers := append(template.running(), newest.running()...)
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

// warmups returns the times that the pods took from their creation to being ready, rounded up and in order.
func warmups(pods []pod) (times []time.Duration) {
	const grain = 10 * time.Second
	for _, p := range pods {
		restarts := 0
		for _, c := range p.Status.ContainerStatuses {
			restarts += c.RestartCount
		}
		for _, c := range p.Status.Conditions {
			took := c.Since.Sub(p.Metadata.Created.Time)
			if c.Type == "Ready" && c.Status == "True" && restarts == 0 && took >= 0 && took <= longestWarmup {
				times = append(times, max(grain, (took+grain-1).Truncate(grain)))
			}
		}
	}
	slices.Sort(times)
	return times
}
