package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

const (
	listedNotices = 5
	listedRisks   = 3
	shownAhead    = 3
	foldedAhead   = 30
	fleetAhead    = 35 * day // far enough to see a monthly surge
)

// noOwner stands for the owner of a workload that names none, as it does in the report.
const noOwner = "(none)"

// A fleetPage sums up all workloads, or those of one owner. A search narrows only its list.
type fleetPage struct {
	frame
	counts
	Owner  string // "" for all
	Owners []*owner
	Form   overrideForm

	Listing      bool
	Outages      []service.Outage
	Refusals     []string
	MoreRefusals int

	Report        *savings.Report // nil until the first is made
	Gains         []savings.Row   // one for each mode
	Risks         []*service.Status
	Ahead, Folded []service.Coming
	MoreAhead     int

	List list
}

// counts sum up some workloads.
type counts struct {
	Total, Attention, Starting, Released, Objectives, AtRisk int
}

func (c *counts) add(r row) {
	c.Total++
	countIf := func(count *int, holds bool) {
		if holds {
			*count++
		}
	}
	countIf(&c.Attention, r.pressing())
	countIf(&c.Starting, r.Health() == service.Starting)
	countIf(&c.Released, mode(r.Status) != string(r.Mode))
	countIf(&c.Objectives, r.Decision.Objective != 0)
	countIf(&c.AtRisk, r.AtRisk())
}

// An owner is one owner's part of the fleet.
type owner struct {
	counts
	Name  string
	Gains []savings.Row
}

// Named reports whether o is an owner, and not the lack of one.
func (o *owner) Named() bool { return o.Name != noOwner }

func ownerOf(st *service.Status) string {
	if st.Config == nil {
		return noOwner
	}
	return cmp.Or(st.Config.Owner, noOwner)
}

// owned returns the workloads of an owner or, given "", all.
func owned(all []*service.Status, owner string) ([]*service.Status, error) {
	if owner == "" {
		return all, nil
	}
	these := slices.DeleteFunc(slices.Clone(all), func(st *service.Status) bool { return ownerOf(st) != owner })
	if len(these) == 0 {
		return nil, fmt.Errorf("the owner %.100q: %w", owner, service.ErrNotFound)
	}
	return these, nil
}

func (s *site) fleet(w http.ResponseWriter, r *http.Request) error {
	all := s.service.Statuses()
	p := fleetPage{frame: s.frame(r, "Fleet"), Owner: r.FormValue("owner"), Form: newOverrideForm(""), Listing: s.service.Listing(), Report: s.server.KeptReport()}
	statuses, err := owned(all, p.Owner)
	if err != nil {
		return err
	}
	p.Stalled, p.InForce = s.stalled(all...), listOverrides(s.service.Overrides(""), p.Now, listedNotices)
	refusals := s.service.Refusals()
	slices.Sort(refusals)
	p.Refusals = refusals[:min(len(refusals), listedNotices)]
	p.MoreRefusals = len(refusals) - len(p.Refusals)

	p.Outages = service.Outages(all)
	rows := p.groupByOwner(all)
	p.Outages = slices.DeleteFunc(p.Outages, func(o service.Outage) bool { // that spare this owner
		return !slices.ContainsFunc(rows, func(r row) bool { return r.Outage == o.Cause.Source })
	})
	p.findRisks(statuses)
	p.lookAhead(statuses)
	p.List = newList(rows, r.URL.Query())
	return s.render(w, http.StatusOK, "fleet.html", p)
}

// groupByOwner sums up each owner's workloads, and returns the rows of those that the page is about.
func (p *fleetPage) groupByOwner(all []*service.Status) []row {
	down := map[*service.Status]string{}
	for _, outage := range p.Outages {
		for _, st := range outage.Workloads {
			down[st] = outage.Cause.Source
		}
	}
	owners, rows := map[string]*owner{}, make([]row, 0, len(all))
	for _, st := range all {
		name := ownerOf(st)
		if owners[name] == nil {
			owners[name] = &owner{Name: name}
		}
		r := row{st, owners[name], down[st]}
		if r.Owner.add(r); p.Owner == "" || p.Owner == name {
			p.add(r)
			rows = append(rows, r)
		}
	}
	p.Owners = slices.SortedFunc(maps.Values(owners), byName)
	if p.Report == nil {
		return rows
	}
	for _, gain := range p.Report.Owners {
		if o := owners[cmp.Or(gain.Owner, noOwner)]; o != nil {
			o.Gains = append(o.Gains, gain)
		}
	}
	if p.Gains = p.Report.Totals; p.Owner != "" {
		p.Gains = owners[p.Owner].Gains
	}
	return rows
}

func byName(a, b *owner) int {
	return cmp.Or(trueFirst(a.Named(), b.Named()), cmp.Compare(a.Name, b.Name))
}

// findRisks lists the objectives at risk or, if there are none, the one that is nearest to it.
func (p *fleetPage) findRisks(statuses []*service.Status) {
	for _, st := range statuses {
		if st.AtRisk() || p.AtRisk == 0 && st.Decision.Tuning.Tuned() {
			p.Risks = append(p.Risks, st)
		}
	}
	slices.SortStableFunc(p.Risks, func(a, b *service.Status) int {
		return cmp.Compare(a.Decision.Tuning.Budget.Left(), b.Decision.Tuning.Budget.Left())
	})
	p.Risks = p.Risks[:min(len(p.Risks), listedRisks, max(1, p.AtRisk))]
}

// lookAhead shows the first of each kind, and the earliest others if there is room. It folds some more away.
func (p *fleetPage) lookAhead(statuses []*service.Status) {
	all, first := service.Ahead(statuses, p.Now, p.Now.Add(fleetAhead)), map[service.ComingKind]int{}
	for i, c := range slices.Backward(all) {
		first[c.Kind] = i
	}
	room := shownAhead - len(first)
	for i, c := range all {
		switch {
		case first[c.Kind] == i:
			p.Ahead = append(p.Ahead, c)
		case room > 0:
			p.Ahead, room = append(p.Ahead, c), room-1
		case len(p.Folded) < foldedAhead:
			p.Folded = append(p.Folded, c)
		default:
			p.MoreAhead++
		}
	}
}

// FirstDay is where the figures of the report start.
func (p fleetPage) FirstDay() time.Time { return report.Savings{Report: *p.Report}.FirstDay() }

// AheadSpan is how far the page looks for surges and events.
func (fleetPage) AheadSpan() time.Duration { return fleetAhead }

// Headline says the most pressing thing about the fleet.
func (p fleetPage) Headline() string {
	first := schedule.Override{}
	if len(p.InForce.Listed) > 0 {
		first = p.InForce.Listed[0]
	}
	switch {
	case len(p.Outages) > 0:
		text := fmt.Sprintf("The source “%s” is failing", p.Outages[0].Cause.Source)
		if len(p.Outages) > 1 {
			text = prose.Count(len(p.Outages), "source") + " are failing"
		}
		if p.Attention > 0 {
			text += fmt.Sprintf(", and %s %s attention", prose.Count(p.Attention, "other workload"), agree(p.Attention, "needs", "need"))
		}
		return text
	case p.Attention > 0:
		return fmt.Sprintf("%s of %s %s attention", count(p.Attention), count(p.Total), agree(p.Attention, "needs", "need"))
	case len(p.Refusals) > 0 || p.StoreError != nil || p.Stranded != "" || !p.Stalled.IsZero():
		return "Something needs attention"
	case first.Active(p.Now) && first.Workload == "":
		return order(first) + " for " + scope(first)
	case p.Starting > 0:
		return fmt.Sprintf("Starting: %s of %s still loading", count(p.Starting), count(p.Total))
	case p.Listing:
		return "Loading the workloads"
	case p.AtRisk > 0:
		return prose.Count(p.AtRisk, "objective") + agree(p.AtRisk, " is", " are") + " at risk"
	case p.Released > 0:
		return prose.Count(p.Released, "workload") + agree(p.Released, " is", " are") + " released"
	case p.Total > 0:
		return "Nothing needs attention"
	}
	return "No workloads yet"
}
