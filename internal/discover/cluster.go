package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/dynamic"

	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// A namespace is the watches on one namespace, or on all.
type namespace struct {
	scope   kube.Scope // but for the resource
	client  dynamic.Interface
	changed func()

	hpas    *kube.InformerCache[hpa]
	keda    *kube.InformerCache[scaledObject]
	knative *kube.InformerCache[knativeService]
	scaled  map[kube.Resource]*kube.InformerCache[scaled] // each starts when it is first needed
}

func watchNamespace(ctx context.Context, client dynamic.Interface, scope kube.Scope, changed func()) *namespace {
	of := func(r kube.Resource) kube.Scope {
		return kube.Scope{Resource: r, Namespace: scope.Namespace, Labels: scope.Labels}
	}
	return &namespace{
		scope: scope, client: client, changed: changed, scaled: map[kube.Resource]*kube.InformerCache[scaled]{},
		hpas:    kube.Watch[hpa](ctx, client, of(kube.HPAs), changed),
		keda:    kube.Watch[scaledObject](ctx, client, of(kube.ScaledObjects), changed),
		knative: kube.Watch[knativeService](ctx, client, of(kube.KnativeServices), changed),
	}
}

// A listing is the autoscalers that one pass is to derive.
type listing struct {
	all    bool                  // or only those that opt in or are wanted
	wanted map[string]target.Ref // by ID

	autoscalers []autoscaler
	objects     map[string]object // by the target's ID: those that are chosen, or have an unknown annotation
	unknown     []Skipped
	off         map[string]error // by kind of target: why some of the cluster's cannot be listed
	faults      []error          // why others may be missing
}

// An object is an autoscaler as an Event names it.
type object struct {
	kind kube.Resource
	kube.Meta
}

// admit reports whether an object is to be derived.
func (l *listing) admit(kind kube.Resource, m kube.Meta, ref target.Ref) bool {
	id := ref.ID("")
	_, wanted := l.wanted[id]
	_, optsIn := m.Annotations[ModeKey]
	unknown, chosen := unknownAnnotations(m.Annotations), l.all || wanted || optsIn
	if unknown != "" {
		l.unknown = append(l.unknown, Skipped{ref, unknown})
	}
	if chosen || unknown != "" {
		l.objects[id] = object{kind, m}
	}
	return chosen
}

func (l *listing) add(g inputs, ref target.Ref, err error, describe func(context.Context, *draft) error) {
	if err != nil {
		describe = func(context.Context, *draft) error { return err }
	}
	m := g.object
	l.autoscalers = append(l.autoscalers, autoscaler{ref: ref, id: ref.ID(""), inputs: g, name: m.String(), labels: m.Labels, annotations: m.Annotations, manager: m.Manager, describe: describe})
}

// optional takes the state of a watch that many clusters do without, and that many roles do not allow.
func (l *listing) optional(kind string, err error) {
	if errors.Is(err, kube.ErrNoCRD) || errors.Is(err, kube.ErrDenied) {
		l.off[kind] = err
	} else if err != nil {
		l.faults = append(l.faults, err)
	}
}

// list adds the namespace's autoscalers. A cache that has lost the cluster still holds what it last saw.
func (n *namespace) list(ctx context.Context, l *listing) {
	if err := n.hpas.Wait(ctx); err != nil {
		l.faults = append(l.faults, err)
	}
	noKEDA := n.keda.Wait(ctx)
	l.optional("keda", noKEDA)
	l.optional("knative", n.knative.Wait(ctx))

	for _, o := range n.hpas.All() {
		ref := target.Ref{HPA: &o.Object}
		if superior := o.Superior(); superior != "" {
			// It has copies of its owner's annotations, and the owner is derived in its place if it can be read.
			_, wanted := l.wanted[ref.ID("")]
			if errors.Is(noKEDA, kube.ErrDenied) && l.admit(kube.HPAs, o.Meta, ref) {
				l.add(inputs{object: &o.Meta}, ref, fmt.Errorf("%s (%w)", superior, noKEDA), nil)
			} else if wanted {
				l.add(inputs{object: &o.Meta}, ref, errors.New(superior), nil)
			}
		} else if l.admit(kube.HPAs, o.Meta, ref) {
			scaled, err := n.scaledBy(ctx, l, o.Namespace, o.Body.Spec.ScaleTargetRef)
			l.add(inputs{&o.Meta, scaled}, ref, errors.Join(o.Err, err), func(ctx context.Context, w *draft) error { return w.describeHPA(ctx, o, scaled) })
		}
	}
	for _, o := range n.keda.All() {
		if ref := (target.Ref{KEDA: &o.Object}); l.admit(kube.ScaledObjects, o.Meta, ref) {
			scaled, err := n.scaledBy(ctx, l, o.Namespace, o.Body.Spec.Scales())
			l.add(inputs{&o.Meta, scaled}, ref, errors.Join(o.Err, err), func(ctx context.Context, w *draft) error { return w.describeKEDA(ctx, o, scaled) })
		}
	}
	for _, o := range n.knative.All() {
		if ref := (target.Ref{Knative: &o.Object}); l.admit(kube.KnativeServices, o.Meta, ref) {
			l.add(inputs{object: &o.Meta}, ref, o.Err, func(ctx context.Context, w *draft) error { return w.describeKnative(ctx, o) })
		}
	}
}

// scaledBy returns what an autoscaler scales, or nil if that does not exist or is of an unknown kind.
func (n *namespace) scaledBy(ctx context.Context, l *listing, namespace string, ref kube.ScaleTarget) (*kube.Object[scaled], error) {
	i := slices.IndexFunc(scaledKinds, ref.Is)
	if i < 0 {
		return nil, nil
	}
	kind := scaledKinds[i]
	if n.scaled[kind] == nil {
		n.scaled[kind] = kube.Watch[scaled](ctx, n.client, kube.Scope{Resource: kind, Namespace: n.scope.Namespace}, n.changed)
	}
	err := n.scaled[kind].Wait(ctx)
	o := n.scaled[kind].Get(target.Object{Namespace: namespace, Name: ref.Name})
	if err == nil || errors.Is(err, kube.ErrNoCRD) {
		return o, nil
	}
	if l.faults = append(l.faults, err); o != nil {
		return o, nil
	}
	return nil, outage{err}
}
