// Package kube holds floors on Kubernetes: on HPAs, KEDA ScaledObjects and Knative Services.
// It reads through watches, so a cycle in which nothing changes makes no request.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/floorcast/floorcast/schedule/target"
)

// ErrNoCluster is the error of [RESTConfig] in an environment that names no cluster.
var ErrNoCluster = errors.New("no Kubernetes cluster: set KUBECONFIG (as in KUBECONFIG=~/.kube/config), or run in a pod")

// RESTConfig finds the cluster through KUBECONFIG, or else through the pod's service account.
func RESTConfig() (*rest.Config, error) {
	paths := os.Getenv(clientcmd.RecommendedConfigPathEnvVar)
	if paths == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, ErrNoCluster
		}
		return config, err
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(paths)}).Load()
	if err != nil {
		return nil, fmt.Errorf("KUBECONFIG: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("KUBECONFIG is %s, which does not exist or has no current context", paths)
	}
	return config, err
}

// NewClient returns a client whose rate limit lets a fleet's floors rise within one cycle.
func NewClient(config *rest.Config) (dynamic.Interface, error) {
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.Burst = "floorcast", 200, 400
	config.WarningHandler = rest.NoWarnings{}
	return dynamic.NewForConfig(config)
}

// KnativeSettings names the ConfigMap with the settings of Knative's autoscaler.
func KnativeSettings() target.Object {
	return target.Object{Namespace: cmp.Or(os.Getenv(knativeNamespaceVariable), "knative-serving"), Name: settingsName}
}

// A Cluster opens the targets of one Kubernetes cluster, which share its watches.
type Cluster struct {
	client dynamic.Interface
	log    *slog.Logger
	ctx    context.Context // ends the watches
	stop   context.CancelFunc

	hpas          *cacheSet[hpa]
	scaledObjects *cacheSet[scaledObject]
	workloads     map[string]*cacheSet[workload] // by kind
	services      *cacheSet[service]
	revisions     *cacheSet[revision]
	settings      *cacheSet[knativeSettings]

	knativeSettings target.Object // the ConfigMap with its version and default bounds
}

// Connect returns the cluster of config. It makes no request. As soon as a watch shows that another
// writer has undone a floor, it calls undone, which may be nil and must not block.
func Connect(config *rest.Config, log *slog.Logger, undone func(target.Ref)) (*Cluster, error) {
	client, err := NewClient(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{client: client, log: log, workloads: map[string]*cacheSet[workload]{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.hpas = newCacheSet[hpa](c, Scope{Resource: HPAs})
	c.scaledObjects = newCacheSet[scaledObject](c, Scope{Resource: ScaledObjects})
	c.services = newCacheSet[service](c, Scope{Resource: KnativeServices})
	c.revisions = newCacheSet[revision](c, Scope{Resource: revisions})
	c.settings = newCacheSet[knativeSettings](c, Scope{Resource: ConfigMaps, Name: settingsName})
	c.knativeSettings = KnativeSettings()
	for _, r := range []Resource{Deployments, StatefulSets, Rollouts} {
		c.workloads[r.Kind] = newCacheSet[workload](c, Scope{Resource: r})
	}
	if undone != nil {
		c.reportUndone(undone)
	}
	return c, nil
}

// Close ends the watches.
func (c *Cluster) Close() { c.stop() }

// Each namespace has a watch of its own, for which a Role is enough. Past this many, one watch
// of the whole cluster serves the rest, where that is allowed.
const separateNamespaces = 8

// A cacheSet is the informer caches of one resource. Each starts when it is first needed.
type cacheSet[T any] struct {
	cluster *Cluster
	scope   Scope                          // but for its namespace
	updated func(before, after *Object[T]) // nil for none

	mu          sync.Mutex
	byNamespace map[string]*InformerCache[T] // "" is the whole cluster
}

func newCacheSet[T any](c *Cluster, s Scope) *cacheSet[T] {
	return &cacheSet[T]{cluster: c, scope: s, byNamespace: map[string]*InformerCache[T]{}}
}

// of returns a cache that holds the namespace and is up to date.
func (set *cacheSet[T]) of(ctx context.Context, namespace string) (*InformerCache[T], error) {
	set.mu.Lock()
	wide := set.byNamespace[namespace] == nil && len(set.byNamespace) >= separateNamespaces
	set.mu.Unlock()
	if wide {
		cache := set.start("")
		if err := cache.Wait(ctx); !errors.Is(err, ErrDenied) {
			return cache, err
		}
	}
	cache := set.start(namespace)
	return cache, cache.Wait(ctx)
}

func (set *cacheSet[T]) start(namespace string) *InformerCache[T] {
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.byNamespace[namespace] == nil {
		s := set.scope
		s.Namespace = namespace
		cache := &InformerCache[T]{scope: s, updated: set.updated}
		cache.start(set.cluster.ctx, set.cluster.client)
		set.byNamespace[namespace] = cache
	}
	return set.byNamespace[namespace]
}
