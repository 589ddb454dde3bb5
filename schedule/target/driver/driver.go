// Package driver opens the target that a [target.Ref] names.
package driver

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/aws"
	"github.com/floorcast/floorcast/schedule/target/kube"
	"github.com/floorcast/floorcast/schedule/target/webhook"
)

// Options configure [Drivers]. The zero value is ready for use.
type Options struct {
	Log        *slog.Logger                 // nil discards
	Kubernetes func() (*rest.Config, error) // nil is [kube.RESTConfig]
	AWSMaxAge  time.Duration                // how long a batched describe is reused; 0 is [aws.DefaultMaxAge]

	// Undone is called as soon as a watch shows that another writer has undone a Kubernetes target's
	// floor, so that it can be restored before the autoscaler acts. It may be nil, and must not block.
	Undone func(target.Ref)
}

// Drivers share connections among targets. They connect to a system when a target first needs
// it, and are safe for concurrent use.
type Drivers struct {
	options Options
	account *aws.Account

	mu      sync.Mutex
	cluster *kube.Cluster
}

// New returns drivers that have connected to nothing yet.
func New(o Options) *Drivers {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	if o.Kubernetes == nil {
		o.Kubernetes = kube.RESTConfig
	}
	return &Drivers{options: o, account: aws.New(cmp.Or(o.AWSMaxAge, aws.DefaultMaxAge))}
}

// Open returns the workload's target, without any I/O. The target's errors start with its name.
func (d *Drivers) Open(ref target.Ref, workload string) (schedule.Target, error) {
	t, err := d.open(ref, workload)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Check finds a missing target or permission, without writing.
func (d *Drivers) Check(ctx context.Context, ref target.Ref) error {
	t, err := d.open(ref, "")
	if err != nil {
		return err
	}
	return t.use(func(s system) error { return s.Check(ctx) })
}

// Search lists the Kubernetes and AWS targets that carry the instance's marks, in order of name,
// and the places that it could not search. It only reads, and starts no watch.
//
// It looks in the whole cluster and in the default AWS Region. The known targets, such as those of
// a config and a store, add their Regions, and their namespaces where the whole cluster may not be
// listed. They need no names for that. A target that is found is spelled as it is among the known.
func (d *Drivers) Search(ctx context.Context, instance string, known []target.Ref) target.Search {
	return merged(d.searchCluster(ctx, instance, known), aws.Search(ctx, instance, known))
}

// SearchInUse is [Drivers.Search] without the systems that this process was not pointed at, by a
// known target or, for Kubernetes, by KUBECONFIG or by running in a pod.
func (d *Drivers) SearchInUse(ctx context.Context, instance string, known []target.Ref) target.Search {
	var cluster, account target.Search
	if slices.ContainsFunc(known, inKubernetes) || os.Getenv("KUBECONFIG") != "" || os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		cluster = d.searchCluster(ctx, instance, known)
	}
	if slices.ContainsFunc(known, target.Ref.InAWS) {
		account = aws.Search(ctx, instance, known)
	}
	return merged(cluster, account)
}

func inKubernetes(r target.Ref) bool { return r.Object() != nil }

func (d *Drivers) searchCluster(ctx context.Context, instance string, known []target.Ref) target.Search {
	cluster, err := d.connect()
	if err != nil {
		return target.Search{Gaps: []target.Gap{{Place: "Kubernetes", Err: err, OutOfReach: !slices.ContainsFunc(known, inKubernetes)}}}
	}
	return cluster.Search(ctx, instance, known)
}

func merged(s, other target.Search) target.Search {
	s.Merge(other)
	slices.SortFunc(s.Found, func(a, b target.Marked) int { return cmp.Compare(a.Ref.String(), b.Ref.String()) })
	return s
}

// Close ends all watches.
func (d *Drivers) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cluster != nil {
		d.cluster.Close()
	}
}

type system interface {
	schedule.Target
	Check(context.Context) error
}

func (d *Drivers) open(ref target.Ref, workload string) (*named, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	t := &named{ref: ref}
	switch {
	case ref.HPA != nil:
		t.connect = d.inCluster((*kube.Cluster).HPA, *ref.HPA)
	case ref.KEDA != nil:
		t.connect = d.inCluster((*kube.Cluster).KEDA, *ref.KEDA)
	case ref.Knative != nil:
		t.connect = d.inCluster((*kube.Cluster).Knative, *ref.Knative)
	case ref.ASG != nil:
		t.connect = ready(d.account.Group(*ref.ASG))
	case ref.ECS != nil:
		t.connect = ready(d.account.Service(*ref.ECS))
	case ref.Webhook != nil:
		t.connect = ready(webhook.New(*ref.Webhook, workload))
	default:
		t.connect = ready(pulled{})
	}
	return t, nil
}

func ready(s system) func() (system, error) { return func() (system, error) { return s, nil } }

func (d *Drivers) inCluster(open func(*kube.Cluster, target.Object) *kube.Target, name target.Object) func() (system, error) {
	return func() (system, error) {
		cluster, err := d.connect()
		if err != nil {
			return nil, err
		}
		return open(cluster, name), nil
	}
}

// connect tries at each use until it succeeds, so that a kubeconfig may appear late.
func (d *Drivers) connect() (*kube.Cluster, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cluster != nil {
		return d.cluster, nil
	}
	config, err := d.options.Kubernetes()
	if err == nil {
		d.cluster, err = kube.Connect(config, d.options.Log, d.options.Undone)
	}
	return d.cluster, err
}

// named puts a target's name before its errors.
type named struct {
	ref     target.Ref
	connect func() (system, error)
}

func (t *named) use(f func(system) error) error {
	s, err := t.connect()
	if err == nil {
		err = f(s)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.ref, err)
	}
	return nil
}

func (t *named) Observe(ctx context.Context) (o schedule.Observation, err error) {
	err = t.use(func(s system) error {
		o, err = s.Observe(ctx)
		return err
	})
	return o, err
}

func (t *named) Apply(ctx context.Context, w schedule.Write) error {
	return t.use(func(s system) error { return s.Apply(ctx, w) })
}

func (t *named) Obstacle(ctx context.Context) (text string, err error) {
	s, err := t.connect()
	if diagnoser, ok := s.(schedule.Diagnoser); ok {
		return diagnoser.Obstacle(ctx)
	}
	return "", err
}

// pulled is an autoscaler that fetches its own floor: there is nothing to read or to write.
type pulled struct{}

func (pulled) Observe(context.Context) (schedule.Observation, error) { return target.Blind(), nil }
func (pulled) Apply(context.Context, schedule.Write) error           { return nil }
func (pulled) Check(context.Context) error                           { return nil }
