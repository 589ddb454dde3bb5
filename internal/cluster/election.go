package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

type timing struct {
	lease time.Duration // others wait this long after the last renewal that they saw
	term  time.Duration // the leader stops this long after it sent its last renewal that succeeded
	retry time.Duration
}

// Others look every 2 to 4.4 s, so they take over 15 to 24 s after a leader's last renewal.
var defaultTiming = timing{lease: 15 * time.Second, term: 10 * time.Second, retry: 2 * time.Second}

const leasePermissions = "get, create and update on leases.coordination.k8s.io"

// A renewal of the Lease has a time by its holder's clock, and one by ours.
type renewal struct{ stamp, seen time.Time }

func (c *Cluster) sawRenewal(record *resourcelock.LeaderElectionRecord) {
	if record.HolderIdentity != "" && !record.RenewTime.Time.Equal(c.renewal.Load().stamp) {
		c.renewal.Store(&renewal{stamp: record.RenewTime.Time, seen: time.Now()})
	}
}

// Leaderless returns an error once no replica has been seen to lead for longer than a takeover lasts.
func (c *Cluster) Leaderless() error {
	seen := c.renewal.Load().seen
	if time.Since(seen) <= c.timing.lease+5*c.timing.retry {
		return nil
	}
	return fmt.Errorf("no replica has been seen to renew the Lease %s/%s since %s; check the API server, and that floorcast may %s",
		c.options.Namespace, c.options.Instance, seen.UTC().Format(time.RFC3339), leasePermissions)
}

// Lead stands for election until ctx ends, and calls lead for each term that it wins, never twice
// at once. The term's context ends before another replica can lead, and lead must then return. At
// the start of a term the control store holds all that earlier leaders wrote. The Lease is given
// up after lead has returned, so that another replica need not wait for it to run out.
func (c *Cluster) Lead(ctx context.Context, lead func(term context.Context)) {
	for ctx.Err() == nil {
		c.stand(ctx, lead)
		select {
		case <-ctx.Done():
		case <-time.After(c.timing.retry):
		}
	}
}

// stand serves one term at most.
func (c *Cluster) stand(ctx context.Context, lead func(context.Context)) {
	// Renewals outlast ctx, for as long as lead takes to return.
	electing, resign := context.WithCancel(c.logging(context.WithoutCancel(ctx)))
	defer resign()
	lock := &fencedLock{cluster: c, resign: resign, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: c.options.Namespace, Name: c.options.Instance},
		Client:     c.leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: c.options.Identity},
	}}
	won := make(chan context.Context, 1)
	var elector sync.WaitGroup
	elector.Go(func() {
		// ReleaseOnCancel stays off: it frees the Lease before it ends the leader's context.
		leaderelection.RunOrDie(electing, leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: c.timing.lease, RenewDeadline: c.timing.term, RetryPeriod: c.timing.retry,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { won <- term }, OnStoppedLeading: resign},
		})
	})
	select {
	case term := <-won:
		term, end := context.WithCancel(term)
		defer end()
		defer context.AfterFunc(ctx, end)()
		c.serve(term, lead)
	case <-electing.Done():
	case <-ctx.Done():
	}
	resign()
	elector.Wait()
	lock.release(context.WithoutCancel(ctx))
}

func (c *Cluster) serve(term context.Context, lead func(context.Context)) {
	if control := c.control.Load(); control != nil {
		if err := control.refresh(term); err != nil {
			c.log.Warn("this replica won the Lease, but cannot lead", "error", err)
			return
		}
	}
	lead(term)
}

// A fencedLock ends a term sooner than client-go, which counts from the first renewal that failed:
// a process that was paused, or that finds another holder, would go on leading for all that time.
type fencedLock struct {
	resourcelock.Interface
	cluster *Cluster
	resign  func()
	fence   *time.Timer // nil until the Lease is won
}

func (l *fencedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil {
		return nil, nil, l.cluster.withRemedy(err, leasePermissions)
	}
	l.cluster.sawRenewal(record)
	if l.fence != nil && record.HolderIdentity != l.Identity() {
		l.resign()
	}
	return record, raw, nil
}

func (l *fencedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	sent := time.Now()
	return l.renewed(sent, &record, l.Interface.Create(ctx, record))
}

func (l *fencedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	sent := time.Now()
	return l.renewed(sent, &record, l.Interface.Update(ctx, record))
}

func (l *fencedLock) renewed(sent time.Time, record *resourcelock.LeaderElectionRecord, err error) error {
	if err != nil {
		return l.cluster.withRemedy(err, leasePermissions)
	}
	l.cluster.sawRenewal(record)
	if l.fence != nil {
		l.fence.Stop()
	}
	l.fence = time.AfterFunc(l.cluster.timing.term-time.Since(sent), l.resign)
	return nil
}

// release frees the Lease if this replica still holds it. If that fails, the Lease runs out.
func (l *fencedLock) release(ctx context.Context) {
	if l.fence == nil {
		return
	}
	l.fence.Stop()
	record, _, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity == l.Identity() {
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		err = l.Interface.Update(ctx, *record)
	}
	if err != nil {
		l.cluster.log.Warn("the Lease could not be given up, and will run out", "error", err)
	}
}
