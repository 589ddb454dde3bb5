//go:build e2e

package cluster

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/floorcast/floorcast/internal/testbed"
)

// stand runs for election, and sends each term that it wins. stop returns when Lead has.
func (r *replica) stand(t *testing.T) (terms chan context.Context, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	terms = make(chan context.Context, 10)
	var running sync.WaitGroup
	running.Go(func() {
		r.Lead(ctx, func(term context.Context) {
			terms <- term
			<-term.Done()
		})
	})
	t.Cleanup(running.Wait)
	return terms, func() { cancel(); running.Wait() }
}

func (r *replica) sawLeader() bool { return !r.renewal.Load().stamp.IsZero() }

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(testbed.Patience):
		require.FailNow(t, "nothing happened")
		panic("unreachable")
	}
}

func cleanStop(t *testing.T, in *instance) {
	first, second := in.replica(t), in.replica(t)
	first.timing.lease = time.Hour // so only a release lets the second lead
	holder := func() string { return in.kube.Field(namespace, "lease/"+in.name, ".spec.holderIdentity") }

	ctx, stop := context.WithCancel(t.Context())
	var terms chan context.Context
	first.Lead(ctx, func(term context.Context) {
		terms, _ = second.stand(t)
		require.Eventually(t, second.sawLeader, testbed.Patience, 10*time.Millisecond)
		stop()
		await(t, term.Done())
		assert.Equal(t, first.options.Identity, holder(), "the Lease is held until the leader has finished")
		assert.Empty(t, terms)
	})
	await(t, terms)
	assert.Equal(t, second.options.Identity, holder())
}

// This is what a leader finds when it wakes from a long pause.
func leaseTaken(t *testing.T, in *instance) {
	r := in.replica(t)
	r.timing.lease, r.timing.term = 2*time.Hour, time.Hour // so no deadline ends the term
	terms, stop := r.stand(t)
	term := await(t, terms)
	in.kube.Kubectl("patch", "lease", "-n", namespace, in.name, "-p", `{"spec":{"holderIdentity":"another"}}`)
	await(t, term.Done())
	stop()
	assert.Equal(t, "another", in.kube.Field(namespace, "lease/"+in.name, ".spec.holderIdentity"))
}

func cutOff(t *testing.T, in *instance) {
	t.Parallel()
	first, second := in.replica(t), in.replica(t)
	firstTerms, _ := first.stand(t)
	term := await(t, firstTerms)
	secondTerms, stopSecond := second.stand(t)

	first.cut.Store(true)
	await(t, secondTerms)
	require.Error(t, term.Err(), "two replicas lead")

	first.cut.Store(false)
	stopSecond()
	require.NoError(t, await(t, firstTerms).Err(), "it stands again")
}

const leaderEnv = "FLOORCAST_TEST_LEADER" // INSTANCE=KUBECONFIG

// TestMain turns this binary into a replica when a test starts it as one.
func TestMain(m *testing.M) {
	instance, kubeconfig, isReplica := strings.Cut(os.Getenv(leaderEnv), "=")
	if !isReplica {
		os.Exit(m.Run())
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		panic(err)
	}
	c, err := New(config, Options{Namespace: namespace, Instance: instance}, quiet)
	if err != nil {
		panic(err)
	}
	c.Lead(context.Background(), func(term context.Context) {
		fmt.Println("leading")
		<-term.Done()
	})
}

func killed(t *testing.T, in *instance) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	leader := testbed.Start(t, []string{leaderEnv + "=" + in.name + "=" + in.kube.User}, self)
	require.Eventually(t, func() bool { return strings.Contains(leader.Output(), "leading") }, testbed.Patience, 10*time.Millisecond)
	next := in.replica(t)
	terms, _ := next.stand(t)
	require.Eventually(t, next.sawLeader, testbed.Patience, 10*time.Millisecond)
	require.Empty(t, terms)

	leader.Stop(syscall.SIGKILL)
	start := time.Now()
	await(t, terms)
	t.Logf("took over after %v", time.Since(start))
	assert.Less(t, time.Since(start), 30*time.Second)
}
