//go:build e2e

package driver_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

type observation = schedule.Observation

func permissions(t *testing.T, c cluster) {
	c = c.in(t, "closed")
	f := c.hpa(t, "web", 3)
	role := func(verbs string) {
		c.Apply(`apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: partial}
rules: [{apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [` + verbs + `]}]`)
		c.Grant("closed", "partial")
	}
	const denied, what = "hpa closed/web: permission denied: grant ", " on horizontalpodautoscalers.autoscaling"
	_, err := c.start(t, f.ref).try(schedule.Enforce, 5)
	require.EqualError(t, err, denied+"list"+what+" in namespace closed")
	role("list")
	_, err = c.start(t, f.ref).try(schedule.Enforce, 5)
	require.EqualError(t, err, denied+"watch"+what+" in namespace closed")

	role("list, watch")
	p := c.start(t, f.ref)
	_, err = p.try(schedule.Enforce, 5)
	require.EqualError(t, err, denied+"patch"+what+"/web in namespace closed")
	version := c.get(t, hpas, "web").GetResourceVersion()
	err = p.drivers.Check(t.Context(), f.ref)
	for _, grant := range []string{"get, patch" + what, "list on deployments.apps", "create on events"} {
		assert.ErrorContains(t, err, "grant "+grant)
	}
	assert.Equal(t, version, c.get(t, hpas, "web").GetResourceVersion())

	c.Grant("closed", "floorcast-hpa")
	p.await(func(o observation) bool { return o.Ready != schedule.Unknown }) // with no restart
	p.cycle(schedule.Enforce, 5)
	f.require(t, 5, true)
}

func searchGaps(t *testing.T, c cluster) {
	c = c.in(t, "sought", "floorcast-hpa")
	p := c.start(t, c.hpa(t, "web", 3).ref)
	p.sit.Instance = "lost"
	p.cycle(schedule.Enforce, 8)
	c.hpa(t, "copy", 3)
	c.patch(t, hpas, "copy", `metadata: {annotations: {floorcast.io/marks: "v=1 instance=lost baseline=3 previous=3 floor=8 resets=0"},
  ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: jobs, uid: x, controller: true}]}`)

	result := p.drivers.Search(t.Context(), "lost", []target.Ref{{HPA: &target.Object{Namespace: "forbidden"}}})
	assert.Empty(t, result.Found)
	gaps := map[string]bool{}
	for _, gap := range result.Gaps {
		gaps[gap.Place] = gap.OutOfReach
	}
	assert.Equal(t, map[string]bool{
		"hpa targets in forbidden": false, "hpa targets outside forbidden": true, "keda targets": true, "knative targets": true, "AWS": true,
	}, gaps)

	c.Grant("", "floorcast-hpa")
	defer c.Kubectl("delete", "clusterrolebinding", "floorcast-hpa")
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, []target.Marked{{Ref: target.Ref{HPA: c.object("web")}, Marks: p.sit.Ownership.Marks}}, p.drivers.Search(p.t.Context(), "lost", nil).Found)
	}, testbed.Patience/4, 100*time.Millisecond, "with a ClusterRoleBinding, no target need be known")
}

func hpaStatus(t *testing.T, c cluster) {
	c = c.in(t, "status", "floorcast-hpa")
	p := c.start(t, c.hpa(t, "web", 3).ref)

	c.patch(t, deployments, "web", "status: {replicas: 4, updatedReplicas: 1, readyReplicas: 2}", "status")
	assert.True(t, p.await(func(o observation) bool { return o.Ready == 2 }).Rollout)
	c.patch(t, deployments, "web", "spec: {paused: true}")
	p.await(func(o observation) bool { return !o.Rollout })
	c.patch(t, deployments, "web", "spec: {paused: false}")
	c.patch(t, deployments, "web", "status: {replicas: 4, updatedReplicas: 4, readyReplicas: 1}", "status")
	assert.False(t, p.await(func(o observation) bool { return o.Ready == 1 }).Rollout, "pods that are only starting")
	c.patch(t, deployments, "web", "spec: {replicas: 0}")
	assert.Contains(t, p.await(func(o observation) bool { return o.Replicas == 0 }).Inert, "scaled to 0")

	c.patch(t, hpas, "web", `{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}, annotations: {floorcast.io/baseline: "2"}},
  spec: {behavior: {scaleUp: {selectPolicy: Min, policies: [{type: Pods, value: 2, periodSeconds: 60}, {type: Percent, value: 50, periodSeconds: 30}]}}}}`)
	o := p.await(func(o observation) bool { return o.Manager == "Flux" })
	assert.Equal(t, []schedule.RiseLimit{{Replicas: 2, Period: time.Minute}, {Percent: 50, Period: 30 * time.Second}}, o.ScaleUp)
	assert.False(t, o.Fastest)
	assert.Equal(t, new(2), o.Declared)

	c.patch(t, hpas, "web", "metadata: {ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: jobs, uid: x, controller: true}]}")
	assert.Contains(t, p.await(func(o observation) bool { return o.Refusal != "" }).Refusal, "keda: {namespace: status, name: jobs}")
	c.patch(t, hpas, "web", `metadata: {annotations: {floorcast.io/marks: "v=2"}}`)
	assert.Contains(t, p.await(func(o observation) bool { return o.Illegible != "" }).Illegible, "upgrade")
}

func kedaStatus(t *testing.T, c cluster) {
	c = c.in(t, "paused", "floorcast-keda")
	for i, test := range []struct{ patch, inert string }{
		{`metadata: {annotations: {autoscaling.keda.sh/paused: "true"}}`, "paused"},
		{`metadata: {annotations: {autoscaling.keda.sh/paused-replicas: "0"}}`, "paused-replicas"},
		{`metadata: {annotations: {autoscaling.keda.sh/paused: "yes"}}`, "paused"},
		{`spec: {idleReplicaCount: 0}`, "idleReplicaCount"},
	} {
		name := fmt.Sprint("web", i)
		p := c.start(t, c.keda(t, name, 3).ref)
		assert.Empty(t, p.cycle(schedule.Shadow, 0).Status.Inert)
		c.patch(t, scaledObjects, name, test.patch)
		assert.Contains(t, p.await(func(o observation) bool { return o.Inert != "" }).Inert, test.inert)
	}

	f := c.keda(t, "broken", 0)
	p := c.start(t, f.ref)
	c.patch(t, deployments, "broken", "spec: {replicas: 0}")
	assert.Empty(t, p.await(func(o observation) bool { return o.Replicas == 0 }).Inert)
	c.patch(t, scaledObjects, "broken", `status: {conditions: [{type: Ready, status: "False"}]}`)
	assert.Contains(t, p.await(func(o observation) bool { return o.Inert != "" }).Inert, "not Ready")

	f = c.keda(t, "cpu", 3)
	c.patch(t, scaledObjects, "cpu", `{metadata: {annotations: {floorcast.io/baseline: "0"}}, spec: {triggers: [{type: cpu}, {type: memory}]}}`)
	c.start(t, f.ref).finish(schedule.ReleaseNow)
	f.require(t, 1, true)
}

// ownWrites has the status change before each write, as under a busy controller.
func ownWrites(t *testing.T, c cluster) {
	c = c.in(t, "busy", "floorcast-hpa")
	p := c.start(t, c.hpa(t, "web", 1).ref)
	for i := range 200 {
		o, err := p.target.Observe(t.Context())
		require.NoError(t, err)
		require.Equal(t, 1+i%maximum, o.Min, "just after write %d", i)
		if i%2 == 0 {
			c.patch(t, hpas, "web", fmt.Sprintf("status: {desiredReplicas: %d}", i), "status")
		}
		require.NoError(t, p.target.Apply(t.Context(), schedule.Write{Min: 1 + (i+1)%maximum, From: o.Min, Version: o.Version}))
	}
}

func manyNamespaces(t *testing.T, c cluster) {
	var refs []target.Ref
	for i := range 12 {
		refs = append(refs, c.in(t, fmt.Sprint("team", i), "floorcast-hpa").hpa(t, "web", 1+i).ref)
	}
	reads := func() int64 {
		before, p := c.wire.reads.Load(), c.start(t, refs[0])
		defer p.drivers.Close()
		for i, ref := range refs {
			hpa, err := p.drivers.Open(ref, "web")
			require.NoError(t, err)
			o, err := hpa.Observe(t.Context())
			require.NoError(t, err)
			assert.Equal(t, 1+i, o.Min)
		}
		return c.wire.reads.Load() - before
	}
	const listsAndWatches = 4 // of HPAs and of Deployments
	assert.Greater(t, reads(), int64(12*listsAndWatches), "with a RoleBinding in each")
	c.For(t).Grant("", "floorcast-hpa")
	defer c.For(t).Kubectl("delete", "clusterrolebinding", "floorcast-hpa")
	assert.Equal(t, int64(9*listsAndWatches), reads(), "past 8 namespaces, one watch serves all")
}

func (c cluster) route(t *testing.T, p *process, traffic string) {
	before := p.await(func(observation) bool { return true }).Version
	c.patch(t, services, "web", "status: {traffic: "+traffic+"}")
	p.await(func(o observation) bool { return o.Version != before })
}

func (c cluster) requireScales(t *testing.T, want ...int) {
	t.Helper()
	for i, minimum := range want {
		got, _ := c.scaleOf(t, fmt.Sprintf("web-%05d", i+1))
		require.Equal(t, minimum, got, "min-scale of Revision %d", i+1)
	}
}

func newRevision(t *testing.T, c cluster) {
	c = c.in(t, "deploy", "floorcast-knative")
	f := c.knative(t, "web", 2)
	p := c.start(t, f.ref)
	p.cycle(schedule.Enforce, 10)

	c.route(t, p, "[{revisionName: "+c.revision(t, "web", 2, 2)+", percent: 100}]")
	assert.Empty(t, p.cycle(schedule.Enforce, 10).Notices, "a deploy is not another writer")
	c.requireScales(t, 2, 10)
	f.require(t, 2, false)

	c.route(t, p, "[{revisionName: "+c.revision(t, "web", 3, 4)+", percent: 100}]")
	p = c.start(t, f.ref)
	assert.Equal(t, 4, p.cycle(schedule.Enforce, 10).Status.Baseline, "the new template's min-scale")
	c.requireScales(t, 2, 2, 10)
	p.finish(schedule.Shadow)
	c.requireScales(t, 2, 2, 4)
}

func splitTraffic(t *testing.T, c cluster) {
	c = c.in(t, "canary", "floorcast-knative")
	f := c.knative(t, "web", 2)
	p := c.start(t, f.ref)
	canary := c.revision(t, "web", 2, 0)
	split := func(old int) {
		c.route(t, p, fmt.Sprintf("[{revisionName: web-00001, percent: %d}, {revisionName: %s, percent: %d}]", old, canary, 100-old))
		assert.Empty(t, p.cycle(schedule.Enforce, 20).Notices, "a shift of traffic is not another writer")
	}
	p.cycle(schedule.Enforce, 20)
	split(90)
	c.requireScales(t, 18, 2)
	split(25)
	c.requireScales(t, 5, 15)
	assert.Nil(t, p.cycle(schedule.Enforce, 20).Write)
	p.finish(schedule.Shadow)
	f.require(t, 2, false)
	assert.Equal(t, map[string]string{"autoscaling.knative.dev/max-scale": "20"}, c.get(t, revisions, canary).GetAnnotations())
}

// revisionPods holds floorcast to Knative's rule: any annotation outside its prefix reaches the pod template.
func revisionPods(t *testing.T, c cluster) {
	c = c.in(t, "pods", "floorcast-knative")
	f := c.knative(t, "web", 2)
	c.start(t, f.ref).cycle(schedule.Enforce, 10)
	f.require(t, 10, true)
	for key := range c.get(t, revisions, "web-00001").GetAnnotations() {
		assert.Regexp(t, `^autoscaling\.knative\.dev/`, key)
	}
}

func formerKnativeMarks(t *testing.T, c cluster) {
	c = c.in(t, "former", "floorcast-knative")
	c.Kubectl("apply", "-n", "former", "-f", "testdata/knative-marks-v1.yaml")
	f := fixture{ref: target.Ref{Knative: c.object("web")}}
	p := c.start(t, f.ref)
	require.Len(t, p.drivers.Search(t.Context(), "former", []target.Ref{f.ref}).Found, 1)

	p.sit.Instance = "former"
	r := p.cycle(schedule.Enforce, 20)
	assert.Empty(t, r.Notices)
	assert.Equal(t, []int{2, 20}, []int{r.Status.Baseline, r.Status.Floor})
	c.requireScales(t, 15, 5)
	for _, name := range []string{"web-00001", "web-00002"} {
		annotations := c.get(t, revisions, name).GetAnnotations()
		assert.Contains(t, annotations, revisionMarks)
		assert.NotContains(t, annotations, target.MarksKey)
		assert.NotContains(t, annotations, "floorcast.io/share")
	}
	assert.Nil(t, p.cycle(schedule.Enforce, 20).Write)
	p.finish(schedule.Shadow)
	c.requireScales(t, 2, 1)
}

func knativeElsewhere(t *testing.T, c cluster) {
	c = c.in(t, "serverless", "floorcast-knative", "floorcast-knative-settings")
	c.Apply(`{apiVersion: v1, kind: ConfigMap, data: {min-scale: "4"},
  metadata: {namespace: serverless, name: config-autoscaler, labels: {app.kubernetes.io/version: 1.22.0}}}`)
	t.Setenv("FLOORCAST_KNATIVE_NAMESPACE", "serverless")
	assert.Equal(t, 4, c.start(t, c.knative(t, "web", 0).ref).cycle(schedule.Enforce, 10).Status.Baseline)
}

func serverSideApply(t *testing.T, c cluster) {
	c = c.in(t, "applied", "floorcast-hpa", "floorcast-keda")
	for _, test := range []struct {
		create          func(*testing.T, string, int) fixture
		resource        schema.GroupVersionResource
		name, kind, key string
	}{{c.hpa, hpas, "web", "HorizontalPodAutoscaler", "minReplicas"}, {c.keda, scaledObjects, "jobs", "ScaledObject", "minReplicaCount"}} {
		f := test.create(t, test.name, 3)
		p := c.start(t, f.ref)
		deploy := func() error {
			_, err := c.Try(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: applied, name: %s}, spec: {%s: 3}}",
				test.resource.GroupVersion(), test.kind, test.name, test.key), "apply", "--server-side", "-f", "-")
			return err
		}
		p.cycle(schedule.Enforce, 10)
		require.NoError(t, deploy())
		p.await(func(o observation) bool { return o.Min == 3 })
		p.cycle(schedule.Enforce, 10)

		// An earlier release, or a kill between the two patches, leaves floorcast owning the minimum.
		for _, minimum := range []int{9, 10} {
			c.Kubectl("patch", "-n", "applied", test.kind, test.name, "--type=merge", "--field-manager=floorcast", "-p", fmt.Sprintf(`{"spec":{%q:%d}}`, test.key, minimum))
		}
		require.ErrorContains(t, deploy(), `conflict with "floorcast"`)
		p.await(func(o observation) bool { return o.Partial && o.Min == 10 })
		p.cycle(schedule.Enforce, 10)
		assert.Nil(t, p.cycle(schedule.Enforce, 10).Write)
		require.NoError(t, deploy())
	}
}

func undoneFloors(t *testing.T, c cluster) {
	c = c.in(t, "undone", "floorcast-hpa", "floorcast-keda", "floorcast-knative")
	undone := make(chan target.Ref, 100)
	c.options.Undone = func(ref target.Ref) { undone <- ref }
	hpa, keda := c.hpa(t, "api", 3), c.keda(t, "jobs", 3)
	for _, test := range []struct {
		fixture
		deploy func()
	}{
		{hpa, func() { hpa.edit(3) }},
		{keda, func() { keda.edit(3) }},
		{c.knative(t, "web", 3), func() {
			c.patch(t, services, "web", "status: {traffic: [{percent: 100, revisionName: "+c.revision(t, "web", 2, 3)+"}]}")
		}},
	} {
		p := c.start(t, test.ref)
		p.cycle(schedule.Enforce, 12)
		for range 3 {
			p.cycle(schedule.Enforce, 9)
		}
		test.require(t, 9, true)
		require.Empty(t, undone, "our own writes undo nothing")
		test.deploy()
		select {
		case ref := <-undone:
			assert.Equal(t, test.ref, ref)
		case <-time.After(testbed.Patience):
			require.FailNow(t, "no report", test.ref.String())
		}
	}
}

func oldKnative(t *testing.T, c cluster) {
	c = c.in(t, "old", "floorcast-knative")
	f := c.knative(t, "web", 2)
	defer c.knativeVersion("1.21.0")
	for version, refusal := range map[string]string{"1.20.3": "upgrade to 1.21", "devel": "version is unknown"} {
		c.knativeVersion(version)
		p := c.start(t, f.ref)
		assert.Contains(t, p.cycle(schedule.Enforce, 10).Status.Refusal, refusal)
		_, err := p.try(schedule.ReleaseNow, 0)
		require.ErrorContains(t, err, refusal, "even a mark would restart the pods")
		f.require(t, 2, false)
	}
}
