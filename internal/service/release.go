package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// A Request is a release or a resume.
type Request struct {
	Workload string // "" for all, with every other target that has this instance's marks
	By       string
	Now      bool // release in one step
	Repeat   bool // it only asks how far the same request has got, so no target is searched for
}

// A Report is how far a [Request] has got.
type Report struct {
	Statuses []*Status
	Failures []string // what it could not reach, beside what the statuses show
	Notes    []string
}

// Release starts to give baselines back, and reports after the first step. Later cycles take the other
// steps, until each is [Status.Settled]. It goes on even if it cannot be stored, since marks keep it too.
func (s *Service) Release(ctx context.Context, r Request) (Report, error) {
	workloads, err := s.chosen(r.Workload)
	if err != nil {
		return Report{}, err
	}
	release := control.Release{Now: r.Now, By: r.By, At: s.tick()}
	var unstored error
	if old, ok := s.controlState.Load().Released[r.Workload]; !ok || old.Now != r.Now {
		unstored = s.insist(ctx, control.Change{Release: map[string]control.Release{r.Workload: release}})
		s.auditCommand(store.AuditEntry{At: release.At, Workload: r.Workload, Kind: AuditRelease, By: r.By, Cause: "A release was ordered."})
	} else {
		unstored = s.catchUp(ctx)
	}
	report := s.carryOut(ctx, r, workloads, false, unstored)
	if hot := tunedForFloors(workloads, report.Statuses); len(hot) > 0 {
		report.Notes = append(report.Notes, "the autoscaler of "+prose.List(hot)+" keeps the higher target that it was given for floors, "+
			"and may now run short; put back the one in `autoscaler.before`")
	}
	return report, nil
}

// tunedForFloors names the enforced workloads whose autoscaler aims higher than it did before floors.
// A release leaves that as it is.
func tunedForFloors(workloads []*workload, statuses []*Status) (names []string) {
	for i, w := range workloads {
		role := w.role.Load()
		if role.spec == nil || role.mode != config.Enforce {
			continue
		}
		if before := role.spec.Autoscaler.Before.Target; before > 0 && statuses[i].Autoscaler.Target > before {
			names = append(names, w.name)
		}
	}
	return names
}

// Resume ends a release, and any back-off from another writer.
func (s *Service) Resume(ctx context.Context, r Request) (Report, error) {
	workloads, err := s.chosen(r.Workload)
	if err != nil {
		return Report{}, err
	}
	released := s.controlState.Load().Released
	change := control.Change{Resume: []string{r.Workload, ""}, Release: map[string]control.Release{}}
	if r.Workload == "" {
		change.Resume = slices.Collect(maps.Keys(released))
	} else if all, ok := released[""]; ok {
		for _, w := range s.workloads() {
			change.Release[w.name] = all // the others stay released
		}
		delete(change.Release, r.Workload)
	}
	unstored := s.insist(ctx, change)
	if !r.Repeat {
		s.auditCommand(store.AuditEntry{At: s.tick(), Workload: r.Workload, Kind: AuditResume, By: r.By, Cause: "A resume was ordered."})
	}
	defer s.enqueue()
	return s.carryOut(ctx, r, workloads, true, unstored), nil
}

// carryOut steps the workloads, and only then searches for more, which may be slow.
func (s *Service) carryOut(ctx context.Context, r Request, workloads []*workload, resume bool, unstored error) Report {
	report := Report{Statuses: s.stepNow(ctx, workloads, resume)}
	if unstored != nil {
		report.Notes = append(report.Notes, fmt.Sprintf("%v. The marks on Kubernetes and AWS targets keep it all the same", unstored))
	}
	for i, w := range workloads {
		if ref := w.role.Load().ref; ref == nil || !control.Unmarked(*ref) || report.Statuses[i].TargetStatus.Standing == schedule.Unwritten {
			continue
		}
		switch {
		case unstored != nil:
			report.Failures = append(report.Failures, w.name+": its target carries no marks, and nothing could be stored, so the next service to start will not know of this")
		case s.isCommand() && !s.shared && !w.served:
			report.Failures = append(report.Failures, w.name+": its target carries no marks, and no service has run it from this data folder, "+
				"so its own service does not know of this; give that one's --server or --data-dir")
		}
	}
	if r.Workload == "" && !r.Repeat && s.search != nil {
		adopted := s.adoptStrays(ctx, resume, &report)
		report.Statuses = append(report.Statuses, s.stepNow(ctx, adopted, resume)...)
	}
	return report
}

// surveySpan is how far back [Service.Survey] looks for a fleet's members.
const surveySpan = time.Hour

// Survey finds the members of fleets without loading their history, for a process that only
// releases or resumes, and lets it write until ctx ends. Members in the store are known already.
func (s *Service) Survey(ctx context.Context) error {
	now := s.now()
	var failure error
	for _, g := range s.registry.Load().groups {
		if !g.spec.IsFleet() {
			continue
		}
		f, values := g.signals[0], map[string]bool{}
		from := now.Add(-max(surveySpan, 3*f.Query.Step))
		failure = cmp.Or(failure, s.feeds.Source(f.Source).Reader.Scan(ctx, f.Query, from, now, func(b ingest.Batch) error {
			for value := range b.Members {
				values[value] = true
			}
			return nil
		}))
		failure = cmp.Or(failure, s.resolve(func(r *resolver) error {
			g.surveyed = slices.Collect(maps.Keys(values))
			r.apply()
			return nil
		}))
	}
	s.term.Store(&ctx) // a person's command needs no Lease: its mark makes every writer agree
	return failure
}
