package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// podLists is how many workloads' pods are listed at once.
const podLists = 8

// Validate reports a namespace, selector or label that cannot be right.
func Validate(settings config.Discovery) error {
	if _, err := labels.Parse(settings.Selector); err != nil {
		return fmt.Errorf("selector %q is not a label selector, such as team=shop: %w", settings.Selector, err)
	}
	for _, namespace := range settings.Namespaces {
		ref := target.Ref{HPA: &target.Object{Namespace: namespace, Name: "any"}}
		if fault, ok := errors.AsType[*schedule.FieldError](ref.Validate()); ok {
			return errors.New(fault.Problem)
		}
	}
	for name := range settings.Labels {
		if !model.LegacyValidation.IsValidLabelName(name) {
			return fmt.Errorf("label %q is not the name of a Prometheus label", name)
		}
	}
	return nil
}

func newDeriver(cluster *rest.Config, settings config.Discovery) (deriver, error) {
	if err := Validate(settings); err != nil {
		return deriver{}, err
	}
	if settings.Namespaces = slices.Compact(slices.Sorted(slices.Values(settings.Namespaces))); settings.Namespaces == nil {
		settings.Namespaces = []string{""} // all
	}
	client, err := kube.NewClient(cluster)
	return deriver{client: client, settings: settings}, err
}

// Survey returns a finding for every HPA that the settings select, in order of name. It only lists.
func Survey(ctx context.Context, cluster *rest.Config, settings config.Discovery) ([]Finding, error) {
	d, err := newDeriver(cluster, settings)
	if err != nil {
		return nil, err
	}
	var subjects []subject
	for _, namespace := range d.settings.Namespaces {
		more, err := d.list(ctx, namespace)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, more...)
	}
	findings := make([]Finding, len(subjects))
	var group errgroup.Group
	group.SetLimit(podLists)
	for i, s := range subjects {
		group.Go(func() error {
			findings[i] = d.deriveStrictly(ctx, s)
			return ctx.Err()
		})
	}
	err = group.Wait()
	slices.SortFunc(findings, byHPA)
	return findings, err
}

// deriveStrictly derives nothing from an HPA with an annotation that is not valid.
func (d deriver) deriveStrictly(ctx context.Context, s subject) Finding {
	var faults []string
	if s.annotated, faults = readAnnotations(s.hpa.Annotations, annotated{}); faults != nil {
		return Finding{HPA: s.hpa.Object, Reason: strings.Join(faults, "; ")}
	}
	return d.derive(ctx, s)
}

func byHPA(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.HPA.Namespace, b.HPA.Namespace), cmp.Compare(a.HPA.Name, b.HPA.Name))
}

func (d deriver) list(ctx context.Context, namespace string) ([]subject, error) {
	hpas, _, err := kube.List[hpa](ctx, d.client, kube.Scope{Resource: kube.HPAs, Namespace: namespace, Labels: d.settings.Selector})
	if err != nil {
		return nil, err
	}
	byKind := map[kube.Resource]map[target.Object]*kube.Object[scaled]{}
	subjects := make([]subject, len(hpas))
	for i, h := range hpas {
		kind, known := scaledKind(h)
		if known && byKind[kind] == nil {
			objects, _, err := kube.List[scaled](ctx, d.client, kube.Scope{Resource: kind, Namespace: namespace})
			if err != nil && !errors.Is(err, kube.ErrNoCRD) {
				return nil, err
			}
			byKind[kind] = map[target.Object]*kube.Object[scaled]{}
			for _, o := range objects {
				byKind[kind][o.Object] = o
			}
		}
		subjects[i] = subject{hpa: h, scaled: byKind[kind][scaledName(h)]}
	}
	return subjects, nil
}

// Unmeasured returns the namespaces of the derived workloads for which Prometheus has no CPU use now.
func Unmeasured(ctx context.Context, prometheus *ingest.Reader, settings config.Discovery, findings []Finding) ([]string, error) {
	query := fmt.Sprintf(`count by (namespace) (%s{%snamespace!="",container!=""})`, cpuMetric, matchers(settings.Labels))
	measured, err := prometheus.Latest(ctx, ingest.Query{Text: query, Step: time.Minute, By: "namespace", EmptyIsZero: true}, time.Now())
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, f := range findings {
		if f.Reason == "" && !(measured[f.HPA.Namespace] > 0) {
			missing = append(missing, f.HPA.Namespace)
		}
	}
	return slices.Compact(missing), nil
}
