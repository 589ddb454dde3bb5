package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// fieldManager is floorcast's name in an object's managedFields.
const fieldManager = "floorcast"

// An object's status may change between a look at the cache and the patch. That is no reason to
// wait for the next cycle.
const patchAttempts = 4

var errStale = errors.New("the cache was behind")

// An edit is one merge patch. It fails if the object has changed since it was cached.
type edit struct {
	of    Meta
	cache interface {
		advance(*unstructured.Unstructured)
	}
	marksKey    string
	marks       *schedule.Marks    // nil removes them
	annotations map[string]*string // nil removes one
	spec        map[string]int
}

func (e edit) mergePatch() ([]byte, error) {
	annotations := map[string]*string{e.marksKey: nil}
	maps.Copy(annotations, e.annotations)
	if e.marks != nil {
		text, err := target.EncodeMarks(*e.marks)
		if err != nil {
			return nil, err
		}
		annotations[e.marksKey] = &text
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

// patch makes the edit, and returns the object as it then is.
func (t *Target) patch(ctx context.Context, e edit) (*unstructured.Unstructured, error) {
	body, err := e.mergePatch()
	if err != nil {
		return nil, err
	}
	return t.send(ctx, e, types.MergePatchType, body, apierrors.IsConflict)
}

// ownEntry returns the place of floorcast's entry among an object's field managers, or -1 if there
// is none to take out. The API server ignores a patch that would leave the list empty.
func ownEntry(managers []string) int {
	if len(managers) == 1 {
		return -1
	}
	return slices.Index(managers, fieldManager)
}

// disown takes floorcast's entry out of the managedFields of an object that it has just edited.
// With the entry there, the owner's next server-side apply, as by Helm 4, fails with a conflict
// over the minimum. The API server adds the entry after it has applied a patch, so this needs one
// of its own.
func (t *Target) disown(ctx context.Context, e edit, object *unstructured.Unstructured) (err error) {
	for range patchAttempts {
		i := ownEntry(fieldManagers(object))
		if i < 0 {
			return nil
		}
		// The test fails, as Invalid, if another writer has moved the entry.
		body := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/managedFields/%d/manager","value":%q},{"op":"remove","path":"/metadata/managedFields/%[1]d"}]`, i, fieldManager)
		if object, err = t.send(ctx, e, types.JSONPatchType, body, apierrors.IsInvalid); !errors.Is(err, errStale) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("floorcast is still in its managedFields, so a server-side apply will conflict: %w", err)
	}
	return nil
}

// send makes one patch, and takes the result into the cache. After an error that outdated
// recognizes, it reads the object instead, and returns it with errStale.
func (t *Target) send(ctx context.Context, e edit, kind types.PatchType, body []byte, outdated func(error) bool) (*unstructured.Unstructured, error) {
	scope := Scope{Resource: t.edited, Namespace: e.of.Namespace, Name: e.of.Name}
	objects, verb := scope.in(t.cluster.client), "patch"
	result, err := objects.Patch(ctx, e.of.Name, kind, body, metav1.PatchOptions{FieldManager: fieldManager})
	stale := outdated(err)
	if stale {
		verb = "get"
		result, err = objects.Get(ctx, e.of.Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err) && t.edited == t.named:
		return nil, fmt.Errorf("%w: %s %s was deleted", schedule.ErrTargetMissing, t.edited.Kind, e.of.Object)
	case apierrors.IsNotFound(err):
		return nil, schedule.ErrConflict
	case err != nil:
		return nil, scope.explain(verb, err)
	}
	e.cache.advance(result)
	if stale {
		return result, errStale
	}
	return result, nil
}
