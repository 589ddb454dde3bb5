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

// A Mirror is an informer's cache that keeps only what floorcast reads, takes in the results of
// floorcast's own writes at once, and says so when it can no longer follow the cluster.
type Mirror[T any] struct {
	scope   Scope
	changed func()
	tried   chan struct{} // closed when the first attempt to list and watch has ended
	once    sync.Once

	mu      sync.RWMutex
	objects map[target.Object]*Object[T]
	ahead   map[target.Object]bool            // written by us, and not yet seen through the watch
	owned   map[target.Object][]target.Object // by the name of their controller
	err     error
}

// Watch mirrors the objects in scope until ctx ends. It calls changed, if not nil, after each
// change to them or to the result of [Mirror.Wait].
func Watch[T any](ctx context.Context, client dynamic.Interface, s Scope, changed func()) *Mirror[T] {
	m := &Mirror[T]{scope: s, changed: changed, tried: make(chan struct{})}
	if changed == nil {
		m.changed = func() {}
	}
	source := pagedSource{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			objects, version, err := List[T](ctx, client, s)
			if err != nil {
				m.report(err)
				return nil, err
			}
			m.replace(objects, version)
			return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			w, err := s.in(client).Watch(ctx, s.selecting(o))
			m.report(s.explain("watch", err))
			return w, err
		},
	}}
	reflector := cache.NewReflectorWithOptions(source, &unstructured.Unstructured{}, mirrorStore[T]{m}, cache.ReflectorOptions{})
	go func() {
		reflector.RunWithContext(klog.NewContext(ctx, klog.Logger{})) // Wait reports what it would log
		m.report(errors.New("the watch has ended"))
	}()
	return m
}

// Wait blocks until the first attempt to fill the mirror has ended. It returns nil while the
// mirror follows the cluster, and the reason while it does not.
func (m *Mirror[T]) Wait(ctx context.Context) error {
	select {
	case <-m.tried:
	case <-ctx.Done():
		return fmt.Errorf("the Kubernetes API has not yet listed %s: %w", m.scope.GroupResource(), ctx.Err())
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.err
}

// Get returns the named object, or nil.
func (m *Mirror[T]) Get(name target.Object) *Object[T] {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.objects[name]
}

// All returns every object, in no order.
func (m *Mirror[T]) All() []*Object[T] {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.objects))
}

// ownedBy returns the objects whose controller has that name.
func (m *Mirror[T]) ownedBy(owner target.Object) []*Object[T] {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var objects []*Object[T]
	for _, name := range m.owned[owner] {
		objects = append(objects, m.objects[name])
	}
	return objects
}

// put replaces the named object, or removes it if o is nil. The caller holds the lock.
func (m *Mirror[T]) put(name target.Object, o *Object[T]) {
	if old := m.objects[name]; old != nil && old.ownerName != "" {
		owner := old.owner()
		if m.owned[owner] = slices.DeleteFunc(m.owned[owner], func(n target.Object) bool { return n == name }); len(m.owned[owner]) == 0 {
			delete(m.owned, owner)
		}
	}
	if o == nil {
		delete(m.objects, name)
		return
	}
	m.objects[name] = o
	if o.ownerName != "" {
		m.owned[o.owner()] = append(m.owned[o.owner()], name)
	}
}

func (m *Mirror[T]) report(err error) {
	m.update(func() { m.err = err })
	m.once.Do(func() { close(m.tried) })
}

func (m *Mirror[T]) update(change func()) {
	m.mu.Lock()
	change()
	m.mu.Unlock()
	m.changed()
}

func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// advance takes in an object from a direct request, which the watch may not have reached.
func (m *Mirror[T]) advance(u *unstructured.Unstructured) {
	o := slim[T](u)
	m.update(func() {
		if old := m.objects[o.Object]; old != nil && newer(o.version, old.version) {
			m.put(o.Object, o)
			m.ahead[o.Object] = true
		}
	})
}

// replace takes in a whole list, but keeps our writes that came after it.
func (m *Mirror[T]) replace(list []*Object[T], version string) {
	m.update(func() {
		before, ahead := m.objects, m.ahead
		m.objects = make(map[target.Object]*Object[T], len(list))
		m.ahead, m.owned = map[target.Object]bool{}, map[target.Object][]target.Object{}
		for _, o := range list {
			if ahead[o.Object] && newer(before[o.Object].version, version) {
				o, m.ahead[o.Object] = before[o.Object], true
			}
			m.put(o.Object, o)
		}
	})
}

// pagedSource keeps the reflector from streaming its list, which would gather whole objects.
type pagedSource struct{ *cache.ListWatch }

func (pagedSource) IsWatchListSemanticsUnSupported() bool { return true }

// mirrorStore takes a reflector's watch events. Lists reach the mirror directly, page by page.
type mirrorStore[T any] struct{ *Mirror[T] }

func (m mirrorStore[T]) Add(item any) error { return m.Update(item) }

func (m mirrorStore[T]) Update(item any) error {
	o := slim[T](item.(*unstructured.Unstructured))
	m.update(func() {
		if !m.ahead[o.Object] || !newer(m.objects[o.Object].version, o.version) {
			m.put(o.Object, o)
			delete(m.ahead, o.Object)
		}
	})
	return nil
}

func (m mirrorStore[T]) Delete(item any) error {
	u := item.(*unstructured.Unstructured)
	name := target.Object{Namespace: u.GetNamespace(), Name: u.GetName()}
	m.update(func() {
		m.put(name, nil)
		delete(m.ahead, name)
	})
	return nil
}

func (mirrorStore[T]) Replace([]any, string) error { return nil }
func (mirrorStore[T]) Resync() error               { return nil }
