package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// Causes of a failed request on which callers act.
var (
	ErrDenied = errors.New("permission denied")
	ErrNoCRD  = errors.New("the cluster lacks the CRD")
)

// A Resource is a kind of Kubernetes object.
type Resource struct {
	schema.GroupVersionResource
	Kind    string
	product string // what installs its CRD; empty for a built-in kind
}

func resource(group, version, plural, kind, product string) Resource {
	return Resource{schema.GroupVersionResource{Group: group, Version: version, Resource: plural}, kind, product}
}

// The resources that floorcast reads.
var (
	HPAs         = resource("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler", "")
	Deployments  = resource("apps", "v1", "deployments", "Deployment", "")
	StatefulSets = resource("apps", "v1", "statefulsets", "StatefulSet", "")
	Rollouts     = resource("argoproj.io", "v1alpha1", "rollouts", "Rollout", "Argo Rollouts")
	Pods         = resource("", "v1", "pods", "Pod", "")

	ScaledObjects   = resource("keda.sh", "v1alpha1", "scaledobjects", "ScaledObject", "KEDA")
	KnativeServices = resource("serving.knative.dev", "v1", "services", "Service", "Knative Serving")
	revisions       = resource("serving.knative.dev", "v1", "revisions", "Revision", "Knative Serving")
	ConfigMaps      = resource("", "v1", "configmaps", "ConfigMap", "")
	events          = resource("", "v1", "events", "Event", "")
	accessReviews   = resource("authorization.k8s.io", "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", "")
)

// A Scope is some of a resource's objects.
type Scope struct {
	Resource
	Namespace string // empty for all
	Name      string // empty for all
	Labels    string // a label selector
}

func (s Scope) in(client dynamic.Interface) dynamic.ResourceInterface {
	return client.Resource(s.GroupVersionResource).Namespace(s.Namespace)
}

func (s Scope) selecting(o metav1.ListOptions) metav1.ListOptions {
	o.LabelSelector = s.Labels
	if s.Name != "" {
		o.FieldSelector = "metadata.name=" + s.Name
	}
	return o
}

func (s Scope) denied(verbs string) error {
	where := "in all namespaces"
	if s.Namespace != "" {
		where = "in namespace " + s.Namespace
	}
	what := s.GroupResource().String()
	if s.Name != "" {
		what += "/" + s.Name
	}
	return fmt.Errorf("%w: grant %s on %s %s", ErrDenied, verbs, what, where)
}

// explain names the cause of a failed request and the way out. It needed the verbs.
func (s Scope) explain(verbs string, err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the Kubernetes API: %w", e.Err)
	}
	switch {
	case refusedByRBAC(err):
		return s.denied(verbs)
	case apierrors.IsUnauthorized(err):
		return errors.New("the Kubernetes API does not accept the credentials; renew those in KUBECONFIG, or the pod's token")
	case apierrors.IsNotFound(err) && s.product != "":
		return fmt.Errorf("%w %s at %s; install %s, or correct the kind of target", ErrNoCRD, s.GroupResource(), s.Version, s.product)
	}
	return err
}

// refusedByRBAC tells the authorizer's refusal from that of an admission policy, which has the
// same status but a message of its own.
func refusedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") && strings.Contains(err.Error(), " resource ")
}

// create sends a new object of the scope's resource, and returns the server's reply.
func (s Scope) create(ctx context.Context, client dynamic.Interface, object runtime.Object) (*unstructured.Unstructured, error) {
	object.GetObjectKind().SetGroupVersionKind(s.GroupVersion().WithKind(s.Kind))
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := s.in(client).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	return reply, s.explain("create", err)
}

// may asks the API server whether each verb would be allowed. Nothing is stored.
func (s Scope) may(ctx context.Context, client dynamic.Interface, verbs ...string) error {
	var lacking []string
	for _, verb := range verbs {
		review, err := Scope{Resource: accessReviews}.create(ctx, client, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: s.Namespace, Verb: verb, Group: s.Group, Resource: s.GroupResource().Resource, Name: s.Name,
			}},
		})
		if err != nil {
			return err
		}
		if allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed"); !allowed {
			lacking = append(lacking, verb)
		}
	}
	if lacking != nil {
		return s.denied(strings.Join(lacking, ", "))
	}
	return nil
}
