// Package check tries a config against its sources and targets, without writing to either.
package check

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"k8s.io/client-go/util/workqueue"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/contracts"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/fleet"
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
	// Contracts, unless nil, are checked in place of the config's own workloads and the cluster's.
	Contracts *contracts.File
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
	entries := fleet.List(c, discovered(ctx, c, o, &report.Findings), nil)
	report.Workloads = make([]Workload, len(entries.All))
	k := &checker{Options: o, config: c, sources: map[string]*feed.Source{}}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		k.sources[name] = feed.Open(name, c.Sources[name])
		if err := k.sources[name].Err; err != nil {
			// A pipeline that checks offline seldom has the certificates.
			report.Findings.add(problemIf(!o.Offline), "sources", "%v", err)
		}
	}
	k.feeds = newFeeds(entries.All, k.sources, o.Now)

	members := make([][]string, len(entries.All))
	workqueue.ParallelizeUntil(ctx, parallel, len(entries.All), func(i int) { report.Workloads[i], members[i] = k.entry(ctx, entries.All[i]) })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	reportRefusals(entries, members, report)
	checkCeilings(c, report)
	report.count(report.Findings, report.Workloads)
	return report, nil
}

// entry checks one workload or fleet. For a fleet it also returns the values of its label.
func (k *checker) entry(ctx context.Context, w *config.Workload) (Workload, []string) {
	contract := w.Contract()
	out := Workload{Name: w.Name, Mode: string(w.Mode), ForEach: w.ForEach, Contract: contract.Record(), Origins: w.Origins(), config: w}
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
	values := answers.members(k.Now)
	for _, value := range values {
		if m, err := w.Member(value); err == nil { // else it is among the refusals
			members = append(members, m)
		}
	}
	out.Members = make([]Workload, len(members))
	asked := k.askVariants(ctx, w, answers, members, &out.Findings)
	workqueue.ParallelizeUntil(ctx, parallel, len(members), func(i int) {
		m := members[i]
		if out.Members[i] = (Workload{Name: m.Name, config: m}); m.Template() != w {
			out.Members[i].Origins = m.Origins()
		}
		k.workload(ctx, m, asked[m.Template()], i < permissionSample, &out.Members[i])
	})
	return out, values
}

// askVariants returns the answers for each template of a fleet's members. Those of the fleet serve
// unless an overlay has changed what is asked.
func (k *checker) askVariants(ctx context.Context, fleet *config.Workload, own *answers, members []*config.Workload, findings *Findings) map[*config.Workload]*answers {
	questions := func(w *config.Workload) config.Spec {
		return config.Spec{Signals: w.Signals, Guards: w.Guards, Replicas: w.Replicas, Step: w.Step, History: w.History}
	}
	asked := map[*config.Workload]*answers{}
	for _, m := range members {
		switch t := m.Template(); {
		case asked[t] != nil:
		case reflect.DeepEqual(questions(t), questions(fleet)):
			asked[t] = own
		default:
			asked[t] = k.ask(ctx, t, findings)
		}
	}
	return asked
}

func review(w *config.Workload, baseline int, now time.Time, findings *Findings) {
	contract := w.Contract()
	for _, warning := range w.Warnings() {
		findings.add(Warning, "contract", "%s", warning)
	}
	for _, f := range contract.Findings(baseline, now) {
		findings.add(Warning, "contract", "%s", f)
	}
}

// reportRefusals reports what the service would leave out. members goes by the entries.
func reportRefusals(entries *fleet.Entries, members [][]string, report *Report) {
	resolved := fleet.Resolve(entries, fleet.Inputs{Members: func(entry *config.Workload) fleet.Members {
		return fleet.Members{Values: members[slices.Index(entries.All, entry)], Known: true}
	}})
	for _, refusal := range resolved.Refusals {
		if refusal.Entry == nil || !refusal.Entry.IsFleet() {
			report.Findings.add(Problem, "discovery", "%s", refusal.Text)
		} else {
			findings := &report.Workloads[slices.Index(entries.All, refusal.Entry)].Findings
			findings.add(problemIf(refusal.Kind == fleet.TargetTaken), "for_each", "%s", refusal.Text)
		}
	}
}
