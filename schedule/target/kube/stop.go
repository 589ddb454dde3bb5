package kube

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/floorcast/floorcast/schedule/target"
)

// stopTimeout is well above a pod's default grace period.
const stopTimeout = 2 * time.Minute

// StopStatefulSet scales a StatefulSet to 0, if it exists, and waits until its pods have gone.
func StopStatefulSet(ctx context.Context, client dynamic.Interface, name target.Object) error {
	scope := Scope{Resource: StatefulSets, Namespace: name.Namespace}
	sets := scope.in(client)
	_, err := sets.Patch(ctx, name.Name, types.MergePatchType, []byte(`{"spec":{"replicas":0}}`), metav1.PatchOptions{FieldManager: fieldManager}, "scale")
	if err == nil {
		err = wait.PollUntilContextTimeout(ctx, time.Second/2, stopTimeout, true, func(ctx context.Context) (bool, error) {
			scale, err := sets.Get(ctx, name.Name, metav1.GetOptions{}, "scale")
			if err != nil {
				return false, err
			}
			pods, _, err := unstructured.NestedInt64(scale.Object, "status", "replicas")
			return pods == 0, err
		})
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case wait.Interrupted(err):
		return fmt.Errorf("StatefulSet %s still has pods; delete them, and try again", name)
	}
	scope.GroupVersionResource.Resource += "/scale"
	return scope.explain("get and patch", err)
}
