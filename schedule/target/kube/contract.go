package kube

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// ScalingContracts are floorcast's own resource.
var ScalingContracts = resource("floorcast.io", "v1alpha1", "scalingcontracts", "ScalingContract", "deploy/crds")

// SetStatus replaces the whole status of an object. One that was deleted meanwhile is no error.
func SetStatus[T any](ctx context.Context, client dynamic.Interface, kind Resource, of Meta, status T) error {
	text, err := json.Marshal(status)
	if err != nil {
		return err
	}
	// The test keeps it from a new object of the same name.
	body := []byte(`[{"op":"test","path":"/metadata/uid","value":"` + of.uid + `"},{"op":"add","path":"/status","value":` + string(text) + `}]`)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	scope := Scope{Resource: kind, Namespace: of.Namespace}
	_, err = scope.in(client).Patch(ctx, of.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: fieldManager}, "status")
	if apierrors.IsNotFound(err) {
		return nil
	}
	scope.GroupVersionResource.Resource += "/status"
	return scope.explain("patch", err)
}
