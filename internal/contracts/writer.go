package contracts

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

const (
	// trustWritten is how long a status that was sent counts as the contract's. So a write that fails
	// is not repeated at once, and two installations that overlap do not fight at full speed.
	trustWritten = 30 * time.Second
	// refreshFigures is the least time between two writes that change only the figures in a message.
	refreshFigures = 10 * time.Minute
	// A round is short, so that the answer to an edit never waits behind a whole fleet's floors.
	writesInRound, writesAtOnce = 50, 8
)

// A writer keeps the statuses of the contracts up to date, while its replica leads.
type writer struct {
	svc       Service
	contracts *atomic.Pointer[[]contract]
	log       *slog.Logger
	send      func(context.Context, write) error
	now       func() time.Time

	written map[string]write // by the contract's UID
	failing bool
}

type write struct {
	to       kube.Meta
	uid      string
	status   status
	warnings []refusal
	edited   bool // it is the first for the contract's generation
	at       time.Time
}

func (w *Watcher) newWriter(svc Service) *writer {
	return &writer{svc: svc, contracts: &w.settled, log: w.log, now: time.Now, send: func(ctx context.Context, next write) error { return next.send(ctx, w.client) }}
}

func (w write) send(ctx context.Context, client dynamic.Interface) error {
	if err := kube.SetStatus(ctx, client, kube.ScalingContracts, w.to, w.status); err != nil {
		return err
	}
	for _, r := range w.warnings {
		if err := (kube.Event{Warning: true, Reason: r.reason, Message: r.message}).Record(ctx, client, kube.ScalingContracts, w.to); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) run(ctx context.Context) {
	for ticks := time.Tick(pause); ctx.Err() == nil; {
		if !w.round(ctx) {
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	}
}

// round writes some of the statuses that are due, and reports whether more are.
func (w *writer) round(ctx context.Context) (more bool) {
	if !w.svc.Leading() {
		w.written = nil
		return false
	}
	due := w.due()
	if len(due) == 0 {
		return false
	}
	var group errgroup.Group
	group.SetLimit(writesAtOnce)
	for _, next := range due[:min(len(due), writesInRound)] {
		w.written[next.uid] = next
		group.Go(func() error { return w.send(ctx, next) })
	}
	err := group.Wait()
	if err != nil && !w.failing && ctx.Err() == nil {
		w.log.Warn("cannot write to a ScalingContract; floors are set all the same", "error", err)
	}
	w.failing = err != nil
	return len(due) > writesInRound && ctx.Err() == nil
}

// due returns the statuses that have changed: those that answer an edit, and then the longest unwritten.
func (w *writer) due() (due []write) {
	contracts, c, now := *w.contracts.Load(), w.svc.Config(), w.now()
	written := make(map[string]write, len(contracts))
	for i := range contracts {
		k := &contracts[i]
		uid, old := k.Body.Metadata.UID, k.Body.Status
		last, ok := w.written[uid]
		if ok {
			written[uid] = last
		}
		if now.Sub(last.at) < trustWritten {
			old = last.status
		}
		st, edited := w.workloadOf(k), old.condition(ready).ObservedGeneration != k.Body.Metadata.Generation
		// After a restart, the status stands until the first decision.
		if k.pending || k.elsewhere(c) || st != nil && st.Health() == service.Starting && !edited && old.condition(accepted).Status == "True" {
			continue
		}
		next := statusOf(k, st, c.Instance, old)
		if !reflect.DeepEqual(next, old) && (now.Sub(last.at) >= refreshFigures || !reflect.DeepEqual(next.withoutFigures(), old.withoutFigures())) {
			due = append(due, write{to: k.Meta, uid: uid, status: next, warnings: next.warnings(old), edited: edited, at: now})
		}
	}
	w.written = written
	rank := func(next write) int64 {
		if next.edited {
			return -next.status.condition(ready).ObservedGeneration // an edit comes before a new contract, of which there may be thousands
		}
		return max(0, written[next.uid].at.Unix())
	}
	slices.SortStableFunc(due, func(a, b write) int { return cmp.Compare(rank(a), rank(b)) })
	return due
}

// workloadOf returns nil where the contract has no workload, or the config has put its own in its place.
func (w *writer) workloadOf(k *contract) *service.Status {
	if st, err := w.svc.Status(k.name()); err == nil && st.Config != nil && st.Config.Origin == config.TeamOrigin {
		return st
	}
	return nil
}

// Forget clears the status of each contract that the instance of c has followed.
func Forget(ctx context.Context, connect func() (*rest.Config, error), c *config.Config) error {
	client, objects, err := listAll(ctx, connect, c)
	var group errgroup.Group
	group.SetLimit(writesAtOnce)
	for _, o := range objects {
		if o.Body.Status.Instance == c.Instance {
			group.Go(func() error { return kube.SetStatus(ctx, client, kube.ScalingContracts, o.Meta, status{}) })
		}
	}
	return errors.Join(err, group.Wait())
}
