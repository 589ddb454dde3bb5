// Package kube holds floors on Kubernetes: on HPAs, KEDA ScaledObjects and Knative Services.
// It reads through watches, so a cycle in which nothing changes makes no request.
package kube

import (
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
)

// RESTConfig finds the cluster through KUBECONFIG, or else through the pod's service account.
func RESTConfig() (*rest.Config, error) {
	paths := os.Getenv(clientcmd.RecommendedConfigPathEnvVar)
	if paths == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("no Kubernetes cluster: set KUBECONFIG (as in KUBECONFIG=~/.kube/config), or run in a pod")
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

// A Cluster opens the targets of one Kubernetes cluster, which share its watches.
type Cluster struct {
	client dynamic.Interface
	log    *slog.Logger
	ctx    context.Context // ends the watches
	stop   context.CancelFunc

	hpas          *mirrors[hpa]
	scaledObjects *mirrors[scaledObject]
	workloads     map[string]*mirrors[workload] // by kind
	services      *mirrors[service]
	revisions     *mirrors[revision]
	settings      *mirrors[knativeSettings]
}

// Connect returns the cluster of config. It makes no request.
func Connect(config *rest.Config, log *slog.Logger) (*Cluster, error) {
	client, err := NewClient(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{client: client, log: log, workloads: map[string]*mirrors[workload]{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.hpas = newMirrors[hpa](c, Scope{Resource: HPAs})
	c.scaledObjects = newMirrors[scaledObject](c, Scope{Resource: scaledObjects})
	c.services = newMirrors[service](c, Scope{Resource: services})
	c.revisions = newMirrors[revision](c, Scope{Resource: revisions})
	c.settings = newMirrors[knativeSettings](c, Scope{Resource: configMaps, Name: settingsName.Name})
	for _, r := range []Resource{Deployments, StatefulSets, Rollouts} {
		c.workloads[r.Kind] = newMirrors[workload](c, Scope{Resource: r})
	}
	return c, nil
}

// Close ends the watches.
func (c *Cluster) Close() { c.stop() }

// Each namespace has a watch of its own, for which a Role is enough. Past this many, one watch
// of the whole cluster serves the rest, where that is allowed.
const separateNamespaces = 8

// mirrors are the watches of one resource. Each starts when it is first needed.
type mirrors[T any] struct {
	cluster *Cluster
	scope   Scope // but for its namespace

	mu          sync.Mutex
	byNamespace map[string]*Mirror[T] // "" is the whole cluster
}

func newMirrors[T any](c *Cluster, s Scope) *mirrors[T] {
	return &mirrors[T]{cluster: c, scope: s, byNamespace: map[string]*Mirror[T]{}}
}

// of returns a mirror that holds the namespace and is up to date.
func (ms *mirrors[T]) of(ctx context.Context, namespace string) (*Mirror[T], error) {
	ms.mu.Lock()
	wide := ms.byNamespace[namespace] == nil && len(ms.byNamespace) >= separateNamespaces
	ms.mu.Unlock()
	if wide {
		m := ms.start("")
		if err := m.Wait(ctx); !errors.Is(err, ErrDenied) {
			return m, err
		}
	}
	m := ms.start(namespace)
	return m, m.Wait(ctx)
}

func (ms *mirrors[T]) start(namespace string) *Mirror[T] {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.byNamespace[namespace] == nil {
		s := ms.scope
		s.Namespace = namespace
		ms.byNamespace[namespace] = Watch[T](ms.cluster.ctx, ms.cluster.client, s, nil)
	}
	return ms.byNamespace[namespace]
}
