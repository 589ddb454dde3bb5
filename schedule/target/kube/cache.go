package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/floorcast/floorcast/schedule/target"
)

const requestTimeout = 20 * time.Second

// An InformerCache keeps only what floorcast reads, takes in the results of
// floorcast's own writes at once, and says so when it can no longer follow the cluster.
type InformerCache[T any] struct {
	scope   Scope
	changed func()                         // after any change; nil for none
	updated func(before, after *Object[T]) // after a change to one object; nil for none
	tried   chan struct{}                  // closed when the first attempt to list and watch has ended
	once    sync.Once

	mu      sync.RWMutex
	objects map[target.Object]*Object[T]
	ahead   map[target.Object]bool            // written by us, and not yet seen through the watch
	owned   map[target.Object][]target.Object // by the name of their controller
	err     error
}

// Watch caches the objects in scope until ctx ends. It calls changed, if not nil, after each
// change to them or to the result of [InformerCache.Wait].
func Watch[T any](ctx context.Context, client dynamic.Interface, s Scope, changed func()) *InformerCache[T] {
	c := &InformerCache[T]{scope: s, changed: changed}
	c.start(ctx, client)
	return c
}

func (c *InformerCache[T]) start(ctx context.Context, client dynamic.Interface) {
	s := c.scope
	c.tried = make(chan struct{})
	source := pagedSource{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			objects, version, err := List[T](ctx, client, s)
			if err != nil {
				c.report(err)
				return nil, err
			}
			c.replace(objects, version)
			return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			w, err := s.in(client).Watch(ctx, s.selecting(o))
			c.report(s.explain("watch", err))
			return w, err
		},
	}}
	reflector := cache.NewReflectorWithOptions(source, &unstructured.Unstructured{}, cacheStore[T]{c}, cache.ReflectorOptions{})
	go func() {
		reflector.RunWithContext(klog.NewContext(ctx, klog.Logger{})) // Wait reports what it would log
		c.report(errors.New("the watch has ended"))
	}()
}

// Wait blocks until the first attempt to fill the cache has ended. It returns nil while the
// cache follows the cluster, and the reason while it does not.
func (c *InformerCache[T]) Wait(ctx context.Context) error {
	select {
	case <-c.tried:
	case <-ctx.Done():
		return fmt.Errorf("the Kubernetes API has not yet listed %s: %w", c.scope.GroupResource(), ctx.Err())
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.err
}

// Get returns the named object, or nil.
func (c *InformerCache[T]) Get(name target.Object) *Object[T] {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.objects[name]
}

// All returns every object, in no order.
func (c *InformerCache[T]) All() []*Object[T] {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.objects))
}

// ownedBy returns the objects whose controller has that name.
func (c *InformerCache[T]) ownedBy(owner target.Object) []*Object[T] {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var objects []*Object[T]
	for _, name := range c.owned[owner] {
		objects = append(objects, c.objects[name])
	}
	return objects
}

// put replaces the named object, or removes it if o is nil. The caller holds the lock.
func (c *InformerCache[T]) put(name target.Object, o *Object[T]) {
	if old := c.objects[name]; old != nil && old.ownerName != "" {
		owner := old.owner()
		if c.owned[owner] = slices.DeleteFunc(c.owned[owner], func(n target.Object) bool { return n == name }); len(c.owned[owner]) == 0 {
			delete(c.owned, owner)
		}
	}
	if o == nil {
		delete(c.objects, name)
		return
	}
	c.objects[name] = o
	if o.ownerName != "" {
		c.owned[o.owner()] = append(c.owned[o.owner()], name)
	}
}

func (c *InformerCache[T]) report(err error) {
	c.update(func() { c.err = err })
	c.once.Do(func() { close(c.tried) })
}

func (c *InformerCache[T]) update(change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	if c.changed != nil {
		c.changed()
	}
}

// take puts o in place of the object that is cached, if accept agrees. That is called with the lock held.
func (c *InformerCache[T]) take(o *Object[T], accept func(cached *Object[T]) bool) {
	var before *Object[T]
	c.update(func() {
		if cached := c.objects[o.Object]; accept(cached) {
			before = cached
			c.put(o.Object, o)
		}
	})
	if before != nil && c.updated != nil {
		c.updated(before, o)
	}
}

func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// advance takes in an object from a direct request, which the watch may not have reached.
func (c *InformerCache[T]) advance(u *unstructured.Unstructured) {
	o := slim[T](u)
	c.take(o, func(cached *Object[T]) bool {
		if cached == nil || !newer(o.version, cached.version) {
			return false
		}
		c.ahead[o.Object] = true
		return true
	})
}

// replace takes in a whole list, but keeps our writes that came after it.
func (c *InformerCache[T]) replace(list []*Object[T], version string) {
	c.update(func() {
		before, ahead := c.objects, c.ahead
		c.objects = make(map[target.Object]*Object[T], len(list))
		c.ahead, c.owned = map[target.Object]bool{}, map[target.Object][]target.Object{}
		for _, o := range list {
			if ahead[o.Object] && newer(before[o.Object].version, version) {
				o, c.ahead[o.Object] = before[o.Object], true
			}
			c.put(o.Object, o)
		}
	})
}

// pagedSource keeps the reflector from streaming its list, which would gather whole objects.
type pagedSource struct{ *cache.ListWatch }

func (pagedSource) IsWatchListSemanticsUnSupported() bool { return true }

// cacheStore takes a reflector's watch events. Lists reach the cache directly, page by page.
type cacheStore[T any] struct{ *InformerCache[T] }

func (c cacheStore[T]) Add(item any) error { return c.Update(item) }

func (c cacheStore[T]) Update(item any) error {
	o := slim[T](item.(*unstructured.Unstructured))
	c.take(o, func(cached *Object[T]) bool {
		if c.ahead[o.Object] && newer(cached.version, o.version) {
			return false
		}
		delete(c.ahead, o.Object)
		return true
	})
	return nil
}

func (c cacheStore[T]) Delete(item any) error {
	u := item.(*unstructured.Unstructured)
	name := target.Object{Namespace: u.GetNamespace(), Name: u.GetName()}
	c.update(func() {
		c.put(name, nil)
		delete(c.ahead, name)
	})
	return nil
}

func (cacheStore[T]) Replace([]any, string) error { return nil }
func (cacheStore[T]) Resync() error               { return nil }
