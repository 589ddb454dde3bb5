package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

const (
	// pause gathers a burst of changes into one pass.
	pause = time.Second
	// Pods that did not show all are read again after a wait that doubles between these bounds.
	retryEvery      = time.Minute
	longestPatience = 6 * time.Hour
)

// A Set is the HPAs that have opted in. Its slices are shared, and must not be changed.
type Set struct {
	Workloads []config.Spec // in order of name
	Skipped   []Skipped
	// Err says why the set may be incomplete. While it is set, an absent workload may still exist.
	Err error
}

// Discovery returns the set as [fleet.List] takes it.
func (s Set) Discovery() fleet.Discovery {
	d := fleet.Discovery{Specs: s.Workloads, Complete: s.Err == nil}
	for _, skipped := range s.Skipped {
		d.Refusals = append(d.Refusals, fmt.Sprintf("hpa %s: %s", skipped.HPA, skipped.Reason))
	}
	if s.Err != nil {
		d.Refusals = append(d.Refusals, fmt.Sprintf("discovery: %v", s.Err))
	}
	return d
}

// Once returns the set that a service with these settings would find now, within a minute.
func Once(ctx context.Context, connect func() (*rest.Config, error), settings config.Discovery) Set {
	cluster, err := connect()
	if err != nil {
		return Set{Err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	watcher, err := Watch(ctx, cluster, settings)
	if err != nil {
		return Set{Err: err}
	}
	return watcher.Wait(ctx)
}

// Skipped is an HPA that has opted in, but from which no workload can be derived, or of which
// an annotation is ignored.
type Skipped struct {
	HPA    target.Object
	Reason string
}

// A Watcher follows the HPAs that carry the annotation [ModeKey].
type Watcher struct {
	deriver
	set     atomic.Pointer[Set]
	changed chan struct{}
	first   chan struct{} // closed after the first pass

	announced map[Skipped]bool // belongs to Announce

	// These belong to run.
	stirred chan struct{}
	hpas    map[string]*kube.InformerCache[hpa]
	scaled  map[kube.Scope]*kube.InformerCache[scaled]
	known   map[target.Object]derivation
}

// A derivation is kept until its grounds change: status and marks change all the time.
type derivation struct {
	grounds  grounds
	finding  Finding
	good     *annotated // the last good annotations; nil if there have been none
	ignored  string     // the annotations for which those stand in
	retry    time.Time  // when to try the pods again; zero if they showed all
	patience time.Duration
}

type grounds struct {
	hpa       hpa
	scaled    *scaled
	baseline  int
	labels    map[string]string
	annotated annotated
	faults    []string // of the annotations
	superior  string
}

func groundsOf(s subject) grounds {
	g := grounds{hpa: s.hpa.Body, labels: s.hpa.Labels, baseline: baseline(s.hpa), superior: s.hpa.Superior()}
	g.annotated, g.faults = readAnnotations(s.hpa.Annotations, annotated{})
	g.hpa.Spec.MinReplicas = 0 // our own floors move it
	if s.scaled != nil {
		g.scaled = &s.scaled.Body
	}
	return g
}

// Watch follows the cluster until ctx ends.
func Watch(ctx context.Context, cluster *rest.Config, settings config.Discovery) (*Watcher, error) {
	d, err := newDeriver(cluster, settings)
	if err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	w := &Watcher{
		deriver: d, changed: make(chan struct{}, 1), stirred: make(chan struct{}, 1), first: make(chan struct{}),
		hpas: map[string]*kube.InformerCache[hpa]{}, scaled: map[kube.Scope]*kube.InformerCache[scaled]{},
	}
	w.set.Store(&Set{Err: errors.New("the cluster's HPAs have not been listed yet")})
	for _, namespace := range d.settings.Namespaces {
		w.hpas[namespace] = kube.Watch[hpa](ctx, d.client, kube.Scope{Resource: kube.HPAs, Namespace: namespace, Labels: settings.Selector}, w.stir)
	}
	go w.run(ctx)
	return w, nil
}

// Snapshot returns the present set, without any I/O.
func (w *Watcher) Snapshot() Set { return *w.set.Load() }

// Changed has a value whenever the set has changed since the last receive.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Wait returns the set once the cluster has been read for the first time, or ctx has ended.
func (w *Watcher) Wait(ctx context.Context) Set {
	select {
	case <-w.first:
	case <-ctx.Done():
	}
	return w.Snapshot()
}

// Announce leaves a Warning Event on each HPA that is newly among the skipped, since whoever
// annotated it may not see floorcast's log. Calls must not overlap.
func (w *Watcher) Announce(ctx context.Context, log *slog.Logger) {
	announced := map[Skipped]bool{}
	for _, skipped := range w.Snapshot().Skipped {
		announced[skipped] = true
		h := cmp.Or(w.hpas[skipped.HPA.Namespace], w.hpas[""]).Get(skipped.HPA)
		if h == nil || w.announced[skipped] {
			continue
		}
		event := kube.Event{Warning: true, Reason: "InvalidSettings", Message: skipped.Reason}
		if err := event.Record(ctx, w.client, kube.HPAs, h.Meta); err != nil {
			log.Warn("cannot record a Kubernetes Event", "object", skipped.HPA.String(), "error", err)
		}
	}
	w.announced = announced
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (w *Watcher) stir() { signal(w.stirred) }

func (w *Watcher) run(ctx context.Context) {
	listed := sync.OnceFunc(func() { close(w.first) })
	for {
		set := w.pass(ctx)
		if ctx.Err() != nil {
			return
		}
		if old := w.set.Swap(&set); !reflect.DeepEqual(old, &set) {
			signal(w.changed)
		}
		listed()
		select {
		case <-ctx.Done():
		case <-time.After(retryEvery):
		case <-w.stirred:
			time.Sleep(pause)
		}
	}
}

// pass derives again what has changed. A cache that has lost the cluster still holds what it last saw.
func (w *Watcher) pass(ctx context.Context) Set {
	var (
		set   Set
		mu    sync.Mutex
		group errgroup.Group
		known = map[target.Object]derivation{}
	)
	group.SetLimit(podLists)
	keep := func(d derivation) {
		mu.Lock()
		defer mu.Unlock()
		known[d.finding.HPA] = d
	}
	var faults []string
	for _, namespace := range w.settings.Namespaces {
		if err := w.hpas[namespace].Wait(ctx); err != nil {
			faults = append(faults, err.Error())
		}
		for _, h := range w.hpas[namespace].All() {
			if _, in := h.Annotations[ModeKey]; !in {
				continue
			}
			old, seen := w.known[h.Object]
			s, err := w.subject(ctx, namespace, h)
			switch {
			case err != nil:
				faults = append(faults, err.Error())
				if !seen {
					old.finding = Finding{HPA: h.Object, Reason: err.Error()}
				}
				keep(old)
			case seen && (old.retry.IsZero() || time.Now().Before(old.retry)) && reflect.DeepEqual(old.grounds, groundsOf(s)):
				keep(old)
			default:
				group.Go(func() error {
					keep(w.rederive(ctx, s, old))
					return nil
				})
			}
		}
	}
	_ = group.Wait() // no task fails
	w.known = known

	for _, d := range slices.SortedFunc(maps.Values(known), func(a, b derivation) int { return byHPA(a.finding, b.finding) }) {
		if d.finding.Reason == "" {
			set.Workloads = append(set.Workloads, d.good.over(d.finding.Workload))
		}
		if reason := cmp.Or(d.finding.Reason, d.ignored); reason != "" {
			set.Skipped = append(set.Skipped, Skipped{d.finding.HPA, reason})
		}
	}
	if slices.Sort(faults); faults != nil {
		set.Err = errors.New(strings.Join(slices.Compact(faults), "; "))
	}
	return set
}

func (w *Watcher) subject(ctx context.Context, namespace string, h *kube.Object[hpa]) (subject, error) {
	kind, known := scaledKind(h)
	if !known {
		return subject{hpa: h}, nil
	}
	scope := kube.Scope{Resource: kind, Namespace: namespace}
	if w.scaled[scope] == nil {
		w.scaled[scope] = kube.Watch[scaled](ctx, w.client, scope, w.stir)
	}
	if err := w.scaled[scope].Wait(ctx); err != nil && !errors.Is(err, kube.ErrNoCRD) {
		return subject{}, err
	}
	return subject{hpa: h, scaled: w.scaled[scope].Get(scaledName(h))}, nil
}

func (w *Watcher) rederive(ctx context.Context, s subject, old derivation) derivation {
	d := derivation{grounds: groundsOf(s)}
	s.annotated = d.grounds.annotated
	// A typo must not take a live floor away.
	if faults := strings.Join(d.grounds.faults, "; "); faults != "" {
		last := cmp.Or(old.good, impliedByMarks(s.hpa.Annotations))
		if last == nil {
			d.finding = Finding{HPA: s.hpa.Object, Reason: faults}
			return d
		}
		s.annotated, _ = readAnnotations(s.hpa.Annotations, *last)
		d.ignored = faults + "; floorcast goes on without that change"
	}
	d.good, d.finding = &s.annotated, w.derive(ctx, s)
	d.finding.Workload.Mode = s.mode
	// A new workload has no ready pod yet. One that never shows its warm-up is asked ever less often.
	if d.finding.tentative {
		d.patience = min(max(retryEvery, 2*old.patience), longestPatience)
		d.retry = time.Now().Add(d.patience)
	}
	return d
}
