package check

import (
	"context"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/internal/fleet"
)

// discovered returns what a service on c would find in the cluster.
func discovered(ctx context.Context, c *config.Config, o Options, findings *Findings) fleet.Discovery {
	if c.Discovery == nil {
		if len(c.Workloads) == 0 {
			findings.add(Warning, "workloads", "the file has none; add one, or run `floorcast discover`")
		}
		return fleet.Discovery{}
	}
	set := discover.Set{Err: discover.Validate(*c.Discovery)}
	if set.Err == nil && !o.Offline {
		set = discover.Once(ctx, o.Cluster, *c.Discovery)
		if set.Err == nil && len(set.Workloads)+len(set.Skipped) == 0 {
			findings.add(Warning, "discovery", "no HPA has opted in; annotate one with %s=shadow", discover.ModeKey)
		}
	}
	return set.Discovery()
}
