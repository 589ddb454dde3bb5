package fleet

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
)

// Held is a target whose minimum this installation has taken over.
type Held struct {
	ID       string
	Workload string // the one that last had it
	Ref      target.Ref
}

// Left is a held target that no workload names any more. It is to be given back, unless one of the
// last two fields is set.
type Left struct {
	Held
	// Awaits names what may still claim the target, once it has listed its workloads.
	Awaits string
	// Heir is a workload that may have the target under another spelling. Giving it back would take
	// away the floor that this one has set.
	Heir string
}

func (r *resolver) addLeft(held []Held) {
	held = slices.DeleteFunc(slices.Clone(held), func(h Held) bool { return r.targets[h.ID] != "" })
	slices.SortFunc(held, func(a, b Held) int { return strings.Compare(a.ID, b.ID) })
	enforced := sync.OnceValue(r.enforced)
	for _, h := range held {
		left := &Left{Held: h, Awaits: r.awaits(h)}
		left.Heir, _ = enforced().Other(h.Ref, h.Workload)
		name := h.Workload
		if r.names[name] { // it lives on with another target
			name = fmt.Sprintf("%s (%s)", name, h.Ref)
		}
		if !r.names[name] { // else it waits for its turn
			r.names[name] = true
			r.Workloads = append(r.Workloads, Workload{Name: name, Left: left})
		}
	}
}

func (r *resolver) awaits(h Held) string {
	for _, fleet := range r.unsure {
		if fleet.MayEnforce() && fleet.MayTarget(h.ID) {
			return fmt.Sprintf("the fleet %q", fleet.Name)
		}
	}
	if r.partial && (h.Ref.Object() != nil || h.Ref.InAWS() && r.Config.Discovery.AWS != nil) {
		return "discovery"
	}
	return ""
}

func (r *resolver) enforced() config.Spellings {
	targets := config.Spellings{}
	for _, w := range r.Workloads {
		if w.Config != nil && w.Config.Mode == config.Enforce {
			targets.Add(*w.Config.Target, w.Name)
		}
	}
	return targets
}
