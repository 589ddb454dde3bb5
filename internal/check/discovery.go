package check

import (
	"context"
	"slices"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
)

// withDiscovered returns a copy of c that also has the HPAs that opt in and that c does not list.
func withDiscovered(ctx context.Context, c *config.Config, o Options, findings *Findings) *config.Config {
	set := discover.Set{Err: discover.Validate(*c.Discovery)}
	if set.Err == nil && !o.Offline {
		set = optedIn(ctx, *c.Discovery, o)
		if set.Err == nil && len(set.Workloads)+len(set.Skipped) == 0 {
			findings.add(Warning, "discovery", "no HPA has opted in; annotate one with %s=shadow", discover.ModeKey)
		}
	}
	if set.Err != nil {
		findings.add(Problem, "discovery", "%v", set.Err)
	}
	for _, skipped := range set.Skipped {
		findings.add(Problem, "discovery", "%s: %s", skipped.HPA, skipped.Reason)
	}

	listed := map[string]bool{}
	for i := range c.Workloads {
		listed[c.Workloads[i].TargetID()] = true
	}
	all := *c
	all.Workloads = slices.Clone(c.Workloads)
	for _, w := range set.Workloads {
		if err := c.Admit(&w); err != nil {
			findings.add(Problem, "discovery", "%v", err)
		} else if !listed[w.TargetID()] {
			all.Workloads = append(all.Workloads, w)
		}
	}
	return &all
}

func optedIn(ctx context.Context, settings config.Discovery, o Options) discover.Set {
	cluster, err := o.Cluster()
	if err != nil {
		return discover.Set{Err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, targetTimeout)
	defer cancel()
	watcher, err := discover.Watch(ctx, cluster, settings)
	if err != nil {
		return discover.Set{Err: err}
	}
	return watcher.Wait(ctx)
}
