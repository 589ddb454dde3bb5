package discover

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule/target"
)

// A Set is the autoscalers that have opted in or are wanted. It is shared, and must not be changed.
type Set struct {
	Workloads []config.Spec // in order of name
	Skipped   []Skipped     // these have no workload, or have an annotation that is not valid
	Unknown   []Skipped     // these have an annotation that floorcast does not know, and need not have opted in
	// Wanted has a finding for each target of [Watcher.Want], by its ID. Those are in neither Workloads nor Skipped.
	Wanted map[string]Finding
	// Err says why the set may be incomplete. While it is set, an absent workload may still exist.
	Err error
}

// Skipped says what is passed over in an autoscaler.
type Skipped struct {
	Target target.Ref
	Reason string
}

func (s Skipped) String() string { return s.Target.String() + ": " + s.Reason }

// Discovery returns the set as [fleet.List] takes it.
func (s Set) Discovery() fleet.Discovery {
	d := fleet.Discovery{Specs: s.Workloads, Complete: s.Err == nil}
	for _, skipped := range s.Skipped {
		d.Refusals = append(d.Refusals, skipped.String())
	}
	if s.Err != nil {
		d.Refusals = append(d.Refusals, fmt.Sprintf("discovery: %v", s.Err))
	}
	return d
}

// onceTimeout leaves time to learn from the history of many queues.
const onceTimeout = 3 * time.Minute

// Once returns the set that a service with this config would find now.
func Once(ctx context.Context, connect func() (*rest.Config, error), c *config.Config, wanted ...target.Ref) Set {
	ctx, cancel := context.WithTimeout(ctx, onceTimeout)
	defer cancel()
	w, err := newWatcher(ctx, connect, c, false)
	if err != nil {
		return Set{Err: err}
	}
	w.Want(wanted)
	return w.pass(ctx).set()
}
