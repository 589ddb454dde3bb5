package discover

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

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// pause gathers a burst of changes into one pass.
const pause = time.Second

// A Watcher follows the autoscalers that carry the annotation [ModeKey], those that are wanted, and
// those in AWS that the tags choose.
type Watcher struct {
	client     dynamic.Interface // nil where only AWS is searched
	namespaces []*namespace
	cache      lookupCache
	renewed    atomic.Bool // a lookup has ended since the last pass began
	deriver    atomic.Pointer[deriver]
	wanted     atomic.Pointer[map[string]target.Ref] // by ID

	set     atomic.Pointer[Set]
	objects atomic.Pointer[map[string]object]
	dirty   chan struct{}
	changed chan struct{}
	first   chan struct{} // closed after the first pass

	announced map[string]bool // belongs to Announce

	// These belong to pass.
	known      map[string]Finding // by the target's ID
	knownUnder *deriver
	lastWhole  time.Time
}

func newWatcher(ctx context.Context, connect func() (*rest.Config, error), c *config.Config, all bool) (*Watcher, error) {
	w := &Watcher{changed: make(chan struct{}, 1), dirty: make(chan struct{}, 1), first: make(chan struct{})}
	w.cache.renewed = func() {
		w.renewed.Store(true)
		w.markDirty()
	}
	w.Want(nil)
	settings := c.Discovery
	if settings.Source != "" {
		cluster, err := connect()
		if err == nil {
			w.client, err = kube.NewClient(cluster)
		}
		if err != nil && (settings.AWS == nil || !errors.Is(err, kube.ErrNoCluster)) {
			return nil, err
		}
	}
	for _, name := range settings.Watched() {
		if w.client != nil {
			w.namespaces = append(w.namespaces, watchNamespace(ctx, w.client, kube.Scope{Namespace: name, Labels: settings.Selector}, w.markDirty))
		}
	}
	return w, w.configure(c, all)
}

func (w *Watcher) configure(c *config.Config, all bool) error {
	d := &deriver{file: c, client: w.client, readers: map[string]*ingest.Reader{}, cache: &w.cache, all: all}
	for name, source := range c.Sources {
		if name != c.Discovery.Source && source.CloudWatch == nil {
			continue
		}
		var err error
		if d.readers[name], err = source.Open(name); err != nil {
			return err
		}
	}
	w.deriver.Store(d)
	return nil
}

// Watch follows what c.Discovery selects, until ctx ends.
func Watch(ctx context.Context, connect func() (*rest.Config, error), c *config.Config) (*Watcher, error) {
	w, err := newWatcher(ctx, connect, c, false)
	if err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	w.set.Store(&Set{Err: errors.New("the autoscalers have not been listed yet")})
	go w.run(ctx)
	return w, nil
}

// Reload takes up the sources and overlays of a config whose discovery has not changed.
func (w *Watcher) Reload(c *config.Config) error {
	defer w.markDirty()
	return w.configure(c, false)
}

// Want has these targets derived though they carry no annotation, in place of those wanted so far.
func (w *Watcher) Want(targets []target.Ref) {
	wanted := make(map[string]target.Ref, len(targets))
	for _, ref := range targets {
		wanted[ref.ID("")] = ref
	}
	if old := w.wanted.Swap(&wanted); old != nil && !reflect.DeepEqual(*old, wanted) {
		w.markDirty()
	}
}

// Snapshot returns the present set, without any I/O.
func (w *Watcher) Snapshot() Set { return *w.set.Load() }

// Changed has a value whenever the set has changed since the last receive.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Wait returns the set once the autoscalers have been read for the first time, or ctx has ended.
func (w *Watcher) Wait(ctx context.Context) Set {
	select {
	case <-w.first:
	case <-ctx.Done():
	}
	return w.Snapshot()
}

// Announce leaves a Warning Event on each Kubernetes object of which something is newly passed over,
// since whoever annotated it may not see floorcast's log. Calls must not overlap.
func (w *Watcher) Announce(ctx context.Context, log *slog.Logger) {
	set, announced := w.Snapshot(), map[string]bool{}
	announce := func(reason string, s Skipped) {
		announced[s.String()] = true
		o, inCluster := (*w.objects.Load())[s.Target.ID("")]
		if !inCluster || w.announced[s.String()] {
			return
		}
		if err := (kube.Event{Warning: true, Reason: reason, Message: s.Reason}).Record(ctx, w.client, o.kind, o.Meta); err != nil {
			log.Warn("cannot record a Kubernetes Event", "object", s.Target.String(), "message", s.Reason, "error", err)
		}
	}
	for _, s := range set.Skipped {
		announce("InvalidSettings", s)
	}
	for _, s := range set.Unknown {
		announce("UnknownAnnotation", s)
	}
	w.announced = announced
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (w *Watcher) markDirty() { signal(w.dirty) }

func (w *Watcher) run(ctx context.Context) {
	listed := sync.OnceFunc(func() { close(w.first) })
	for first := true; ; first = false {
		// After the first pass, learning from one queue's history must not hold up a change to another.
		waitLimit := make(chan struct{})
		if !first {
			time.AfterFunc(pause, func() { close(waitLimit) })
		}
		p := w.pass(withWaitLimit(ctx, waitLimit))
		if ctx.Err() != nil {
			return
		}
		set := p.set()
		w.objects.Store(&p.objects)
		if old := w.set.Swap(&set); !reflect.DeepEqual(old, &set) {
			signal(w.changed)
		}
		listed()
		select {
		case <-ctx.Done():
		case <-time.After(retryEvery):
		case <-w.dirty:
			time.Sleep(pause)
		}
	}
}
