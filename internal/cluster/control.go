package cluster

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/floorcast/floorcast/internal/control"
)

const (
	configMapPermissions = "get, list, watch, create and update on configmaps"
	requestTimeout       = 30 * time.Second
)

// Control returns the instance's control store, which follows the other replicas through a watch
// until ctx ends. While the API server is out of reach, it answers with what it last saw.
func (c *Cluster) Control(ctx context.Context) (control.Store, error) {
	shared := &configMapControl{cluster: c, shards: map[string]shard{}, unsure: map[string]bool{}}
	shared.queue = control.NewCoalescer(shared.write)
	if err := shared.refresh(ctx); err != nil {
		return nil, err
	}
	// An informer would only log that it may not watch.
	probe, err := shared.watch(ctx, metav1.ListOptions{ResourceVersion: "0"}) // any other may wait for the server's cache
	if err != nil {
		return nil, fmt.Errorf("watch the control store: %w", c.withRemedy(err, configMapPermissions))
	}
	probe.Stop()

	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &v1.ConfigMap{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return shared.list(ctx, o) },
			WatchFuncWithContext: shared.watch,
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { shared.saw(object.(*v1.ConfigMap)) },
			UpdateFunc: func(_, object any) { shared.saw(object.(*v1.ConfigMap)) },
			DeleteFunc: func(object any) {
				if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
					object = missed.Obj
				}
				if cm, ok := object.(*v1.ConfigMap); ok {
					shared.take(absent(cm.Name, cm.ResourceVersion))
				}
			},
		},
	})
	go informer.RunWithContext(c.logging(ctx))
	c.control.Store(shared)
	return shared, nil
}

type configMapControl struct {
	cluster *Cluster
	queue   *control.Coalescer
	state   control.Cache

	mu     sync.Mutex
	shards map[string]shard // by the name of the ConfigMap
	unsure map[string]bool  // a write failed, and may have happened all the same
}

func (c *configMapControl) list(ctx context.Context, o metav1.ListOptions) (*v1.ConfigMapList, error) {
	o.LabelSelector = instanceLabel + "=" + c.cluster.options.Instance
	return c.cluster.configMaps.List(ctx, o)
}

func (c *configMapControl) watch(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
	o.LabelSelector = instanceLabel + "=" + c.cluster.options.Instance
	return c.cluster.configMaps.Watch(ctx, o)
}

// refresh takes in everything that has been written, however far the watch lags.
func (c *configMapControl) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.list(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("read the control store: %w", c.cluster.withRemedy(err, configMapPermissions))
	}
	for i := range list.Items {
		c.saw(&list.Items[i])
	}
	_, err = c.Load(ctx)
	return err
}

// absent is the shard of a ConfigMap that did not exist at that version.
func absent(name, version string) shard {
	return shard{meta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func (c *configMapControl) shard(name string) shard {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s, ok := c.shards[name]; ok {
		return s
	}
	return absent(name, "")
}

func (c *configMapControl) saw(cm *v1.ConfigMap) {
	if c.shard(cm.Name).meta.ResourceVersion != cm.ResourceVersion { // else it is the echo of our own write
		c.take(decodeShard(cm))
	}
}

// take puts next in the place of an older shard. Replies and the watch overtake each other.
func (c *configMapControl) take(next shard) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := next.meta.Name
	old := c.shards[name]
	if order, err := resourceversion.CompareResourceVersion(next.meta.ResourceVersion, old.meta.ResourceVersion); err == nil && order < 0 {
		return
	}
	if next.err == nil {
		edits := control.Edits{}
		for e := range old.entries {
			edits[e] = ""
		}
		maps.Copy(edits, next.entries)
		// A copy under another name, such as a backup, has no say.
		suffix := strings.TrimPrefix(name, c.cluster.options.Instance+"-")
		maps.DeleteFunc(edits, func(e control.Entry, text string) bool { return old.entries[e] == text || shardOf(e) != suffix })
		if err := c.state.Apply(edits); err != nil {
			next.err = next.damaged(err)
		}
	}
	if next.err != nil {
		next.entries = old.entries // as the cache has them
	}
	c.shards[name] = next
}

func (c *configMapControl) Load(context.Context) (control.State, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.shards {
		if s.err != nil {
			return control.State{}, s.err
		}
	}
	return c.state.State(), nil
}

func (c *configMapControl) Update(ctx context.Context, change control.Change) error {
	change.Hold = maps.Clone(change.Hold)
	for id, held := range change.Hold {
		change.Hold[id] = held.WithoutSecrets()
	}
	return c.queue.Update(ctx, change)
}
