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
	return spelling{ref.WithoutRegion().ID(workload), ref.Region() != ""}
}

// Add takes note of a workload's target.
func (s Spellings) Add(ref target.Ref, workload string) { s[spellingOf(ref, workload)] = workload }

// Other returns the workload that may have ref, which was not added, under another spelling.
func (s Spellings) Other(ref target.Ref, workload string) (string, bool) {
	key := spellingOf(ref, workload)
	if ref.InAWS() {
		key.regional = !key.regional
	}
	other, ok := s[key]
	return other, ok
}

// checkRegions refuses what may be one AWS target, named once with its Region and once without.
// The default Region is not known here, nor are a fleet's members.
func (c *Config) checkRegions(at field) {
	seen := Spellings{}
	for i, w := range c.Workloads {
		if w.Target == nil || !w.Target.InAWS() {
			continue
		}
		other, mixed := seen.Other(*w.Target, w.Name)
		if w.IsFleet() {
			if j := slices.IndexFunc(c.Workloads, func(o *Workload) bool {
				return o.Target != nil && o.Target.Kind() == w.Target.Kind() && (o.Target.Region() == "") != (w.Target.Region() == "")
			}); j >= 0 {
				other, mixed = c.Workloads[j].Name, true
			}
		}
		at.index(i).key("target").require(!mixed, "may also be the target of %q, since only one of the two has a region; give both theirs", other)
		seen.Add(*w.Target, w.Name)
	}
}
