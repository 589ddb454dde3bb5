// Package cluster lets the replicas of one instance on Kubernetes act as one: they elect a leader
// through a Lease, and share a control store in ConfigMaps.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// Options say which replicas belong together.
type Options struct {
	Namespace string // of the Lease and the ConfigMaps
	Instance  string // names the Lease, and starts the names of the ConfigMaps
	Identity  string // of this replica, which no other may share; "" is the host's name and a random suffix
}

// A Cluster is one replica's view of the others.
type Cluster struct {
	options    Options
	timing     timing
	log        *slog.Logger
	leases     coordinationv1.LeasesGetter
	configMaps corev1.ConfigMapInterface

	control atomic.Pointer[configMapControl]
	renewal atomic.Pointer[renewal] // the latest that this replica knows of
}

// New makes no request.
func New(config *rest.Config, o Options, log *slog.Logger) (*Cluster, error) {
	if problems := validation.IsDNS1123Label(o.Namespace); problems != nil {
		return nil, fmt.Errorf("leader election: namespace %q: %s", o.Namespace, problems[0])
	}
	if problems := append(validation.IsDNS1123Subdomain(o.Instance), validation.IsValidLabelValue(o.Instance)...); problems != nil {
		return nil, fmt.Errorf("leader election: instance %q cannot name a Lease: %s", o.Instance, problems[0])
	}
	if o.Identity == "" {
		host, _ := os.Hostname() // the suffix alone is unique
		o.Identity = cmp.Or(host, "floorcast") + "_" + strings.ToLower(rand.Text()[:8])
	}
	// Each client has its own rate limit, so that no burst of writes delays a renewal.
	forLeases, forConfigMaps := rest.CopyConfig(config), rest.CopyConfig(config)
	forLeases.Timeout = 4 * time.Second // one request that hangs leaves time for another
	forConfigMaps.QPS, forConfigMaps.Burst = 200, 400
	leases, err := coordinationv1.NewForConfig(forLeases)
	if err != nil {
		return nil, fmt.Errorf("leader election: %w", err)
	}
	core, err := corev1.NewForConfig(forConfigMaps)
	if err != nil {
		return nil, fmt.Errorf("leader election: %w", err)
	}
	c := &Cluster{options: o, timing: defaultTiming, log: log, leases: leases, configMaps: core.ConfigMaps(o.Namespace)}
	c.renewal.Store(&renewal{seen: time.Now()})
	return c, nil
}

// logging sends what client-go logs under ctx to our log.
func (c *Cluster) logging(ctx context.Context) context.Context {
	return klog.NewContext(ctx, logr.FromSlogHandler(c.log.Handler()))
}

// withRemedy adds the permissions that a refused request may lack.
func (c *Cluster) withRemedy(err error, permissions string) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; floorcast needs %s in namespace %s", err, permissions, c.options.Namespace)
	}
	return err
}
