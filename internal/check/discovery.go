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
	var set discover.Set
	if !o.Offline {
		set = discover.Once(ctx, o.Cluster, c)
		if set.Err == nil && len(set.Workloads)+len(set.Skipped) == 0 {
			findings.add(Warning, "discovery", "no autoscaler has opted in; annotate one with %s=shadow", discover.ModeKey)
		}
	}
	for _, unknown := range set.Unknown {
		findings.add(Warning, "discovery", "%s", unknown)
	}
	return set.Discovery()
}
