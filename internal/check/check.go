// Package check tries a config against its sources and targets, without writing to either.
package check

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Targets opens targets and tries the permissions that they need.
type Targets interface {
	Open(ref target.Ref, workload string) (schedule.Target, error)
	Check(ctx context.Context, ref target.Ref) error
}

// Options say how to check.
type Options struct {
	Now     time.Time
	Offline bool // contact nothing
	Targets Targets
	// Cluster returns the connection on which discovery looks for HPAs.
	Cluster func() (*rest.Config, error)
}

const (
	// parallel is how many workloads, and how many members of a fleet, are checked at once.
	parallel = 4
	// permissionSample is how many members of a fleet have their permissions tried, at several requests each.
	permissionSample = 50
)

type checker struct {
	Options
	config  *config.Config
	sources map[string]*feed.Source
	feeds   *feeds
}

// Run checks c. It fails only when ctx ends: all else is a finding.
func Run(ctx context.Context, c *config.Config, o Options) (*Report, error) {
	report := &Report{Offline: o.Offline}
	if c.Discovery != nil {
		c = withDiscovered(ctx, c, o, &report.Findings)
	} else if len(c.Workloads) == 0 {
		report.Findings.add(Warning, "workloads", "the file has none; add one, or run `floorcast discover`")
	}
	report.Workloads = make([]Workload, len(c.Workloads))
	k := &checker{Options: o, config: c, sources: map[string]*feed.Source{}}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		k.sources[name] = feed.Open(name, c.Sources[name])
		if err := k.sources[name].Err; err != nil {
			// A pipeline that checks offline seldom has the certificates.
			report.Findings.add(problemIf(!o.Offline), "sources", "%v", err)
		}
	}
	k.feeds = newFeeds(c, k.sources, o.Now)

	members := make([][]*config.Workload, len(c.Workloads))
	forEach(ctx, len(c.Workloads), func(i int) { report.Workloads[i], members[i] = k.entry(ctx, &c.Workloads[i]) })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	findClashes(c, members, report)
	report.tally(report.Findings, report.Workloads)
	return report, nil
}

func forEach(ctx context.Context, n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // no call fails
}

// entry checks one item of the file's workloads. For a fleet it also returns the members, in the order of the report.
func (k *checker) entry(ctx context.Context, w *config.Workload) (Workload, []*config.Workload) {
	contract := w.Contract()
	out := Workload{Name: w.Name, Mode: string(w.Mode), ForEach: w.ForEach, Contract: contract.Record()}
	if w.Target != nil {
		out.Target = &Target{Name: w.Target.String()}
	}
	answers := k.ask(ctx, w, &out.Findings)
	if !k.Offline && !w.IsFleet() {
		review(w, k.workload(ctx, w, answers, true, &out), k.Now, &out.Findings)
		return out, nil
	}
	review(w, 0, k.Now, &out.Findings)

	var members []*config.Workload
	for _, value := range answers.members(k.Now) {
		if m, err := w.Member(value); err != nil {
			out.Findings.add(Warning, "for_each", "%v; leave it out of the query", err)
		} else {
			members = append(members, m)
		}
	}
	out.Members = make([]Workload, len(members))
	forEach(ctx, len(members), func(i int) {
		out.Members[i].Name = members[i].Name
		k.workload(ctx, members[i], answers, i < permissionSample, &out.Members[i])
	})
	return out, members
}

func review(w *config.Workload, baseline int, now time.Time, findings *Findings) {
	contract := w.Contract()
	for _, f := range contract.Findings(baseline, now) {
		findings.add(Warning, "contract", "%s", f)
	}
}

// findClashes reports what the loader cannot see: a member of a fleet that takes another workload's name or target.
func findClashes(c *config.Config, members [][]*config.Workload, report *Report) {
	names, targets := map[string]bool{}, map[string]string{}
	for i := range c.Workloads {
		if w := &c.Workloads[i]; !w.IsFleet() {
			names[w.Name], targets[w.TargetID()] = true, w.Name
		}
	}
	for i := range members {
		for j, m := range members[i] {
			findings, id := &report.Workloads[i].Members[j].Findings, m.TargetID()
			if other, shared := targets[id]; names[m.Name] {
				findings.add(Warning, "name", "another workload has this name, and only one of the two runs; leave this one out of the fleet's query")
			} else if shared && id != "" {
				findings.add(Problem, "target", "%s is also the target of %q; leave this workload out of the fleet's query", m.Target, other)
			} else {
				names[m.Name], targets[id] = true, m.Name
			}
		}
	}
}
