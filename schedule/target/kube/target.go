package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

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
	read    func(context.Context) (view, error)
}

// A view is a target as the caches hold it.
type view struct {
	schedule.Observation
	subject Meta // gets the Events
	edits   func(schedule.Write) []edit
	unread  error // why readiness and rollouts are not known
	barred  error // why not even the marks may be written
}

// An edit is one merge patch. It fails if the object has changed since it was cached.
type edit struct {
	of    Meta
	cache interface {
		advance(*unstructured.Unstructured)
	}
	marks       *schedule.Marks    // nil removes them
	annotations map[string]*string // nil removes one
	spec        map[string]int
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

// holdInSpec completes the view of an object that has its minimum in a field of its spec.
func holdInSpec[T any](v *view, o *Object[T], cache *InformerCache[T], field string) {
	v.subject, v.Manager = o.Meta, o.Manager
	v.Version = target.Version(o.uid, v.Observation, o.Annotations)
	present := v.Min
	v.edits = func(w schedule.Write) []edit {
		e := edit{of: o.Meta, cache: cache, marks: w.Marks}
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
	if v.unread != nil {
		v.Notes = append(v.Notes, v.unread.Error())
	}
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
	return errors.Join(err, v.unread,
		edited.may(ctx, t.cluster.client, "get", "patch"),
		Scope{Resource: events, Namespace: t.name.Namespace}.may(ctx, t.cluster.client, "create"))
}

// An object's status may change between a look at the cache and the patch. That is no reason to
// wait for the next cycle.
const patchAttempts = 4

var errStale = errors.New("the cache was behind")

// Apply sets the minimum and the marks together, and records the cause in an Event.
func (t *Target) Apply(ctx context.Context, w schedule.Write) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for range patchAttempts {
		v, err := t.read(ctx)
		if err != nil {
			return err
		}
		if err := cmp.Or(v.barred, target.Admit(w, v.Observation)); err != nil {
			return err
		}
		for _, e := range v.edits(w) {
			if err = t.patch(ctx, e); err != nil {
				break
			}
		}
		if err == nil {
			t.record(ctx, v.subject, w)
		}
		if !errors.Is(err, errStale) {
			return err
		}
	}
	return schedule.ErrConflict
}

func (e edit) mergePatch() ([]byte, error) {
	annotations := map[string]*string{target.MarksKey: nil}
	maps.Copy(annotations, e.annotations)
	if e.marks != nil {
		text, err := target.EncodeMarks(*e.marks)
		if err != nil {
			return nil, err
		}
		annotations[target.MarksKey] = &text
	}
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec map[string]int `json:"spec,omitempty"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations, patch.Spec = e.of.version, annotations, e.spec
	return json.Marshal(patch)
}

func (t *Target) patch(ctx context.Context, e edit) error {
	body, err := e.mergePatch()
	if err != nil {
		return err
	}
	scope := Scope{Resource: t.edited, Namespace: e.of.Namespace, Name: e.of.Name}
	objects, verb := scope.in(t.cluster.client), "patch"
	result, err := objects.Patch(ctx, e.of.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "floorcast"})
	stale := apierrors.IsConflict(err)
	if stale {
		verb = "get"
		result, err = objects.Get(ctx, e.of.Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err) && t.edited == t.named:
		return fmt.Errorf("%w: %s %s was deleted", schedule.ErrTargetMissing, t.edited.Kind, e.of.Object)
	case apierrors.IsNotFound(err):
		return schedule.ErrConflict
	case err != nil:
		return scope.explain(verb, err)
	}
	e.cache.advance(result)
	if stale {
		return errStale
	}
	return nil
}

// record leaves an Event for `kubectl describe`. The write stands even if that fails.
func (t *Target) record(ctx context.Context, subject Meta, w schedule.Write) {
	reason, message := "FloorRaised", fmt.Sprintf("Minimum %d -> %d. ", w.From, w.Min)
	switch {
	case w.Marks == nil:
		reason = "FloorReleased"
	case w.Min < w.From:
		reason = "FloorLowered"
	case w.Min == w.From:
		reason, message = "FloorMarked", fmt.Sprintf("Minimum stays %d. ", w.Min)
	}
	now := time.Now().UTC().Format(time.RFC3339)
	scope := Scope{Resource: events, Namespace: subject.Namespace}
	_, err := scope.in(t.cluster.client).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       events.Kind,
		"metadata":   map[string]any{"generateName": subject.Name + "-"},
		"involvedObject": map[string]any{
			"apiVersion": t.named.GroupVersion().String(), "kind": t.named.Kind,
			"namespace": subject.Namespace, "name": subject.Name, "uid": subject.uid,
		},
		"type": "Normal", "reason": reason, "message": fmt.Sprintf("%s%.900s", message, w.Cause),
		"source": map[string]any{"component": "floorcast"}, "firstTimestamp": now, "lastTimestamp": now, "count": int64(1),
	}}, metav1.CreateOptions{})
	if err != nil {
		t.cluster.log.Warn("cannot record a Kubernetes Event", "object", subject.String(), "error", scope.explain("create", err))
	}
}
