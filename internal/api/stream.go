package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/internal/service"
)

// fleetPause gathers the changes of a cycle into a few messages, for a stream of all workloads.
const fleetPause = 100 * time.Millisecond

// streams bounds the open streams, and ends them when their callers or the server must go.
type streams struct {
	keys          *keyring
	limits        *limits
	single, fleet *semaphore.Weighted
	stopping      chan struct{}
}

func newStreams(keys *keyring, limits *limits) *streams {
	return &streams{
		keys: keys, limits: limits, stopping: make(chan struct{}),
		single: semaphore.NewWeighted(maxStreams), fleet: semaphore.NewWeighted(maxFleetStreams),
	}
}

// follow calls send at once, and again whenever the floor of the workload may have changed, or
// that of any for "".
func (s *streams) follow(ctx context.Context, svc *service.Service, workload string, send func() error) error {
	open, most, pause := s.single, maxStreams, time.Duration(0)
	if workload == "" {
		open, most, pause = s.fleet, maxFleetStreams, fleetPause
	}
	if !open.TryAcquire(1) {
		return connect.NewError(connect.CodeResourceExhausted, fmt.Errorf("%d such streams are open, which is the limit; close some, or poll", most))
	}
	defer open.Release(1)

	v, changed := visitFrom(ctx), svc.Watch(ctx, workload)
	for {
		keys := s.keys.current()
		if _, err := keys.identify(v); err != nil {
			return err
		}
		// A stream may last for ever, but a client that does not read loses it. Setting a deadline
		// fails only on a connection that is closed, which the next write reports.
		_ = v.control.SetWriteDeadline(time.Now().Add(s.limits.send))
		if err := send(); err != nil {
			return coded(err)
		}
		_ = v.control.SetWriteDeadline(time.Time{})
		select {
		case <-changed:
			time.Sleep(pause)
		case <-keys.replaced:
		case <-s.stopping:
			return connect.NewError(connect.CodeUnavailable, errors.New("the service is stopping; connect again"))
		case <-ctx.Done():
			return coded(ctx.Err())
		}
	}
}
