package service

import (
	"slices"

	"github.com/floorcast/floorcast/internal/config"
)

// A Discovery is the workloads that come from the cluster and not from the file.
type Discovery struct {
	Workloads []config.Workload // not yet admitted to a config
	Refusals  []string          // why others that opted in are not among them
	// Complete says that a workload which is not listed does not exist. Without it, those of
	// earlier discoveries stay, and no held HPA is taken to have left.
	Complete bool
}

// Discovered takes up what was found in the cluster. A workload in the config wins over one with
// the same name or target.
func (s *Service) Discovered(d Discovery) {
	s.replan.Lock()
	if !d.Complete {
		listed := map[string]bool{}
		for _, w := range d.Workloads {
			listed[w.Name] = true
		}
		earlier := slices.DeleteFunc(slices.Clone(s.discovery.Workloads), func(w config.Workload) bool { return listed[w.Name] })
		d.Workloads = append(earlier, d.Workloads...)
	}
	logged := slices.Sorted(slices.Values(s.discovery.Refusals))
	for _, refusal := range d.Refusals {
		if _, found := slices.BinarySearch(logged, refusal); !found {
			s.log.Warn("discovery left something out", "reason", refusal)
		}
	}
	s.discovery = d
	s.replan.Unlock()
	if err := s.install(nil); err != nil {
		s.log.Error("discovered workloads were not taken up", "error", err)
	}
	s.enqueue()
}

// specs lists the workloads that are written out in the plan's config, then its fleets, and then the
// discovered workloads that are valid under it. An earlier one wins a name or a target.
func (s *Service) specs(p *plan) []*config.Workload {
	var specs, fleets []*config.Workload
	configured := map[string]bool{}
	for i := range p.config.Workloads {
		if w := &p.config.Workloads[i]; w.IsFleet() {
			fleets = append(fleets, w)
		} else {
			specs, configured[w.TargetID()] = append(specs, w), true
		}
	}
	specs = append(specs, fleets...)
	p.refusals = slices.Clone(s.discovery.Refusals)
	for _, w := range s.discovery.Workloads {
		if err := p.config.Admit(&w); err != nil {
			p.refusals = append(p.refusals, err.Error())
		} else if !configured[w.TargetID()] {
			specs = append(specs, &w)
		}
	}
	return specs
}
