//go:build e2e

package driver_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

const (
	minScale      = "autoscaling.knative.dev/min-scale"
	revisionMarks = "autoscaling.knative.dev/floorcast-marks"
)

var (
	hpas          = kube.HPAs.GroupVersionResource
	deployments   = kube.Deployments.GroupVersionResource
	scaledObjects = schema.GroupVersionResource{Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects"}
	services      = schema.GroupVersionResource{Group: "serving.knative.dev", Version: "v1", Resource: "services"}
	revisions     = schema.GroupVersionResource{Group: "serving.knative.dev", Version: "v1", Resource: "revisions"}
)

// A cluster is a real API server. floorcast has the shipped roles, in its namespace only.
type cluster struct {
	*testbed.Kube
	admin     dynamic.Interface
	namespace string
	system
}

func startCluster(t *testing.T) cluster {
	testbed.NoAWS(t)
	c := cluster{Kube: testbed.StartKube(t)}
	var err error
	owner := c.Config(c.Admin)
	owner.UserAgent, owner.QPS = "owner", -1
	c.admin, err = dynamic.NewForConfig(owner)
	require.NoError(t, err)
	c.wire = &wire{isWrite: func(r *http.Request) bool { return r.Method != http.MethodGet }}
	config := c.Config(c.User)
	config.Wrap(c.wire.wrap)
	c.options = driver.Options{Kubernetes: func() (*rest.Config, error) { return config, nil }}
	return c
}

// in returns the cluster with a new namespace, in which floorcast has the roles.
func (c cluster) in(t *testing.T, namespace string, roles ...string) cluster {
	c.Kube, c.namespace = c.For(t), namespace
	c.Namespace(namespace)
	c.Grant(namespace, roles...)
	return c
}

func (c cluster) add(t *testing.T, r schema.GroupVersionResource, kind, format string, args ...any) {
	t.Helper()
	var u unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &u.Object))
	u.SetGroupVersionKind(r.GroupVersion().WithKind(kind))
	_, err := c.admin.Resource(r).Namespace(c.namespace).Create(t.Context(), &u, metav1.CreateOptions{})
	require.NoError(t, err)
}

func (c cluster) get(t *testing.T, r schema.GroupVersionResource, name string) *unstructured.Unstructured {
	t.Helper()
	u, err := c.admin.Resource(r).Namespace(c.namespace).Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	return u
}

func (c cluster) patch(t *testing.T, r schema.GroupVersionResource, name, patch string, subresource ...string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(t, err)
	_, err = c.admin.Resource(r).Namespace(c.namespace).Patch(t.Context(), name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	require.NoError(t, err)
}

func (c cluster) object(name string) *target.Object {
	return &target.Object{Namespace: c.namespace, Name: name}
}

func (c cluster) deployment(t *testing.T, name string) {
	c.add(t, deployments, "Deployment", `{metadata: {name: %s}, spec: {replicas: 3, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: none}]}}}}`, name)
}

// inSpec is the fixture of an object that has its minimum in its spec.
func (c cluster) inSpec(t *testing.T, ref target.Ref, r schema.GroupVersionResource, name, field string) fixture {
	return fixture{
		ref: ref,
		state: func() (int, bool) {
			u := c.get(t, r, name)
			minimum, _, _ := unstructured.NestedInt64(u.Object, "spec", field)
			return int(minimum), u.GetAnnotations()[target.MarksKey] != ""
		},
		rest: func() string {
			u := c.get(t, r, name)
			return fmt.Sprint(u.Object["spec"], u.GetAnnotations(), u.GetLabels())
		},
		edit: func(minimum int) { c.patch(t, r, name, fmt.Sprintf("spec: {%s: %d}", field, minimum)) },
	}
}

func (c cluster) hpa(t *testing.T, name string, minimum int) fixture {
	c.deployment(t, name)
	c.add(t, hpas, "HorizontalPodAutoscaler", `{metadata: {name: %s, annotations: {team: shop}},
  spec: {minReplicas: %d, maxReplicas: %d, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}}}`, name, minimum, maximum)
	return c.inSpec(t, target.Ref{HPA: c.object(name)}, hpas, name, "minReplicas")
}

func (c cluster) keda(t *testing.T, name string, minimum int) fixture {
	c.deployment(t, name)
	c.add(t, scaledObjects, "ScaledObject", `{metadata: {name: %s},
  spec: {minReplicaCount: %d, maxReplicaCount: %d, scaleTargetRef: {name: %[1]s}, triggers: [{type: cron}]}}`, name, minimum, maximum)
	return c.inSpec(t, target.Ref{KEDA: c.object(name)}, scaledObjects, name, "minReplicaCount")
}

func (c cluster) revision(t *testing.T, service string, number, minimum int) string {
	name, annotation := fmt.Sprintf("%s-%05d", service, number), ""
	if minimum > 0 {
		annotation = fmt.Sprintf(`%s: "%d",`, minScale, minimum)
	}
	c.add(t, revisions, "Revision", `{metadata: {name: %s, annotations: {%s autoscaling.knative.dev/max-scale: "%d"},
  ownerReferences: [{apiVersion: serving.knative.dev/v1, kind: Configuration, name: %s, uid: %[4]s, controller: true}]}}`, name, annotation, maximum, service)
	return name
}

func (c cluster) scaleOf(t *testing.T, revision string) (minimum int, marked bool) {
	annotations := c.get(t, revisions, revision).GetAnnotations()
	minimum, _ = strconv.Atoi(annotations[minScale])
	return minimum, annotations[revisionMarks] != ""
}

func (c cluster) knative(t *testing.T, name string, minimum int) fixture {
	revision := c.revision(t, name, 1, minimum)
	c.add(t, services, "Service", `{metadata: {name: %s}, spec: {template: {}}, status: {traffic: [{revisionName: %s, percent: 100}]}}`, name, revision)
	return fixture{
		ref:   target.Ref{Knative: c.object(name)},
		state: func() (int, bool) { return c.scaleOf(t, revision) },
		rest: func() string {
			return fmt.Sprint(c.get(t, services, name).GetResourceVersion(), c.get(t, revisions, revision).GetAnnotations())
		},
		edit: func(minimum int) {
			c.patch(t, revisions, revision, fmt.Sprintf(`metadata: {annotations: {%s: "%d"}}`, minScale, minimum))
		},
	}
}

func (c cluster) knativeVersion(version string) {
	c.Apply(`apiVersion: v1
kind: ConfigMap
metadata: {namespace: knative-serving, name: config-autoscaler, labels: {app.kubernetes.io/version: "` + version + `"}}`)
}

func TestE2EKubernetes(t *testing.T) {
	c := startCluster(t)
	t.Run("a missing CRD is named", func(t *testing.T) {
		c := c.in(t, "bare", "floorcast-keda")
		_, err := c.start(t, target.Ref{KEDA: c.object("web")}).try(schedule.Shadow, 0)
		assert.EqualError(t, err, "keda bare/web: the cluster lacks the CRD scaledobjects.keda.sh at v1alpha1; install KEDA, or correct the kind of target")
	})
	c.Kubectl("apply", "-f", "testdata/crds.yaml")
	c.Kubectl("wait", "--for=condition=Established", "crd", "--all")
	c.in(t, "knative-serving", "floorcast-knative-settings").knativeVersion("1.21.0")

	for kind, create := range map[string]func(cluster, *testing.T, string, int) fixture{"hpa": cluster.hpa, "keda": cluster.keda, "knative": cluster.knative} {
		t.Run(kind, func(t *testing.T) {
			c := c.in(t, kind, "floorcast-"+kind)
			c.create = func(t *testing.T, name string, minimum int) fixture { return create(c, t, name, minimum) }
			if kind == "hpa" {
				c.least = 1
			}
			testContract(t, c.system)

			_, p := c.fresh(t, 3)
			p.cycle(schedule.Enforce, 8)
			requests := c.wire.reads.Load() + c.wire.writes.Load()
			p.cycle(schedule.Enforce, 8)
			assert.Equal(t, requests, c.wire.reads.Load()+c.wire.writes.Load(), "requests in a cycle with no change")
			assert.Subset(t, strings.Fields(c.Field(kind, "events", ".items[*].reason")), []string{"FloorRaised", "FloorLowered", "FloorReleased"})
		})
	}
	for name, test := range map[string]func(*testing.T, cluster){
		"permissions": permissions, "hpa status": hpaStatus, "keda status": kedaStatus, "own writes": ownWrites, "many namespaces": manyNamespaces,
		"new revision": newRevision, "split traffic": splitTraffic, "old knative": oldKnative, "gaps of a search": searchGaps,
		"pods of a revision": revisionPods, "former knative marks": formerKnativeMarks, "knative elsewhere": knativeElsewhere,
		"server-side apply": serverSideApply, "undone floors": undoneFloors,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}
