package check

import (
	"cmp"
	"slices"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// checkCeilings judges the ceilings across all workloads. A fleet whose members are not known counts as one.
func checkCeilings(c *config.Config, report *Report) {
	var all []*Workload
	for i := range report.Workloads {
		w := &report.Workloads[i]
		if len(w.Members) == 0 {
			all = append(all, w)
		}
		for k := range w.Members {
			all = append(all, &w.Members[k])
		}
	}
	checkShared(c, all, report)
	checkRepeated(all, &report.Findings)
}

func checkShared(c *config.Config, all []*Workload, report *Report) {
	claims, unbounded := make([]schedule.Claim, len(all)), map[string][]string{}
	for i, w := range all {
		contract := w.config.Contract()
		claims[i] = schedule.Claim{Workload: w.Name, Ceilings: contract.Shared()}
		for _, ceiling := range claims[i].Ceilings {
			if w.maximum() == 0 {
				unbounded[ceiling.Name] = append(unbounded[ceiling.Name], w.Name)
			}
		}
	}
	warn := func(name, format string, args ...any) {
		report.Findings.add(Warning, "ceiling "+name, format, args...)
	}
	for _, t := range schedule.Totals(claims, func(i int) int { return all[i].baseline() }) {
		if t.Passed() {
			warn(t.Name, "the baselines alone take %s of a limit of %s, so no floor can rise: %s; raise the limit, or lower them",
				prose.Figure(t.Taken), prose.Figure(t.Limit), t.Holders())
		}
	}
	totals := schedule.Totals(claims, func(i int) int { return all[i].maximum() })
	for _, t := range totals {
		if t.Passed() {
			warn(t.Name, "at their own maximums the autoscalers take %s of a limit of %s, which no floor prevents: %s; lower the maximums if the limit must never be passed",
				prose.Figure(t.Taken), prose.Figure(t.Limit), t.Holders())
		} else if names := unbounded[t.Name]; len(names) > 0 {
			warn(t.Name, "no maximum is known for %s, so an autoscaler may pass the limit of %s, which no floor prevents; set one, and give it as autoscaler.max",
				prose.List(names), prose.Figure(t.Limit))
		}
	}
	for _, shared := range c.Ceilings {
		if !report.Offline && !slices.ContainsFunc(totals, func(t schedule.Total) bool { return t.Name == shared.Name }) {
			warn(shared.Name, "no workload draws on it; give each that does `ceilings: [{name: %s, per_replica: N}]`", shared.Name)
		}
	}
}

// maximum returns the most replicas that the workload's autoscaler runs, or 0 if nothing says. Where the
// target was not read, the config stands in for it, as in a backtest.
func (w *Workload) maximum() int {
	switch t := w.Target; {
	case t == nil || t.Min == nil:
		return cmp.Or(w.config.Autoscaler.Max, w.config.Max)
	case t.Max != nil:
		return *t.Max
	}
	return 0
}

func (w *Workload) baseline() int {
	if w.Target != nil && w.Target.Baseline != nil {
		return *w.Target.Baseline
	}
	return *cmp.Or(w.config.Contract().Baseline, new(0))
}

// checkRepeated finds private ceilings with one name and limit, which are likely to be one thing.
func checkRepeated(all []*Workload, findings *Findings) {
	var order []config.SharedCeiling
	users := map[config.SharedCeiling][]string{}
	for _, w := range all {
		derived := w.config.Written().Derived
		for _, c := range w.config.Ceilings {
			if c.Limit == 0 || derived != nil && slices.Contains(derived.Ceilings, c) {
				continue // such as the partitions of each consumer's own topic
			}
			key := config.SharedCeiling{Name: c.Name, Limit: c.Limit}
			if users[key] = append(users[key], w.Name); len(users[key]) == 2 {
				order = append(order, key)
			}
		}
	}
	for _, c := range order {
		findings.add(Warning, "ceiling "+c.Name, "%s each have the whole limit of %s, which makes %s; if they share it, move the limit to the top level: `ceilings: [{name: %s, limit: %v}]`",
			prose.List(users[c]), prose.Figure(c.Limit), prose.Figure(c.Limit*float64(len(users[c]))), c.Name, c.Limit)
	}
}
