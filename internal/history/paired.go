package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
)

// FromConfigAndFile returns the workloads of the entries with their history from a file, at the file's own step.
// A series belongs to the workload that has its name, as for [Import], or to the member of a fleet whose
// label has that value. A lone series also belongs to a lone workload. No source is asked.
func FromConfigAndFile(entries *fleet.Entries, all []file.Named, o Options) (*Set, error) {
	workloads, err := choose(entries, o.Names, o.Note, func(fleet *config.Workload) []string { return membersIn(all, entries, fleet) })
	if err != nil {
		return nil, err
	}
	byName := map[string]series.Series{}
	for _, named := range all {
		byName[named.Name] = named.Series
	}
	if len(all) == 1 && len(workloads) == 1 && len(workloads[0].Signals) == 1 {
		byName[workloads[0].Name] = all[0].Series
	}
	set := &Set{}
	var lacking []string
	for _, w := range workloads {
		h := Workload{Name: w.Name, Config: w, Warnings: w.Warnings()}
		for i, signal := range w.Signals {
			slot := slotOf(w, i)
			load, ok := byName[slot.name]
			if !ok && w.MemberName() != "" && len(w.Signals) == 1 {
				load, ok = byName[w.MemberName()]
			}
			if !ok {
				lacking = append(lacking, slot.name)
				break
			}
			options := w.TrackerOptions(i)
			options.Step = load.Step
			s := Signal{Name: signal.Name, Options: options, FromFile: true, Load: scaled(load, slot.scale)}
			if len(w.Outside(i).Feeds()) == 0 {
				s.Outside = set.outsideOf(w, i, o.Note, nil)
			} else {
				h.Warnings = append(h.Warnings, "its forecast's query is not asked when the load comes from a file, so its own model stands in")
			}
			h.Signals = append(h.Signals, s)
		}
		if len(h.Signals) == len(w.Signals) {
			set.Workloads = append(set.Workloads, h)
		}
	}
	switch {
	case len(set.Workloads) == 0:
		return nil, fmt.Errorf("no series of the file has the name of a workload; the file has %s. Rename them, or give a file of one series and --workload", file.Names(all))
	case len(lacking) > 0:
		o.Note(fmt.Sprintf("left out %d of the config's workloads, for which the file has no series, such as %q", len(lacking), lacking[0]))
	}
	return set, nil
}

// membersIn returns the members of a fleet that the file has a series for.
func membersIn(all []file.Named, entries *fleet.Entries, fleet *config.Workload) []string {
	var values []string
	for _, named := range all {
		if s, ok := findSlot(entries, named.Name); ok && s.key.Member != "" {
			for i := range fleet.Signals {
				if m := memberNamed(fleet, i, named.Name); m != nil && slotOf(m, i) == s {
					values = append(values, s.key.Member)
				}
			}
		} else if !ok && len(entries.All) == 1 && len(fleet.Signals) == 1 {
			values = append(values, named.Name)
		}
	}
	return values
}

func scaled(load series.Series, by float64) func(context.Context) (series.Series, error) {
	return func(context.Context) (series.Series, error) {
		s := load
		s.Values = slices.Clone(load.Values)
		for i := range s.Values {
			s.Values[i] *= by
		}
		return s, nil
	}
}
