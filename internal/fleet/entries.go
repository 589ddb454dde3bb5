// Package fleet says which workloads there are. It resolves the config, what discovery found, the
// members of fleets and the targets that are held into one list, and gives a reason for each thing
// that it leaves out. The service and every command use it, so they agree. It does no I/O.
package fleet

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/floorcast/floorcast/internal/config"
)

// A Discovery is the workloads that come from the cluster and not from the file.
type Discovery struct {
	Specs    []config.Spec
	Refusals []string // why others that opted in are not among them
	// Complete says that a workload which is not listed does not exist.
	Complete bool
}

// After returns d with the workloads of an earlier discovery that it may merely have missed.
func (d Discovery) After(earlier Discovery) Discovery {
	if d.Complete {
		return d
	}
	listed := make(map[string]bool, len(d.Specs))
	for i := range d.Specs {
		listed[d.Specs[i].Name] = true
	}
	missed := slices.DeleteFunc(slices.Clone(earlier.Specs), func(s config.Spec) bool { return listed[s.Name] })
	d.Specs = append(missed, d.Specs...)
	return d
}

// Entries are all the workloads and fleets that have queries to be read. They never change.
type Entries struct {
	Config   *config.Config
	All      []*config.Workload // those of the config, and then the discovered ones
	Refusals []Refusal          // of discovery

	partial bool // discovery has yet to say which workloads there are
}

// Discovered returns the entries that come from the cluster.
func (e *Entries) Discovered() []*config.Workload { return e.All[len(e.Config.Workloads):] }

// List returns the entries of a config and a discovery. An entry that has not changed since
// previous, which may be nil, is the same pointer as it was there.
func List(c *config.Config, d Discovery, previous *Entries) *Entries {
	e := &Entries{Config: c, partial: c.Discovery != nil && !d.Complete}
	e.All = slices.Clone(c.Workloads)
	written, spellings := map[string]bool{}, config.Spellings{}
	for _, w := range c.Workloads {
		if w.Target != nil && !w.IsFleet() {
			written[w.TargetID()] = true
			spellings.Add(*w.Target, w.Name)
		}
	}

	for _, text := range d.Refusals {
		e.Refusals = append(e.Refusals, Refusal{Kind: Invalid, Text: text})
	}
	known := map[string]*config.Workload{}
	if previous != nil && previous.Config == c {
		for _, w := range previous.Discovered() {
			known[w.Name] = w
		}
	}
	for _, spec := range d.Specs {
		w, err := known[spec.Name], error(nil)
		if w == nil || !reflect.DeepEqual(w.Written(), spec) {
			w, err = c.Admit(spec)
		}
		if err == nil && w.Target != nil && w.Target.InAWS() {
			if other, unsure := spellings.Other(*w.Target, w.Name); unsure {
				err = fmt.Errorf("%s may also be the target of %q, which has no region; give it one", w.Target, other)
			}
		}
		switch {
		case err != nil:
			e.Refusals = append(e.Refusals, Refusal{Kind: Invalid, Text: err.Error()})
		case !written[w.TargetID()]: // else the config has taken it over, on purpose
			e.All = append(e.All, w)
		}
	}
	return e
}
