package config

import (
	"math"
	"slices"

	"github.com/floorcast/floorcast/schedule"
)

// A SharedCeiling is a limit on which many workloads draw.
type SharedCeiling struct {
	Name  string  `json:"name"`
	Limit float64 `json:"limit"`
}

// A Ceiling is a limit outside the workload of which each replica uses a share.
type Ceiling struct {
	Name       string  `json:"name"`
	PerReplica float64 `json:"per_replica"`
	// Limit is left out to draw on the shared ceiling of this name.
	Limit float64 `json:"limit,omitempty"`
	// Priority says who is served first from a shared ceiling: the highest.
	Priority int `json:"priority,omitempty"`
}

func (c *Config) checkCeilings(at field) {
	for i, ceiling := range c.Ceilings {
		at := at.index(i)
		at.key("name").require(validName(ceiling.Name), "needs from 1 to %d printable characters", maxNameLength)
		at.key("name").require(c.sharedCeiling(ceiling.Name) == i, "%q is also the name of an earlier ceiling; give each its own", ceiling.Name)
		at.key("limit").require(ceiling.Limit > 0 && !math.IsInf(ceiling.Limit, 0), "is %v; give what all its workloads together may use, above 0", ceiling.Limit)
	}
}

// sharedCeiling returns the index of the named one, or -1.
func (c *Config) sharedCeiling(name string) int {
	return slices.IndexFunc(c.Ceilings, func(s SharedCeiling) bool { return s.Name == name })
}

// ceilingsOf gives a workload's ceilings their limits. Of several draws on a shared one, the first
// counts, which is that of the highest layer.
func (c *Config) ceilingsOf(at field, written []Ceiling) (all []schedule.Ceiling) {
	for i, w := range written {
		at, shared := at.index(i), c.sharedCeiling(w.Name)
		ceiling := schedule.Ceiling{Name: w.Name, PerReplica: w.PerReplica, Limit: w.Limit, Priority: w.Priority}
		switch {
		case w.Limit != 0:
			at.key("limit").require(shared < 0, "is set, but %q is a shared ceiling; leave the limit out to draw on that, or choose another name", w.Name)
			at.key("priority").require(w.Priority == 0, "counts only on a shared ceiling; move the limit to the top-level ceilings, or leave the priority out")
		case shared < 0:
			var known []string
			for _, s := range c.Ceilings {
				known = append(known, s.Name)
			}
			at.key("name").require(false, "%q is not under the top-level ceilings, which has %q; add it there, or give it a limit above 0 here", w.Name, known)
		case slices.ContainsFunc(all, func(c schedule.Ceiling) bool { return c.Name == w.Name }):
			continue
		default:
			ceiling.Shared, ceiling.Limit = true, c.Ceilings[shared].Limit
		}
		all = append(all, ceiling)
	}
	return all
}
