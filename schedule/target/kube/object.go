package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/floorcast/floorcast/schedule/target"
)

// An Object is the little that is kept of a Kubernetes object. It is never changed once made.
type Object[T any] struct {
	Meta
	Body T     // the fields that T declares, by their JSON names
	Err  error // why Body could not be read
}

// Meta is the useful part of an object's metadata.
type Meta struct {
	target.Object
	Annotations map[string]string // only floorcast's and the autoscalers'
	Labels      map[string]string // only of an autoscaler, since selectors match those
	Manager     string            // the GitOps or provisioning tool that applies the object

	uid, version         string
	ownerKind, ownerName string
	ownsFields           bool // floorcast has an entry in managedFields
}

func (m Meta) owner() target.Object { return target.Object{Namespace: m.Namespace, Name: m.ownerName} }

var keptAnnotations = []string{target.KeyPrefix, "autoscaling.keda.sh/", knativePrefix}

var autoscalerKinds = []string{"HorizontalPodAutoscaler", "ScaledObject", "Service"}

func slim[T any](u *unstructured.Unstructured) *Object[T] {
	annotations, writers := u.GetAnnotations(), fieldManagers(u)
	o := &Object[T]{Meta: Meta{
		Object:     target.Object{Namespace: u.GetNamespace(), Name: u.GetName()},
		Manager:    manager(u.GetLabels(), annotations, writers),
		uid:        string(u.GetUID()),
		version:    u.GetResourceVersion(),
		ownsFields: ownEntry(writers) >= 0,
	}}
	if slices.Contains(autoscalerKinds, u.GetKind()) {
		o.Labels = u.GetLabels()
	}
	for key, value := range annotations {
		if slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			if o.Annotations == nil {
				o.Annotations = map[string]string{}
			}
			o.Annotations[key] = value
		}
	}
	if owner := metav1.GetControllerOf(u); owner != nil {
		o.ownerKind, o.ownerName = owner.Kind, owner.Name
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &o.Body); err != nil {
		o.Err = fmt.Errorf("cannot read %s %s: %w", u.GetKind(), o.Object, err)
	}
	return o
}

// The tools that [Meta.Manager] names.
const (
	ArgoCD    = "Argo CD"
	Flux      = "Flux"
	Terraform = "Terraform"
	Helm      = "Helm"
)

// fieldManagers returns the manager of each entry of managedFields. Unlike GetManagedFields, it
// does not copy their fields.
func fieldManagers(u *unstructured.Unstructured) []string {
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "managedFields")
	entries, _ := field.([]any)
	names := make([]string, len(entries))
	for i, e := range entries {
		entry, _ := e.(map[string]any)
		names[i], _ = entry["manager"].(string)
	}
	return names
}

// manager looks for Helm last, because the other tools install charts too.
func manager(labels, annotations map[string]string, writers []string) string {
	wrote := func(name string) bool { return slices.Contains(writers, name) }
	switch {
	case annotations["argocd.argoproj.io/tracking-id"] != "" || labels["argocd.argoproj.io/instance"] != "" || wrote("argocd-controller"):
		return ArgoCD
	case labels["kustomize.toolkit.fluxcd.io/name"] != "" || labels["helm.toolkit.fluxcd.io/name"] != "":
		return Flux
	case wrote("Terraform") || wrote("HashiCorp"):
		return Terraform
	case labels["app.kubernetes.io/managed-by"] == "Helm":
		return Helm
	}
	return ""
}

// pageSize bounds the whole objects that are in memory at once.
const pageSize = 250

// List reads the objects in scope, and returns the resourceVersion of the list.
func List[T any](ctx context.Context, client dynamic.Interface, s Scope) (objects []*Object[T], version string, err error) {
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		page, err := s.in(client).List(ctx, s.selecting(o))
		if err == nil {
			version = page.GetResourceVersion()
		}
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		objects = append(objects, slim[T](item.(*unstructured.Unstructured)))
		return nil
	})
	if err != nil {
		return nil, "", s.explain("list", err)
	}
	return objects, version, nil
}
