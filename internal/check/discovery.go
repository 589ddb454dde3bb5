package check

import (
	"context"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/contracts"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/internal/fleet"
)

// discovered returns what a service on c would find in the cluster.
func discovered(ctx context.Context, c *config.Config, o Options, findings *Findings) fleet.Discovery {
	if o.Contracts != nil && o.Offline {
		return o.Contracts.Resolve(ctx, nil, c, contracts.StandIns{Query: true, Capacity: true})
	}
	if o.Contracts != nil {
		return o.Contracts.Resolve(ctx, o.Cluster, c, contracts.StandIns{})
	}
	if c.Discovery == nil {
		if len(c.Workloads) == 0 {
			findings.add(Warning, "workloads", "the file has none; add one, or run `floorcast discover`")
		}
		return fleet.Discovery{}
	}
	if o.Offline {
		return fleet.Discovery{Complete: true}
	}
	found, unknown := contracts.Once(ctx, o.Cluster, c)
	if len(found.Specs)+len(found.Refusals) == 0 {
		findings.add(Warning, "discovery", "no autoscaler has opted in; annotate one with %s=shadow, or give it a ScalingContract", discover.ModeKey)
	}
	for _, annotation := range unknown {
		findings.add(Warning, "discovery", "%s", annotation)
	}
	return found
}
