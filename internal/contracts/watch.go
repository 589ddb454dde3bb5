package contracts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// pause gathers a burst of changes, such as the echoes of our own statuses, into one pass.
const pause = 250 * time.Millisecond

// A Service runs the workloads.
type Service interface {
	Config() *config.Config
	Discovered(fleet.Discovery)
	Status(name string) (*service.Status, error)
	Leading() bool
}

// A Watcher follows all that comes from the cluster: the contracts, and what discovery finds. Calls
// of its methods must not overlap.
type Watcher struct {
	found  *discover.Watcher
	config *config.Config
	log    *slog.Logger
	client dynamic.Interface
	caches []*kube.InformerCache[body]
	dirty  chan struct{}

	contracts list
	whole     bool            // a pass has had every contract's target, so each last good spec is in force
	off       map[string]bool // what has been logged of why contracts are off
	settled   atomic.Pointer[[]contract]
}

// scopes returns where contracts are looked for, which is nowhere if discovery does without Kubernetes.
func scopes(connect func() (*rest.Config, error), c *config.Config) (client dynamic.Interface, all []kube.Scope, err error) {
	if c.Discovery.Source == "" {
		return nil, nil, nil
	}
	cluster, err := connect()
	if err != nil {
		return nil, nil, nil // discovery reports it, unless it can do without
	}
	for _, namespace := range c.Discovery.Watched() {
		all = append(all, kube.Scope{Resource: kube.ScalingContracts, Namespace: namespace})
	}
	client, err = kube.NewClient(cluster)
	return client, all, err
}

// isOff reports whether an error of a list only means that contracts are not in use there.
func isOff(err error) bool { return errors.Is(err, kube.ErrNoCRD) || errors.Is(err, kube.ErrDenied) }

// Once returns the workloads that a service with this config would find in the cluster now, and
// the annotations there that it would not know.
func Once(ctx context.Context, connect func() (*rest.Config, error), c *config.Config) (_ fleet.Discovery, unknown []discover.Skipped) {
	_, objects, err := listAll(ctx, connect, c)
	contracts := list{}.updated(objects)
	found := discover.Once(ctx, connect, c, contracts.targets()...)
	return incomplete(contracts.resolve(c, found), err), found.Unknown
}

func listAll(ctx context.Context, connect func() (*rest.Config, error), c *config.Config) (_ dynamic.Interface, all []*object, _ error) {
	client, scopes, failure := scopes(connect, c)
	for i := 0; i < len(scopes) && failure == nil; i++ {
		objects, _, err := kube.List[body](ctx, client, scopes[i])
		if all = append(all, objects...); !isOff(err) {
			failure = err
		}
	}
	return client, all, failure
}

// incomplete returns d with the reason why contracts may be missing from it, unless that is nil.
func incomplete(d fleet.Discovery, err error) fleet.Discovery {
	if err != nil {
		d.Complete, d.Refusals = false, append(d.Refusals, fmt.Sprintf("ScalingContracts: %v", err))
	}
	return d
}

// Watch follows what c.Discovery selects, until ctx ends.
func Watch(ctx context.Context, connect func() (*rest.Config, error), c *config.Config, log *slog.Logger) (*Watcher, error) {
	found, err := discover.Watch(ctx, connect, c)
	if err != nil {
		return nil, err
	}
	client, scopes, err := scopes(connect, c)
	if err != nil {
		return nil, err
	}
	w := &Watcher{found: found, config: c, log: log, client: client, dirty: make(chan struct{}, 1), off: map[string]bool{}}
	w.settled.Store(new([]contract))
	for _, scope := range scopes {
		w.caches = append(w.caches, kube.Watch[body](ctx, client, scope, func() {
			select {
			case w.dirty <- struct{}{}:
			default:
			}
		}))
	}
	return w, nil
}

// read returns the contracts that the caches hold. One that has lost the cluster has what it last saw.
func (w *Watcher) read(ctx context.Context) (objects []*object, failure error) {
	for _, cache := range w.caches {
		err := cache.Wait(ctx)
		held := cache.All()
		if !errors.Is(err, kube.ErrNoCRD) && (!errors.Is(err, kube.ErrDenied) || len(held) > 0) {
			objects = append(objects, held...)
			if err != nil {
				failure = err
			}
		} else if !w.off[err.Error()] {
			w.off[err.Error()] = true
			w.log.Info("ScalingContracts are off", "reason", err)
		}
	}
	return objects, failure
}

func (w *Watcher) pass(ctx context.Context) fleet.Discovery {
	objects, err := w.read(ctx)
	w.contracts = w.contracts.updated(objects)
	w.found.Want(w.contracts.targets())
	d := w.contracts.resolve(w.config, w.found.Snapshot())
	w.whole = err == nil && (w.whole || !w.contracts.pending())
	d.Complete = d.Complete && w.whole
	return incomplete(d, err)
}

// settle lets the writer of statuses see the latest pass, of which the service now has the workloads.
func (w *Watcher) settle() {
	copies := make([]contract, len(w.contracts))
	for i, k := range w.contracts {
		copies[i] = *k
	}
	w.settled.Store(&copies)
}

// Await hands the service what a first look at the cluster finds.
func (w *Watcher) Await(ctx context.Context, svc Service) {
	w.found.Wait(ctx)
	d := w.pass(ctx)
	for ; w.contracts.pending() && ctx.Err() == nil; d = w.pass(ctx) {
		select {
		case <-w.found.Changed():
		case <-ctx.Done():
		}
	}
	svc.Discovered(d)
	w.settle()
}

// Follow hands the service each change in the cluster, and keeps the statuses up to date, until ctx ends.
func (w *Watcher) Follow(ctx context.Context, svc Service) {
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() { w.newWriter(svc).run(ctx) })
	w.found.Wait(ctx)
	var last *fleet.Discovery
	for ; ctx.Err() == nil; w.awaitChange(ctx, svc) {
		if d := w.pass(ctx); ctx.Err() == nil && !reflect.DeepEqual(&d, last) {
			svc.Discovered(d)
			last = &d
		}
		w.settle()
		w.found.Announce(ctx, w.log)
	}
}

// awaitChange returns after a change to a contract, to what discovery finds, or to the config.
func (w *Watcher) awaitChange(ctx context.Context, svc Service) {
	for reloads := time.Tick(time.Second); svc.Config() == w.config; {
		select {
		case <-reloads:
			continue
		case <-w.dirty:
			time.Sleep(pause)
		case <-w.found.Changed():
		case <-ctx.Done():
		}
		return
	}
	w.config = svc.Config()
	if err := w.found.Reload(w.config); err != nil {
		w.log.Warn("discovery goes on with the sources and overlays that it had", "error", err)
	}
}

// Report writes each status that is due, for a service that runs one cycle.
func (w *Watcher) Report(ctx context.Context, svc Service) {
	for writer, more := w.newWriter(svc), true; more; {
		more = writer.round(ctx)
	}
}
