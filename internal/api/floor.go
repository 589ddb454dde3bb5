package api

import (
	"context"
	"fmt"
	"slices"

	"connectrpc.com/connect"

	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

// calls is floorcast.v1.FloorcastService.
type calls struct {
	service   *service.Service
	streams   *streams
	backtests *Backtests
	reports   *reports
}

var errNoWorkload = invalidf(`"workload" is missing; ListWorkloads gives the names`)

// find does not call a workload unknown while the members of fleets are still being found.
func find(svc *service.Service, workload string) (*service.Status, error) {
	if workload == "" {
		return nil, errNoWorkload
	}
	st, err := svc.Status(workload)
	if err != nil && svc.Listing() {
		return nil, service.StillListing(workload)
	}
	return st, err
}

func (c *calls) GetFloor(_ context.Context, r *v1.GetFloorRequest) (*v1.GetFloorResponse, error) {
	st, err := find(c.service, r.Workload)
	if err != nil {
		return nil, err
	}
	if !st.Decided {
		return nil, fmt.Errorf("workload %q: %w: its history is still loading", st.Name, service.ErrNotReady)
	}
	return &v1.GetFloorResponse{
		Workload: st.Name, Floor: int32(st.Floor), Baseline: int32(st.Baseline), Pulled: int32(st.Pulled),
		Mode: modes[st.Mode], DecidedAt: stamp(st.Decision.At), Summary: summary(st),
	}, nil
}

func (c *calls) WatchFloors(ctx context.Context, r *v1.WatchFloorsRequest, stream *connect.ServerStream[v1.WatchFloorsResponse]) error {
	statuses := c.service.Statuses
	if r.Workload != "" {
		if _, err := find(c.service, r.Workload); err != nil {
			return coded(err)
		}
		statuses = func() []*service.Status {
			if st, err := c.service.Status(r.Workload); err == nil {
				return []*service.Status{st}
			}
			return nil
		}
	}
	var sent map[string]sentFloor
	return c.streams.follow(ctx, c.service, r.Workload, func() error {
		first := sent == nil
		var message *v1.WatchFloorsResponse
		if message, sent = changes(sent, statuses()); !first && len(message.Floors)+len(message.Removed) == 0 {
			return nil
		}
		return stream.Send(message)
	})
}

type sentFloor struct{ floor, pulled int }

// changes returns what a client that was sent the given floors must be told, and what it then has.
func changes(sent map[string]sentFloor, statuses []*service.Status) (*v1.WatchFloorsResponse, map[string]sentFloor) {
	message, now := &v1.WatchFloorsResponse{}, make(map[string]sentFloor, len(statuses))
	for _, st := range statuses {
		if !st.Decided {
			continue
		}
		now[st.Name] = sentFloor{st.Floor, st.Pulled}
		if old, ok := sent[st.Name]; !ok || old != now[st.Name] {
			message.Floors = append(message.Floors, &v1.Floor{Workload: st.Name, Floor: int32(st.Floor), Pulled: int32(st.Pulled)})
		}
	}
	for name := range sent {
		if _, ok := now[name]; !ok {
			message.Removed = append(message.Removed, name)
		}
	}
	slices.Sort(message.Removed)
	return message, now
}
