package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"

	"github.com/floorcast/floorcast/internal/service"
)

// fleetPause gathers the changes of a cycle into a few messages, for a stream of all workloads.
const fleetPause = 100 * time.Millisecond

// streams bounds the open streams, and ends them when their callers or the server must go.
type streams struct {
	keys          *keyring
	single, fleet slots
	stopping      chan struct{}
}

func newStreams(keys *keyring) *streams {
	return &streams{keys: keys, single: make(slots, maxStreams), fleet: make(slots, maxFleetStreams), stopping: make(chan struct{})}
}

// follow calls send at once, and again whenever the floor of the workload may have changed, or
// that of any for "".
func (s *streams) follow(ctx context.Context, svc *service.Service, workload string, send func() error) error {
	open, pause := s.single, time.Duration(0)
	if workload == "" {
		open, pause = s.fleet, fleetPause
	}
	if !open.try() {
		return connect.NewError(connect.CodeResourceExhausted, fmt.Errorf("%d such streams are open, which is the limit; close some, or poll", cap(open)))
	}
	defer open.free()

	v, changed := visitFrom(ctx), svc.Watch(ctx, workload)
	for {
		keys := s.keys.current()
		if _, err := keys.identify(v); err != nil {
			return err
		}
		// A stream may last for ever, but a client that does not read loses it. Setting a deadline
		// fails only on a connection that is closed, which the next write reports.
		_ = v.control.SetWriteDeadline(time.Now().Add(sendTimeout))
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
