package config

import (
	"slices"

	"github.com/floorcast/floorcast/schedule/target"
)

// Spellings finds targets whose IDs differ, but which may be one: an AWS target with its Region and
// without.
type Spellings map[spelling]string

type spelling struct {
	id       string // without the Region
	regional bool
}

func spellingOf(ref target.Ref, workload string) spelling {
	region := ""
	switch {
	case ref.ASG != nil:
		region, ref.ASG = ref.ASG.Region, &target.Group{Name: ref.ASG.Name}
	case ref.ECS != nil:
		region, ref.ECS = ref.ECS.Region, &target.Service{Cluster: ref.ECS.Cluster, Service: ref.ECS.Service}
	}
	return spelling{ref.ID(workload), region != ""}
}

// Add takes note of a workload's target.
func (s Spellings) Add(ref target.Ref, workload string) { s[spellingOf(ref, workload)] = workload }

// Other returns the workload that may have ref, which was not added, under another spelling.
func (s Spellings) Other(ref target.Ref, workload string) (string, bool) {
	key := spellingOf(ref, workload)
	if onAWS(&ref) {
		key.regional = !key.regional
	}
	other, ok := s[key]
	return other, ok
}

func onAWS(ref *target.Ref) bool { return ref != nil && (ref.ASG != nil || ref.ECS != nil) }

// checkRegions refuses what may be one AWS target, named once with its Region and once without.
// The default Region is not known here, nor are a fleet's members.
func (c *Config) checkRegions(at field) {
	regional := func(w *Workload) bool { return spellingOf(*w.Target, w.Name).regional }
	seen := Spellings{}
	for i, w := range c.Workloads {
		if !onAWS(w.Target) {
			continue
		}
		other, mixed := seen.Other(*w.Target, w.Name)
		if w.IsFleet() {
			if j := slices.IndexFunc(c.Workloads, func(o *Workload) bool {
				return onAWS(o.Target) && o.Target.Kind() == w.Target.Kind() && regional(o) != regional(w)
			}); j >= 0 {
				other, mixed = c.Workloads[j].Name, true
			}
		}
		at.index(i).key("target").require(!mixed, "may also be the target of %q, since only one of the two has a region; give both theirs", other)
		seen.Add(*w.Target, w.Name)
	}
}
