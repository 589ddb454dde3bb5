package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A Target is the minimum of one Kubernetes autoscaler. The kinds differ only in how they are
// read, and in the edits that a write comes to.
type Target struct {
	cluster *Cluster
	name    target.Object
	named   Resource // the kind of the object that the config names
	edited  Resource // the kind of the objects that take the minimum
	read    func(context.Context) (snapshot, error)
}

// A snapshot is a target as the caches hold it.
type snapshot struct {
	schedule.Observation
	subject    Meta // gets the Events
	edits      func(schedule.Write) []edit
	pods       *metav1.LabelSelector // nil if not known
	notCreated string                // why pods cannot be made, such as a quota
	barred     error                 // why not even the marks may be written
}

// find returns the named object, and the cache that holds it.
func find[T any](ctx context.Context, set *cacheSet[T], name target.Object) (*Object[T], *InformerCache[T], error) {
	cache, err := set.of(ctx, name.Namespace)
	if err != nil {
		return nil, nil, err
	}
	o := cache.Get(name)
	if o == nil {
		return nil, nil, fmt.Errorf("%w: namespace %s has no %s %s", schedule.ErrTargetMissing, name.Namespace, set.scope.Kind, name.Name)
	}
	return o, cache, o.Err
}

// holdInSpec completes the snapshot of an object that has its minimum in a field of its spec.
func holdInSpec[T any](v *snapshot, o *Object[T], cache *InformerCache[T], field string) {
	v.subject, v.Manager, v.Partial = o.Meta, o.Manager, o.ownsFields
	v.Version = target.Version(o.uid, v.Observation, o.Annotations)
	present := v.Min
	v.edits = func(w schedule.Write) []edit {
		e := edit{of: o.Meta, cache: cache, marksKey: target.MarksKey, marks: w.Marks}
		if w.Min != present {
			e.spec = map[string]int{field: w.Min}
		}
		return []edit{e}
	}
	target.ReadMarks(&v.Observation, o.Annotations)
}

// Observe reads the caches. Only the first call for a namespace makes requests.
func (t *Target) Observe(ctx context.Context) (schedule.Observation, error) {
	v, err := t.read(ctx)
	return v.Observation, err
}

// Check finds a missing object, CRD or permission, without writing.
func (t *Target) Check(ctx context.Context) error {
	v, err := t.read(ctx)
	if err != nil && !errors.Is(err, ErrDenied) {
		return err
	}
	edited := Scope{Resource: t.edited, Namespace: t.name.Namespace}
	if t.edited == t.named {
		edited.Name = t.name.Name
	}
	return errors.Join(err, v.Unread,
		edited.may(ctx, t.cluster.client, "get", "patch"),
		Scope{Resource: events, Namespace: t.name.Namespace}.may(ctx, t.cluster.client, "create"))
}

// Apply sets the minimum and the marks together, and records the cause in an Event.
func (t *Target) Apply(ctx context.Context, w schedule.Write) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for range patchAttempts {
		if err := t.apply(ctx, w); !errors.Is(err, errStale) {
			return err
		}
	}
	return schedule.ErrConflict
}

func (t *Target) apply(ctx context.Context, w schedule.Write) error {
	v, err := t.read(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(v.barred, target.Admit(w, v.Observation)); err != nil {
		return err
	}
	var (
		changed  bool
		leftover error
	)
	for _, e := range v.edits(w) {
		object, err := t.patch(ctx, e)
		if err != nil {
			return err
		}
		changed = changed || object.GetResourceVersion() != e.of.version
		if t.edited == t.named { // no tool applies a Revision
			leftover = t.disown(ctx, e, object)
		}
	}
	if !changed {
		return leftover
	}
	if err := eventOf(w).Record(ctx, t.cluster.client, t.named, v.subject); err != nil {
		t.cluster.log.Warn("cannot record a Kubernetes Event", "object", v.subject.String(), "error", err)
	}
	if w.Marks != nil {
		// The floor is set. A leftover entry makes the target Partial, so the next write is for that alone.
		return nil
	}
	return leftover
}
