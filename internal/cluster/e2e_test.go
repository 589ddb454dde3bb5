//go:build e2e

package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/control/controltest"
	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

const namespace = "ops"

// rbac is what docs/operations.md asks for.
const rbac = `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: ops, name: floorcast}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: ops, name: floorcast}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: floorcast}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: floorcast}]
`

func TestE2ECluster(t *testing.T) {
	kube := testbed.StartKube(t)
	kube.Namespace(namespace)
	_, err := newInstance(kube).replica(t).Control(t.Context())
	require.ErrorContains(t, err, "floorcast needs get, list, watch, create and update on configmaps in namespace ops")
	kube.Apply(rbac)
	require.Eventually(t, func() bool { return newInstance(kube).replica(t).reachesControl(t) }, testbed.Patience, 100*time.Millisecond)

	t.Run("contract", func(t *testing.T) {
		controltest.Run(t, func(t *testing.T) controltest.Subject {
			in := newInstance(kube)
			return controltest.Subject{
				Open:   func() control.Store { return in.replica(t).open(t) },
				Writes: func() int { return int(in.writes.Load()) },
			}
		})
	})
	for name, test := range map[string]func(*testing.T, *instance){
		"replicas write at once":            replicasWriteAtOnce,
		"an idle cycle makes no request":    idleMakesNoRequest,
		"a lagging watch loses no change":   laggingWatch,
		"no secret is stored":               noSecretIsStored,
		"an illegible ConfigMap is kept":    illegibleIsKept,
		"a Lease that is taken ends a term": leaseTaken,
		"a clean stop hands over":           cleanStop,
		"a leader that is cut off stops":    cutOff,
		"a killed leader is replaced":       killed,
	} {
		t.Run(name, func(t *testing.T) { test(t, newInstance(kube.For(t))) })
	}
}

// An instance counts the requests of its replicas, other than watches.
type instance struct {
	kube          *testbed.Kube
	name          string
	reads, writes atomic.Int64
}

var instances atomic.Int64

func newInstance(kube *testbed.Kube) *instance {
	return &instance{kube: kube, name: fmt.Sprint("fc", instances.Add(1))}
}

type replica struct {
	*Cluster
	cut, deaf atomic.Bool // its requests hang; its watches never start
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (in *instance) replica(t *testing.T) *replica {
	t.Helper()
	r, config := &replica{}, in.kube.Config(in.kube.User)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			query := req.URL.Query()
			switch {
			case r.cut.Load(), r.deaf.Load() && query.Has("timeoutSeconds"): // as an informer's watch has
				<-req.Context().Done()
				return nil, req.Context().Err()
			case req.Method != http.MethodGet:
				in.writes.Add(1)
			case !query.Has("watch"):
				in.reads.Add(1)
			}
			return next.RoundTrip(req)
		})
	})
	var err error
	r.Cluster, err = New(config, Options{Namespace: namespace, Instance: in.name}, quiet)
	require.NoError(t, err)
	return r
}

func (r *replica) reachesControl(t *testing.T) bool {
	_, err := r.Control(t.Context())
	return err == nil
}

func (r *replica) open(t *testing.T) control.Store {
	t.Helper()
	c, err := r.Control(t.Context())
	require.NoError(t, err)
	return c
}

func awaitState(t *testing.T, c control.Store, holds func(control.State, error) bool) {
	t.Helper()
	require.Eventually(t, func() bool { return holds(c.Load(t.Context())) }, testbed.Patience, 10*time.Millisecond)
}

func pin(id string) control.Change {
	return control.Change{AddOverrides: []schedule.Override{controltest.Override(id, 0)}}
}

func replicasWriteAtOnce(t *testing.T, in *instance) {
	other := newInstance(in.kube).replica(t).open(t)
	replicas := []control.Store{in.replica(t).open(t), in.replica(t).open(t), in.replica(t).open(t)}
	var writers sync.WaitGroup
	for i, c := range replicas {
		writers.Go(func() {
			for n := range 10 {
				assert.NoError(t, c.Update(t.Context(), pin(fmt.Sprint(i, "-", n))))
			}
		})
	}
	writers.Wait()
	for _, c := range replicas {
		awaitState(t, c, func(s control.State, _ error) bool { return len(s.Overrides) == 30 })
	}
	assert.Zero(t, controltest.Load(t, other), "instances share nothing")
}

func idleMakesNoRequest(t *testing.T, in *instance) {
	leader, follower, fleet := in.replica(t).open(t), in.replica(t), controltest.Fleet(10_000)
	following := follower.open(t)
	require.NoError(t, leader.Update(t.Context(), fleet))
	awaitState(t, following, func(s control.State, _ error) bool { return len(s.Held)+len(s.Floors) == 20_000 })
	requests := in.reads.Load() + in.writes.Load()
	require.NoError(t, leader.Update(t.Context(), fleet))
	assert.Equal(t, controltest.Load(t, leader), controltest.Load(t, following))
	assert.Equal(t, requests, in.reads.Load()+in.writes.Load())

	list, err := follower.control.Load().list(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	largest := 0
	for _, cm := range list.Items {
		largest = max(largest, len(cm.BinaryData[entriesKey]))
	}
	t.Logf("%d ConfigMaps, the largest of %d bytes", len(list.Items), largest)
	assert.Less(t, largest, maxPacked/10, "ten times the fleet must fit")
}

func laggingWatch(t *testing.T, in *instance) {
	prompt, late := in.replica(t).open(t), in.replica(t)
	late.deaf.Store(true)
	lagging := late.open(t)
	require.NoError(t, prompt.Update(t.Context(), pin("a")))
	require.NoError(t, prompt.Update(t.Context(), controltest.Fleet(3)))
	require.Zero(t, controltest.Load(t, lagging))

	require.NoError(t, lagging.Update(t.Context(), control.Change{RemoveOverrides: []string{"a"}}))
	awaitState(t, prompt, func(s control.State, _ error) bool { return len(s.Overrides) == 0 })
	terms, _ := late.stand(t)
	await(t, terms)
	assert.Len(t, controltest.Load(t, lagging).Held, 3, "a term starts with all that was written")
}

func noSecretIsStored(t *testing.T, in *instance) {
	r := in.replica(t)
	ref := target.Ref{Webhook: &target.Webhook{URL: "https://planted.example/planted", Secret: "planted", SecretFile: "/planted"}}
	change := control.Change{Hold: map[string]control.Held{ref.ID("web"): {Workload: "web", Ref: ref}}}
	require.NoError(t, r.open(t).Update(t.Context(), change))
	assert.Equal(t, "planted", change.Hold[ref.ID("web")].Ref.Webhook.Secret, "the caller's change is left alone")

	list, err := r.control.Load().list(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, list.Items, 1)
	stored := fmt.Sprint(list.Items[0].ObjectMeta, decodeShard(&list.Items[0]).entries)
	assert.Contains(t, stored, `"webhook":`)
	assert.NotContains(t, stored, "planted")
}

func illegibleIsKept(t *testing.T, in *instance) {
	c, name := in.replica(t).open(t), in.name+"-overrides"
	in.kube.Kubectl("create", "configmap", "-n", namespace, name, "--from-literal=theirs=1")
	require.ErrorContains(t, c.Update(t.Context(), pin("a")), "is not floorcast's")
	in.kube.Kubectl("delete", "configmap", "-n", namespace, name)

	for patch, want := range map[string]error{`{"data":{"version":"2"}}`: boltfile.ErrNewer, `{"binaryData":{"entries.json.gz":"AAAA"}}`: boltfile.ErrDamaged} {
		require.NoError(t, c.Update(t.Context(), pin("a")))
		version := in.kube.Kubectl("patch", "configmap", "-n", namespace, name, "-p", patch, "-o", "jsonpath={.metadata.resourceVersion}")
		awaitState(t, c, func(_ control.State, err error) bool { return err != nil && strings.Contains(err.Error(), name) })
		require.ErrorIs(t, c.Update(t.Context(), pin("b")), want)
		_, err := in.replica(t).Control(t.Context())
		require.ErrorIs(t, err, want)
		assert.Equal(t, version, in.kube.Field(namespace, "configmap/"+name, ".metadata.resourceVersion"))

		in.kube.Kubectl("delete", "configmap", "-n", namespace, name)
		awaitState(t, c, func(s control.State, err error) bool { return err == nil && len(s.Overrides) == 0 })
	}
}
