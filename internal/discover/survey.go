package discover

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// Survey returns a finding for every autoscaler that the config's discovery selects, whether or not
// it has opted in, in order of name. The warnings say what else is amiss.
func Survey(ctx context.Context, connect func() (*rest.Config, error), c *config.Config) (findings []Finding, warnings []string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w, err := newWatcher(ctx, connect, c, true)
	if err != nil {
		return nil, nil, err
	}
	p := w.pass(ctx)
	if err := p.err(); err != nil {
		return nil, nil, err
	}
	for _, kind := range slices.Sorted(maps.Keys(p.off)) {
		if errors.Is(p.off[kind], kube.ErrDenied) {
			warnings = append(warnings, fmt.Sprintf("no %s autoscaler could be looked for: %v", kind, p.off[kind]))
		}
	}
	for _, unknown := range p.unknown {
		warnings = append(warnings, unknown.String())
	}
	if missing, err := w.deriver.Load().unmeasured(ctx, p.findings); err != nil {
		warnings = append(warnings, "the queries could not be tried: "+err.Error())
	} else if missing != nil {
		warnings = append(warnings, fmt.Sprintf("Prometheus has no %s for namespace %s; have it scrape the kubelets' /metrics/cadvisor", cpuMetric, strings.Join(missing, ", ")))
	}
	return p.findings, warnings, nil
}

// unmeasured returns the namespaces of the workloads on CPU for which Prometheus has no CPU use now.
func (d *deriver) unmeasured(ctx context.Context, findings []Finding) ([]string, error) {
	var namespaces []string
	for _, f := range findings {
		if f.Workload != nil && strings.Contains(f.Workload.Signals[0].Query, cpuMetric) {
			namespaces = append(namespaces, f.Spec.Target.Namespace())
		}
	}
	if namespaces == nil {
		return nil, nil
	}
	query := "count by (namespace) (" + d.series(cpuMetric, matcher{"namespace", "!=", ""}, matcher{"container", "!=", ""}) + ")"
	measured, err := d.readers[d.settings().Source].Latest(ctx, ingest.Query{Text: query, Step: time.Minute, By: "namespace", EmptyIsZero: true}, time.Now())
	if namespaces = slices.DeleteFunc(slices.Compact(namespaces), func(name string) bool { return measured[name] > 0 }); len(namespaces) == 0 {
		return nil, err
	}
	return namespaces, err
}
